//! What a kernel asks of a device, and whether WebGPU grants that by default.

use std::collections::BTreeSet;

use crate::diagnostic::{Errors, Result, Span};
use crate::ir::*;
use crate::limits::webgpu;

/// The names of constants of the runtime's `Features`.
pub type Features = BTreeSet<&'static str>;

pub fn features(module: &Module) -> Features {
    let mut features = Features::from_iter(module.subgroup_sizes.map(|_| "SUBGROUPS"));
    module.each_statement(|statement| {
        let mut note = |operand: Operand| {
            features.extend(match (operand, module.type_of(operand)) {
                (
                    Operand::Input(
                        Input::SubgroupLane
                        | Input::SubgroupSize
                        | Input::SubgroupId
                        | Input::SubgroupCount,
                    ),
                    _,
                ) => Some("SUBGROUPS"),
                (_, Type::Matrix(matrix)) => matrix_feature(matrix),
                (_, ty) => scalar_feature(ty.scalar()),
            });
        };
        statement.each_operand(&mut note);
        if let Statement::Do(instruction) = statement {
            instruction.result.map(Operand::Value).into_iter().for_each(note);
            features.extend(matches!(instruction.op, Op::Subgroup(_)).then_some("SUBGROUPS"));
        }
    });
    for function in &module.functions {
        let signature =
            function.parameters.iter().copied().map(Operand::Value).chain([function.result]);
        features.extend(
            signature.filter_map(|operand| scalar_feature(module.type_of(operand).scalar())),
        );
    }
    // Beside matrices, no atomic can stand in for a 16-bit store.
    if has_matrices(&features) && (0..module.buffers.len()).any(|it| module.stores_halves(it)) {
        features.insert("INT16");
    }
    if features.iter().any(|feature| feature.starts_with("COOPERATIVE_MATRIX_F16")) {
        features.insert("F16");
        // Those of `f32` that are left are the accumulators of these.
        let mut has_f32_factors = false;
        module.each_instruction(|instruction| {
            has_f32_factors |= instruction.op == Op::MatrixAddProduct
                && module.type_of(instruction.operands[0]).scalar() == Scalar::F32;
        });
        features
            .retain(|feature| has_f32_factors || !feature.starts_with("COOPERATIVE_MATRIX_F32"));
    }
    features
}

pub fn has_matrices(features: &Features) -> bool {
    features.iter().any(|feature| feature.starts_with("COOPERATIVE_MATRIX"))
}

fn scalar_feature(scalar: Scalar) -> Option<&'static str> {
    match scalar {
        Scalar::F16 => Some("F16"),
        Scalar::F64 => Some("F64"),
        Scalar::U64 | Scalar::I64 => Some("INT64"),
        _ => None,
    }
}

fn matrix_feature(matrix: Matrix) -> Option<&'static str> {
    Some(match (matrix.scalar, matrix.size) {
        (Scalar::F16, 8) => "COOPERATIVE_MATRIX_F16_8",
        (Scalar::F16, _) => "COOPERATIVE_MATRIX_F16_16",
        (_, 8) => "COOPERATIVE_MATRIX_F32_8",
        _ => "COOPERATIVE_MATRIX_F32_16",
    })
}

/// The shared variables that the kernel uses, each with its size as WebGPU counts it.
fn shared_variables(module: &Module) -> Vec<(&Variable, u64)> {
    let variables = module.used_variables().into_iter().map(|id| &module.variables[id.0]);
    let shared = variables.filter(|variable| variable.space == Space::Shared);
    let bytes = |variable: &Variable| {
        let element = match variable.element {
            Type::Scalar(Scalar::Bool) => 4,
            element => element.bytes().next_power_of_two(),
        };
        let bytes = variable
            .dimensions
            .iter()
            .fold(element.into(), |bytes: u64, &length| bytes.saturating_mul(length.into()));
        bytes.min(u32::MAX.into()).next_multiple_of(16)
    };
    shared.map(|variable| (variable, bytes(variable))).collect()
}

pub fn shared_bytes(module: &Module) -> u64 {
    shared_variables(module).iter().map(|(_, bytes)| bytes).sum()
}

/// `size` and `name` are the spans of the workgroup's size and of the kernel's name.
pub fn check_limits(module: &Module, beyond_defaults: bool, size: Span, name: Span) -> Result<()> {
    let mut errors = Errors::default();
    let advice = |instead: &str| match beyond_defaults {
        true => format!("no device allows that: {instead}"),
        false => format!(
            "{instead}, or add `beyond_default_limits` to `#[kernel(..)]` if it need not run on \
             every device"
        ),
    };
    // No device comes near these multiples of the defaults.
    let slack = if beyond_defaults { 64 } else { 1 };
    let axes = module.workgroup_size;
    let invocations = axes.iter().fold(1u64, |all, &axis| all.saturating_mul(axis.into()));
    if invocations > webgpu::INVOCATIONS * slack
        || u64::from(axes[2]) > webgpu::WORKGROUP_DEPTH * slack
    {
        errors.add(
            size,
            format!(
                "a workgroup of {axes:?} has {invocations} invocations, and WebGPU's default \
                 limits are {} in total and {} along z; {}",
                webgpu::INVOCATIONS,
                webgpu::WORKGROUP_DEPTH,
                advice("make it smaller")
            ),
        );
    }
    if module.buffers.len() as u64 > webgpu::BUFFERS * slack {
        errors.add(
            name,
            format!(
                "this kernel takes {} buffers, but WebGPU's default limit is {}; {}",
                module.buffers.len(),
                webgpu::BUFFERS,
                advice("merge some of the buffers")
            ),
        );
    }
    let bytes = shared_bytes(module);
    if let Some((largest, _)) = shared_variables(module).into_iter().max_by_key(|(_, bytes)| *bytes)
        && bytes > webgpu::SHARED_BYTES * slack
    {
        errors.push(module.error_at(
            largest.site,
            format!(
                "this kernel uses {bytes} bytes of shared memory, but WebGPU's default limit is \
                 {}; {}",
                webgpu::SHARED_BYTES,
                advice("use smaller tiles")
            ),
        ));
    }
    errors.or(())
}
