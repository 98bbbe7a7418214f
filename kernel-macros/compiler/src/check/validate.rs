//! Has naga validate the WGSL as wgpu will, and maps its verdict back to the Rust.

use std::error::Error;

use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::diagnostic::Result;
use crate::ir::{Module, Site};

/// The library's build script sets this, because the library's own tests validate its shaders.
const ALREADY_VALIDATED: &str = "__KERNEL_SHADERS_ARE_VALIDATED";

/// `sites` has one entry for each line of `wgsl`.
pub fn check(module: &Module, wgsl: &str, sites: &[Site]) -> Result<()> {
    if std::env::var_os(ALREADY_VALIDATED).is_some() {
        return Ok(());
    }
    // Browsers need this directive, and naga cannot parse it.
    let source = wgsl.replace("enable subgroups;", "");
    let Err((message, location)) = verdict(&source) else { return Ok(()) };
    let line = location.map_or(0, |location| location.line_number as usize - 1);
    let (message, text) = (brief(&message), brief(source.lines().nth(line).unwrap_or_default()));
    let site = sites.get(line).copied().unwrap_or_default();
    Err(module
        .error_at(
            site,
            format!("the WGSL generated for this code is not valid: {message}, in `{text}`"),
        )
        .into())
}

/// A table is all on one line.
fn brief(text: &str) -> String {
    let text = text.trim();
    text.char_indices().nth(200).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

fn verdict(source: &str) -> std::result::Result<(), (String, Option<naga::SourceLocation>)> {
    let shader = naga::front::wgsl::parse_str(source)
        .map_err(|error| (error.message().to_owned(), error.location(source)))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&shader).map(drop).map_err(|error| {
        let first: &dyn Error = error.as_inner();
        let causes = std::iter::successors(Some(first), |&error| error.source());
        let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        (message, error.spans().last().map(|(span, _)| span.location(source)))
    })
}
