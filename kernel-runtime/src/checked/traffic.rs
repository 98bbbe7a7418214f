//! How well a launch uses memory.

use std::fmt;

use super::Location;

/// The memory traffic and arithmetic of one launch on the checked device. `Display` prints it as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The kernel's name.
    pub kernel: String,
    /// Bytes that the invocations read from buffers, including repeated reads.
    pub bytes_read: u64,
    /// Bytes that the invocations wrote to buffers.
    pub bytes_written: u64,
    /// Floating-point operations. A multiply-add counts as two.
    pub flops: u64,
    /// Integer and logical operations.
    pub integer_operations: u64,
    /// Whether the launch's grid and arguments were not enough to prove its indices in range. A GPU
    /// then runs it with more bounds checks.
    pub failed_bounds_test: bool,
    /// One entry for each source line, buffer or shared array, and kind of access, in source order.
    pub lines: Vec<LineTraffic>,
}

/// The accesses of one kind that one line of source makes to one buffer or shared array.
///
/// A request is one such access by one subgroup.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineTraffic {
    /// The location of the first such access on the line.
    pub location: Location,
    /// The name of the buffer or the array.
    pub memory: String,
    /// Whether the memory is a buffer or a shared array.
    pub space: Space,
    /// The kind of access.
    pub access: Access,
    /// How many requests there were.
    pub requests: u64,
    /// The number of distinct bytes that each request touched, summed over the requests.
    pub bytes: u64,
    /// For a buffer, the 32-byte sectors that the requests touched. For shared memory, the passes
    /// that they took, where a pass serves one 4-byte word from each of 32 banks.
    pub cost: u64,
    /// The lowest possible cost for that many bytes.
    pub least_cost: u64,
}

/// A GPU memory space: global or shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Global memory, which holds buffers.
    Global,
    /// Shared memory, from `shared()`.
    Shared,
}

/// A kind of memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// Any atomic operation.
    Atomic,
}

impl LineTraffic {
    /// The ratio of the cost to the lowest possible cost, so 1 is ideal. For shared memory, `n`
    /// means an `n`-way bank conflict.
    pub fn excess(&self) -> f64 {
        self.cost as f64 / self.least_cost as f64
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, bytes_read, bytes_written, flops, integer_operations, .. } = self;
        write!(
            f,
            "kernel `{kernel}`: {bytes_read} bytes read, {bytes_written} written, {flops} float \
             and {integer_operations} integer operations"
        )?;
        if self.failed_bounds_test {
            f.write_str(
                "\n  the launch does not prove its indices in range, so a GPU runs more bounds \
                 checks",
            )?;
        }
        let rows = Vec::from_iter(self.lines.iter().map(|line| {
            let place = format!("{}:{}", line.location.file, line.location.line);
            (place, format!("{} `{}`", line.access, line.memory), line)
        }));
        let place_width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
        let access_width = rows.iter().map(|row| row.1.chars().count()).max().unwrap_or(0);
        for (place, access, line) in rows {
            let each = |count: u64| count as f64 / line.requests as f64;
            let (cost, least, excess) = (each(line.cost), each(line.least_cost), line.excess());
            write!(
                f,
                "\n  {place:place_width$}  {access:access_width$} {:>9} requests, ",
                line.requests
            )?;
            match line.space {
                Space::Global => write!(f, "{cost:.1} sectors each, where {least:.1} would do")?,
                Space::Shared if line.cost == line.least_cost => {
                    f.write_str("no bank conflicts")?
                }
                Space::Shared => write!(f, "{excess:.1}-way bank conflicts")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic",
        })
    }
}
