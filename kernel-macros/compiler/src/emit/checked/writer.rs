//! The state of a program that is being written.

use std::collections::HashMap;

use super::slots::Slots;
use crate::ir::*;

pub struct Writer<'m> {
    pub module: &'m Module,
    pub declarations: String,
    pub code: String,
    pub texts: Vec<String>,
    pub text_ids: HashMap<String, usize>,
    pub sites: Sites,
    pub slots: Slots,
    /// Those of shared arrays and tables.
    pub memories: HashMap<VariableId, usize>,
    /// How many statements have begun.
    pub position: usize,
}

macro_rules! write_line {
    ($text:expr, $($format:tt)*) => {{
        _ = writeln!($text, $($format)*);
    }};
}
pub(super) use write_line;

#[derive(Default)]
pub struct Sites {
    /// The first call of the function that is being written. Its other calls are elsewhere.
    pub boundary: Option<Site>,
    pub numbers: HashMap<usize, usize>,
    /// By file, line, column and caller, so that the copies of an unrolled loop share one.
    pub declared: HashMap<[usize; 4], usize>,
    pub current: Option<usize>,
}

impl Sites {
    pub fn enter(&mut self, boundary: Option<Site>) {
        self.boundary = boundary;
        self.numbers.clear();
    }
}
