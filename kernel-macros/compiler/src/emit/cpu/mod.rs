//! Writes a kernel as safe Rust for the CPU device, in terms of the runtime's `simd::code`.
//!
//! The invocations of a subgroup are the lanes of a vector, and a workgroup is a loop over its
//! subgroups. `shape` finds the values that need no vector, `control` turns branches on the others
//! into masks, and `barriers` lets a subgroup stop and go on later.

mod barriers;
mod control;
mod memory;
mod operation;
mod outline;
mod ramp;
mod register_tile;
mod scopes;
mod shape;
mod subgroup;
mod survey;
mod term;
mod text;
mod writer;

use std::collections::HashSet;

use crate::check::requirements::Features;
use crate::ir::*;
use shape::Shape;
use term::word_count;
use writer::Writer;

/// Unoptimised code keeps each operand on the stack: a 64-byte vector for 4 characters or more.
const STACK_FOR_A_CHARACTER: usize = 16;

/// The runtime's limit. It bounds the memory in which subgroups wait at a barrier.
const MOST_INVOCATIONS: u32 = 1024;

pub fn can_run(module: &Module, features: &Features) -> bool {
    module.workgroup_size.iter().product::<u32>() <= MOST_INVOCATIONS
        && features.iter().all(|feature| ["SUBGROUPS", "F64", "INT64"].contains(feature))
}

/// The items of a module, among them `struct Instance`, which implements `Program`.
pub fn emit(mut module: Module) -> String {
    // The runtime checks each access, and a clamp would hide that lanes are neighbours.
    module.drop_hints(|op| op == Op::Clamp);
    module.count_by_one();
    let module = &module;
    let mut writer = Writer::new(module);
    let run = run(&mut writer);
    let mut functions = String::new();
    let mut written = 0;
    while let Some((index, shapes)) = writer.specializations.get(written).cloned() {
        functions += &function(&mut writer, written, &module.functions[index], &shapes);
        written += 1;
    }

    let (mut steps, mut has_loops) = (0, false);
    module.each_statement(|statement| {
        steps += 1;
        has_loops |= matches!(statement, Statement::Loop { .. });
    });
    // An array may be made in one place and then moved to another.
    let stack = STACK_FOR_A_CHARACTER * (run.len() + functions.len()) + 2 * writer.array_bytes;
    let tables = writer.tables();
    format!(
        "pub struct Instance;
        impl Program for Instance {{
            const STACK_BYTES: usize = {stack};
            const STEPS: u64 = {steps};
            const HAS_LOOPS: bool = {has_loops};
            #[inline(always)]
            fn run<S: Lanes>(simd: S::Simd, job: &Job<'_>, groups: Groups) {{\n{run}}}
        }}\n{functions}{tables}"
    )
}

fn run(writer: &mut Writer) -> String {
    let module = writer.module;
    let size: u32 = module.workgroup_size.iter().product();
    let mut inputs = HashSet::new();
    each_statement(&module.body, &mut |statement| {
        statement.each_operand(|operand| {
            if let Operand::Input(input) = operand {
                inputs.insert(input);
            }
        });
    });

    writer.text.line(format!("let subgroups = {size}u32.div_ceil(lane_count::<S>());"));
    writer.text.line("let [count0, count1, count2] = job.group_count();");
    for index in (0..module.parameters.len()).filter(|&i| inputs.contains(&Input::Parameter(i))) {
        writer.text.line(format!("let p{index} = job.parameter({index});"));
    }
    writer.bind_memory();
    let setup = writer.text.take();

    writer.text.line("let first = subgroup * lane_count::<S>();");
    for axis in 0..3 {
        if inputs.contains(&Input::LocalId(axis)) || inputs.contains(&Input::GlobalId(axis)) {
            writer.define_ids(axis);
        }
    }
    writer.shapes.analyse(&module.body);
    writer.kernel_body(format!("S::present(simd, first, {size})"));
    let body = writer.text.take();
    let (parking, workgroup) = writer.parking.workgroup(&body);
    format!("{setup}{parking}for [group0, group1, group2] in groups {{\n{workgroup}}}\n")
}

/// A helper is written once for each list of shapes that its arguments have.
fn function(writer: &mut Writer, number: usize, function: &Function, shapes: &[Shape]) -> String {
    let result_shape = writer.shapes.analyse_function(function, shapes);
    let mut parameters = String::new();
    for &value in &function.parameters {
        for term in writer.name_value(value) {
            parameters += &format!(", {}: {}", term.text, term.shape.rust_type());
        }
    }
    writer.function_body(&function.body);
    let words = term::list(&writer.terms(function.result), result_shape);
    let count = word_count(writer.module.type_of(function.result));
    // A `move` closure would pack scalars beside vectors, and LLVM would keep them in one.
    format!(
        "#[inline]
        fn f{number}<S: Lanes>(simd: S::Simd, active: S{parameters}) -> [{}; {count}] {{
            S::vectorize(simd, #[inline(always)] || {{\n{}[{words}] }})
        }}\n",
        result_shape.rust_type(),
        writer.text.take(),
    )
}
