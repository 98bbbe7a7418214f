//! The work that a device queues, as data. A call borrows its parts, and a recording owns them.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use crate::Features;
use crate::kernel::KernelRef;
use crate::pool::Allocation;
use crate::simd::CpuCode;

/// Each changes the bytes that it names, at any offset, and none of their neighbours.
#[derive(Clone)]
pub(crate) enum Command<'a> {
    Launch(Launch<'a>),
    /// Where `data` ends inside the last word of `to`, the rest of that word may change.
    Write {
        to: Span,
        data: Cow<'a, [u8]>,
    },
    /// `to` holds a whole number of elements.
    Fill {
        to: Span,
        element: Cow<'a, [u8]>,
    },
    /// The spans have the same length.
    Copy {
        from: Span,
        to: Span,
    },
}

/// A run of elements in one block. Only a launch has empty ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    /// Means nothing if the span is empty.
    pub allocation: Allocation,
    pub offset: u64,
    pub bytes: u64,
    pub element_size: u64,
}

/// One run of a kernel over a grid that is not empty.
#[derive(Clone)]
pub(crate) struct Launch<'a> {
    pub kernel: KernelRef,
    #[cfg_attr(not(feature = "cpu"), expect(dead_code))]
    pub cpu_code: Option<CpuCode>,
    /// With `indirect`, the most that it may ask for.
    pub group_count: [u32; 3],
    pub indirect: Option<Indirect>,
    pub buffers: Cow<'a, [Span]>,
    pub parameters: Cow<'a, [u32]>,
    /// Whether it has passed its kernel's [bounds test](crate::bounds). Its shader then skips checks,
    /// so its grid, its lengths and its parameters must not change.
    pub is_in_bounds: bool,
    /// Whether it runs in a pass of the program's own, whose immediates must stay as they are.
    pub is_guest: bool,
}

/// Where a launch finds its size.
#[derive(Clone, Copy)]
pub(crate) struct Indirect {
    /// One to three words, from x on.
    pub size: Span,
    /// How much of each size makes one workgroup.
    pub divisor: [u32; 3],
}

impl Launch<'_> {
    /// The shader, with this launch's values as the defaults of its `override`s.
    pub fn wgsl(&self, features: Features) -> String {
        let set = |line: &str| {
            let (declaration, _) = line.split_once(" = ")?;
            let value = match declaration {
                "override specialized: bool" => true.to_string(),
                "override in_bounds: bool" => self.is_in_bounds.to_string(),
                _ => {
                    let (word, _) = declaration.strip_prefix("@id(")?.split_once(')')?;
                    format!("{}u", self.parameters.get(word.parse::<usize>().ok()?)?)
                }
            };
            self.kernel.generated().map(|_| format!("{declaration} = {value};"))
        };
        let lines = self.kernel.wgsl_for(features).lines();
        lines.map(|line| set(line).unwrap_or_else(|| line.into()) + "\n").collect()
    }
}

impl Command<'_> {
    /// Each span, and whether it is written.
    pub fn uses(&self) -> SmallVec<[(Span, bool); 12]> {
        match self {
            Self::Launch(Launch { kernel, buffers, indirect, .. }) => {
                let is_written = (0..).map(|slot| kernel.slot(slot).writable);
                let size = indirect.map(|indirect| (indirect.size, false));
                buffers.iter().copied().zip(is_written).chain(size).collect()
            }
            Self::Write { to, .. } | Self::Fill { to, .. } => smallvec![(*to, true)],
            Self::Copy { from, to } => smallvec![(*from, false), (*to, true)],
        }
    }

    /// Puts each span in the next of these blocks.
    pub fn point_at(&mut self, mut allocations: impl Iterator<Item = Allocation>) {
        let mut point = |span: &mut Span| span.allocation = allocations.next().unwrap_or_default();
        match self {
            Self::Launch(Launch { buffers, indirect, .. }) => {
                for index in 0..buffers.len() {
                    let mut span = buffers[index];
                    point(&mut span);
                    // Borrowed spans are copied only if one has moved.
                    if span.allocation != buffers[index].allocation {
                        buffers.to_mut()[index] = span;
                    }
                }
                indirect.iter_mut().for_each(|indirect| point(&mut indirect.size));
            }
            Self::Write { to, .. } | Self::Fill { to, .. } => point(to),
            Self::Copy { from, to } => [from, to].into_iter().for_each(point),
        }
    }

    pub fn spans_mut(&mut self) -> Vec<&mut Span> {
        match self {
            Self::Launch(Launch { buffers, indirect, .. }) => {
                let size = indirect.as_mut().map(|indirect| &mut indirect.size);
                buffers.to_mut().iter_mut().chain(size).collect()
            }
            Self::Write { to, .. } | Self::Fill { to, .. } => vec![to],
            Self::Copy { from, to } => vec![from, to],
        }
    }

    pub fn into_owned(self) -> Command<'static> {
        match self {
            Self::Launch(launch) => Command::Launch(Launch {
                buffers: launch.buffers.into_owned().into(),
                parameters: launch.parameters.into_owned().into(),
                ..launch
            }),
            Self::Write { to, data } => Command::Write { to, data: data.into_owned().into() },
            Self::Fill { to, element } => {
                Command::Fill { to, element: element.into_owned().into() }
            }
            Self::Copy { from, to } => Command::Copy { from, to },
        }
    }
}

impl<'a> Launch<'a> {
    /// For a kernel of a GPU back end's own.
    pub fn direct(
        kernel: KernelRef,
        group_count: [u32; 3],
        buffers: &'a [Span],
        parameters: &'a [u32],
    ) -> Self {
        let (buffers, parameters) = (buffers.into(), parameters.into());
        let (cpu_code, indirect, is_in_bounds, is_guest) = (None, None, false, false);
        Self {
            kernel,
            cpu_code,
            group_count,
            indirect,
            buffers,
            parameters,
            is_in_bounds,
            is_guest,
        }
    }
}

impl Span {
    /// At most `bytes` of the span, from `skip` bytes in.
    pub fn part(self, skip: u64, bytes: u64) -> Self {
        Self { offset: self.offset + skip, bytes: bytes.min(self.bytes - skip), ..self }
    }

    pub fn end(self) -> u64 {
        self.offset + self.bytes
    }
}
