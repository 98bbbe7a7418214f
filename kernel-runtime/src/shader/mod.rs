//! Hand-written WGSL, loaded at run time.
//!
//! `reflect` reads the shader's variables, and `adapt` edits its text to fit the interface of
//! generated kernels. From then on it is a kernel like any other.

mod adapt;
mod bindings;
mod layout;
mod limits;
mod reflect;
mod text;

use std::fmt;
use std::sync::Arc;

pub use bindings::ShaderBindings;

use crate::kernel::KernelRef;
use crate::{Device, Error, Kernel};
use reflect::Interface;
use text::Text;

/// A compute shader in ordinary WGSL, compiled for one device.
///
/// ```no_run
/// # use kernel_runtime::{Shader, prelude::*};
/// # let device = Device::gpu()?;
/// let source = "
///     @group(0) @binding(0) var<uniform> factor: f32;
///     @group(0) @binding(1) var<storage, read_write> values: array<f32>;
///
///     @compute @workgroup_size(64)
///     fn scale(@builtin(global_invocation_id) id: vec3u) {
///         if id.x < arrayLength(&values) { values[id.x] *= factor; }
///     }";
/// let scale = Shader::new(&device, "scale.wgsl", source)?;
/// let mut x = device.upload(&[1.0f32, 2.0])?;
/// scale.bindings().uniform("factor", 3.0f32).output("values", &mut x).launch(Grid::threads(2))?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Shader {
    device: Device,
    kernel: Arc<Kernel>,
    interface: Arc<Interface>,
}

impl Shader {
    /// Compiles a shader that has one compute entry point. `name` identifies it in errors and profiles.
    ///
    /// It may have storage buffers and uniforms, in any bind groups. Each `override` keeps its default.
    ///
    /// # Errors
    ///
    /// [`Error::Wgsl`] for a mistake in the source, or for a texture or a sampler that the entry
    /// point uses. It also fails if the shader is over a limit, or the device is not a wgpu device.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn new(device: &Device, name: &str, source: &str) -> Result<Self, Error> {
        pollster::block_on(Self::new_async(device, name, source))
    }

    /// The async form of [`Shader::new`].
    ///
    /// # Errors
    ///
    /// As for [`Shader::new`].
    pub async fn new_async(device: &Device, name: &str, source: &str) -> Result<Self, Error> {
        Self::load_aside(device, name, source, None).await
    }

    /// Compiles the named entry point of a shader that may have several. Otherwise it is like [`Shader::new`].
    ///
    /// # Errors
    ///
    /// If no compute entry point has that name, or as for [`Shader::new`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn with_entry_point(
        device: &Device,
        name: &str,
        source: &str,
        entry_point: &str,
    ) -> Result<Self, Error> {
        pollster::block_on(Self::with_entry_point_async(device, name, source, entry_point))
    }

    /// The async form of [`Shader::with_entry_point`].
    ///
    /// # Errors
    ///
    /// As for [`Shader::with_entry_point`].
    pub async fn with_entry_point_async(
        device: &Device,
        name: &str,
        source: &str,
        entry_point: &str,
    ) -> Result<Self, Error> {
        Self::load_aside(device, name, source, Some(entry_point)).await
    }

    /// The number of invocations in a workgroup along x, y and z.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.kernel.workgroup_size()
    }

    async fn load_aside(
        device: &Device,
        name: &str,
        source: &str,
        entry: Option<&str>,
    ) -> Result<Self, Error> {
        #[cfg(not(target_arch = "wasm32"))]
        {
            let (device, name, source) = (device.clone(), name.to_owned(), source.to_owned());
            let entry = entry.map(String::from);
            crate::background::run(move || {
                Self::parse(&device, &name, &source, entry.as_deref())?.compile()
            })
            .await
        }
        #[cfg(target_arch = "wasm32")]
        {
            // Enough for naga on any shader that is within our limits.
            let shader = stacker::grow(16 << 20, || Self::parse(device, name, source, entry))?;
            device.backend().vet(&KernelRef::Loaded(shader.kernel.clone())).await?;
            shader.compile()
        }
    }

    fn parse(
        device: &Device,
        name: &str,
        source: &str,
        entry: Option<&str>,
    ) -> Result<Self, Error> {
        let text = Text::new(name, source)?;
        limits::check_depth(&text)?;
        let (module, entry, interface) = reflect::reflect(&text, entry, device)?;
        let kernel = Arc::new(Kernel::loaded(adapt::adapt(&text, &module, entry, &interface)));
        Ok(Self { device: device.clone(), kernel, interface: Arc::new(interface) })
    }

    fn compile(self) -> Result<Self, Error> {
        self.device.backend().warm_up(&KernelRef::Loaded(self.kernel.clone()))?;
        Ok(self)
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shader({})", self.kernel.name())
    }
}
