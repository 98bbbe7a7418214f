//! The checked device as an engine for the host's memory.

use std::any::Any;
use std::sync::{Arc, Mutex, Once};

use super::machine::{self, Bytes, Job, Program};
use super::{Options, Traffic};
use crate::backend::{Backend, Launch, lock};
use crate::bytes::Argument;
use crate::host::{Engine, Host, MAX_BINDING_BYTES, MAX_BUFFER_BYTES};
use crate::pool::FastMap;
use crate::{DeviceInfo, DeviceKind, Error, Features, Kernel, Limits};

/// No less than a common GPU's, so that what runs there runs here.
const LIMITS: Limits = Limits {
    max_buffer_bytes: MAX_BUFFER_BYTES,
    max_binding_bytes: MAX_BINDING_BYTES,
    max_buffers: 512,
    max_shared_bytes: 64 << 10,
    max_workgroup_invocations: 1024,
    max_workgroup_size: [1024; 3],
    max_groups_per_dispatch: 65_535,
    max_launch_work: 1 << 34,
};

const WEBGPU_LIMITS: Limits = Limits {
    max_buffer_bytes: 256 << 20,
    max_binding_bytes: 128 << 20,
    max_buffers: 8,
    max_shared_bytes: 16 << 10,
    max_workgroup_invocations: 256,
    max_workgroup_size: [256, 256, 64],
    max_groups_per_dispatch: 65_535,
    max_launch_work: 1 << 34,
};

pub(crate) struct Interpreter {
    options: Options,
    /// By the kernel's address.
    programs: Mutex<FastMap<usize, Arc<Program>>>,
    /// `None` unless it is being counted.
    traffic: Mutex<Option<Vec<Traffic>>>,
    /// Runs when a barrier is first ignored.
    has_ignored: Once,
}

pub(crate) fn open(options: &Options, reason: String) -> Result<Host<Interpreter>, Error> {
    let (size, features) = (options.subgroup_size, options.features());
    if !options.has_valid_subgroups() {
        let message =
            format!("the subgroup size is {size}, but must be a power of two from 4 to 128");
        return Err(Error::invalid_argument("checked_with", message));
    }
    let mut limits = if options.has_default_limits { WEBGPU_LIMITS } else { LIMITS };
    limits.max_binding_bytes = limits.max_binding_bytes.min(options.binding_limit / 16 * 16);
    if options.kind == DeviceKind::Cpu && !options.has_default_limits {
        // As on the CPU device.
        limits.max_shared_bytes = 1 << 20;
    }
    limits.max_launch_work = options.work_limit.unwrap_or(limits.max_launch_work);
    let info = DeviceInfo {
        name: "checked device".into(),
        kind: options.kind,
        backend: "interpreter".into(),
        driver: String::new(),
        features,
        subgroup_size: features.contains(Features::SUBGROUPS).then_some(size..=size),
        limits,
        loop_cap: None,
        has_timestamps: false,
        reason,
    };
    let (programs, traffic) = Default::default();
    let (options, has_ignored) = (options.clone(), Once::new());
    Ok(Host::new(info, Interpreter { options, programs, traffic, has_ignored }))
}

impl Interpreter {
    pub fn of(backend: &dyn Backend) -> Option<&Self> {
        (backend as &dyn Any).downcast_ref::<Host<Self>>().map(|host| &host.engine)
    }

    pub fn count<T>(
        &self,
        calls: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(Vec<Traffic>, T), Error> {
        struct Stop<'a>(&'a Mutex<Option<Vec<Traffic>>>);

        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                *lock(self.0) = None;
            }
        }

        match &mut *lock(&self.traffic) {
            Some(_) => {
                return Err(Error::invalid_argument(
                    "traffic",
                    "this device is already counting traffic",
                ));
            }
            idle => *idle = Some(Vec::new()),
        }
        let _stop = Stop(&self.traffic);
        let value = calls()?;
        Ok((lock(&self.traffic).replace(Vec::new()).unwrap_or_default(), value))
    }

    fn program(&self, kernel: &Kernel) -> Result<Arc<Program>, Error> {
        let refuse = |message| Error::unsupported(kernel.name(), message);
        let code = kernel.generated().and_then(|parts| parts.checked_code);
        let (code, texts) =
            code.ok_or_else(|| refuse("hand-written WGSL needs a device from `Device::gpu`"))?;
        let (mut programs, key) = (lock(&self.programs), std::ptr::from_ref(kernel).addr());
        if let Some(program) = programs.get(&key) {
            return Ok(program.clone());
        }
        let program = Program::load(code, texts)
            .ok_or_else(|| refuse("the kernel's program for the checked device is corrupt"))?;
        Ok(programs.entry(key).or_insert(Arc::new(program)).clone())
    }
}

impl Engine for Interpreter {
    /// A NaN in every float type, so that an output which a kernel misses shows.
    const POISON: Option<u8> = Some(0xff);

    fn accept(&self, kernel: &Kernel) -> Result<(), Error> {
        self.program(kernel).map(drop)
    }

    unsafe fn run(
        &self,
        launch: &Launch<'_>,
        groups: [u32; 3],
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let buffers =
            arguments.iter().map(|argument| match (argument.bytes, argument.is_writable) {
                (None, _) => Bytes::Fixed(&[]),
                // SAFETY: by the caller's contract, nothing writes these bytes.
                (Some(bytes), false) => Bytes::Fixed(unsafe { bytes.as_slice() }),
                // SAFETY: by the caller's contract, nothing else uses these bytes.
                (Some(bytes), true) => Bytes::Lent(unsafe { bytes.as_mut_slice() }),
            });
        let (program, counts_traffic) =
            (&*self.program(&launch.kernel)?, lock(&self.traffic).is_some());
        let Self { options, has_ignored, .. } = self;
        let job = Job { program, launch, groups, options, counts_traffic, has_ignored };
        let traffic = machine::run(job, buffers).map_err(Error::Checked)?;
        if let Some(all) = &mut *lock(&self.traffic) {
            all.extend(traffic);
        }
        Ok(())
    }
}
