//! A kernel's own parameters.

use super::lowerer::{Flow, Lowerer, Stop, is_compile_time};
use super::value::{At, Place, Value};
use crate::diagnostic::Errors;
use crate::infer::Ty;
use crate::ir::{self, Input, Operand};
use crate::limits;
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Function, PatternKind, TypeKind};

impl Lowerer<'_, '_> {
    pub fn bind_kernel_parameters(&mut self, kernel: &Function, writable: &[bool]) -> Flow<()> {
        let mut errors = Errors::default();
        for (index, ((pattern, written), &is_writable)) in
            kernel.parameters.iter().zip(writable).enumerate()
        {
            let PatternKind::Bind { local, .. } = pattern.kind else { return self.ill_typed() };
            let (name, ty) = (&kernel.locals[local.0].name, self.type_of(pattern.id));
            let value = self.at(pattern.span, |lowerer| {
                lowerer.specialized_if(kernel.specialized.contains(&index), |lowerer| match written
                    .kind
                {
                    TypeKind::Builtin(Builtin::Reference) => {
                        lowerer.buffer(name, ty.argument(0), is_writable)
                    }
                    _ => lowerer.parameter(name, &ty),
                })
            });
            match value {
                Err(Stop::Error(found)) => errors.0.extend(found.0),
                value => self.bind(pattern, &Place::temporary(ty, value?))?,
            }
        }
        Ok(errors.or(())?)
    }

    fn buffer(&mut self, name: &str, slice: Ty, is_writable: bool) -> Flow<Value> {
        let (index, element) = (self.elements.len(), slice.argument(0));
        if element.is(Builtin::Atomic) && !is_writable {
            return self.fail(
                "write this buffer's type out, as in `&[AtomicU32]`, so that a launch knows that \
                 it is written",
            );
        }
        let element_bytes = self.layout(&element)?.size;
        self.builder.module.buffers.push(ir::Buffer {
            name: name.into(),
            is_writable,
            element_bytes,
        });
        self.elements.push(element);
        let (base, length) = (Box::new(At::Buffer(index)), Operand::Input(Input::Length(index)));
        Ok(Value::reference(Place { ty: slice, at: At::Slice { base, start: 0.into(), length } }))
    }

    /// Gives each scalar a word, in the order in which the host's `DeviceValue` writes them.
    fn parameter(&mut self, name: &str, ty: &Ty) -> Flow<Value> {
        if is_compile_time(ty)
            || matches!(ty.kind(), Some(Builtin::Atomic | Builtin::Matrix | Builtin::Range { .. }))
        {
            return self.fail(format!(
                "a launch cannot pass `{}` inside a parameter: pass plain data, and each buffer \
                 as a `&[T]` of its own",
                self.types.show(ty)
            ));
        }
        let Some(scalar) = ty.as_scalar() else {
            let fields = self.types.fields(ty)?;
            return self.build(ty, |lowerer, index, part| {
                let field =
                    fields.get(index).map_or_else(|| index.to_string(), |field| field.0.clone());
                lowerer.specialized_if(lowerer.is_marked_field(ty, index), |lowerer| {
                    lowerer.parameter(&format!("{name}_{field}"), &part)
                })
            });
        };
        let register = self.register(scalar);
        Ok(Value::Leaf(match scalar {
            Scalar::Bool => {
                let word = self.word(name.into(), ir::Scalar::U32)?;
                self.builder.binary(ir::BinaryOp::Ne, word, 0)
            }
            Scalar::F16 => {
                let bits = self.word(name.into(), ir::Scalar::U32)?;
                self.with_bits(scalar, bits)
            }
            _ if scalar.bits() == 64 => {
                let low = self.word(format!("{name}_low"), ir::Scalar::U32)?;
                let high = self.word(format!("{name}_high"), ir::Scalar::U32)?;
                return self.decode(ty, &[low, high], 0);
            }
            _ => self.word(name.into(), register)?,
        }))
    }

    fn word(&mut self, name: String, scalar: ir::Scalar) -> Flow<Operand> {
        let parameters = &mut self.builder.module.parameters;
        if parameters.len() == limits::PARAMETER_WORDS {
            let limit = limits::PARAMETER_WORDS;
            return self.fail(format!(
                "a launch can pass at most {limit} scalars by value: put large data in a buffer"
            ));
        }
        parameters.push((name, scalar));
        Ok(Operand::Input(Input::Parameter(parameters.len() - 1)))
    }
}
