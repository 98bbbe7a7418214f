//! Printing a tensor's elements.

use std::fmt::{self, Debug, Display, Formatter};

use kernel_runtime::{Error, Storable};

use crate::{Tensor, concat};

/// Of a tensor with more elements, only the edges are read and shown.
const MOST_SHOWN: usize = 1000;

/// The entries shown at each end of a long axis.
const EDGE: usize = 3;

/// Shows the elements as nested rows, then the type and the shape. It waits for the device.
///
/// A precision, as in `{:.2}`, applies to each element. If there are more than 1,000 elements, only the first
/// and last three along each axis are shown.
impl<T: Storable + Debug> Display for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (shape, values) = match self.edges() {
            Ok(edges) => edges,
            Err(error) => return write!(f, "<unreadable: {error}>\n{self:?}"),
        };
        let text = |value: &T| match f.precision() {
            Some(digits) => format!("{value:.digits$?}"),
            None => format!("{value:?}"),
        };
        let cells = Vec::from_iter(values.iter().map(text));
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        Table { shown: &shape, whole: self.shape(), width }.write(f, 0, &cells)?;
        write!(f, "\n{self:?}")
    }
}

impl<T: Storable> Tensor<T> {
    /// The shape and the elements of the part to show.
    fn edges(&self) -> Result<(Vec<usize>, Vec<T>), Error> {
        let mut shown = self.clone();
        for (axis, &size) in (0..).zip(self.shape()) {
            if self.len() > MOST_SHOWN && size > 2 * EDGE {
                let ends = [shown.narrow(axis, 0, EDGE)?, shown.narrow(axis, size - EDGE, EDGE)?];
                shown = concat(&ends, axis)?;
            }
        }
        Ok((shown.shape().into(), shown.to_vec()?))
    }
}

struct Table<'a> {
    shown: &'a [usize],
    whole: &'a [usize],
    width: usize,
}

impl Table<'_> {
    fn write(&self, f: &mut Formatter<'_>, axis: usize, cells: &[String]) -> fmt::Result {
        let (Some(&size), [_, ..]) = (self.shown.get(axis), cells) else {
            let cell = cells.first().map_or("[]", String::as_str);
            return write!(f, "{cell:>width$}", width = self.width);
        };
        let separator = match self.shown.len() - 1 - axis {
            0 => ", ".into(),
            inner => format!(",{}{}", "\n".repeat(inner), " ".repeat(axis + 1)),
        };
        for (index, entry) in cells.chunks(cells.len() / size).enumerate() {
            f.write_str(if index == 0 { "[" } else { &separator })?;
            if index == EDGE && size < self.whole[axis] {
                write!(f, "...{separator}")?;
            }
            self.write(f, axis + 1, entry)?;
        }
        f.write_str("]")
    }
}
