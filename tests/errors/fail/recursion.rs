use kernel_runtime::prelude::*;

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[device]
mod parity {
    pub fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }
}

// No further error: the helpers have been reported.
#[kernel(workgroup_size = 1)]
fn caller(x: &mut [u32]) {
    x[0] = factorial(x[0]) + parity::is_even(x[1]) as u32;
}

fn main() {}
