//! A shader's source: its words, and places in it.

use std::fmt::Display;
use std::ops::Range;

use crate::Error;

/// Far more than any real shader, and parsed within seconds.
const MAX_BYTES: usize = 1 << 20;

pub(super) struct Text<'a> {
    pub name: &'a str,
    source: &'a str,
    /// What naga parses, with everything at the same offset as in the source. Comments and
    /// `enable subgroups` are blank, and each `override` is a `const`.
    pub code: String,
    pub enables_subgroups: bool,
    /// The name of each `override` that states no type, which as a `const` would stay abstract.
    pub untyped_overrides: Vec<Range<usize>>,
}

impl<'a> Text<'a> {
    pub fn new(name: &'a str, source: &'a str) -> Result<Self, Error> {
        if source.len() > MAX_BYTES {
            let message =
                format!("the source has {} bytes, over the limit of {MAX_BYTES}", source.len());
            return Err(Error::unsupported(name, message));
        }
        // Editors on Windows write a byte order mark.
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        let mut text = Self {
            name,
            source,
            code: source.into(),
            enables_subgroups: false,
            untyped_overrides: Vec::new(),
        };
        text.blank_comments()?;
        text.blank_subgroups();
        text.fix_overrides()?;
        Ok(text)
    }

    /// An error at a range of bytes, which it shows under their line.
    pub fn error(&self, place: Range<usize>, message: impl Display) -> Error {
        let start = self.source.floor_char_boundary(place.start);
        let (before, after) = self.source.split_at(start);
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.lines().next().unwrap_or_default();
        let width = rest[..rest.floor_char_boundary(place.len())].chars().count();
        // A generated shader may be all one line.
        let shown = &lead[lead.ceil_char_boundary(lead.len().saturating_sub(80))..];
        let rest = &rest[..rest.floor_char_boundary(80)];
        let indent = String::from_iter(shown.chars().map(|c| if c == '\t' { c } else { ' ' }));
        let marks = "^".repeat(width.min(rest.len()).max(1));
        Error::Wgsl {
            shader: self.name.into(),
            line: before.matches('\n').count() as u32 + 1,
            column: lead.chars().count() as u32 + 1,
            message: format!("{message}\n  | {shown}{rest}\n  | {indent}{marks}"),
        }
    }

    /// Where `word` stands as a whole name or keyword.
    pub fn find_word(&self, word: &str) -> Vec<Range<usize>> {
        let is_part = |c: char| c == '_' || !(c.is_ascii_punctuation() || c.is_whitespace());
        let places = self.code.match_indices(word).map(|(start, _)| start..start + word.len());
        let is_whole = |place: &Range<usize>| {
            !self.code[..place.start].ends_with(is_part)
                && !self.code[place.end..].starts_with(is_part)
        };
        places.filter(is_whole).collect()
    }

    /// Each `@name(..)`, from the `@` to the closing parenthesis.
    pub fn find_attribute(&self, name: &str) -> Vec<Range<usize>> {
        let whole = |word: Range<usize>| {
            let start = self.code[..word.start].trim_end().strip_suffix('@')?.len();
            let mut depth = 0;
            let close = self.code[word.end..].find(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                c == '@' || (c == ')' && depth == 0)
            })?;
            self.code[word.end + close..].starts_with(')').then_some(start..word.end + close + 1)
        };
        self.find_word(name).into_iter().filter_map(whole).collect()
    }

    /// From a keyword to the semicolon after it.
    fn statement(&self, keyword: &Range<usize>) -> Range<usize> {
        let length = self.code[keyword.end..].find(';').map_or(0, |at| at + 1);
        keyword.start..keyword.end + length
    }

    fn blank(&mut self, place: Range<usize>) {
        let keep_lines = |byte| if byte == b'\n' { '\n' } else { ' ' };
        let blanks = String::from_iter(self.code[place.clone()].bytes().map(keep_lines));
        self.code.replace_range(place, &blanks);
    }

    fn blank_comments(&mut self) -> Result<(), Error> {
        let (source, mut at) = (self.source, 0);
        while let Some(start) = source[at..].find('/').map(|slash| at + slash) {
            let rest = &source[start..];
            let length = match rest.as_bytes() {
                [_, b'/', ..] => rest.find(is_line_break).unwrap_or(rest.len()),
                [_, b'*', ..] => block_comment_length(rest.as_bytes())
                    .ok_or_else(|| self.error(start..start + 2, "this comment never ends"))?,
                _ => 0,
            };
            self.blank(start..start + length);
            at = start + length.max(1);
        }
        Ok(())
    }

    /// A browser needs the directive, and naga refuses it.
    fn blank_subgroups(&mut self) {
        for keyword in self.find_word("enable").iter().take(64) {
            let directive = self.statement(keyword);
            let names = self.code[keyword.end..directive.end].trim_end_matches(';').split(',');
            let (dropped, kept): (Vec<_>, Vec<_>) = names
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .partition(|&name| name == "subgroups");
            if dropped.is_empty() {
                continue;
            }
            let rest =
                if kept.is_empty() { String::new() } else { format!("enable {};", kept.join(",")) };
            self.enables_subgroups = true;
            self.code.replace_range(
                directive.clone(),
                &format!("{rest}{}", " ".repeat(directive.len() - rest.len())),
            );
        }
    }

    /// As constants, their values reach the workgroup size and the sizes of arrays.
    fn fix_overrides(&mut self) -> Result<(), Error> {
        for keyword in self.find_word("override") {
            let rest = &self.code[keyword.end..];
            if !rest.trim_start_matches(|c| c != '=' && c != ';').starts_with('=') {
                return Err(self.error(self.statement(&keyword), "an `override` needs a default"));
            }
            let head = rest.split('=').next().unwrap_or_default();
            if !head.contains(':') {
                let start = keyword.end + head.len() - head.trim_start().len();
                self.untyped_overrides.push(start..start + head.trim().len());
            }
            self.code.replace_range(keyword, "const   ");
        }
        self.find_attribute("id").into_iter().for_each(|attribute| self.blank(attribute));
        Ok(())
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Such comments nest.
fn block_comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}
