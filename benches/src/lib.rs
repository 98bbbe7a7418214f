//! Timing several ways to do one job, in turn.

pub mod by_hand;
pub mod isolation;

use std::thread;
use std::time::{Duration, Instant};

/// Any failure ends a benchmark.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A name, and a call that does the job once and waits for it.
pub type Implementation<'a> = (&'a str, Box<dyn FnMut() -> Result<()> + 'a>);

const ROUNDS: usize = 9;
/// Thread pools spin for a while after their work, which would slow the next implementation.
const REST: Duration = Duration::from_millis(200);
/// A shorter job is repeated for this long.
const SHORTEST: Duration = Duration::from_millis(100);

/// The sorted seconds of each implementation, from alternating rounds. Before a turn it rests, and a
/// turn has a least length.
pub fn time(
    implementations: &mut [Implementation],
    [rest, shortest]: [Duration; 2],
) -> Result<Vec<Vec<f64>>> {
    let mut seconds = vec![Vec::new(); implementations.len()];
    for _ in 0..ROUNDS {
        for ((_, job), times) in implementations.iter_mut().zip(&mut seconds) {
            thread::sleep(rest);
            let (start, mut count) = (Instant::now(), 0.0);
            while start.elapsed() < shortest {
                job()?;
                count += 1.0;
            }
            times.push(start.elapsed().as_secs_f64() / count);
        }
    }
    seconds.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(seconds)
}

/// Prints each implementation's median over alternating rounds, and how fast it is beside the first.
///
/// `rate` is a unit, and how many of it one job would reach in a second.
pub fn compare(implementations: &mut [Implementation], (unit, amount): (&str, f64)) -> Result<()> {
    let seconds = time(implementations, [REST, SHORTEST])?;
    println!("{:36} {:>10} {:>19} {unit:>10} {:>8}", "", "median ms", "range", "speed");
    for ((name, _), times) in implementations.iter().zip(&seconds) {
        let median = times[ROUNDS / 2];
        let range = format!("{:.2} to {:.2}", times[0] * 1e3, times[ROUNDS - 1] * 1e3);
        let (rate, speed) = (amount / median, seconds[0][ROUNDS / 2] / median);
        println!("{name:36} {:>10.2} {range:>19} {rate:>10.2} {speed:>8.3}", median * 1e3);
    }
    Ok(())
}
