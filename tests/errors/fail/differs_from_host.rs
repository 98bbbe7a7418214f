use kernel_runtime::prelude::*;

#[device]
const PAGES: usize = 8 * 1024 * 1024 * 1024 / 4096;

#[kernel(workgroup_size = 1)]
fn pages(y: &mut [u32]) {
    y[0] = PAGES as u32;
}

#[device]
struct Guard<'a>(&'a mut u32);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        *self.0 += 1;
    }
}

fn main() {}
