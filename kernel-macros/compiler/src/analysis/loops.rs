//! Proves that loops end.
//!
//! To a driver an endless loop is undefined, so wgpu gives every loop of a shader a 64-bit counter
//! unless it is told that all of them end. That is half the time of a short loop, and keeps the
//! driver from unrolling it.

use std::collections::HashMap;

use crate::ir::*;

/// What a shader's loops are, from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loops {
    /// It has none.
    #[default]
    None,
    /// Each is sure to end.
    Finite,
    /// One may go on for ever.
    Unknown,
}

pub fn loops(module: &Module) -> Loops {
    let bodies = module.functions.iter().map(|function| &function.body).chain([&module.body]);
    bodies.map(|body| in_block(module, body)).max().unwrap_or_default()
}

fn in_block(module: &Module, block: &Block) -> Loops {
    let mut worst = Loops::None;
    for (position, statement) in block.iter().enumerate() {
        worst = worst.max(match statement {
            // WGSL has only a weak exchange, which is tried again.
            Statement::Do(Instruction { op: Op::Atomic(AtomicOp::CompareExchange, _), .. }) => {
                Loops::Unknown
            }
            Statement::Do(Instruction {
                op: Op::Store(Location::Variable(id)), operands, ..
            }) if operands.len() <= module.variables[id.0].dimensions.len() => Loops::Finite,
            Statement::Loop { label, counter: None, body, .. }
                if repeats(body, *label)
                    && makes_progress(module, &block[..position], *label, body).is_none() =>
            {
                Loops::Unknown
            }
            Statement::Loop { .. } => Loops::Finite,
            _ => Loops::None,
        });
        worst = statement.blocks().map(|inner| in_block(module, inner)).fold(worst, Loops::max);
    }
    worst
}

/// `Some` for a `while` that tests a `u32` variable, and in each pass moves it towards failing.
fn makes_progress(module: &Module, before: &[Statement], label: Label, body: &Block) -> Option<()> {
    use BinaryOp::*;
    let mut definitions = HashMap::new();
    let mut statements = body.iter();
    let condition = loop {
        match statements.next()? {
            Statement::Do(it) if !it.op.has_effect() => {
                definitions.insert(Operand::Value(it.result?), it);
            }
            Statement::If { condition, then, otherwise, .. }
                if then.is_empty() && matches!(otherwise[..], [Statement::Break(_)]) =>
            {
                break definitions.get(condition)?;
            }
            _ => return None,
        }
    };
    let (Op::Binary(test), &[old, bound]) = (condition.op, &condition.operands[..]) else {
        return None;
    };
    let load = definitions.get(&old).filter(|load| load.operands.is_empty())?;
    let variable = load.op.variable().filter(|id| {
        let Variable { space, element, .. } = &module.variables[id.0];
        (space, *element) == (&Space::Private, Scalar::U32.into())
    })?;

    // Its one store must be reached in each pass.
    let store = Op::Store(Location::Variable(variable));
    let (mut stores, mut continues) = (0, false);
    each_statement(body, &mut |statement| match statement {
        Statement::Do(it) => stores += usize::from(it.op == store),
        Statement::Continue(target) => continues |= *target == label,
        _ => {}
    });
    let instructions =
        || body.iter().filter_map(|any| if let Statement::Do(it) = any { Some(it) } else { None });
    let new = instructions().find(|it| it.op == store).filter(|_| stores == 1 && !continues)?;
    let step = instructions().find(|it| it.result.map(Operand::Value) == Some(new.operands[0]))?;
    let (Op::Binary(op), &[from, by]) = (step.op, &step.operands[..]) else { return None };
    let is_old = |it: &Instruction| it.op == load.op && it.result.map(Operand::Value) == Some(from);
    instructions().take_while(|it| it.op != store).find(|it| is_old(it))?;

    let (by, limit) = (by.integer()?, bound.integer());
    let is_positive = matches!((test, limit), (Gt, _) | (Ne, Some(0)) | (Ge, Some(1..)));
    // The greatest value that passes the test.
    let most = match test {
        Lt => limit.unwrap_or(u32::MAX.into()) - 1,
        Le => limit.unwrap_or(u32::MAX.into()),
        _ => u32::MAX.into(),
    };
    let starts_positive = || {
        let mut latest = before.iter().rev();
        let first =
            latest.find(|any| any.any(&|it| matches!(it, Statement::Do(it) if it.op == store)));
        matches!(first, Some(Statement::Do(it)) if it.operands[0].integer() > Some(0))
    };
    let ends = match (op, by) {
        (Sub, 1) | (Div, 2..) | (Shr, 1..) => is_positive,
        (Add, 1..) => most + by <= u32::MAX.into(),
        (Mul, 2..) => most * by <= u32::MAX.into() && starts_positive(),
        (Shl, 1..) => most << by <= u32::MAX.into() && starts_positive(),
        _ => false,
    };
    ends.then_some(())
}
