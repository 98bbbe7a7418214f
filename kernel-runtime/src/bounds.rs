//! Tells whether the indices of all of a launch's invocations are in range, so that its shader may
//! skip their checks.
//!
//! The compiler gives each kernel a test, in interval arithmetic on the launch's own numbers. A step
//! is a code, a byte that tells if its result is signed, and two little-endian words, `a` and `b`.
//!
//! | code | gives |
//! | --- | --- |
//! | `c` | the numbers from `a` to `b` |
//! | `p`, `l` | parameter word `a`; the length of buffer `a` |
//! | `t`, `g`, `n` | the global ids, the workgroup ids, and the count of workgroups along axis `a` |
//! | `i` | nothing: the test fails unless step `a` is within the length of buffer `b` |
//! | any other | the compiler's `Rule` of that code, on the results of steps `a` and `b` |

use smallvec::SmallVec;

use crate::backend::Launch;

/// From the first number to the last.
type Interval = (i64, i64);

/// For code that the launch does not reach.
const EMPTY: Interval = (1, 0);

#[inline]
pub(crate) fn is_in_bounds(launch: &Launch<'_>) -> bool {
    let test = launch.kernel.guarantees().map_or(&[][..], |it| it.bounds_test);
    !test.is_empty() && passes(test, launch)
}

fn passes(test: &[u8], launch: &Launch<'_>) -> bool {
    let length = |buffer: u32| {
        let span = &launch.buffers[buffer as usize];
        (span.bytes / span.element_size) as i64
    };
    let mut results = SmallVec::<[Interval; 128]>::new();
    for &[code, is_signed, a0, a1, a2, a3, b0, b1, b2, b3] in test.as_chunks().0 {
        let (a, b) = (u32::from_le_bytes([a0, a1, a2, a3]), u32::from_le_bytes([b0, b1, b2, b3]));
        let number = |word: u32| if is_signed == 1 { (word as i32).into() } else { word.into() };
        let count = || i64::from(launch.group_count[a as usize]);
        let (low, high) = match code {
            b'c' => (number(a), number(b)),
            b'p' => [number(launch.parameters[a as usize]); 2].into(),
            b'l' => [length(a); 2].into(),
            b't' => (0, count() * i64::from(launch.kernel.workgroup_size()[a as usize]) - 1),
            b'g' => (0, count() - 1),
            // An indirect grid may be smaller.
            b'n' => (if launch.indirect.is_some() { 1 } else { count() }, count()),
            b'i' => match results[a as usize] {
                (low, high) if low <= high && (low < 0 || high >= length(b)) => return false,
                _ => EMPTY,
            },
            _ => apply(code, results[a as usize], results[b as usize], is_signed == 1),
        };
        results.push(if low <= high { (low, high) } else { EMPTY });
    }
    true
}

fn apply(code: u8, a: Interval, b: Interval, is_signed: bool) -> Interval {
    let least = if is_signed { i32::MIN.into() } else { 0 };
    let full = (least, least + i64::from(u32::MAX));
    let wrapped = |low: i64, high: i64| {
        let turns = (low - least) >> 32 << 32;
        if high - turns <= full.1 { (low - turns, high - turns) } else { full }
    };
    match code {
        b'|' if a == EMPTY => b,
        b'|' if b == EMPTY => a,
        b'|' => (a.0.min(b.0), a.1.max(b.1)),
        _ if a == EMPTY || b == EMPTY => EMPTY,
        b'+' => wrapped(a.0 + b.0, a.1 + b.1),
        b'-' => wrapped(a.0 - b.1, a.1 - b.0),
        b'd' => wrapped((a.0 - b.1).max(0), a.1 - b.0),
        b'*' => {
            let [p, q] = [b.0, b.1].map(|b| a.0.saturating_mul(b));
            let [r, s] = [b.0, b.1].map(|b| a.1.saturating_mul(b));
            let (low, high) = (p.min(q).min(r).min(s), p.max(q).max(r).max(s));
            if low < -1 << 62 || high > 1 << 62 { full } else { wrapped(low, high) }
        }
        b'/' if b.0 > 0 => ((a.0 / b.0).min(a.0 / b.1), (a.1 / b.0).max(a.1 / b.1)),
        b'%' if a.0 >= 0 && a.1 < b.0 => a,
        b'%' if b.0 > 0 => (a.0.clamp(1 - b.1, 0), a.1.clamp(0, b.1 - 1)),
        b'm' => (a.0.min(b.0), a.1.min(b.1)),
        b'M' => (a.0.max(b.0), a.1.max(b.1)),
        b'&' if a.0 >= 0 && b.0 >= 0 => (0, a.1.min(b.1)),
        b'&' if a.0 >= 0 => (0, a.1),
        b'&' if b.0 >= 0 => (0, b.1),
        b'<' => (a.0, a.1.min(b.1 - 1)),
        b'[' => (a.0, a.1.min(b.1)),
        b'>' => (a.0.max(b.0 + 1), a.1),
        b']' => (a.0.max(b.0), a.1),
        b'!' => (a.0 + i64::from(b == (a.0, a.0)), a.1 - i64::from(b == (a.1, a.1))),
        b'=' => (a.0.max(b.0), a.1.min(b.1)),
        b'?' => a,
        _ => full,
    }
}
