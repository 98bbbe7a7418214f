//! The swizzles of the runtime's vectors, whose names a `macro_rules!` cannot put together.

use std::fmt::Write;

/// A method for each sequence of two to four of `lanes`. The vector's own docs describe them.
pub fn methods(lanes: &str) -> String {
    let (mut methods, mut names) = (String::new(), Vec::from_iter(lanes.chars().map(String::from)));
    for count in 2..=4 {
        let longer = |name| lanes.chars().map(move |lane| format!("{name}{lane}"));
        names = names.into_iter().flat_map(longer).collect();
        for name in &names {
            let fields = "xyzw".chars().zip(name.chars());
            let fields = String::from_iter(fields.map(|(to, from)| format!("{to}: self.{from},")));
            let _ = write!(
                methods,
                "#[doc(hidden)] pub const fn {name}(self) -> Vec{count}<T> {{ Vec{count} {{ {fields} }} }}"
            );
        }
    }
    methods
}
