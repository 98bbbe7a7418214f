//! Has naga validate the WGSL, and maps its verdict back to the Rust.

use std::error::Error;

use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::diagnostic::Result;
use crate::ir::{Module, Site};

/// `sites` has one entry for each line of `wgsl`.
pub fn check(module: &Module, wgsl: &str, sites: &[Site]) -> Result<()> {
    // Browsers need this directive, and naga cannot parse it.
    let source = wgsl.replace("enable subgroups;", "");
    let (message, location) = match naga::front::wgsl::parse_str(&source) {
        Err(error) => (error.message().to_owned(), error.location(&source)),
        // Our own analysis is the exact one.
        Ok(shader) => {
            match Validator::new(!ValidationFlags::CONTROL_FLOW_UNIFORMITY, Capabilities::all())
                .validate(&shader)
            {
                Ok(_) => return Ok(()),
                Err(error) => {
                    let causes =
                        std::iter::successors(Some(error.as_inner() as &dyn Error), |&error| {
                            error.source()
                        });
                    let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
                    (message, error.spans().last().map(|(span, _)| span.location(&source)))
                }
            }
        }
    };
    let line = location.map_or(0, |location| location.line_number as usize - 1);
    let text = source.lines().nth(line).unwrap_or_default().trim();
    let site = sites.get(line).copied().unwrap_or_default();
    Err(module
        .error_at(site, format!("the shader for this is not valid: {message}, in `{text}`"))
        .into())
}
