//! Where a kernel reports that the driver has cut its loops short.
//!
//! It is a storage texture, because a kernel may need every buffer that the device allows.

use std::hash::BuildHasher;
use std::sync::Mutex;

use wgpu::TextureUsages;

use crate::backend::lock;
use crate::pool::FastMap;
use crate::{Error, Kernel};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Uint;

/// The rounds of the loop that tests for the cap. A compiler may peel one off a loop.
const WIDTH: u32 = 4;

pub(super) struct LoopAlarm {
    /// Its first texel is 0, or the code of a kernel that met the cap.
    pub texture: wgpu::Texture,
    pub view: wgpu::TextureView,
    cap: u32,
    /// The name for each code.
    kernels: Mutex<FastMap<u32, String>>,
}

impl LoopAlarm {
    pub const BINDING_TYPE: wgpu::BindingType = wgpu::BindingType::StorageTexture {
        access: wgpu::StorageTextureAccess::WriteOnly,
        format: FORMAT,
        view_dimension: wgpu::TextureViewDimension::D2,
    };

    pub fn new(device: &wgpu::Device, cap: u32) -> Self {
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("loop alarm"),
            size: wgpu::Extent3d { width: WIDTH, ..Default::default() },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let view = texture.create_view(&Default::default());
        Self { texture, view, cap, kernels: Mutex::default() }
    }

    /// What the kernel must write to the texture. It is the same in each run, for the sake of the
    /// driver's cache of shaders.
    #[cfg_attr(target_arch = "wasm32", expect(dead_code))]
    pub fn code(&self, kernel: &Kernel) -> u32 {
        let code = foldhash::fast::FixedState::default().hash_one(kernel.name()) as u32 | 1;
        lock(&self.kernels).insert(code, kernel.name().into());
        code
    }

    pub fn check(&self, texel: u32) -> Result<(), Error> {
        if texel == 0 {
            return Ok(());
        }
        let (kernel, cap) =
            (lock(&self.kernels).get(&texel).cloned().unwrap_or_default(), self.cap);
        let message = format!(
            "the driver cut the loops of `{kernel}` short, because it allows an invocation only \
             {cap} iterations in all; use `Device::cpu` or a newer Mesa, or split the work"
        );
        Err(Error::Driver { activity: "running a kernel", message })
    }
}
