//! Who else can reach some memory, as a type.

pub trait Sharing: Copy {
    const IS_CONTENDED: bool = false;
}

pub trait Writable: Sharing {}

/// No thread writes it.
#[derive(Clone, Copy)]
pub enum ReadOnly {}

/// One thread has it to itself.
#[derive(Clone, Copy)]
pub enum Exclusive {}

/// Other threads may write it at any time, so every access is atomic.
#[derive(Clone, Copy)]
pub enum Contended {}

impl Sharing for ReadOnly {}
impl Sharing for Exclusive {}
impl Sharing for Contended {
    // A browser's WebAssembly has one thread, unless it was built with atomics.
    const IS_CONTENDED: bool =
        !cfg!(all(target_arch = "wasm32", target_os = "unknown", not(target_feature = "atomics")));
}
impl Writable for Exclusive {}
impl Writable for Contended {}
