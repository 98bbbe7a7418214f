//! Tidies the IR into the form that back ends expect, and makes it fast.

mod algebra;
mod dead;
mod exits;
mod guards;
mod halves;
mod hoist;
mod memory;
mod registers;
mod simplify;
mod unroll;
mod vectorize;

use crate::ir::Module;
pub use registers::split_arrays;

/// The least that a back end needs. It keeps each operation that the checked device reports on.
pub fn tidy(module: &mut Module) {
    module.each_body(|module, body, mut result| {
        exits::remove_blocks(module, body);
        registers::split_arrays(module, body);
        registers::forward_stores(module, body, result.as_deref_mut());
        dead::remove(module, body, result.copied());
        exits::leave_loops_in_turn(module, body);
    });
    dead::remove_functions(module);
}

/// For a tidy module with no checks. Afterwards each index is either proved to be in range, or
/// guarded. A shader that has not been through here is not safe to run.
pub fn optimize(module: &mut Module) {
    simplify::simplify(module);
    let has_loops = hoist::functions_with_loops(module);
    module.each_body(|module, body, result| {
        dead::remove(module, body, result.copied());
        hoist::hoist(body, &has_loops);
    });
    dead::remove_functions(module);
}

/// For an optimised module. It leaves only WGSL's operations, and gives it vector loads and stores.
pub fn for_shaders(module: &mut Module) {
    if module.without_native() {
        module.each_body(|module, body, result| dead::remove(module, body, result.copied()));
    }
    vectorize::vectorize(module);
}
