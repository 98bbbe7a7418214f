//! Answers about the types of items, each worked out once.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::inference::{Inference, Instance};
use super::ty::{Head, Ty};
use crate::diagnostic::{Diagnostic, Result, Span, fail};
use crate::limits;
use crate::link::{ItemId, Program};
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Function, GenericKind, ItemKind, Type, TypeKind};

/// Gives the value of an integer constant. Lowering does that, and lowering depends on types.
pub type Evaluate = fn(&Types, ItemId, &[Ty]) -> Result<i128>;

pub struct Types<'p> {
    pub program: &'p Program,
    evaluate: Evaluate,
    pub(super) inferences: RefCell<HashMap<ItemId, Option<Result<Rc<Inference>>>>>,
    shapes: RefCell<HashMap<ItemId, Rc<Shape>>>,
    constants: RefCell<HashMap<ItemId, i128>>,
    pub(super) dispatches: RefCell<HashMap<Instance, Instance>>,
    depth: Cell<usize>,
}

/// The fields of a struct or an enum. An enum is laid out as its tag and then the fields of all
/// its variants, so that the later stages need only know structs.
pub struct Shape {
    pub is_enum: bool,
    pub fields: Vec<(String, Ty)>,
    pub variants: Vec<VariantShape>,
}

pub struct VariantShape {
    pub name: String,
    pub tag: i128,
    pub fields: Range<usize>,
}

pub const LANE_NAMES: [&str; 4] = ["x", "y", "z", "w"];

impl<'p> Types<'p> {
    pub fn new(program: &'p Program, evaluate: Evaluate) -> Self {
        Self {
            program,
            evaluate,
            inferences: RefCell::default(),
            shapes: RefCell::default(),
            constants: RefCell::default(),
            dispatches: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    pub fn function(&self, id: ItemId) -> Result<&'p Function> {
        let item = self.program.item(id);
        if let ItemKind::Host(errors) = &item.kind {
            return Err(errors.clone());
        }
        let message = || format!("`{}` is not a function or a constant", item.name);
        item.function().ok_or_else(|| Diagnostic::left_to_rustc(item.span, message()).into())
    }

    /// The item's generic parameters as its own code sees them.
    pub fn own_generics(&self, id: ItemId) -> Result<Vec<Ty>> {
        let count = self.program.item(id).generics.len();
        self.with_callables(id, (0..count).map(|index| Head::Generic(index).into()).collect())
    }

    /// Replaces each `F: Fn(..)` among an item's generic arguments by its signature.
    pub fn with_callables(&self, id: ItemId, mut arguments: Vec<Ty>) -> Result<Vec<Ty>> {
        for (index, generic) in self.program.item(id).generics.iter().enumerate() {
            if let GenericKind::Callable(signature) = &generic.kind {
                arguments[index] = self.declared(id, signature, &arguments)?;
            }
        }
        Ok(arguments)
    }

    /// A type in the declaration of `user`, where nothing is left to infer.
    pub fn declared(&self, user: ItemId, ty: &Type, generics: &[Ty]) -> Result<Ty> {
        self.resolve(user, ty, generics, &mut Ty::error)
    }

    /// A type in the code of `user`. `fresh` fills each `_` and each argument that was left out.
    pub fn resolve(
        &self,
        user: ItemId,
        ty: &Type,
        generics: &[Ty],
        fresh: &mut dyn FnMut() -> Ty,
    ) -> Result<Ty> {
        let arguments =
            ty.arguments.iter().map(|argument| self.resolve(user, argument, generics, fresh));
        let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
        let id = match ty.kind {
            TypeKind::Associated(ref named) => {
                let projection =
                    self.deeper(ty.span, || self.projection(user, ty, named, generics, fresh))?;
                return self.normalized(&projection, ty.span);
            }
            TypeKind::Infer => return Ok(fresh()),
            TypeKind::Integer(value) => return Ok(Head::Const(value).into()),
            TypeKind::Generic(index) => {
                return Ok(Ty::from(Head::Generic(index)).substitute(generics));
            }
            TypeKind::Builtin(builtin) => return Ok(Ty::builtin(builtin, arguments)),
            TypeKind::Item(reference) => self.program.resolve(user, reference, ty.span)?,
        };
        let item = self.program.item(id);
        if item.function().is_some() {
            return Ok(Head::Const(self.constant(id, ty.span)?).into());
        }
        if item.is_trait() {
            return Err(Diagnostic::left_to_rustc(ty.span, "this is a trait, not a type").into());
        }
        arguments.resize_with(item.generics.len(), fresh);
        let resolved = self.named(id, arguments, ty.span)?;
        if resolved.part_count() > limits::TYPE_PARTS {
            return Err(too_many_parts(ty.span).into());
        }
        Ok(resolved)
    }

    /// The struct, enum or alias `id` with these arguments.
    pub fn named(&self, id: ItemId, arguments: Vec<Ty>, span: Span) -> Result<Ty> {
        match &self.program.item(id).kind {
            ItemKind::Alias(ty) => self.deeper(span, || self.declared(id, ty, &arguments)),
            _ => Ok(Ty::new(Head::Data(id), arguments)),
        }
    }

    fn constant(&self, id: ItemId, span: Span) -> Result<i128> {
        if let Some(value) = self.constants.borrow().get(&id) {
            return Ok(*value);
        }
        let value = self.deeper(span, || (self.evaluate)(self, id, &[]))?;
        self.constants.borrow_mut().insert(id, value);
        Ok(value)
    }

    pub(super) fn deeper<T>(&self, span: Span, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth.get() >= limits::DEFINITION_NESTING {
            let limit = limits::DEFINITION_NESTING;
            return fail(
                span,
                format!(
                    "this is defined in terms of itself, or through more than {limit} other types"
                ),
            );
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    pub fn shape(&self, id: ItemId) -> Result<Rc<Shape>> {
        if let Some(shape) = self.shapes.borrow().get(&id) {
            return Ok(shape.clone());
        }
        let item = self.program.item(id);
        let Some(data) = item.data() else {
            return fail(item.span, "this is not a struct or an enum");
        };
        let generics = self.own_generics(id)?;
        let mut shape = Shape { is_enum: data.is_enum, fields: Vec::new(), variants: Vec::new() };
        if data.is_enum {
            shape.fields.push(("tag".into(), Scalar::I32.into()));
        }
        for variant in &data.variants {
            let start = shape.fields.len();
            for (name, ty) in &variant.fields {
                shape.fields.push((name.text.clone(), self.declared(id, ty, &generics)?));
            }
            let tag = match &variant.discriminant {
                Some(value) => self.declared(id, value, &[])?.as_const().unwrap_or_default(),
                None => shape.variants.last().map_or(0, |previous| previous.tag + 1),
            };
            let (name, fields) = (variant.name.clone(), start..shape.fields.len());
            shape.variants.push(VariantShape { name, tag, fields });
        }
        let all_within = |scalar: Scalar| {
            let (low, high) = scalar.integer_range();
            shape.variants.iter().all(|variant| (low..=high).contains(&variant.tag))
        };
        if !all_within(Scalar::I32) {
            if !all_within(Scalar::U32) {
                return fail(
                    item.span,
                    "the discriminants of a device enum must fit in an `i32` or a `u32`",
                );
            }
            shape.fields[0].1 = Scalar::U32.into();
        }
        Ok(self.shapes.borrow_mut().entry(id).or_insert(Rc::new(shape)).clone())
    }

    /// The named parts of a struct, enum, tuple, vector or range. Other types have none.
    pub fn fields(&self, ty: &Ty) -> Result<Vec<(String, Ty)>> {
        let alike =
            |names: &[&str]| names.iter().map(|&name| (name.into(), ty.argument(0))).collect();
        Ok(match ty.head {
            Head::Data(id) => {
                let span = self.program.item(id).span;
                let field = |(name, field): &(String, Ty)| {
                    Ok((name.clone(), self.normalized(&field.substitute(&ty.arguments), span)?))
                };
                self.shape(id)?.fields.iter().map(field).collect::<Result<_>>()?
            }
            Head::Builtin(Builtin::Tuple) => ty
                .arguments
                .iter()
                .enumerate()
                .map(|(i, field)| (i.to_string(), field.clone()))
                .collect(),
            Head::Builtin(Builtin::Vector) => {
                alike(&LANE_NAMES[..ty.length().unwrap_or(0).min(4) as usize])
            }
            Head::Builtin(Builtin::Range { .. }) => alike(&["start", "end"]),
            _ => Vec::new(),
        })
    }

    /// How many scalars a value of `ty` holds, counting a reference or a closure as one.
    pub fn scalar_count(&self, ty: &Ty, span: Span) -> Result<u64> {
        self.count_scalars(ty, span, &mut { 16 * limits::TYPE_PARTS })
    }

    fn count_scalars(&self, ty: &Ty, span: Span, budget: &mut usize) -> Result<u64> {
        *budget = budget.checked_sub(1).ok_or_else(|| too_many_parts(span))?;
        if let Some(length) = ty.length() {
            let element = self.count_scalars(&ty.argument(0), span, budget)?;
            return Ok(length.max(1).saturating_mul(element));
        }
        let mut count = 0u64;
        for (_, field) in self.fields(ty)? {
            count = count
                .saturating_add(self.deeper(span, || self.count_scalars(&field, span, budget))?);
        }
        Ok(count.max(1))
    }

    /// The type as Rust writes it.
    pub fn show(&self, ty: &Ty) -> String {
        let parts: Vec<_> = ty.arguments.iter().map(|argument| self.show(argument)).collect();
        let part = |index: usize| parts.get(index).map_or("_", String::as_str);
        let applied = |name: &str| match parts.as_slice() {
            [] => name.to_owned(),
            _ => format!("{name}<{}>", parts.join(", ")),
        };
        match ty.head {
            Head::Builtin(Builtin::Scalar(scalar)) => scalar.name().into(),
            Head::Builtin(Builtin::Vector) => format!("Vec{}<{}>", part(1), part(0)),
            Head::Builtin(Builtin::Array) => format!("[{}; {}]", part(0), part(1)),
            Head::Builtin(Builtin::Slice) => format!("[{}]", part(0)),
            _ if ty.is_mutable_reference() => format!("&mut {}", part(0)),
            Head::Builtin(Builtin::Reference) => format!("&{}", part(0)),
            Head::Builtin(Builtin::Tuple) => format!("({})", parts.join(", ")),
            Head::Builtin(Builtin::Callable) => "impl Fn".into(),
            Head::Builtin(Builtin::Iter) => format!("impl Iterator<Item = {}>", part(0)),
            Head::Builtin(Builtin::Range { is_inclusive: false }) => applied("Range"),
            Head::Builtin(Builtin::Range { is_inclusive: true }) => applied("RangeInclusive"),
            Head::Builtin(Builtin::Atomic) => format!("Atomic{}", part(0).to_uppercase()),
            Head::Builtin(other) => applied(&format!("{other:?}")),
            Head::Data(id) => applied(&self.program.item(id).name),
            Head::Trait(id) => match &parts[1..] {
                [] => self.program.item(id).name.clone(),
                rest => format!("{}<{}>", self.program.item(id).name, rest.join(", ")),
            },
            Head::Projection(id) => format!("{}::{}", part(0), self.program.item(id).name),
            Head::Const(value) => value.to_string(),
            Head::Never => "!".into(),
            Head::Generic(_) | Head::Variable(_) | Head::Error => "_".into(),
        }
    }
}

pub fn too_many_parts(span: Span) -> Diagnostic {
    let limit = limits::TYPE_PARTS;
    Diagnostic::new(
        span,
        format!(
            "this type has more than {limit} parts, counting its nested type arguments: use arrays \
             for parts that repeat"
        ),
    )
}
