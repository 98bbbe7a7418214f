//! Parsing and validating a shader, and listing the variables that a launch must bind.

use std::error::Error as _;
use std::ops::Range;

use naga::common::wgsl::TypeContext;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{AddressSpace, GlobalVariable, Handle, Module, ShaderStage, StorageAccess};

use super::layout::Layout;
use super::text::Text;
use crate::backend::WORD;
use crate::kernel::{HEADER_WORDS, MAX_UNIFORMS, RECORD_STEP};
use crate::{Device, Error, Features};

/// In all of a shader's uniforms: the least that a device allows in one.
const MAX_UNIFORM_BYTES: u64 = 16 << 10;

/// The variables that the entry point uses.
#[derive(Default)]
pub(super) struct Interface {
    pub buffers: Vec<Variable>,
    pub uniforms: Vec<Variable>,
    /// Where each uniform lies in a launch's record, in bytes.
    pub uniform_places: Vec<Range<u64>>,
    /// The names of the variables that only other entry points use.
    pub unused: Vec<String>,
    pub shared_bytes: u32,
}

pub(super) struct Variable {
    pub handle: Handle<GlobalVariable>,
    pub name: String,
    pub type_name: String,
    pub is_writable: bool,
    pub layout: Layout,
}

impl Interface {
    /// The bytes of a record that come before its parameters.
    pub fn header_bytes(&self) -> u64 {
        (HEADER_WORDS + 2 * self.buffers.len()) as u64 * WORD
    }

    pub fn record_bytes(&self) -> u64 {
        self.uniform_places.last().map_or(self.header_bytes(), |place| place.end)
    }
}

/// The module, the index of the entry point, and its variables.
pub(super) fn reflect(
    text: &Text<'_>,
    entry: Option<&str>,
    device: &Device,
) -> Result<(Module, usize, Interface), Error> {
    let module = parse(text)?;
    let info = validate(text, &module, device)?;
    let entry = find_entry_point(text, &module, entry)?;
    let interface = list_variables(text, &module, &info, entry)?;
    Ok((module, entry, interface))
}

fn place(span: naga::Span) -> Range<usize> {
    span.to_range().unwrap_or_default()
}

fn parse(text: &Text<'_>) -> Result<Module, Error> {
    naga::front::wgsl::parse_str(&text.code).map_err(|error| {
        let (span, label) = error.labels().find(|(span, _)| span.is_defined()).unwrap_or_default();
        let details = std::iter::once(label).chain(error.notes());
        let details = details.filter(|detail| !error.message().contains(detail));
        let message = Vec::from_iter(std::iter::once(error.message()).chain(details));
        text.error(place(span), message.join("; "))
    })
}

fn validate(text: &Text<'_>, module: &Module, device: &Device) -> Result<ModuleInfo, Error> {
    let mut capabilities = Capabilities::all();
    for (feature, capability) in [
        (Features::F16, Capabilities::SHADER_FLOAT16),
        (Features::F64, Capabilities::FLOAT64),
        (Features::INT16, Capabilities::SHADER_INT16),
        (Features::INT64, Capabilities::SHADER_INT64),
        (Features::SUBGROUPS, Capabilities::SUBGROUP),
    ] {
        capabilities.set(capability, device.info().features.contains(feature));
    }
    let own = device.as_wgpu().map(|(device, _)| device.features()).unwrap_or_default();
    for (feature, capability) in [
        (wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX, Capabilities::SHADER_INT64_ATOMIC_MIN_MAX),
        (wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS, Capabilities::SHADER_INT64_ATOMIC_ALL_OPS),
        (wgpu::Features::SHADER_FLOAT32_ATOMIC, Capabilities::SHADER_FLOAT32_ATOMIC),
        (wgpu::Features::SHADER_I16, Capabilities::SHADER_INT16),
        (wgpu::Features::SUBGROUP_BARRIER, Capabilities::SUBGROUP_BARRIER),
        (wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX, Capabilities::COOPERATIVE_MATRIX),
    ] {
        capabilities.set(capability, own.contains(feature));
    }
    Validator::new(ValidationFlags::all(), capabilities).validate(module).map_err(|error| {
        let causes = std::iter::successors(error.as_inner().source(), |&cause| cause.source());
        let causes = causes.map(ToString::to_string);
        let message = Vec::from_iter(std::iter::once(error.as_inner().to_string()).chain(causes));
        // The spans narrow from the function down to the expression.
        let spans = error.spans().map(|(span, _)| place(*span));
        let narrowest = spans.min_by_key(Range::len).or_else(|| match error.as_inner() {
            ValidationError::Type { handle, .. } => spelling(text, module, *handle),
            _ => None,
        });
        text.error(narrowest.unwrap_or_default(), message.join(": "))
    })
}

/// naga keeps no place for a type that has no name.
fn spelling(text: &Text<'_>, module: &Module, ty: Handle<naga::Type>) -> Option<Range<usize>> {
    let name = module.to_ctx().type_to_string(ty);
    let whole = text.code.find(&name).map(|start| start..start + name.len());
    whole.or_else(|| text.find_word(name.split('<').next()?).into_iter().next())
}

fn find_entry_point(
    text: &Text<'_>,
    module: &Module,
    wanted: Option<&str>,
) -> Result<usize, Error> {
    let entries = module.entry_points.iter().enumerate();
    let entries = Vec::from_iter(entries.filter(|(_, entry)| entry.stage == ShaderStage::Compute));
    let names = Vec::from_iter(entries.iter().map(|(_, entry)| entry.name.as_str()));
    let message = match (wanted, &entries[..]) {
        (_, []) => "the shader has no `@compute` entry point".into(),
        (None, [(only, _)]) => return Ok(*only),
        (None, _) => format!(
            "the shader has several entry points: choose one of {names:?} with \
             `Shader::with_entry_point`"
        ),
        (Some(wanted), _) => match names.iter().position(|&name| name == wanted) {
            Some(found) => return Ok(entries[found].0),
            None => format!("`{wanted}` is not among the compute entry points {names:?}"),
        },
    };
    Err(Error::invalid_argument(text.name, message))
}

fn list_variables(
    text: &Text<'_>,
    module: &Module,
    info: &ModuleInfo,
    entry: usize,
) -> Result<Interface, Error> {
    let (mut interface, uses) = (Interface::default(), info.get_entry_point(entry));
    for (handle, global) in module.global_variables.iter() {
        let name = global.name.clone().unwrap_or_default();
        let refuse = |why| text.error(place(module.global_variables.get_span(handle)), why);
        let (list, is_writable) = match global.space {
            _ if uses[handle].is_empty() => {
                interface.unused.extend(global.binding.is_some().then_some(name));
                continue;
            }
            AddressSpace::Private => continue,
            AddressSpace::WorkGroup => {
                let bytes = module.types[global.ty].inner.size(module.to_ctx());
                let bytes = bytes.checked_next_multiple_of(16).unwrap_or(u32::MAX);
                interface.shared_bytes = interface.shared_bytes.saturating_add(bytes);
                continue;
            }
            AddressSpace::Uniform => (&mut interface.uniforms, false),
            AddressSpace::Storage { access } => {
                (&mut interface.buffers, access.contains(StorageAccess::STORE))
            }
            _ => return Err(refuse(format!("`{name}` is not a storage buffer or a uniform"))),
        };
        let type_name = module.to_ctx().type_to_string(global.ty);
        let layout = Layout::of(module, global.ty)
            .ok_or_else(|| refuse(format!("no Rust buffer can hold `{name}: {type_name}`")))?;
        list.push(Variable { handle, name, type_name, is_writable, layout });
    }
    place_uniforms(text, &mut interface)?;
    Ok(interface)
}

fn place_uniforms(text: &Text<'_>, interface: &mut Interface) -> Result<(), Error> {
    let sizes = Vec::from_iter(interface.uniforms.iter().map(|uniform| uniform.layout.bytes()));
    let (count, bytes) = (sizes.len(), sizes.iter().sum::<u64>());
    if count >= MAX_UNIFORMS || bytes > MAX_UNIFORM_BYTES {
        let message = format!(
            "the shader has {count} uniforms of {bytes} bytes in all, over the limit of {} \
             uniforms and {MAX_UNIFORM_BYTES} bytes; use a storage buffer",
            MAX_UNIFORMS - 1
        );
        return Err(Error::unsupported(text.name, message));
    }
    for size in sizes {
        let start = interface.record_bytes().next_multiple_of(RECORD_STEP);
        interface.uniform_places.push(start..start + size.next_multiple_of(16));
    }
    Ok(())
}
