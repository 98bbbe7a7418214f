use kernel_runtime::prelude::*;

#[device]
mod levels {
    pub enum Level {
        Low,
    }
}

use levels::Level;

impl From<Level> for u32 {
    fn from(_: Level) -> Self {
        7
    }
}

impl Clone for Level {
    fn clone(&self) -> Self {
        Self::Low
    }
}

#[kernel(workgroup_size = 1)]
fn converts(y: &mut [u32]) {
    y[0] = u32::from(Level::Low);
}

#[kernel(workgroup_size = 1)]
fn clones(y: &mut [u32]) {
    y[0] = Some(&Level::Low).cloned().is_some() as u32;
}

#[kernel(workgroup_size = 1)]
fn passes_on(y: &mut [u32]) {
    fn add_one(result: Result<u32, Level>) -> Result<u32, u32> {
        Ok(result? + 1)
    }
    y[0] = add_one(y[0].checked_sub(1).ok_or(Level::Low)).unwrap_or(0);
}

fn main() {}
