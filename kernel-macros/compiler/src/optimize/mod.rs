//! Tidies the IR into the form that back ends expect.

mod dead;
mod exits;
mod registers;

use std::mem;

use crate::ir::{Block, Module, Operand};

pub fn optimize(module: &mut Module) {
    let mut functions = mem::take(&mut module.functions);
    for function in &mut functions {
        optimize_body(module, &mut function.body, Some(&mut function.result));
    }
    let mut body = mem::take(&mut module.body);
    optimize_body(module, &mut body, None);
    (module.functions, module.body) = (functions, body);
    dead::remove_functions(module);
}

fn optimize_body(module: &mut Module, body: &mut Block, mut result: Option<&mut Operand>) {
    exits::remove_blocks(module, body);
    registers::split_arrays(module, body);
    registers::forward_stores(module, body, result.as_deref_mut());
    dead::remove(module, body, result.copied());
    exits::leave_loops_in_turn(module, body);
}
