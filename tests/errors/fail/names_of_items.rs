use kernel_runtime::prelude::*;

mod variants {
    use self::Choice::None;

    enum Choice {
        None,
    }

    #[kernel_runtime::device]
    fn choose() {
        let _ = None;
    }
}

mod macros {
    macro_rules! matches {
        ($value:expr, $limit:expr) => {
            $value > $limit
        };
    }

    #[kernel_runtime::device]
    fn is_zero(x: u32) -> bool {
        matches!(x, 0)
    }
}

#[device]
const EPSILON: f32 = 0.5;

#[device]
fn under_a_glob() -> f32 {
    use std::f32::*;
    EPSILON
}

#[device]
#[allow(non_camel_case_types)]
enum Speed {
    slow,
    fast,
}

use Speed::slow;

#[device]
fn is_slow(speed: Speed) -> bool {
    matches!(speed, slow)
}

fn main() {}
