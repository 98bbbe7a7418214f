//! Printing, and the messages of assertions. Values are shown as `#[derive(Debug)]` shows them.

use super::cast::is_half;
use super::lowerer::{Flow, Lowerer};
use super::value::Value;
use crate::infer::{Head, Ty};
use crate::ir::{BinaryOp, Check};
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Message, Piece};

/// A field's name, type and value.
type Field = (String, Ty, Value);

impl Lowerer<'_, '_> {
    pub fn message(&mut self, message: &Message) -> Flow<Value> {
        let mut arguments = Vec::new();
        for argument in &message.arguments {
            let place = self.base(argument)?;
            if place.ty.is(Builtin::Slice) {
                return self.at(argument.span, |lowerer| lowerer.cannot_show(&place.ty));
            }
            arguments.push((self.load(&place)?, place.ty, argument.span));
        }
        for piece in &message.pieces {
            match piece {
                Piece::Text(text) => self.text(text),
                Piece::Argument(index, specification) => {
                    let (value, ty, span) = &arguments[*index];
                    self.at(*span, |lowerer| lowerer.show(ty, value, specification))?;
                }
            }
        }
        self.check(Check::Finish(message.outlet), &[]);
        Ok(Value::unit())
    }

    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.check(Check::Text(text.into()), &[]);
        }
    }

    fn cannot_show<T>(&self, ty: &Ty) -> Flow<T> {
        self.fail(format!(
            "device code cannot print this `{}`: it can print numbers and `bool`s, and with \
             `{{:?}}` also arrays, tuples, structs and enums of them",
            self.types.show(ty)
        ))
    }

    fn show(&mut self, ty: &Ty, value: &Value, specification: &str) -> Flow<()> {
        let (ty, value) = self.peel_value(ty.clone(), value.clone())?;
        if let Value::Absent = value {
            return Ok(());
        }
        if let Some(scalar) = ty.as_scalar() {
            let (scalar, operand) = match self.leaf(&value)? {
                half if is_half(scalar) => (Scalar::F32, self.widen(scalar, half)),
                operand => (scalar, operand),
            };
            self.check(Check::Show(scalar, specification.into()), &[operand]);
            return Ok(());
        }
        let is_plain = matches!(ty.head, Head::Data(_))
            || matches!(ty.kind(), Some(Builtin::Array | Builtin::Tuple | Builtin::Vector));
        if !is_plain || !specification.ends_with('?') {
            return self.cannot_show(&ty);
        }
        let names = self.types.fields(&ty)?.into_iter().map(|(name, _)| name);
        let names = names.chain(std::iter::repeat(String::new()));
        let parts = self.part_types(&ty)?.into_iter().zip(self.parts(&value)?);
        let fields = Vec::from_iter(names.zip(parts).map(|(name, (ty, value))| (name, ty, value)));
        match (ty.head, ty.kind()) {
            (Head::Data(id), _) => self.show_data(id, &fields, specification),
            (_, Some(Builtin::Array)) => self.show_list(["[", "]"], &fields, false, specification),
            (_, Some(Builtin::Tuple)) => {
                let end = if fields.len() == 1 { ",)" } else { ")" };
                self.show_list(["(", end], &fields, false, specification)
            }
            _ => self.show_variant(&format!("Vec{}", fields.len()), &fields, specification),
        }
    }

    fn show_data(
        &mut self,
        id: crate::link::ItemId,
        fields: &[Field],
        specification: &str,
    ) -> Flow<()> {
        let shape = self.types.shape(id)?;
        if !shape.is_enum {
            return self.show_variant(&self.types.program.item(id).name, fields, specification);
        }
        for variant in &shape.variants {
            let is_active = self.compare_tag(BinaryOp::Eq, &fields[0].2, variant.tag)?;
            let show = |lowerer: &mut Self| {
                let shown = lowerer.show_variant(
                    &variant.name,
                    &fields[variant.fields.clone()],
                    specification,
                );
                shown.map(|()| Value::unit())
            };
            self.choose(is_active, self.builder.site, show, |_| Ok(Value::unit()))?;
        }
        Ok(())
    }

    fn show_variant(&mut self, name: &str, fields: &[Field], specification: &str) -> Flow<()> {
        self.text(name);
        match fields.first() {
            None => Ok(()),
            Some((first, ..)) if first == "0" => {
                self.show_list(["(", ")"], fields, false, specification)
            }
            Some(_) => self.show_list([" { ", " }"], fields, true, specification),
        }
    }

    fn show_list(
        &mut self,
        [start, end]: [&str; 2],
        fields: &[Field],
        has_names: bool,
        specification: &str,
    ) -> Flow<()> {
        self.text(start);
        for (index, (name, ty, value)) in fields.iter().enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            self.text(&if has_names { format!("{comma}{name}: ") } else { comma.into() });
            self.show(ty, value, specification)?;
        }
        self.text(end);
        Ok(())
    }
}
