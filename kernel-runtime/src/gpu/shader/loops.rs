//! Proving that a shader's loops end.
//!
//! To a driver an endless loop is undefined, so wgpu gives every loop a 64-bit counter. That is
//! half the time of a short loop, and keeps the driver from unrolling it.

use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Statement,
};

/// Whether each loop counts up to a bound, or leaves in its first round.
pub(super) fn all_loops_end(module: &Module) -> bool {
    let helpers = module.functions.iter().map(|(_, function)| function);
    let mut functions = helpers.chain(module.entry_points.iter().map(|entry| &entry.function));
    functions.all(|function| {
        !any(&function.body, &|statement| match statement {
            Statement::Loop { body, continuing, .. } => {
                !counts_up(function, body, continuing) && !runs_once(body)
            }
            _ => false,
        })
    })
}

/// Whether it is `for (..; i < end; i++)`, and nothing else changes `i`. Whatever `end` does, the
/// greatest `u32` is not under it.
fn counts_up(function: &Function, body: &Block, continuing: &Block) -> bool {
    use BinaryOperator::*;
    use Statement::*;
    let ((tested, [If { condition, reject, .. }, ..]), (stepped, [Store { pointer, value }])) =
        (computed_first(body), computed_first(continuing))
    else {
        return false;
    };
    let Some(counter) = variable(function, *pointer) else { return false };
    // A value that is computed elsewhere may be from before the loop.
    let operand = |computed: &[Handle<Expression>], handle, operator| {
        let fresh = |handle| computed.contains(&handle).then_some(handle);
        let Expression::Binary { op, left, right } = function.expressions[fresh(handle)?] else {
            return None;
        };
        let Expression::Load { pointer } = function.expressions[fresh(left)?] else { return None };
        (op == operator && variable(function, pointer)? == counter)
            .then_some(&function.expressions[right])
    };
    let is_counter = |handle: &Handle<Expression>| variable(function, *handle) == Some(counter);
    let changes_counter = |statement: &Statement| match statement {
        Store { pointer, .. } => is_counter(pointer),
        Call { arguments, .. } => arguments.iter().any(is_counter),
        _ => false,
    };
    matches!(reject[..], [Break])
        && operand(&tested, *condition, Less).is_some()
        && matches!(operand(&stepped, *value, Add), Some(Expression::Literal(Literal::U32(1))))
        && !any(body, &changes_counter)
}

/// The expressions that a block starts with, and its other statements.
fn computed_first(block: &Block) -> (Vec<Handle<Expression>>, &[Statement]) {
    let (mut computed, mut rest) = (Vec::new(), &block[..]);
    while let [Statement::Emit(range), later @ ..] = rest {
        computed.extend(range.clone());
        rest = later;
    }
    (computed, rest)
}

fn runs_once(body: &Block) -> bool {
    leaves(body) && !any(body, &|statement| matches!(statement, Statement::Continue))
}

fn leaves(block: &Block) -> bool {
    match block.last() {
        Some(Statement::Break | Statement::Return { .. }) => true,
        Some(Statement::Block(block)) => leaves(block),
        Some(Statement::If { accept, reject, .. }) => leaves(accept) && leaves(reject),
        _ => false,
    }
}

fn variable(function: &Function, pointer: Handle<Expression>) -> Option<Handle<LocalVariable>> {
    match function.expressions[pointer] {
        Expression::LocalVariable(variable) => Some(variable),
        _ => None,
    }
}

/// Whether `test` holds for a statement at any depth.
fn any(block: &Block, test: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| {
        test(statement)
            || match statement {
                Statement::Block(block) => any(block, test),
                Statement::If { accept, reject, .. } => any(accept, test) || any(reject, test),
                Statement::Loop { body, continuing, .. } => {
                    any(body, test) || any(continuing, test)
                }
                Statement::Switch { cases, .. } => cases.iter().any(|case| any(&case.body, test)),
                _ => false,
            }
    })
}

#[cfg(test)]
mod tests {
    fn ends(code: &str) -> bool {
        let wgsl = format!(
            "fn reset(p: ptr<function, u32>) {{ *p = 0u; }}
            fn main(n: u32) {{ var k = 0u; {code} }}"
        );
        super::all_loops_end(&naga::front::wgsl::parse_str(&wgsl).unwrap())
    }

    #[test]
    fn counted_loops_and_single_rounds_end() {
        for code in [
            "for (var i = 0u; i < n; i++) { if i == 2u { continue; } k += i; }",
            "for (var i = n; i < 4u; i++) { for (var j = i; j < k; j++) { k++; } }",
            "loop { if n == 1u { break; } k++; break; }",
            "loop { if n == 1u { return; } else { break; } }",
        ] {
            assert!(ends(code), "{code}");
        }
    }

    #[test]
    fn a_loop_that_may_go_on_keeps_its_guard() {
        for code in [
            "loop {}",
            "while k != n { k += 2u; }",
            "loop { if n == 1u { continue; } break; }",
            "loop { if n == 1u { break; } }",
            "loop { switch n { default: { break; } } }",
            "for (var i = 0u; i <= n; i++) {}",
            "for (var i = 0u; i < n; i += 2u) {}",
            "for (var i = 0u; i < n; k++) {}",
            "for (var i = 0u; i < n; i = k + 1u) {}",
            "for (var i = 0u; i < n; i++) { if n == 3u { i--; } }",
            "for (var i = 0u; i < n; i++) { let p = &i; *p = 0u; }",
            "for (var i = 0u; i < n; i++) { reset(&i); }",
            "for (var i = 0u; i < n; i++) { loop {} }",
            "let old = k; for (; old < n; k++) {}",
            "let old = k; for (; k < n; k = old + 1u) {}",
            "let more = k < n; for (; more; k++) {}",
        ] {
            assert!(!ends(code), "{code}");
        }
    }
}
