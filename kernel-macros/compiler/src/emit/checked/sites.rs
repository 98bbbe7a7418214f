//! The places in the user's Rust that a report can name.

use std::fmt::Write;

use super::{Writer, write_line};
use crate::ir::Site;

impl Writer<'_> {
    /// Says where the next instructions are, unless they are where the last ones were.
    pub fn locate(&mut self, site: Site) {
        let number = self.site_number(site);
        if self.sites.current.replace(number) != Some(number) {
            write_line!(self.code, "@ {number}");
        }
    }

    fn site_number(&mut self, site: Site) -> usize {
        if self.sites.boundary == Some(site) {
            return 0;
        }
        if let Some(&number) = self.sites.numbers.get(&site.0) {
            return number;
        }
        let info = self.module.sites[site.0];
        let caller = info.caller.map_or(0, |caller| self.site_number(caller));
        let (file, line, column) = info.span.place();
        let (key, next) = ([self.text(&file), line, column, caller], self.sites.declared.len() + 1);
        let number = *self.sites.declared.entry(key).or_insert(next);
        if number == next {
            write_line!(self.declarations, "site {} {line} {column} {caller}", key[0]);
        }
        self.sites.numbers.insert(site.0, number);
        number
    }
}
