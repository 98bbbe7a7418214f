//! Indices, divisors, NaNs, assertions and printing.

use super::program::{Check, Compute, Slot, Subject};
use super::scalar::Scalar;
use super::{Machine, Outcome, format};
use crate::checked::{Fault, Report};

impl Machine<'_> {
    pub fn check(&mut self, check: &Check, lanes: &[usize]) -> Outcome {
        let get = |slot, lane| self.registers.get(slot, lane);
        match *check {
            Check::Index { subject, index, length } => {
                if let Some(&lane) =
                    lanes.iter().find(|&&lane| get(index, lane) >= get(length, lane))
                {
                    let index = get(index, lane);
                    let what = format!("index {index}{}", negative(index));
                    return Err(self.out_of_range(
                        subject,
                        &what,
                        vec![index],
                        get(length, lane),
                        lane,
                    ));
                }
            }
            Check::Range { subject, start, end, length } => {
                let is_bad = |&&lane: &&usize| {
                    get(start, lane) > get(end, lane) || get(end, lane) > get(length, lane)
                };
                if let Some(&lane) = lanes.iter().find(is_bad) {
                    let (start, end) = (get(start, lane), get(end, lane));
                    let what = format!("range {start}..{end}");
                    return Err(self.out_of_range(
                        subject,
                        &what,
                        vec![start, end],
                        get(length, lane),
                        lane,
                    ));
                }
            }
            Check::Nan(name, ref floats) if self.job.options.reports_nans => {
                self.check_nan(name, floats, lanes)?
            }
            Check::Nan(..) => {}
            Check::Text(text) => lanes.iter().for_each(|&lane| self.output.add(lane, text)),
            Check::Show { ty, format, slot } => {
                for &lane in lanes {
                    self.output
                        .add(lane, &format::show(ty, format, self.registers.get(slot, lane)));
                }
            }
            Check::Stdout => self.output.print_messages(lanes, false),
            Check::Stderr => self.output.print_messages(lanes, true),
            Check::Fail => {
                let message = self.output.take_message(lanes[0]);
                return Err(self.report(Fault::Assertion, message, "asserted", lanes[0]));
            }
        }
        Ok(())
    }

    pub fn check_divisor(&self, division: &Compute, lanes: &[usize]) -> Outcome {
        let [dividend, divisor, _] = division.from;
        let Some(&lane) = lanes.iter().find(|&&lane| self.registers.get(divisor, lane) == 0) else {
            return Ok(());
        };
        let dividend = division.scalar.show(self.registers.get(dividend, lane));
        let message = format!("{dividend} {} 0", if division.name == "div" { '/' } else { '%' });
        Err(self.report(Fault::DivisionByZero, message, "computed", lane))
    }

    /// `floats` are a result, and then its arguments.
    pub fn check_nan(
        &self,
        operation: &str,
        floats: &[(Slot, Scalar)],
        lanes: &[usize],
    ) -> Outcome {
        for &lane in lanes {
            let bits = |&(slot, scalar): &(Slot, Scalar)| (self.registers.get(slot, lane), scalar);
            let mut are_nan =
                floats.iter().map(bits).map(|(bits, scalar)| scalar.value(bits).is_nan());
            if are_nan.next() == Some(true) && !are_nan.any(|is_nan| is_nan) {
                let arguments =
                    floats[1..].iter().map(bits).map(|(bits, scalar)| scalar.show(bits));
                return Err(self.made_nan(
                    &format!("`{operation}`"),
                    &Vec::from_iter(arguments).join(" and "),
                    lane,
                ));
            }
        }
        Ok(())
    }

    pub fn made_nan(&self, operation: &str, arguments: &str, lane: usize) -> Box<Report> {
        self.report(
            Fault::Nan,
            format!("{operation} produced a NaN from {arguments}"),
            "computed",
            lane,
        )
    }

    fn out_of_range(
        &self,
        subject: Subject,
        what: &str,
        index: Vec<u64>,
        length: u64,
        lane: usize,
    ) -> Box<Report> {
        let Subject { name, is_part } = subject;
        let whole = if name.is_empty() { "an array".into() } else { format!("`{name}`") };
        let part = if is_part { "a part of " } else { "" };
        let message = format!("{what} is not within {part}{whole}, of length {length}");
        let mut report = self.report(Fault::OutOfRange, message, "indexed", lane);
        (report.memory, report.index) = ((!name.is_empty()).then(|| name.into()), index);
        report
    }
}

/// A subtraction that wrapped is the usual cause of a huge index.
fn negative(index: u64) -> String {
    match index as u32 as i32 {
        wrapped @ -65_536..0 => format!(" (that is, {wrapped})"),
        _ => String::new(),
    }
}
