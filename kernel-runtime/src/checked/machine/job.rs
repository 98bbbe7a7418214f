//! One launch, as the interpreter sees it.

use std::sync::Once;

use super::program::Program;
use crate::backend::Launch;
use crate::checked::Options;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub groups: [u32; 3],
    pub options: &'a Options,
    pub counts_traffic: bool,
    pub has_ignored: &'a Once,
}
