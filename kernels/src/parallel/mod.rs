//! Scans, compaction, sorts and histograms. Their kernels take words, and none waits for another workgroup.

pub mod buffers;
pub(crate) mod compact;
pub(crate) mod histogram;
pub(crate) mod order;
pub(crate) mod radix;
pub(crate) mod scan;
pub(crate) mod sort;
pub mod tensors;
pub(crate) mod topk;
