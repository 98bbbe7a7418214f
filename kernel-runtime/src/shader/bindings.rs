//! The arguments of one launch of a hand-written shader.

use std::fmt;

use super::Shader;
use super::layout::Host;
use super::reflect::Variable;
use crate::backend::WORD;
use crate::kernel::{KernelRef, RECORD_STEP};
use crate::launch::{BufferArgument, Request, readable, writable};
use crate::memory::{Region, encode};
use crate::{AnyGrid, Buffer, Error, IntoView, IntoViewMut, Storable};

/// A builder for one launch of a [`Shader`], which binds arguments to the shader's variables by name.
///
/// The scalars of an argument must have the same types and offsets as those of the WGSL variable. Raw bytes, as
/// from `view.cast::<u8>()`, fit any variable. [`ShaderBindings::launch`] reports the first mistake.
#[must_use = "nothing runs until `launch`"]
pub struct ShaderBindings<'a> {
    shader: &'a Shader,
    buffers: Vec<Option<BufferArgument<'a>>>,
    has_uniform: Vec<bool>,
    parameters: Vec<u32>,
    mistake: Option<String>,
}

impl Shader {
    /// Begins a launch, whose arguments are given by the names of the shader's variables.
    pub fn bindings(&self) -> ShaderBindings<'_> {
        ShaderBindings::new(self)
    }
}

impl<'a> ShaderBindings<'a> {
    fn new(shader: &'a Shader) -> Self {
        let interface = &shader.interface;
        let words = (interface.record_bytes() - interface.header_bytes()) / WORD;
        Self {
            shader,
            buffers: interface.buffers.iter().map(|_| None).collect(),
            has_uniform: vec![false; interface.uniforms.len()],
            parameters: vec![0; words as usize],
            mistake: None,
        }
    }

    /// Binds a buffer or view to the `var<storage, read>` called `name`.
    pub fn input<T: Storable>(mut self, name: &str, view: impl IntoView<'a, T>) -> Self {
        let result = self.set_buffer(name, readable(view.into_view()), &Host::of::<T>());
        self.note(result)
    }

    /// Binds a buffer or view to the `var<storage, read_write>` called `name`.
    pub fn output<T: Storable>(mut self, name: &str, view: impl IntoViewMut<'a, T>) -> Self {
        let result = self.set_buffer(name, writable(view.into_view_mut()), &Host::of::<T>());
        self.note(result)
    }

    /// Sets the value of the `var<uniform>` called `name`.
    pub fn uniform<T: Storable>(mut self, name: &str, value: T) -> Self {
        let result = encode(&[value])
            .map_err(|error| error.to_string())
            .and_then(|bytes| self.set_uniform(name, &bytes, &Host::of::<T>()));
        self.note(result)
    }

    /// Queues the shader to run once for each invocation of `grid`.
    ///
    /// `arrayLength` gives a view's length, rounded up to a multiple of 4 bytes and to at least one
    /// element. A view that does not start at a multiple of 256 bytes goes through a temporary copy.
    ///
    /// # Errors
    ///
    /// If a variable is unknown, missing, given twice or given the wrong type or size, or as for
    /// any kernel's launch.
    pub fn launch(self, grid: impl AnyGrid) -> Result<(), Error> {
        let Shader { device, kernel, interface } = self.shader;
        if let Some(message) = self.mistake.clone().or_else(|| self.missing()) {
            return Err(Error::invalid_argument(kernel.name(), message));
        }
        let given = Vec::from_iter(self.buffers.into_iter().flatten());
        let copies = given.iter().zip(&interface.buffers).map(|(argument, variable)| {
            (argument.region.device == device)
                .then(|| stand_in(argument.region, variable))
                .flatten()
                .transpose()
        });
        let copies: Vec<Option<Buffer<u8>>> = copies.collect::<Result<_, _>>()?;
        let buffers =
            Vec::from_iter(given.iter().zip(&copies).map(|(argument, copy)| BufferArgument {
                region: copy.as_ref().map_or(argument.region, |copy| copy.view().region),
                ..*argument
            }));
        let (kernel, grid, parameters) =
            (KernelRef::Loaded(kernel.clone()), grid.parts(), &self.parameters);
        Request { device, kernel, cpu_code: None, grid, buffers: &buffers, parameters }.submit()?;

        for ((argument, variable), copy) in given.iter().zip(&interface.buffers).zip(&copies) {
            if let Some(copy) = copy.as_ref().filter(|_| variable.is_writable) {
                let bytes = argument.region.cast::<u8>()?;
                bytes.copy_from(copy.slice(..bytes.len)?.region)?;
            }
        }
        Ok(())
    }

    fn note(mut self, result: Result<(), String>) -> Self {
        self.mistake = self.mistake.or(result.err());
        self
    }

    fn set_buffer(
        &mut self,
        name: &str,
        argument: BufferArgument<'a>,
        host: &Host,
    ) -> Result<(), String> {
        let Some((index, variable)) = self.find(name, &self.shader.interface.buffers)? else {
            return Ok(());
        };
        if variable.is_writable && !argument.writable {
            return Err(format!("`{name}` is `read_write`: bind it with `output`"));
        }
        let layout = &variable.layout;
        layout.check_elements(host).map_err(|why| mismatch(variable, host, &why))?;
        let (bytes, unit, ty) = (argument.region.bytes(), layout.bytes(), &variable.type_name);
        if layout.is_open_array() && !bytes.is_multiple_of(unit) {
            return Err(format!(
                "`{name}: {ty}` has elements of {unit} bytes, but got {bytes} bytes"
            ));
        }
        if !layout.is_open_array() && bytes < unit {
            return Err(format!("`{name}: {ty}` needs {unit} bytes, but got {bytes}"));
        }
        once(name, self.buffers[index].replace(argument).is_some())
    }

    fn set_uniform(&mut self, name: &str, value: &[u8], host: &Host) -> Result<(), String> {
        let interface = &self.shader.interface;
        let Some((index, variable)) = self.find(name, &interface.uniforms)? else { return Ok(()) };
        variable.layout.check_value(host).map_err(|why| mismatch(variable, host, &why))?;
        let start = (interface.uniform_places[index].start - interface.header_bytes()) as usize;
        bytemuck::cast_slice_mut(&mut self.parameters)[start..][..value.len()]
            .copy_from_slice(value);
        once(name, std::mem::replace(&mut self.has_uniform[index], true))
    }

    /// `None` for a variable that this entry point does not use.
    fn find(
        &self,
        name: &str,
        among: &'a [Variable],
    ) -> Result<Option<(usize, &'a Variable)>, String> {
        let interface = &self.shader.interface;
        let find = |list: &'a [Variable]| list.iter().enumerate().find(|(_, v)| v.name == name);
        if let Some(found) = find(among) {
            Ok(Some(found))
        } else if interface.unused.iter().any(|unused| unused == name) {
            Ok(None)
        } else if find(&interface.buffers).is_some() {
            Err(format!("`{name}` is a storage buffer: bind it with `input` or `output`"))
        } else if find(&interface.uniforms).is_some() {
            Err(format!("`{name}` is a uniform: give it a value with `uniform`"))
        } else {
            let all = interface.buffers.iter().chain(&interface.uniforms);
            let names = Vec::from_iter(all.map(|variable| variable.name.as_str()));
            Err(format!("`{name}` is not among the shader's variables {names:?}"))
        }
    }

    fn missing(&self) -> Option<String> {
        let interface = &self.shader.interface;
        let is_given =
            self.buffers.iter().map(Option::is_some).chain(self.has_uniform.iter().copied());
        let mut variables = interface.buffers.iter().chain(&interface.uniforms).zip(is_given);
        let (Variable { name, type_name, .. }, _) = variables.find(|(_, is_given)| !is_given)?;
        Some(format!(
            "`{name}: {type_name}` has no argument: set it with `input`, `output` or `uniform`"
        ))
    }
}

fn once(name: &str, was_given: bool) -> Result<(), String> {
    if was_given { Err(format!("`{name}` is given twice")) } else { Ok(()) }
}

fn mismatch(Variable { name, type_name, .. }: &Variable, host: &Host, why: &str) -> String {
    format!("`{}` does not fit `{name}: {type_name}`: {why}", host.name)
}

/// A copy to bind in place of a view that is empty, is not aligned, or ends inside a word.
fn stand_in(view: Region<'_>, variable: &Variable) -> Option<Result<Buffer<u8>, Error>> {
    let bytes = view.bytes();
    let can_bind =
        bytes > 0 && bytes.is_multiple_of(WORD) && view.offset.is_multiple_of(RECORD_STEP);
    (!can_bind).then(|| {
        let size = bytes.max(variable.layout.bytes()).next_multiple_of(WORD) as usize;
        let copy = match size as u64 == bytes {
            true => view.device.empty(size)?,
            false => view.device.zeros(size)?,
        };
        copy.slice(..bytes as usize)?.region.copy_from(view.cast::<u8>()?)?;
        Ok(copy)
    })
}

impl fmt::Debug for ShaderBindings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShaderBindings").field("shader", self.shader).finish_non_exhaustive()
    }
}
