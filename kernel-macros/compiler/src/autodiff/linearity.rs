//! Checks that a user's own derivative is linear in its tangent. Both modes take only its linear
//! part, so they would drop anything else in silence.

use std::collections::HashSet;

use super::Region;
use super::activity::{Activity, find, sources};
use crate::diagnostic::Result;
use crate::ir::BinaryOp::*;
use crate::ir::*;

const NOT_LINEAR: &str = "a custom derivative must be linear in its tangent: add tangents only to \
    other tangents, and multiply them only by values that do not depend on a tangent";
const UNUSED: &str = "this custom derivative does not use its tangent: multiply the derivative by \
    the tangent, or use `stop_gradient` for a derivative of zero";

/// The region's inputs are the tangent. `site` is the call that gave the derivative.
pub fn check_linear(module: &Module, region: &Region, site: Site) -> Result<()> {
    let (activity, zeros) = (Activity::find(module, region, false), zeros(&region.body));
    let is_varied = |operand: &Operand| activity.is_varied(operand);
    let is_term = |operand: &Operand| is_varied(operand) || is_zero(operand, &zeros);
    let is_nonlinear = |it: &Instruction| match (it.op, &it.operands[..]) {
        (Op::Binary(Eq | Ne), [_, other]) if is_zero(other, &zeros) => false,
        (Op::Binary(op), all) if op.is_comparison() => all.iter().any(is_varied),
        _ if !activity.has_target(it) => false,
        (Op::Binary(Mul) | Op::Math(Math::MulAdd), [a, b, addend @ ..]) => {
            is_varied(a) == is_varied(b) || !addend.iter().all(is_term)
        }
        (Op::Binary(Div), [_, divisor]) => is_varied(divisor),
        (Op::Derivative(level, _), [_, pairs @ ..]) if level == region.level => {
            pairs.chunks(2).any(|pair| pair.iter().all(is_varied))
        }
        (Op::Math(_), _) => true,
        (_, all) => !sources(module, it, region.level).into_iter().all(|at| is_term(&all[at])),
    };
    let (site, message) = match find(region, is_nonlinear) {
        Some(found) => (found.site, NOT_LINEAR),
        None if region.outputs.iter().any(is_varied) && region.outputs.iter().all(is_term) => {
            return Ok(());
        }
        None => (site, UNUSED),
    };
    Err(module.error_at(site, message).into())
}

fn is_zero(operand: &Operand, zeros: &HashSet<Operand>) -> bool {
    let is_literal = |it: Constant| it.bits == 0 || it.scalar.is_float() && it.float() == 0.0;
    operand.constant().is_some_and(is_literal) || zeros.contains(operand)
}

/// The values that are only moved zeros, such as `Vec3::ZERO`.
fn zeros(body: &Block) -> HashSet<Operand> {
    let mut zeros = HashSet::new();
    each_statement(body, &mut |statement| {
        if let Statement::Do(Instruction { op, operands, result: Some(result), .. }) = statement
            && matches!(op, Op::Copy | Op::Compose | Op::Extract(_) | Op::Negate | Op::Convert)
            && operands.iter().all(|operand| is_zero(operand, &zeros))
        {
            zeros.insert(Operand::Value(*result));
        }
    });
    zeros
}
