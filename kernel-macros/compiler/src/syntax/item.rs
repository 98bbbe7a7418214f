//! The items of a module or a block, and among them functions and constants.

use std::collections::HashMap;
use std::mem;

use super::ast::*;
use super::label::Label;
use super::members::item_name;
use super::origin::Origin;
use super::parser::{Dialect, ItemContext, Namespace, Parser, text};
use crate::diagnostic::Span;

/// The lifetime parameter that `#[device]` gives a function.
pub const MARK: &str = "'device";

fn receiver(receiver: &syn::Receiver) -> Receiver {
    let is_mutable = match &receiver.kind {
        syn::ReceiverKind::Reference(_, _, mutability) => mutability.is_some(),
        syn::ReceiverKind::Typed(_, ty) if let syn::Type::Reference(reference) = &**ty => {
            reference.mutability.is_some()
        }
        _ => return Receiver::Value,
    };
    if is_mutable { Receiver::Mutable } else { Receiver::Shared }
}

impl Parser {
    /// Converts items that see one another, and leaves their names in scope.
    pub fn items(&mut self, items: &[&syn::Item]) {
        let mut scope = HashMap::new();
        let mut slots = Vec::new();
        for item in items {
            slots.push(self.items.len());
            if let Some(name) = item_name(item) {
                let is_value = matches!(item, syn::Item::Fn(_) | syn::Item::Const(_));
                let namespace = if is_value { Namespace::Values } else { Namespace::Types };
                scope.insert((namespace, text(name)), self.items.len());
                self.items.push(None);
            }
        }
        self.item_scopes.push(scope);
        for (item, slot) in items.iter().zip(slots) {
            let context =
                ItemContext { is_optional: self.context.is_optional, ..Default::default() };
            let outer = mem::replace(&mut self.context, context);
            if let Some(converted) = self.item(item, slot) {
                self.items[slot] = Some(converted);
            }
            self.context = outer;
        }
    }

    fn item(&mut self, item: &syn::Item, slot: usize) -> Option<Item> {
        let kind = match item {
            syn::Item::Fn(item) => self.function(&item.attrs, &item.sig, &item.block),
            syn::Item::Const(item) => self.constant(&item.attrs, &item.ty, Some(&item.expr)),
            syn::Item::Struct(item) => self.struct_item(item, slot),
            syn::Item::Enum(item) => self.enum_item(item, slot),
            syn::Item::Type(item) => {
                self.refuse_cfg(&item.attrs);
                self.generics(&item.generics);
                ItemKind::Alias(self.ty(&item.ty))
            }
            syn::Item::Trait(item) if self.item_scopes.len() == 1 => {
                return Some(self.trait_item(item, slot));
            }
            syn::Item::Impl(item) if self.item_scopes.len() == 1 => {
                self.impl_block(item);
                return None;
            }
            syn::Item::Use(_) => return None,
            other => {
                let message = "device code can declare only functions, constants and types inside \
                               a function: move this to the module";
                self.errors.add(Span::of(other).first(), message);
                return None;
            }
        };
        Some(self.named(item_name(item)?, None, kind))
    }

    pub fn named(&self, name: &syn::Ident, owner: Option<Owner>, kind: ItemKind) -> Item {
        let origin = Some(Origin::of(name));
        Item { name: text(name), origin, owner, ..self.unnamed(name.span().into(), kind) }
    }

    pub fn unnamed(&self, span: Span, kind: ItemKind) -> Item {
        let ItemContext { generics, bounds, is_optional, .. } = self.context.clone();
        let name = String::new();
        Item { name, span, origin: None, generics, bounds, owner: None, is_optional, kind }
    }

    pub fn function(
        &mut self,
        attributes: &[syn::Attribute],
        signature: &syn::Signature,
        block: &syn::Block,
    ) -> ItemKind {
        if let Some(label) = Label::read(attributes) {
            self.label = label;
        }
        self.declaration(attributes, signature, Some(block))
    }

    /// A function, which in a trait may have no body.
    pub fn declaration(
        &mut self,
        attributes: &[syn::Attribute],
        signature: &syn::Signature,
        block: Option<&syn::Block>,
    ) -> ItemKind {
        self.refuse_cfg(attributes);
        self.refuse_qualifiers(signature);
        block.inspect(|block| self.check_attributes(block));
        self.generics(&signature.generics);
        let outer = mem::take(&mut self.body);
        let must_inline = attributes.iter().any(|attribute| {
            matches!(&attribute.meta, syn::Meta::List(list) if list.path.is_ident("inline")
                && list.tokens.to_string() == "always")
        });
        self.context.is_in_parameter = true;
        let parameters = signature.inputs.iter().map(|input| self.parameter(input)).collect();
        self.context.is_in_parameter = false;
        let result = self.return_type(&signature.output, Type::unit(signature.ident.span()));
        let body = match block {
            Some(block) if let Some(name) = self.intrinsic_name(block) => Body::Intrinsic(name),
            Some(block) => Body::Code(self.block(block, None)),
            None => Body::Required,
        };
        let mut function = self.finish_function(parameters, result, body);
        function.must_inline = must_inline;
        function.is_marked = (signature.generics.lifetimes())
            .any(|it| it.lifetime.to_string() == MARK && !it.attrs.is_empty());
        function.receiver = signature.receiver().map(receiver);
        self.body = outer;
        ItemKind::Function(Box::new(function))
    }

    fn refuse_qualifiers(&mut self, signature: &syn::Signature) {
        let unsafety = match &signature.safety {
            syn::Safety::Unsafe(token) => Some(token.span),
            _ => None,
        };
        let qualifiers = [
            ("async", signature.asyncness.map(|token| token.span)),
            ("unsafe", unsafety),
            ("extern", signature.abi.as_ref().map(|abi| abi.extern_token.span)),
        ];
        for (word, span) in qualifiers {
            if let Some(span) = span {
                self.errors
                    .add(span, format!("device code cannot be `{word}`: remove the keyword"));
            }
        }
    }

    fn parameter(&mut self, input: &syn::FnArg) -> (Pattern, Type) {
        match input {
            syn::FnArg::Typed(typed) => {
                self.refuse_cfg(&typed.attrs);
                (self.irrefutable_pattern(&typed.pat), self.ty(&typed.ty))
            }
            syn::FnArg::Receiver(receiver) => {
                let span = receiver.self_token.span;
                let owner = self.self_type(span);
                let ty = match &receiver.kind {
                    syn::ReceiverKind::Value => owner,
                    syn::ReceiverKind::Typed(_, ty) => self.ty(ty),
                    _ => {
                        Type::reference(owner, self::receiver(receiver) == Receiver::Mutable, span)
                    }
                };
                let local =
                    self.declare(&syn::Ident::new("self", span), receiver.mutability.is_some());
                let kind = PatternKind::Bind {
                    local,
                    by_reference: false,
                    lends_mutably: false,
                    inner: None,
                };
                (Pattern { id: self.node(), span: span.into(), kind }, ty)
            }
        }
    }

    /// The `name` of a body that is just `intrinsic!(name)`.
    fn intrinsic_name(&self, block: &syn::Block) -> Option<String> {
        match block.stmts.as_slice() {
            [syn::Stmt::Expr(syn::Expr::Macro(call), None)]
                if self.dialect == Dialect::Builtin && call.mac.path.is_ident("intrinsic") =>
            {
                Some(call.mac.tokens.to_string())
            }
            _ => None,
        }
    }

    pub fn constant(
        &mut self,
        attrs: &[syn::Attribute],
        ty: &syn::Type,
        value: Option<&syn::Expr>,
    ) -> ItemKind {
        self.refuse_cfg(attrs);
        let ty = self.ty(ty);
        self.constant_body(ty, value)
    }

    fn constant_body(&mut self, ty: Type, value: Option<&syn::Expr>) -> ItemKind {
        let outer = mem::take(&mut self.body);
        let body = value.map_or(Body::Required, |value| Body::Code(self.expr(value)));
        let function = Function { is_constant: true, ..self.finish_function(Vec::new(), ty, body) };
        self.body = outer;
        ItemKind::Function(Box::new(function))
    }

    /// Makes an unnamed constant of `value`. It has the generics of the item around it.
    pub fn anonymous_constant(&mut self, ty: Type, value: &syn::Expr) -> usize {
        let kind = self.constant_body(ty, Some(value));
        let item = self.unnamed(Span::of(value), kind);
        self.items.push(Some(item));
        self.items.len() - 1
    }

    fn finish_function(
        &mut self,
        parameters: Vec<(Pattern, Type)>,
        result: Type,
        body: Body,
    ) -> Function {
        Function {
            is_constant: false,
            receiver: None,
            is_marked: false,
            must_inline: false,
            parameters,
            specialized: Vec::new(),
            result,
            body,
            locals: mem::take(&mut self.body.locals),
            node_count: self.body.node_count,
            references: mem::take(&mut self.body.references),
        }
    }
}
