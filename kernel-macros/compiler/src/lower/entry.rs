//! A kernel's own parameters.

use super::lowerer::{Flow, Lowerer, Stop, is_compile_time};
use super::value::{At, Frame, Place, Value};
use crate::diagnostic::Errors;
use crate::infer::{Head, Instance, Ty};
use crate::ir::{self, Input, Operand};
use crate::limits;
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, Function, PatternKind, TypeKind};
use crate::syntax::instantiation;

impl Lowerer<'_, '_> {
    /// Evaluates the closures of the instantiation that is the current function, and enters `kernel`.
    pub fn enter_instantiated(&mut self, kernel: &Instance) -> Flow<Vec<Value>> {
        let Some((callee, closures)) =
            instantiation::converted(self.types.function(self.frame.item)?)
        else {
            return self.ill_typed();
        };
        let (closures, site) = (self.list(closures)?, self.site(callee.span));
        self.frame = Frame::new(self.types, kernel, Some(site))?;
        Ok(closures)
    }

    /// Gives the buffers that lie inside other parameters, which are writable for now.
    pub fn bind_kernel_parameters(
        &mut self,
        kernel: &Function,
        writable: &[bool],
        closures: Vec<Value>,
    ) -> Flow<Vec<usize>> {
        let mut closures = closures.into_iter();
        let (mut errors, mut held) = (Errors::default(), Vec::new());
        for (index, ((pattern, written), &is_writable)) in
            kernel.parameters.iter().zip(writable).enumerate()
        {
            let PatternKind::Bind { local, .. } = pattern.kind else { return self.ill_typed() };
            let (name, ty) = (&kernel.locals[local.0].name, self.type_of(pattern.id));
            let pass = |lowerer: &mut Self| match written.kind {
                TypeKind::Builtin(Builtin::Reference) => {
                    lowerer.buffer(name, ty.argument(0), is_writable)
                }
                TypeKind::Builtin(Builtin::Callable) => match closures.next() {
                    Some(closure) => Ok(closure),
                    None => lowerer.fail(
                        "a launch cannot pass a closure: remove `instances(..)` from this kernel, \
                         and supply the closure with `instantiate!`",
                    ),
                },
                _ => lowerer.parameter(name, &ty, &mut held),
            };
            let is_marked = kernel.specialized.contains(&index);
            let value = self.at(pattern.span, |lowerer| lowerer.specialized_if(is_marked, pass));
            match value {
                Err(Stop::Error(found)) => errors.0.extend(found.0),
                value => self.bind(pattern, &Place::temporary(ty, value?))?,
            }
        }
        Ok(errors.or(held)?)
    }

    fn buffer(&mut self, name: &str, slice: Ty, is_writable: bool) -> Flow<Value> {
        let (index, element) = (self.elements.len(), slice.argument(0));
        if element.is(Builtin::Atomic) && !is_writable {
            return self.fail(
                "write this buffer's atomic type explicitly, as in `&[AtomicU32]`, so that the \
                 launch knows that the kernel writes to it",
            );
        }
        let element_bytes = self.layout(&element)?.size;
        self.builder.module.buffers.push(ir::Buffer {
            name: name.into(),
            is_writable,
            element_bytes,
        });
        self.elements.push(element);
        let (base, length) =
            (Box::new(At::Buffer(index, None)), Operand::Input(Input::Length(index)));
        Ok(Value::reference(Place { ty: slice, at: At::Slice { base, start: 0.into(), length } }))
    }

    /// Gives each scalar a word and each slice a buffer, in the order in which the host passes them.
    fn parameter(&mut self, path: &str, ty: &Ty, held: &mut Vec<usize>) -> Flow<Value> {
        if ty.is(Builtin::Reference) && ty.argument(0).is(Builtin::Slice) {
            // A shader declares atomics as writable even if it only loads them.
            let is_atomic = ty.argument(0).argument(0).is(Builtin::Atomic);
            held.extend((!is_atomic).then_some(self.elements.len()));
            return self.buffer(path, ty.argument(0), true);
        }
        if is_compile_time(ty)
            || matches!(ty.kind(), Some(Builtin::Atomic | Builtin::Matrix | Builtin::Range { .. }))
        {
            return self.fail(format!(
                "a launch cannot pass `{path}`, which has the type `{}`: a kernel parameter can \
                 hold only plain data, and buffers as `&[T]` or `&mut [T]`",
                self.types.show(ty)
            ));
        }
        let Some(scalar) = ty.as_scalar() else { return self.compound_parameter(path, ty, held) };
        let name = &*path.replace('.', "_");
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

    fn compound_parameter(&mut self, path: &str, ty: &Ty, held: &mut Vec<usize>) -> Flow<Value> {
        let (fields, buffer_count) = (self.types.fields(ty)?, self.elements.len());
        let value = self.build(ty, |lowerer, index, part| {
            let field =
                fields.get(index).map_or_else(|| index.to_string(), |field| field.0.clone());
            lowerer.specialized_if(lowerer.is_marked_field(ty, index), |lowerer| {
                lowerer.parameter(&format!("{path}.{field}"), &part, held)
            })
        })?;
        if let Head::Data(id) = ty.head
            && self.elements.len() > buffer_count
            && self.types.shape(id)?.is_enum
            && !(self.types.program.is_std(id) && self.types.program.item(id).name == "Option")
        {
            return self.fail(format!(
                "a launch cannot pass buffers in the enum `{}`: use a struct, with an `Option` for \
                 each buffer that may be absent",
                self.types.show(ty)
            ));
        }
        Ok(value)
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
