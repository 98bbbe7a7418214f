//! The engine that runs kernels as native code.

#[cfg(not(target_arch = "wasm32"))]
mod helpers;
#[cfg(not(target_arch = "wasm32"))]
mod schedule;

use crate::backend::Launch;
use crate::bytes::Argument;
use crate::host::{Engine, Host, MAX_BINDING_BYTES, MAX_BUFFER_BYTES};
use crate::simd::{Form, Job, Level};
use crate::{DeviceInfo, DeviceKind, Error, Features, Kernel, Limits};

const LIMITS: Limits = Limits {
    max_buffer_bytes: MAX_BUFFER_BYTES,
    max_binding_bytes: MAX_BINDING_BYTES,
    max_buffers: 512,
    max_shared_bytes: 1 << 20,
    max_workgroup_invocations: 1024,
    max_workgroup_size: [1024; 3],
    max_groups_per_dispatch: u32::MAX,
    max_launch_work: u64::MAX,
};

pub(crate) struct Native((Level, Option<Form>));

pub(crate) fn open(reason: String) -> Result<Host<Native>, Error> {
    let level = Level::choose()?;
    let info = DeviceInfo {
        name: "CPU".into(),
        kind: DeviceKind::Cpu,
        backend: level.name().into(),
        driver: String::new(),
        features: Features::SUBGROUPS | Features::F64 | Features::INT64,
        subgroup_size: Some(level.lanes()..=level.lanes()),
        limits: LIMITS,
        loop_cap: None,
        has_timestamps: false,
        reason,
    };
    Ok(Host::new(info, Native((level, Form::forced()?))))
}

impl Engine for Native {
    const POISON: Option<u8> = None;

    /// A kernel's needs include its CPU code.
    fn accept(&self, _: &Kernel) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn run(
        &self,
        launch: &Launch<'_>,
        groups: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let missing = || Error::unsupported(launch.kernel.name(), "the launch has no CPU code");
        let code = launch.cpu_code.ok_or_else(missing)?;
        let invocations = launch.kernel.workgroup_invocations();
        // SAFETY: the caller's contract is that of the job.
        let job = unsafe { Job::new(self.0, groups, invocations, arguments, &launch.parameters) };
        #[cfg(not(target_arch = "wasm32"))]
        schedule::run(code, &job);
        #[cfg(target_arch = "wasm32")]
        code.run(&job, 0..job.group_total());
        Ok(())
    }
}
