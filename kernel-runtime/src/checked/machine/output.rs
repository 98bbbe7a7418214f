//! What invocations print. Each keeps its line until it ends, or lockstep would mix them.

use std::mem;

pub struct Output {
    /// For each invocation, the message that it is putting together.
    messages: Vec<String>,
    /// For stdout and stderr, the unfinished line of each.
    lines: [Vec<String>; 2],
}

impl Output {
    pub fn new(invocations: usize) -> Self {
        let blank = vec![String::new(); invocations];
        Self { lines: [blank.clone(), blank.clone()], messages: blank }
    }

    pub fn add(&mut self, lane: usize, text: &str) {
        self.messages[lane].push_str(text);
    }

    pub fn take_message(&mut self, lane: usize) -> String {
        mem::take(&mut self.messages[lane])
    }

    pub fn print_messages(&mut self, lanes: &[usize], is_stderr: bool) {
        let mut text = String::new();
        for &lane in lanes {
            let line = &mut self.lines[usize::from(is_stderr)][lane];
            line.push_str(&mem::take(&mut self.messages[lane]));
            text.extend(line.drain(..line.rfind('\n').map_or(0, |end| end + 1)));
        }
        print(&text, is_stderr);
    }

    /// For the end of a workgroup.
    pub fn flush(&mut self) {
        for (lines, is_stderr) in self.lines.iter_mut().zip([false, true]) {
            print(&String::from_iter(lines.iter_mut().map(mem::take)), is_stderr);
        }
    }
}

/// Through the macros, so that a test's harness captures it.
fn print(text: &str, is_stderr: bool) {
    match is_stderr {
        _ if text.is_empty() => {}
        true => eprint!("{text}"),
        false => print!("{text}"),
    }
}
