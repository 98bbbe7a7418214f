//! Writes the IR, with its checks, as a program for the checked device's interpreter.
//!
//! A program is lines of words. Each invocation has numbered slots of 64 bits, and a vector or a
//! matrix takes several in a row. TEXT is an index into a list of strings, and TERMS are pairs of a
//! slot and a stride, whose products add up to an address. The runtime's `checked::load` reads it.
//!
//! ```text
//! site TEXT line column caller     the next site, from 1; 0 stands for the call that is running
//! buffer element_bytes             the next memory; the launch's buffers come first
//! shared TEXT is_in_variant bytes element_bytes dimension..        TEXT has `[]` for each dimension
//! table scalar_bytes scalar..
//! constant slot bits
//! input slot name index
//!
//! @ site                           where the next instructions are
//! NAME.TYPE to from..              arithmetic; after `~`, it may make a NaN unseen
//! copy to from count | zero to count
//! load memory scalar_bytes count to TERMS
//! store memory scalar_bytes count from repeats step TERMS
//! get first size count to TERMS | set first size count from repeats TERMS      for arrays in slots
//! atomic NAME.TYPE memory to operand operand TERMS
//! subgroup NAME TYPE to from lane
//! load_tile | store_tile  memory scalar_bytes size slot stride by_rows TERMS
//! add_product factor_bytes size to left right sum
//! index TEXT is_part index length | range TEXT is_part start end length | nan TEXT (slot bytes)..
//! text TEXT | show TYPE TEXT slot | stdout | stderr | fail
//! barrier | break | continue | return | call function
//! if slot .. else .. end | loop .. next .. end | function .. end
//! ```

mod guards;
mod instruction;
mod memory;
mod sites;
mod slots;
mod writer;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;

use crate::CheckedProgram;
use crate::ir::*;
pub use guards::spelled_out;
use slots::Slots;
use writer::{Writer, write_line};

pub fn emit(mut module: Module) -> CheckedProgram {
    module.count_by_one();
    let module = &module;
    let (declarations, code, texts, text_ids, sites, memories) = Default::default();
    let slots = Slots::new(module);
    let mut writer =
        Writer { module, declarations, code, texts, text_ids, sites, slots, memories, position: 0 };
    for buffer in &module.buffers {
        write_line!(writer.declarations, "buffer {}", buffer.element_bytes);
    }
    module.functions.iter().for_each(|function| writer.function(function));
    writer.block(&module.body);
    let code = format!("slots {}\n{}{}", writer.slots.count(), writer.declarations, writer.code);
    CheckedProgram { code, texts: writer.texts }
}

impl Writer<'_> {
    fn function(&mut self, function: &Function) {
        self.sites.enter(Some(function.site));
        for &parameter in &function.parameters {
            self.slots.define(parameter, self.module.values[parameter.0].ty);
        }
        self.code.push_str("function\n");
        self.block(&function.body);
        self.code.push_str("end\n");
        // Its callers' values must survive a call.
        self.slots.forget_free();
        self.sites.enter(None);
    }

    fn block(&mut self, block: &Block) {
        let mut live = BinaryHeap::new();
        for statement in block {
            self.position += 1;
            self.statement(statement);
            if let Statement::Do(Instruction { result: Some(value), .. }) = statement {
                live.push(Reverse((self.slots.last_use(*value), *value)));
            }
            // Only between this block's statements, so a value outlasts each loop that uses it.
            while let Some(&Reverse((last_use, value))) = live.peek()
                && last_use <= self.position
            {
                self.slots.free(value, self.module.values[value.0].ty);
                live.pop();
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Do(instruction) => self.instruction(instruction),
            Statement::Declare(id) => {
                let (first, count) = self.slots.variable(*id, &self.module.variables[id.0]);
                write_line!(self.code, "zero {first} {count}");
            }
            Statement::If { condition, then, otherwise, .. } => {
                let condition = self.slot(*condition);
                write_line!(self.code, "if {condition}");
                self.block(then);
                self.code.push_str("else\n");
                self.block(otherwise);
                self.code.push_str("end\n");
            }
            Statement::Loop { counter, body, site, .. } => self.repeat(*counter, body, *site),
            Statement::Block { .. } => unreachable!("the optimiser removes blocks"),
            Statement::Break(_) => self.code.push_str("break\n"),
            Statement::Continue(_) => self.code.push_str("continue\n"),
            Statement::Return => self.code.push_str("return\n"),
        }
    }

    fn repeat(&mut self, counter: Option<Counter>, body: &Block, site: Site) {
        let (mut test, mut step) = (String::new(), String::new());
        if let Some(Counter { value, start, end, .. }) = counter {
            let scalar = self.module.type_of(start).scalar();
            let (ty, one) = (type_name(scalar), Constant::from_integer(scalar, 1));
            let [start, end, one] = [start, end, one.into()].map(|operand| self.slot(operand));
            let (counter, goes_on) = (self.slots.define(value, scalar.into()), self.slots.fresh(1));
            write_line!(self.code, "copy {counter} {start} 1");
            test = format!("lt.{ty} {goes_on} {counter} {end}\nif {goes_on}\nelse\nbreak\nend\n");
            step = format!("add.{ty} {counter} {counter} {one}\n");
        }
        self.locate(site);
        write!(self.code, "loop\n{test}").ok();
        self.block(body);
        write!(self.code, "next\n{step}end\n").ok();
    }

    /// The first slot of an operand.
    fn slot(&mut self, operand: Operand) -> usize {
        let (slot, is_new) = self.slots.of(operand);
        match operand {
            Operand::Constant(constant) if is_new => {
                write_line!(self.declarations, "constant {slot} {}", constant.bits);
            }
            Operand::Input(input) if is_new => {
                let (name, index) = input_name(input);
                write_line!(self.declarations, "input {slot} {name} {index}");
            }
            _ => {}
        }
        slot
    }

    fn text(&mut self, text: &str) -> usize {
        if !self.text_ids.contains_key(text) {
            self.text_ids.insert(text.into(), self.texts.len());
            self.texts.push(text.into());
        }
        self.text_ids[text]
    }
}

fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::U32 => "u32",
        Scalar::I32 => "i32",
        Scalar::U64 => "u64",
        Scalar::I64 => "i64",
        Scalar::F16 => "f16",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}

fn input_name(input: Input) -> (&'static str, usize) {
    match input {
        Input::GlobalId(axis) => ("global_id", axis),
        Input::LocalId(axis) => ("local_id", axis),
        Input::GroupId(axis) => ("group_id", axis),
        Input::GroupCount(axis) => ("group_count", axis),
        Input::LocalIndex => ("local_index", 0),
        Input::SubgroupLane => ("subgroup_lane", 0),
        Input::SubgroupSize => ("subgroup_size", 0),
        Input::SubgroupId => ("subgroup_id", 0),
        Input::SubgroupCount => ("subgroup_count", 0),
        Input::Length(buffer) => ("length", buffer),
        Input::Parameter(index) => ("parameter", index),
        Input::InBounds => ("in_bounds", 0),
    }
}
