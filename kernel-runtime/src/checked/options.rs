//! The hardware that the checked device emulates, and the faults that it looks for.

use std::env;
use std::str::FromStr;

use crate::{DeviceKind, Error, Features};

const VARIABLE: &str = "KERNEL_CHECKED";

const WORDS: &str = "a comma-separated list of `subgroup=N` (4 to 128) or `subgroup=none`, \
    `kind=discrete|integrated|software|cpu|other`, `matrices=8|16|none`, `no-f16`, `no-f64`, \
    `no-int64`, `default-limits`, `binding=BYTES`, `work=N`, `nans`, `steps=N` and \
    `ignore-barrier=FILE:LINE`";

const MATRICES_8: Features =
    Features::COOPERATIVE_MATRIX_F32_8.union(Features::COOPERATIVE_MATRIX_F16_8);
const MATRICES_16: Features =
    Features::COOPERATIVE_MATRIX_F32_16.union(Features::COOPERATIVE_MATRIX_F16_16);
const MATRICES: Features = MATRICES_8.union(MATRICES_16);

/// Options for the checked device: the hardware that it emulates, and the faults that it looks for.
///
/// By default it emulates a discrete GPU with subgroups of 32 and every feature. Each option also has a text
/// form, for `str::parse` and for the environment variable `KERNEL_CHECKED`, as in `subgroup=4,no-f16,nans`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "checked"), allow(dead_code))]
pub struct Options {
    pub(super) subgroup_size: u32,
    pub(super) kind: DeviceKind,
    removed: Features,
    pub(super) has_default_limits: bool,
    pub(super) binding_limit: u64,
    pub(super) work_limit: Option<u64>,
    pub(super) reports_nans: bool,
    pub(super) step_limit: u64,
    pub(super) ignored_barrier: Option<(String, u32)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            subgroup_size: 32,
            kind: DeviceKind::Discrete,
            removed: Features::NONE,
            has_default_limits: false,
            binding_limit: u64::MAX,
            work_limit: None,
            reports_nans: false,
            step_limit: 20_000_000,
            ignored_barrier: None,
        }
    }
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the subgroup (warp) size, which must be a power of two from 4 to 128. The text form is `subgroup=N`.
    #[must_use]
    pub fn subgroup_size(self, size: u32) -> Self {
        Self { subgroup_size: size, ..self }
    }

    /// Reports this kind of device, by which a library picks its kernel variants. The text form is `kind=NAME`.
    #[must_use]
    pub fn kind(self, kind: DeviceKind) -> Self {
        Self { kind, ..self }
    }

    /// Removes these features, and the cooperative matrices that depend on them. The text forms are
    /// `subgroup=none`, `no-f16`, `no-f64`, `no-int64` and `matrices=8`, `16` or `none`.
    #[must_use]
    pub fn without(self, features: Features) -> Self {
        Self { removed: self.removed | features, ..self }
    }

    /// Uses the limits that WebGPU grants by default. The text form is `default-limits`.
    #[must_use]
    pub fn default_limits(self) -> Self {
        Self { has_default_limits: true, ..self }
    }

    /// Lowers [`Limits::max_binding_bytes`](crate::Limits::max_binding_bytes), so that small inputs
    /// exercise the code that splits large ones. The text form is `binding=BYTES`.
    #[must_use]
    pub fn binding_limit(self, bytes: u64) -> Self {
        Self { binding_limit: bytes, ..self }
    }

    /// Sets [`Limits::max_launch_work`](crate::Limits::max_launch_work). The text form is `work=N`.
    #[must_use]
    pub fn work_limit(self, multiply_adds: u64) -> Self {
        Self { work_limit: Some(multiply_adds), ..self }
    }

    /// Also reports the first operation that produces a NaN from arguments that are not NaN. The text form is `nans`.
    #[must_use]
    pub fn report_nans(self) -> Self {
        Self { reports_nans: true, ..self }
    }

    /// Sets how many instructions a workgroup may run before it is stopped. The default is
    /// 20,000,000. The text form is `steps=N`.
    #[must_use]
    pub fn step_limit(self, steps: u64) -> Self {
        Self { step_limit: steps, ..self }
    }

    /// Skips the barrier on this line of source, to show whether it is needed.
    ///
    /// `file` may be a suffix of the path. A note is printed to stderr when the barrier is first
    /// reached. The text form is `ignore-barrier=FILE:LINE`.
    #[must_use]
    pub fn ignore_barrier(self, file: &str, line: u32) -> Self {
        Self { ignored_barrier: Some((file.into(), line)), ..self }
    }

    pub(crate) fn from_env() -> Result<Self, Error> {
        env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().parse()
    }

    #[cfg(feature = "checked")]
    pub(super) fn features(&self) -> Features {
        let halves = Features::COOPERATIVE_MATRIX_F16_8 | Features::COOPERATIVE_MATRIX_F16_16;
        let scalars = Features::SUBGROUPS | Features::F16 | Features::F64 | Features::INT64;
        let for_gpus = Features::INT16 | MATRICES;
        let offered = if self.kind == DeviceKind::Cpu { scalars } else { scalars | for_gpus };
        [(Features::SUBGROUPS, MATRICES), (Features::F16, halves)]
            .into_iter()
            .filter(|&(needed, _)| self.removed.contains(needed))
            .fold(offered, |all, (_, lost)| all.without(lost))
            .without(self.removed)
    }

    pub(super) fn has_valid_subgroups(&self) -> bool {
        self.subgroup_size.is_power_of_two() && (4..=128).contains(&self.subgroup_size)
    }

    fn with_word(self, word: &str) -> Option<Self> {
        Some(match word.split_once('=').unwrap_or((word, "")) {
            ("subgroup", "none") => self.without(Features::SUBGROUPS),
            ("subgroup", size) => {
                Some(self.subgroup_size(size.parse().ok()?)).filter(Self::has_valid_subgroups)?
            }
            ("kind", name) => self.kind(DeviceKind::named(name)?),
            ("matrices", "8") => self.without(MATRICES_16),
            ("matrices", "16") => self.without(MATRICES_8),
            ("matrices", "none") => self.without(MATRICES),
            ("no-f16", "") => self.without(Features::F16),
            ("no-f64", "") => self.without(Features::F64),
            ("no-int64", "") => self.without(Features::INT64),
            ("default-limits", "") => self.default_limits(),
            ("binding", bytes) => self.binding_limit(bytes.replace('_', "").parse().ok()?),
            ("work", work) => self.work_limit(work.replace('_', "").parse().ok()?),
            ("nans", "") => self.report_nans(),
            ("steps", steps) => self.step_limit(steps.replace('_', "").parse().ok()?),
            ("ignore-barrier", place) => {
                let (file, line) = place.rsplit_once(':')?;
                self.ignore_barrier(file, line.parse().ok()?)
            }
            _ => return None,
        })
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(words: &str) -> Result<Self, Error> {
        let mut list = words.split(',').map(str::trim).filter(|word| !word.is_empty());
        list.try_fold(Self::new(), Self::with_word).ok_or_else(|| Error::InvalidSetting {
            variable: VARIABLE,
            value: words.into(),
            expected: WORDS.into(),
        })
    }
}
