//! Differentiates a block of IR, in forward or in reverse mode.
//!
//! Lowering has inlined every call in the block, and has marked each standard method with its
//! analytic derivative. So the passes here need rules only for the IR's own operations.

mod activity;
mod checkpoints;
mod forward;
mod graph;
mod jumps;
mod linearity;
mod loads;
mod replay;
mod reverse;
mod rules;
mod terms;

use std::collections::HashSet;

use crate::diagnostic::Result;
use crate::ir::*;
use crate::optimize;
use activity::Activity;
pub use linearity::check_linear;
use terms::Writer;

/// The code to differentiate.
pub struct Region {
    /// The differentiations that are under way around this one.
    pub outer: Vec<Level>,
    pub level: Level,
    pub body: Block,
    /// Each is the result of an instruction of its own in the body.
    pub inputs: Vec<Operand>,
    /// The floats of the result.
    pub outputs: Vec<Operand>,
    /// All the scalars of the result.
    pub results: Vec<Operand>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

pub struct Differentiated {
    /// What now stands for each of the region's results.
    pub results: Vec<Operand>,
    /// One for each output in forward mode, and for each input in reverse mode.
    pub derivatives: Vec<Operand>,
}

/// Appends the region with its derivative. `seeds` are the inputs' tangents in forward mode, and the
/// outputs' gradients in reverse mode. Derivatives are `f64`s for `f64`s, and else `f32`s.
pub fn differentiate(
    builder: &mut Builder,
    mode: Mode,
    mut region: Region,
    seeds: &[Operand],
) -> Result<Differentiated> {
    let module = &mut builder.module;
    check_effects(module, &region.body)?;
    optimize::split_arrays(module, &mut region.body);
    let mut exits = jumps::Exits::default();
    if mode == Mode::Reverse {
        (region.body, exits) = jumps::remove(builder, region.body)?;
    }
    loads::forward_stores(&builder.module, &mut region.body);
    let activity = Activity::find(&builder.module, &region, true);
    activity.check(&builder.module, &region, mode)?;

    let site = builder.site;
    let writer = Writer { builder, outer: &region.outer, level: region.level, activity };
    let differentiated = match mode {
        Mode::Forward => forward::differentiate(writer, &region, seeds),
        Mode::Reverse => reverse::differentiate(writer, &region, &exits, seeds),
    };
    builder.site = site;
    Ok(differentiated)
}

/// Code that is run again, or out of step with other invocations, can change only its own variables.
fn check_effects(module: &Module, body: &Block) -> Result<()> {
    let (mut own, mut found) = (HashSet::new(), Vec::new());
    each_statement(body, &mut |statement| match statement {
        Statement::Declare(id) => _ = own.insert(*id),
        Statement::Do(Instruction { op, result, site, .. }) => {
            let is_matrix = |value: ValueId| matches!(module.values[value.0].ty, Type::Matrix(_));
            let what = match op {
                Op::Barrier | Op::UniformLoad(_) => "a barrier",
                Op::Atomic(..) => "an atomic operation",
                Op::Subgroup(_) => "a subgroup operation",
                _ if op.is_collective() || result.is_some_and(is_matrix) => "a cooperative matrix",
                Op::Store(_) if op.variable().is_none_or(|id| !own.contains(&id)) => {
                    "a write to a buffer or to shared memory"
                }
                _ => return,
            };
            found.push((!op.is_collective(), *site, what));
        }
        _ => {}
    });
    // A reduction starts with a write, but its barrier says more.
    found.into_iter().min_by_key(|&(is_plain, ..)| is_plain).map_or(Ok(()), |(_, site, what)| {
        let message =
            format!("{what} cannot be differentiated: move it out of the differentiated function");
        Err(module.error_at(site, message).into())
    })
}
