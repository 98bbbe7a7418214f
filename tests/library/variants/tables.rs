//! Running a test with each row of an operation's table.

use kernels::runtime::DeviceKind;
use kernels::{Device, Precision, Variant};

use super::support::Outcome;

/// The variants that share a test.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    TensorCores,
    Gpu,
    Software,
    Cpu,
}

/// The build for browsers has none.
pub const HAS_CHECKED_DEVICE: bool = !cfg!(target_arch = "wasm32");

/// A checked device, for what the device under test cannot be made to do.
pub fn played(words: &str) -> Outcome<Device> {
    Device::checked_with(&words.parse()?)
}

impl Class {
    /// The device under test, if it is of this class. `KERNEL_CHECKED` and `KERNEL_ADAPTER_KIND` let
    /// one play another.
    pub fn device(self) -> Option<Device> {
        super::device().filter(|device| match device.info().kind {
            DeviceKind::Cpu => self == Self::Cpu,
            DeviceKind::Software => self == Self::Software,
            _ => matches!(self, Self::Gpu | Self::TensorCores),
        })
    }

    pub fn each_variant(self, operation: &str, test: impl Fn(&Chosen) -> Outcome) -> Outcome {
        let Some(device) = self.device() else { return Ok(()) };
        let is_meant = |variant: &Variant| {
            variant.operation == operation
                && variant.runs_on(&device)
                && variant.name.starts_with("TensorCores") == (self == Self::TensorCores)
        };
        kernels::variants().filter(is_meant).try_for_each(|Variant { name, .. }| {
            let chosen = Chosen { device: device.clone(), name, taken: 0.into() };
            test(&chosen)?;
            assert!(chosen.taken.get() > 0, "no case suits {name}");
            Ok(())
        })
    }
}

/// A variant, on a device that runs it.
pub struct Chosen {
    pub device: Device,
    pub name: &'static str,
    taken: std::cell::Cell<usize>,
}

impl Chosen {
    /// Runs `calls` with the variant, if it suits them. If not, they are only recorded.
    pub fn run(&self, calls: impl Fn() -> Outcome, test: impl FnOnce() -> Outcome) -> Outcome {
        let device = &self.device;
        if device.with_candidate(self.name, || device.record(calls))?.0 {
            println!("with {}", self.name);
            self.taken.set(self.taken.get() + 1);
            device.with_candidate(self.name, test)?;
        }
        Ok(())
    }

    /// Whether it rounds its operands to `f16`.
    pub fn narrows(&self) -> bool {
        self.name.starts_with("TensorCores") && !self.name.ends_with("F32")
    }

    /// The highest that lets it take `f32` operands.
    pub fn precision(&self) -> Precision {
        if self.narrows() { Precision::High } else { Precision::Highest }
    }
}

/// Makes a test of each class, which calls `$test` for each of its variants.
macro_rules! for_variants {
    ($operation:literal, $test:ident: $($name:ident = $class:ident),*) => {$(
        #[test]
        fn $name() -> Outcome {
            $crate::variants::tables::Class::$class.each_variant($operation, $test)
        }
    )*};
}

pub(crate) use for_variants;
