//! What a kernel's native code is made of and is given. `docs/cpu.md` has its safety argument.

pub mod code;
#[cfg_attr(target_arch = "wasm32", expect(dead_code, reason = "nothing weighs a job"))]
mod job;
mod level;
mod pace;

pub use job::CpuCode;
pub(crate) use job::Job;
pub(crate) use level::Level;
pub(crate) use pace::Form;
