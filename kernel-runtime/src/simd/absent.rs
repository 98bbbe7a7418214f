//! Stands in for this module in a build without the CPU device.

/// No kernel has any.
#[derive(Clone, Copy)]
pub enum CpuCode {}
