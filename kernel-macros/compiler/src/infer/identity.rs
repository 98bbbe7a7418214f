//! What tells a marked type or constant from another item of its name.

use super::ty::{Head, Ty};
use super::types::Types;
use crate::link::ItemId;
use crate::link::bundle::registered_id;
use crate::syntax::ast::{Builtin, ItemKind};

pub enum Identity {
    /// A struct or an enum: its id, and the number of its generic parameters.
    Registered(u64, usize),
    /// An alias of a built-in type.
    Builtin(Ty),
    Constant(u64, Digest),
}

/// How to read all that code in any module can read of a value.
pub enum Digest {
    /// Also a `bool`, or an enum without fields.
    Integer,
    Float,
    Target(Box<Digest>),
    Elements(Box<Digest>),
    Some(Box<Digest>),
    Fields(Vec<(String, Digest)>),
}

impl Types<'_> {
    pub(super) fn identity(&self, id: ItemId) -> Option<Identity> {
        let item = Some(self.program.item(id)).filter(|_| !self.program.is_builtin(id))?;
        let number = registered_id(self.program.unit_of(id).stamp, &item.name);
        match &item.kind {
            ItemKind::Data(data) if data.is_registered => {
                Some(Identity::Registered(number, item.generics.len()))
            }
            ItemKind::Alias(ty) if item.generics.is_empty() => {
                match self.declared(id, ty, &[]).ok()? {
                    Ty { head: Head::Data(data), arguments } if arguments.is_empty() => {
                        self.identity(data)
                    }
                    ty => is_spelt(&ty).then_some(Identity::Builtin(ty)),
                }
            }
            ItemKind::Function(constant) if constant.is_constant => {
                let ty = self.declared(id, &constant.result, &[]).ok()?;
                self.scalar_count(&ty, item.span).ok()?;
                Some(Identity::Constant(number, self.digest(&ty, 0)))
            }
            _ => None,
        }
    }

    fn digest(&self, ty: &Ty, depth: usize) -> Digest {
        let inner = || Box::new(self.digest(&ty.argument(0), depth + 1));
        let fields = |is_public: &dyn Fn(usize) -> bool| {
            let fields = self.fields(ty).unwrap_or_default().into_iter().enumerate();
            let readable = fields.filter(|(index, _)| is_public(*index));
            Digest::Fields(
                readable.map(|(_, (name, ty))| (name, self.digest(&ty, depth + 1))).collect(),
            )
        };
        match ty.head {
            _ if depth > crate::limits::DEFINITION_NESTING => fields(&|_| false),
            Head::Builtin(Builtin::Scalar(scalar)) if scalar.is_float() => Digest::Float,
            Head::Builtin(Builtin::Scalar(_)) => Digest::Integer,
            Head::Builtin(Builtin::Reference) => Digest::Target(inner()),
            Head::Builtin(Builtin::Array | Builtin::Slice) => Digest::Elements(inner()),
            Head::Data(id) if let Some(data) = self.program.item(id).data() => {
                let is_plain = data.variants.iter().all(|variant| variant.fields.is_empty());
                match &*self.program.item(id).name {
                    "Option" if self.program.is_std(id) => Digest::Some(inner()),
                    _ if data.is_enum && is_plain && data.derives("Copy") => Digest::Integer,
                    _ => fields(&|index| data.public_fields.contains(&index)),
                }
            }
            head => fields(&|_| head != Head::Builtin(Builtin::Range { is_inclusive: true })),
        }
    }
}

/// Whether generated code can write the type.
fn is_spelt(ty: &Ty) -> bool {
    ty.as_scalar().is_some() || ty.length().is_some() && is_spelt(&ty.argument(0))
}
