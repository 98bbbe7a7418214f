//! Writes a kernel as safe Rust for the CPU device, in terms of the runtime's `simd::code`.
//!
//! The invocations of a subgroup are the lanes of a vector, and a workgroup is a loop over its
//! subgroups. `shape` finds the values that need no vector, `control` turns branches on the others
//! into masks, and `regions` cuts the loop at each barrier. Where `cost` doubts that lanes pay, the
//! kernel is written a second time, as a plain loop over its invocations.

mod control;
mod cost;
mod memory;
mod operation;
mod outline;
mod parking;
mod ramp;
mod regions;
mod register_tile;
mod scopes;
mod shape;
mod structs;
mod subgroup;
mod survey;
mod term;
mod text;
mod writer;

use crate::check::requirements::Features;
use crate::ir::*;
use shape::{Form, Shape, Shapes};
use term::word_count;
use writer::Writer;

/// Unoptimised code keeps each operand on the stack: a 64-byte vector for 4 characters or more.
const STACK_FOR_A_CHARACTER: usize = 16;

/// The runtime's limit. It bounds the memory in which subgroups wait at a barrier.
const MOST_INVOCATIONS: u32 = 1024;

pub fn can_run(module: &Module, features: &Features) -> bool {
    module.invocations() <= MOST_INVOCATIONS
        && features.iter().all(|feature| ["SUBGROUPS", "F64", "INT64"].contains(feature))
}

/// The items of a module, among them `struct Instance`, which implements `Program`.
pub fn emit(mut module: Module) -> String {
    // The runtime checks each access, and a clamp would hide that lanes are neighbours.
    module.drop_hints(|op| op == Op::Clamp);
    module.count_by_one();
    let module = &module;
    let (mut steps, mut has_loops, mut uses_dots) = (0, false, false);
    module.each_statement(|statement| {
        steps += 1;
        has_loops |= matches!(statement, Statement::Loop { .. });
        if let Statement::Do(Instruction { op, .. }) = statement {
            uses_dots |= matches!(
                op,
                Op::Native(Native::DotU8I8 | Native::DotU4I8) | Op::Math(Math::DotI8 | Math::DotU8)
            );
        }
    });

    let mut code = write(module, Form::Lanes);
    if let Some(is_faster) = cost::loop_is_faster(module, &mut Shapes::new(module, Form::Lanes)) {
        let looped = write(module, Form::Loop);
        code.members += &format!(
            "const LOOP: Option<(bool, &'static Pace)> = Some(({is_faster}, &PACE));\n{}",
            looped.members
        );
        code.items += &format!("static PACE: Pace = Pace::new({is_faster});\n{}", looped.items);
        code.stack_bytes = code.stack_bytes.max(looped.stack_bytes);
    }
    let (Code { members, items, stack_bytes }, tables) = (code, memory::tables(module));
    format!(
        "pub struct Instance;
        impl Program for Instance {{
            const STACK_BYTES: usize = {stack_bytes};
            const STEPS: u64 = {steps};
            const HAS_LOOPS: bool = {has_loops};
            const USES_DOTS: bool = {uses_dots};
            {members}
        }}\n{items}{tables}"
    )
}

/// One form of a kernel.
struct Code {
    /// Of the `impl`.
    members: String,
    items: String,
    stack_bytes: usize,
}

fn write(module: &Module, form: Form) -> Code {
    let mut writer = Writer::new(module, form);
    let (run, mut items) = (run(&mut writer), String::new());
    let mut written = 0;
    while let Some((index, shapes)) = writer.specializations.get(written).cloned() {
        items += &function(&mut writer, written, &module.functions[index], &shapes);
        written += 1;
    }
    // An array may be made in one place and then moved to another.
    let stack_bytes = STACK_FOR_A_CHARACTER * (run.len() + items.len()) + 2 * writer.array_bytes;
    let name = if form == Form::Lanes { "run" } else { "run_loop" };
    let members = format!(
        "#[inline(always)]
        fn {name}<S: Lanes>(simd: S::Simd, job: &Job<'_>, groups: Groups) {{\n{run}}}\n"
    );
    Code { members, items, stack_bytes }
}

fn run(writer: &mut Writer) -> String {
    let module = writer.module;
    let mut parameters = std::collections::BTreeSet::new();
    each_statement(&module.body, &mut |statement| {
        statement.each_operand(|operand| {
            if let Operand::Input(Input::Parameter(index)) = operand {
                parameters.insert(index);
            }
        });
    });

    writer
        .text
        .line(format!("let subgroups = {}u32.div_ceil(lane_count::<S>());", module.invocations()));
    writer.text.line("let [count0, count1, count2] = job.group_count();");
    for index in parameters {
        writer.text.line(format!("let p{index} = job.parameter({index});"));
    }
    writer.bind_memory();
    let setup = writer.text.take();

    writer.shapes.analyse(&module.body);
    writer.workgroup();
    let workgroup = writer.text.take();
    let room = &writer.parking.room;
    format!("{setup}{room}'groups: for [group0, group1, group2] in groups {{\n{workgroup}}}\n")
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
        fn {}<S: Lanes>(simd: S::Simd, active: S{parameters}) -> [{}; {count}] {{
            S::vectorize(simd, #[inline(always)] || {{\n{}[{words}] }})
        }}\n",
        writer.function_name(number),
        result_shape.rust_type(),
        writer.text.take(),
    )
}
