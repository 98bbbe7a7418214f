//! Branches, loops and early exits.

use kernel_runtime::prelude::*;

#[device]
fn branches_yield_values(a: u32, b: u32) -> [u32; 4] {
    let n = if a < b { 0 } else { 1 };
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    let chain = if a == 0 {
        10
    } else if a < 5 && b > 2 {
        20
    } else {
        let twice = a * 2;
        twice + 1
    };
    [n, low, high, chain]
}

#[device]
#[allow(clippy::needless_late_init)]
fn initialisation_is_deferred(a: u32, b: u32) -> f32 {
    let x: f32;
    let (pair, mut late);
    if a > b {
        x = 1.0;
        pair = (a, [b; 2]);
    } else {
        x = 2.0;
        pair = (b, [a, 9]);
    }
    loop {
        late = pair.1[a as usize % 2];
        if late < 100 {
            break;
        }
    }
    late += pair.0;
    x + late as f32
}

#[device]
fn variables_start_afresh(mut a: u32, b: u32) -> u32 {
    let mut step = 256 / 2;
    while step > b {
        let mut sum = 0;
        let mut row = [0; 3];
        row[step as usize % 3] += step;
        sum += row[0] + 2 * row[1] + 3 * row[2];
        a += sum;
        step /= 2;
    }
    a
}

#[device]
fn loops_yield_values(a: u32, b: u32) -> [u32; 2] {
    let (mut n, mut steps) = (a + 1, 0);
    let (last, count) = loop {
        if n == 1 || steps > b {
            break (n, steps);
        }
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    };
    [last, count]
}

#[device]
fn labels_leave_outer_loops(a: u32, b: u32) -> [u32; 3] {
    let mut trace = 0u32;
    'rows: for i in 0..a {
        let mut j = 0;
        'columns: while j < b {
            j += 1;
            for k in 0..4 {
                match (i + j * k) % 11 {
                    3 => continue 'columns,
                    7 => continue 'rows,
                    10 => break 'rows,
                    5 => break,
                    1 => continue,
                    _ => trace = trace.wrapping_mul(31) ^ k,
                }
            }
            trace ^= 0x100;
        }
        trace ^= 0x1000;
    }
    let block = 'block: {
        if a > b {
            break 'block 1;
        }
        for i in a..b {
            if i % 5 == 4 {
                break 'block i;
            }
        }
        99
    };
    let mut i = a;
    let found = 'search: loop {
        for j in 0..b {
            if i * j > 20 {
                break 'search i + j;
            }
        }
        i += 1;
        if i > 12 {
            break 0;
        }
    };
    [trace, block, found]
}

#[device]
fn returns_leave_nested_loops(a: u32, b: u32) -> u32 {
    if a == b {
        return 1000;
    }
    for i in 0..a {
        for j in 0..b {
            let product = if i + j == 9 { return i } else { i * j };
            if product == 6 {
                return 100 + j;
            }
        }
    }
    77
}

#[device]
fn conditions_have_effects(a: u32, b: u32) -> [u32; 2] {
    let (mut n, mut sum) = (a, 0);
    while {
        n += 2;
        n < 20
    } {
        if n % 3 == b % 3 {
            continue;
        }
        sum += n;
    }
    [n, sum]
}

#[device]
fn loop_variables_rotate(a: u32, b: u32) -> [u32; 3] {
    let (mut x, mut y, mut z) = (a, 1, 2);
    for _ in 0..b {
        (x, y, z) = (y, z, x + y);
    }
    [x, y, z]
}

#[device]
fn unrolled_loops_keep_their_exits(a: u32, b: u32) -> u32 {
    let mut sum = 0;
    #[unroll]
    'outer: for i in 0..4 {
        #[unroll]
        for j in (i..5).rev() {
            if j == a {
                continue 'outer;
            } else if i + j == b {
                continue;
            } else if i * j == a + b {
                break 'outer;
            } else if sum == 30 + b {
                return 0;
            }
            sum += i + 2 * j;
        }
    }
    sum
}

#[device]
fn constants_outlive_a_loop(a: u32, b: u32) -> [u32; 2] {
    let (mut count, mut sum) = (1, 0);
    count += 1;
    for i in 0..a {
        sum += i;
    }
    // This unrolls only if the compiler still knows `count`.
    #[unroll]
    while count > 0 {
        sum = sum * 2 + b;
        count -= 1;
    }
    [count, sum]
}

agree! {
    constants_outlive_a_loop -> [u32; 2],
    branches_yield_values -> [u32; 4],
    initialisation_is_deferred -> f32,
    variables_start_afresh -> u32,
    loops_yield_values -> [u32; 2],
    labels_leave_outer_loops -> [u32; 3],
    returns_leave_nested_loops -> u32,
    conditions_have_effects -> [u32; 2],
    loop_variables_rotate -> [u32; 3],
    unrolled_loops_keep_their_exits -> u32,
}
