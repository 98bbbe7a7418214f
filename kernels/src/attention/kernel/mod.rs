//! Attention's kernels.
//!
//! The query heads that share a key head are taken together, as the *rows* of one problem, so each key
//! is loaded once for all of them. A grid has tiles of those rows along x, or of the keys for their
//! gradients. It has the key heads of every batch along y. Along z it has splits of the keys, and for
//! each the *slices* of a head that is wider than a tile, which repeat the scores.
//!
//! The backward pass computes each score again and subtracts its row's greatest. In a score of 10⁸
//! one rounding would change the weight many times over, so it must get the same bits. Each kernel
//! but `cpu_decode` therefore adds a dot product's terms in order.

pub(crate) mod backward;
pub(crate) mod cpu_backward;
pub(crate) mod cpu_decode;
pub(crate) mod cpu_prefill;
pub(crate) mod forward;
pub(crate) mod heads;
pub(crate) mod merge;
pub(crate) mod scores;
