//! Shapes of code that Rust allows and WGSL does not.

use crate::diagnostic::{Errors, Result};
use crate::ir::*;
use crate::limits;

pub fn check(module: &Module) -> Result<()> {
    let mut errors = Errors::default();
    let mut sizes = Vec::new();
    for function in &module.functions {
        sizes.push(size(&function.body, &sizes));
    }
    let (size, limit) = (size(&module.body, &sizes), limits::INSTRUCTIONS);
    if size > limit {
        let message = format!(
            "this kernel has {size} instructions once its helpers are inlined and its loops unrolled, \
             and the limit is {limit}: write a loop in place of the repetition"
        );
        errors.push(module.error_at(Site::default(), message));
    }
    for body in module.functions.iter().map(|function| &function.body).chain([&module.body]) {
        errors.keep(block(module, body, 0));
    }
    errors.or(())
}

/// `sizes` are those of the functions that it may call.
fn size(body: &Block, sizes: &[usize]) -> usize {
    let mut size = 0usize;
    each_statement(body, &mut |statement| {
        size = size.saturating_add(match statement {
            Statement::Do(Instruction { op: Op::Call(index), .. }) => sizes[*index],
            Statement::Declare(_) => 0,
            _ => 1,
        });
    });
    size
}

fn block(module: &Module, statements: &Block, depth: usize) -> Result<()> {
    for statement in statements {
        let refusal = match statement {
            Statement::If { site, .. } | Statement::Loop { site, .. }
                if depth >= limits::CONTROL_NESTING =>
            {
                let limit = limits::CONTROL_NESTING;
                Some((
                    *site,
                    format!(
                        "branches and loops are nested more than {limit} deep here, counting each \
                         `else if` and inlined helper: use `match` or a lookup table"
                    ),
                ))
            }
            Statement::Loop { label, counter: None, site, .. }
                if !statement.any(&|inner| leaves(inner, *label)) =>
            {
                Some((*site, ENDLESS_LOOP.into()))
            }
            Statement::Declare(id) if is_matrix_array(&module.variables[id.0]) => {
                let message = "an array of cooperative matrices can be indexed only by constants: \
                     add `#[unroll]` to the loops that index it";
                Some((module.variables[id.0].site, message.into()))
            }
            _ => None,
        };
        if let Some((site, message)) = refusal {
            return Err(module.error_at(site, message).into());
        }
        statement.blocks().try_for_each(|inner| block(module, inner, depth + 1))?;
    }
    Ok(())
}

fn leaves(statement: &Statement, label: Label) -> bool {
    matches!(statement, Statement::Return)
        || matches!(statement, Statement::Break(target) if *target == label)
}

fn is_matrix_array(variable: &Variable) -> bool {
    matches!(variable.element, Type::Matrix(_)) && !variable.dimensions.is_empty()
}
