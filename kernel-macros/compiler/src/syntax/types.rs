//! Types, and the constants inside them.

use super::ast::*;
use super::bounds::Bounds;
use super::origin::Assumed;
use super::parser::{Dialect, Namespace, Parser, text};
use super::path::{is_std, prefix};
use crate::diagnostic::Span;
use crate::scalar::Scalar;

const HEAP_TYPES: [&str; 10] =
    ["Vec", "VecDeque", "String", "Box", "Rc", "Arc", "HashMap", "HashSet", "BTreeMap", "BTreeSet"];

/// What to tell a user who names a type that no device has.
fn missing_type(name: &str) -> Option<String> {
    let instead = match name {
        _ if HEAP_TYPES.contains(&name) => {
            "a kernel has no heap; use an array `[T; N]`, or take a slice `&[T]`"
        }
        "str" | "char" => "a kernel has no strings or `char`s; use `u32`, or a buffer of `u8`",
        "u128" | "i128" | "f128" => "the widest types are `u64`, `i64` and `f64`",
        "AtomicU32" | "AtomicI32" | "AtomicF32" => return None,
        "AtomicBool" | "AtomicUsize" | "AtomicIsize" | "AtomicU64" | "AtomicI64" | "AtomicU16"
        | "AtomicI16" | "AtomicU8" | "AtomicI8" => {
            "the atomics are `AtomicU32`, `AtomicI32` and `AtomicF32`"
        }
        _ => return None,
    };
    Some(format!("`{name}` cannot be used in device code: {instead}"))
}

impl Parser {
    pub fn ty(&mut self, ty: &syn::Type) -> Type {
        self.nested(ty, |parser| parser.type_at_depth(ty))
            .unwrap_or_else(|| Type::infer(Span::call_site()))
    }

    fn type_at_depth(&mut self, ty: &syn::Type) -> Type {
        let (builtin, arguments, span) = match ty {
            syn::Type::Paren(inner) => return self.ty(&inner.elem),
            syn::Type::Group(inner) => return self.ty(&inner.elem),
            syn::Type::Infer(infer) => return Type::infer(infer.underscore_token.span),
            syn::Type::Path(path) if path.qself.is_none() => {
                return self.type_prefix(&path.path, path.path.segments.len());
            }
            syn::Type::Path(syn::TypePath { qself: Some(qself), path, .. }) => {
                return self.qualified_type(qself, path, path.segments.len());
            }
            syn::Type::Array(array) => {
                let arguments = vec![self.ty(&array.elem), self.length(&array.len)];
                (Builtin::Array, arguments, array.bracket_token.span.join())
            }
            syn::Type::Slice(slice) => {
                (Builtin::Slice, vec![self.ty(&slice.elem)], slice.bracket_token.span.join())
            }
            syn::Type::Reference(reference) => {
                let (target, is_mutable) =
                    (self.ty(&reference.elem), reference.mutability.is_some());
                return Type::reference(target, is_mutable, reference.and_token.span);
            }
            syn::Type::Tuple(tuple) => {
                let fields = tuple.elems.iter().map(|field| self.ty(field)).collect();
                (Builtin::Tuple, fields, tuple.paren_token.span.join())
            }
            syn::Type::ImplTrait(bounds) => {
                return match self.callable_bound(&bounds.bounds) {
                    Some(signature) => signature,
                    None if self.context.is_in_parameter => {
                        self.anonymous_parameter(&bounds.bounds, Span::of(ty))
                    }
                    None => {
                        let message = "in device code, `impl Trait` in a return type is allowed \
                            only for a closure: write the concrete type";
                        self.refuse_type(ty, message)
                    }
                };
            }
            syn::Type::Ptr(_) => {
                return self.refuse_type(ty, "a kernel has no raw pointers: use a reference");
            }
            syn::Type::FnPtr(_) | syn::Type::TraitObject(_) => {
                let message = "a kernel cannot call through a pointer: take `impl Fn(..)` or \
                               `impl Trait`, or `match` on an enum";
                return self.refuse_type(ty, message);
            }
            _ => {
                return self.refuse_type(
                    ty,
                    "device code cannot use this form of type: name the type itself",
                );
            }
        };
        Type::builtin(builtin, arguments, span)
    }

    fn refuse_type(&mut self, ty: &impl quote::ToTokens, message: impl Into<String>) -> Type {
        self.errors.add(Span::of(ty), message);
        Type::infer(Span::of(ty))
    }

    /// The type that the first `count` segments of a path name.
    pub fn type_prefix(&mut self, whole: &syn::Path, count: usize) -> Type {
        let is_whole = count == whole.segments.len();
        let part = (!is_whole).then(|| prefix(whole, count));
        let path = part.as_ref().unwrap_or(whole);
        let span = Span::of(path);
        let (Some(first), Some(last)) = (path.segments.first(), path.segments.last()) else {
            return Type::infer(span);
        };
        let name = text(&last.ident);
        let arguments = self.generic_arguments(&whole.segments[count - 1].arguments);
        let parameter = self.find_generic(&text(&first.ident));
        if first.ident == "Self" || parameter.is_some() {
            let ty = match parameter {
                Some(index) => Type::new(TypeKind::Generic(index), Vec::new(), span),
                None => self.self_type(first.ident.span()),
            };
            let within = self.context.self_trait.clone().filter(|_| first.ident == "Self");
            let associated = (super::parser::name(&last.ident), within);
            return match path.segments.len() {
                1 => ty,
                2 => Type::new(TypeKind::Associated(associated.into()), vec![ty], span),
                _ => self.refuse_type(path, "write this as `<Type as Trait>::Name`"),
            };
        }
        if let Some(item) = self.own_item_in(&[Namespace::Types], path) {
            return Type::new(TypeKind::Item(item), arguments, span);
        }
        if let Some(message) = missing_type(&name) {
            return self.refuse_type(path, message);
        }
        let Some(known) = self.known_type(&name, arguments.clone(), span) else {
            // A constant that is a generic argument looks like a type.
            let constant = self.own_item_in(&[Namespace::Values], path);
            let item = constant.unwrap_or_else(|| self.import(path));
            return Type::new(TypeKind::Item(item), arguments, span);
        };
        // An alias will do if it takes the same parameters, which `Result::Ok` leaves out.
        let standard = |module, count| match arguments.len() {
            written if written == count => Assumed::Type(module, count),
            0 if !is_whole && module != "ops" => Assumed::Type(module, count),
            _ => Assumed::Item(module),
        };
        let meaning = match known.kind {
            // In `std::u32::MAX` it is a module.
            TypeKind::Builtin(Builtin::Scalar(_)) if !is_whole && is_std(&text(&first.ident)) => {
                return known;
            }
            TypeKind::Builtin(Builtin::Scalar(scalar)) => Assumed::Scalar(scalar),
            TypeKind::Builtin(Builtin::Atomic) => standard("sync::atomic", 0),
            TypeKind::Item(ItemRef::Std("Option")) => standard("option", 1),
            TypeKind::Item(ItemRef::Std("Result")) => standard("result", 2),
            TypeKind::Item(ItemRef::Std("Ordering")) => standard("cmp", 0),
            TypeKind::Item(ItemRef::Std("TryFromIntError")) => standard("num", 0),
            TypeKind::Item(ItemRef::Std("PhantomData")) => standard("marker", 1),
            TypeKind::Item(ItemRef::Std("Infallible")) => standard("convert", 0),
            _ => standard("ops", 1),
        };
        self.assume(path, meaning);
        known
    }

    /// The type that the first `count` segments of `<Type as Trait>::Name` name.
    pub fn qualified_type(&mut self, qself: &syn::QSelf, path: &syn::Path, count: usize) -> Type {
        let ty = self.ty(&qself.ty);
        if qself.position == 0 || count != qself.position + 1 {
            return self.refuse_type(path, "write this as `<Type as Trait>::Name`");
        }
        let bound = self.named_trait(ty, &prefix(path, qself.position));
        Type::associated(bound, super::parser::name(&path.segments[count - 1].ident))
    }

    /// The types of `core` and `half`, which carry no `#[device]`, go by their names.
    fn known_type(&self, name: &str, arguments: Vec<Type>, span: Span) -> Option<Type> {
        let atomic =
            |scalar| Type::builtin(Builtin::Atomic, vec![Type::scalar(scalar, span)], span);
        let std = |name| TypeKind::Item(ItemRef::Std(name));
        let builtin = match (name, self.dialect) {
            ("AtomicU32", _) => return Some(atomic(Scalar::U32)),
            ("AtomicI32", _) => return Some(atomic(Scalar::I32)),
            ("Option", _) => return Some(Type::new(std("Option"), arguments, span)),
            ("Result", _) => return Some(Type::new(std("Result"), arguments, span)),
            ("Ordering", _) => return Some(Type::new(std("Ordering"), arguments, span)),
            ("PhantomData", _) => return Some(Type::new(std("PhantomData"), arguments, span)),
            ("Infallible", _) => return Some(Type::new(std("Infallible"), arguments, span)),
            ("TryFromIntError", _) => {
                return Some(Type::new(std("TryFromIntError"), arguments, span));
            }
            ("Range", _) => Builtin::Range { is_inclusive: false },
            ("RangeInclusive", _) => Builtin::Range { is_inclusive: true },
            ("Vector", Dialect::Builtin) => Builtin::Vector,
            ("Iter", Dialect::Builtin) => Builtin::Iter,
            ("Atomic", Dialect::Builtin) => Builtin::Atomic,
            ("Matrix", Dialect::Builtin) => Builtin::Matrix,
            ("Unsigned", Dialect::Builtin) => Builtin::Unsigned,
            ("Bytes", Dialect::Builtin) => Builtin::Bytes,
            ("Signed", Dialect::Builtin) => Builtin::Signed,
            _ => Builtin::Scalar(Scalar::from_name(name)?),
        };
        Some(Type::builtin(builtin, arguments, span))
    }

    pub fn self_type(&mut self, span: proc_macro2::Span) -> Type {
        self.context.self_type.clone().unwrap_or_else(|| {
            let message = "device code cannot see this `Self`: put `#[device]` on a `mod` that \
                           holds the type and its `impl`";
            self.errors.add(span, message);
            Type::infer(span)
        })
    }

    pub fn find_generic(&self, name: &str) -> Option<usize> {
        let index = self.context.generics.iter().position(|generic| generic.name == name)?;
        let namespace = match self.context.generics[index].kind {
            GenericKind::Const(_) => Namespace::Values,
            _ => Namespace::Types,
        };
        (!self.is_hidden(namespace, name, self.context.depth)).then_some(index)
    }

    pub fn generic_arguments(&mut self, arguments: &syn::PathArguments) -> Vec<Type> {
        match arguments {
            syn::PathArguments::AngleBracketed(list) => self.bracketed_arguments(list),
            _ => Vec::new(),
        }
    }

    pub fn bracketed_arguments(&mut self, list: &syn::AngleBracketedGenericArguments) -> Vec<Type> {
        let convert = |argument: &syn::GenericArgument| match argument {
            syn::GenericArgument::Type(ty) => Some(self.ty(ty)),
            syn::GenericArgument::Const(value) => {
                Some(self.const_argument(Type::infer(Span::of(value)), value))
            }
            _ => None,
        };
        list.args.iter().filter_map(convert).collect()
    }

    pub fn length(&mut self, value: &syn::Expr) -> Type {
        self.const_argument(Type::scalar(Scalar::Usize, Span::of(value)), value)
    }

    /// A constant of type `ty`, in a type's place.
    pub fn const_argument(&mut self, ty: Type, value: &syn::Expr) -> Type {
        let simple = match value {
            syn::Expr::Paren(inner) => return self.const_argument(ty, &inner.expr),
            syn::Expr::Group(inner) => return self.const_argument(ty, &inner.expr),
            syn::Expr::Block(block) => match block.block.stmts.as_slice() {
                [syn::Stmt::Expr(inner, None)] => return self.const_argument(ty, inner),
                _ => None,
            },
            syn::Expr::Infer(_) => Some(TypeKind::Infer),
            syn::Expr::Lit(literal) => match &literal.lit {
                syn::Lit::Int(int) => int.base10_parse::<i64>().ok().map(i128::from),
                syn::Lit::Bool(flag) => Some(flag.value.into()),
                _ => None,
            }
            .map(TypeKind::Integer),
            syn::Expr::Path(path) => {
                let generic = path.path.get_ident().and_then(|name| self.find_generic(&text(name)));
                generic.map(TypeKind::Generic)
            }
            _ => None,
        };
        let span = ty.span;
        let kind = simple
            .unwrap_or_else(|| TypeKind::Item(ItemRef::Own(self.anonymous_constant(ty, value))));
        Type::new(kind, Vec::new(), span)
    }

    /// The signature in a bound such as `Fn(f32) -> f32`, if there is one.
    pub fn callable_bound(&mut self, bounds: &Bounds) -> Option<Type> {
        let (name, signature) = bounds.iter().find_map(|bound| {
            let syn::TypeParamBound::Trait(bound) = bound else { return None };
            let last = bound.path.segments.last()?;
            let syn::PathArguments::Parenthesized(signature) = &last.arguments else { return None };
            Some((&last.ident, signature))
        })?;
        let mut parts: Vec<_> = signature.inputs.iter().map(|input| self.ty(&input.ty)).collect();
        parts.push(self.return_type(&signature.output, Type::unit(name.span())));
        Some(Type::builtin(Builtin::Callable, parts, name.span()))
    }

    pub fn return_type(&mut self, output: &syn::ReturnType, default: Type) -> Type {
        match output {
            syn::ReturnType::Default => default,
            syn::ReturnType::Type(_, ty) => self.ty(ty),
        }
    }
}
