//! From the typed AST to the [`ir`](crate::ir), by running at build time all that can be.
//!
//! Lowering is an interpreter whose values may be run-time operands. Generics are substituted,
//! constants folded, helpers and closures inlined and loops unrolled in this one pass, so each
//! feeds the others: an unrolled counter is a constant, and so is the index that it gives.

mod atomic;
mod autodiff;
mod branch;
mod buffer;
mod call;
mod cast;
mod checks;
mod derive;
mod entry;
mod exit;
mod expr;
mod gradients;
mod half;
mod intrinsic;
mod iter;
mod layout;
mod loops;
mod lowerer;
mod matrix;
mod merge;
mod message;
mod operator;
mod pattern;
mod place;
mod scope;
mod search;
mod slopes;
mod specialize;
mod value;
mod variable;
mod workgroup;

use crate::diagnostic::{Result, fail};
use crate::infer::{Instance, Ty, Types};
use crate::ir::{AtomicOp, Instruction, Location, Module, Op, Statement, each_statement_mut};
use crate::link::ItemId;
use crate::syntax::ast::Body;
use lowerer::{Context, Lowerer, Stop, completed};
use value::Value;

/// One instance of a kernel.
pub struct Lowered {
    pub main: Module,
    /// For devices that compute in `f16`, if the kernel uses that type and `main` emulates it.
    pub native_f16: Option<Module>,
}

/// `writable` tells, for each parameter, whether it is itself a buffer that the kernel may write.
/// `root` is the kernel itself, or the instantiation that names it.
pub fn kernel(
    types: &Types,
    root: &Instance,
    kernel: &Instance,
    writable: &[bool],
    size: [u32; 3],
) -> Result<Lowered> {
    let mut held = Vec::new();
    let mut variant =
        |native_f16| kernel_variant(types, root, kernel, writable, size, native_f16, &mut held);
    let (portable, uses_f16) = variant(false)?;
    let native = if uses_f16 { variant(true)?.0 } else { None };
    let mut lowered = match portable {
        Some(main) => Lowered { main, native_f16: native },
        None => Lowered { main: native.unwrap_or_default(), native_f16: None },
    };
    lowered.make_read_only(held);
    Ok(lowered)
}

impl Lowered {
    /// Makes those of `buffers` read-only that nothing writes.
    ///
    /// Types here do not tell `&` from `&mut`. But rustc allows a write only through the latter, for
    /// which the host passes a writable view, and a launch refuses any other.
    fn make_read_only(&mut self, mut buffers: Vec<usize>) {
        for module in [&self.main].into_iter().chain(&self.native_f16) {
            if buffers.is_empty() {
                return;
            }
            module.each_instruction(|instruction| {
                if let Some(Location::Buffer(written, ..)) = instruction.op.location()
                    && instruction.op.has_effect()
                    && !matches!(instruction.op, Op::Atomic(AtomicOp::Load, _))
                {
                    buffers.retain(|&buffer| buffer != written);
                }
            });
        }
        for module in [&mut self.main].into_iter().chain(&mut self.native_f16) {
            buffers.iter().for_each(|&buffer| module.buffers[buffer].is_writable = false);
            // WGSL has no read-only atomics.
            each_statement_mut(&mut module.body, &mut |statement| {
                if let Statement::Do(Instruction { op, .. }) = statement
                    && let Op::Atomic(_, location @ Location::Buffer(buffer, ..)) = *op
                    && buffers.contains(&buffer)
                {
                    *op = Op::Load(location);
                }
            });
        }
    }
}

/// The module, unless it cannot do without native `f16`, and whether that would serve it. `held`
/// gets the buffers that lie inside other parameters.
fn kernel_variant(
    types: &Types,
    root: &Instance,
    kernel: &Instance,
    writable: &[bool],
    workgroup_size: [u32; 3],
    native_f16: bool,
    held: &mut Vec<usize>,
) -> Result<(Option<Module>, bool)> {
    let function = types.function(kernel.item)?;
    let mut lowerer = Lowerer::new(types, root, Context::Kernel, native_f16)?;
    lowerer.builder.module.workgroup_size = workgroup_size;
    let closures = if root == kernel { Ok(Vec::new()) } else { lowerer.enter_instantiated(kernel) };
    let flow = closures.and_then(|closures| {
        *held = lowerer.bind_kernel_parameters(function, writable, closures)?;
        match &function.body {
            Body::Code(body) => lowerer.expr(body),
            _ => lowerer.ill_typed(),
        }
    });
    match completed(flow) {
        Err(Stop::Error(errors)) => Err(errors),
        Err(_) => Ok((None, true)),
        Ok(_) => {
            lowerer.builder.module.body = lowerer.take_body();
            Ok((Some(lowerer.builder.module), lowerer.f16.is_used))
        }
    }
}

/// The value of an integer or `bool` constant.
pub fn evaluate(types: &Types, item: ItemId, generics: &[Ty]) -> Result<i128> {
    let instance = Instance { item, generics: generics.to_vec() };
    let value =
        Lowerer::new(types, &instance, Context::Constant, false)?.call(&instance, Vec::new());
    match value {
        Ok(Value::Leaf(operand)) if let Some(value) = operand.integer() => Ok(value),
        Err(Stop::Error(errors)) => Err(errors),
        _ => fail(
            types.program.item(item).span,
            "this must be an integer that is known at build time",
        ),
    }
}
