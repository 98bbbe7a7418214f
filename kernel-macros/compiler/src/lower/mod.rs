//! From the typed AST to the [`ir`](crate::ir), by running at build time all that can be.
//!
//! Lowering is an interpreter whose values may be run-time operands. Generics are substituted,
//! constants folded, helpers and closures inlined and loops unrolled in this one pass, so each
//! feeds the others: an unrolled counter is a constant, and so is the index that it gives.

mod branch;
mod buffer;
mod builder;
mod call;
mod cast;
mod checks;
mod derive;
mod entry;
mod exit;
mod expr;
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
mod specialize;
mod value;
mod variable;
mod workgroup;

use crate::diagnostic::{Result, fail};
use crate::infer::{Instance, Ty, Types};
use crate::ir::Module;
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

/// `writable` tells, for each parameter, whether it is a buffer that the kernel may write.
pub fn kernel(
    types: &Types,
    kernel: &Instance,
    writable: &[bool],
    size: [u32; 3],
) -> Result<Lowered> {
    let (portable, uses_f16) = kernel_variant(types, kernel, writable, size, false)?;
    let native =
        if uses_f16 { kernel_variant(types, kernel, writable, size, true)?.0 } else { None };
    Ok(match portable {
        Some(main) => Lowered { main, native_f16: native },
        None => Lowered { main: native.unwrap_or_default(), native_f16: None },
    })
}

/// The module, unless it cannot do without native `f16`, and whether it uses `f16` at all.
fn kernel_variant(
    types: &Types,
    kernel: &Instance,
    writable: &[bool],
    workgroup_size: [u32; 3],
    native_f16: bool,
) -> Result<(Option<Module>, bool)> {
    let function = types.function(kernel.item)?;
    let mut lowerer = Lowerer::new(types, kernel, Context::Kernel, native_f16)?;
    lowerer.builder.module.workgroup_size = workgroup_size;
    let flow =
        lowerer.bind_kernel_parameters(function, writable).and_then(|()| match &function.body {
            Body::Code(body) => lowerer.expr(body),
            _ => lowerer.ill_typed(),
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
