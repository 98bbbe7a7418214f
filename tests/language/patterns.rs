//! `match`, `if let`, destructuring and `Option`.

#![allow(clippy::obfuscated_if_else, reason = "that form is under test")]

use kernel_runtime::prelude::*;

#[device]
const LIMIT: u32 = 9;

#[device]
fn ranges_alternatives_and_guards(a: u32, b: u32) -> [i32; 4] {
    let unsigned = match a {
        0 | 2 => -1,
        n @ (3..=4 | 6) if n > b => n as i32,
        3..7 => 50,
        LIMIT => 60,
        10.. => 70,
        _ => 80,
    };
    let signed = match a as i32 - b as i32 {
        i32::MIN..=-5 => 1,
        -4..0 => 2,
        0 => 3,
        n => n * 10,
    };
    let both = match (a > 5, b % 3) {
        (true, 0) | (false, 1) => 1,
        (true, n) => 10 + n as i32,
        (false, _) => 3,
    };
    let byte = match (a * 12) as u8 {
        b'a'..=b'z' => 1,
        b'0' => 2,
        _ => i32::from(matches!(b, 1 | 5..=7 if a != 2)),
    };
    [unsigned, signed, both, byte]
}

#[device]
fn destructuring(a: u32, b: u32) -> [u32; 6] {
    let ((x, _), [first, .., last]) = ((a, 1.5f32), [b, 2, 3, a + b]);
    let (head, tail) = (a, [b, 5]);
    let (.., end) = (1, 2, b);
    let (mut p, mut q);
    [p, q] = tail;
    (p, q) = (q + head, p);
    let mut pair = (p, q);
    let (left, right) = &mut pair;
    *left += *right;
    let (_, ref mut second) = pair;
    *second += 1;
    [x, first, last, end, pair.0, pair.1]
}

#[device]
fn half(n: u32) -> Option<u32> {
    if n & 1 == 0 { Some(n / 2) } else { None }
}

#[device]
fn quarter(n: u32) -> Option<u32> {
    half(n).and_then(half)
}

#[device]
fn options_in_patterns(a: u32, b: u32) -> [u32; 4] {
    let Some(difference) = a.checked_sub(b) else { return [9; 4] };
    let chained = if let Some(x) = half(a)
        && x > 1
        && let Some(y) = half(b)
    {
        x + y
    } else {
        0
    };
    let (mut n, mut halvings) = (a + 1, 0);
    while let Some(next) = half(n) {
        (n, halvings) = (next, halvings + 1);
    }
    let nested = match (half(a).map(half), quarter(b)) {
        (Some(Some(x)), Some(y)) => x + y,
        (Some(None), _) => 20,
        (None, Some(0)) => 30,
        _ => 40,
    };
    [difference, chained, halvings, nested]
}

#[device]
fn option_methods(a: u32, b: u32) -> [u32; 10] {
    let (x, mut y) = (half(a), half(b));
    if let Some(inner) = &mut y {
        *inner += 1;
    }
    [
        x.unwrap_or(50) + y.unwrap_or_default(),
        x.or(y).unwrap_or_else(|| half(a + 1).unwrap_or(0)),
        x.and_then(half).or_else(|| half(b + 1)).map_or(9, |n| n + 1),
        x.filter(|&n| n > b).map_or_else(|| a + b, |n| n * 2),
        u32::from(x.is_some_and(|n| n > 2)) + 2 * u32::from(y.is_none_or(|n| n > 2)),
        u32::from(x == y) + 2 * u32::from(x != Some(3)),
        (a > b).then(|| a - b).unwrap_or(0),
        [1, 2, 3].get(b as usize).copied().unwrap_or(0),
        y.take().unwrap_or(8),
        y.is_none().into(),
    ]
}

#[device]
fn sum_of_halves(a: u32, b: u32) -> Option<u32> {
    Some(half(a)? + half(half(b)?)?)
}

#[device]
fn describe(values: &[u32]) -> u32 {
    match values {
        [] => 100,
        [only] => 200 + only,
        [0, .., last] => 300 + last,
        [first, rest @ ..] => first + rest.iter().sum::<u32>(),
    }
}

#[device]
fn rests_bound_alternatives_and_question_marks(a: u32, b: u32) -> [u32; 4] {
    let values = [a, b, a + b, 9];
    let [_, middle @ .., _] = values;
    let other = match (a, b) {
        (0, x) | (x, 0) | (1, x @ 3..) => x,
        _ => 50,
    };
    let described = describe(&values[..b as usize % 5]);
    [middle[b as usize % 2], other, described, sum_of_halves(a, b).unwrap_or(77)]
}

agree! {
    rests_bound_alternatives_and_question_marks -> [u32; 4],
    ranges_alternatives_and_guards -> [i32; 4],
    destructuring -> [u32; 6],
    options_in_patterns -> [u32; 4],
    option_methods -> [u32; 10],
}
