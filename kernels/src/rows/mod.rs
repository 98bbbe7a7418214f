//! What the operations share that reduce each row of a tensor: softmax, the norms and the sums.
//!
//! A tensor is seen as `[outer, len, inner]`, and its *rows* run along the middle axis. A *team* of
//! invocations takes each row. A long row is cut into parts, with a team each. That fills a GPU
//! when the rows are few, and keeps loops under the 65,535 rounds after which some drivers end them.
//! Such a row takes a launch for each of the kernel's reductions, its *stages*, and one to finish.

mod row;
pub(crate) mod team;

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::call::Call;
use row::Strides;
pub(crate) use row::{Column, Input, Pass, RUN, Row, rank, scaled};
pub(crate) use team::{Team, launch_team, row_kernel};

/// One launch of a kernel on rows. The kernel's first parameter is `pass`.
pub(crate) struct Step<'a> {
    pub team: Team,
    pub grid: Grid,
    pub pass: Host<'a, Pass<'static>>,
}

/// The rows of an operation's tensors, which all have one shape.
pub(crate) struct Rows<'a> {
    call: Call<'a>,
    outer: usize,
    len: usize,
    inner: usize,
    /// Whether no axis follows the rows' own. All the others then count as `inner`.
    is_last_axis: bool,
    /// Whether every tensor so far has its rows in whole, aligned quads.
    has_quads: bool,
    /// The same for runs.
    has_runs: bool,
    /// Whether a tensor's neighbouring rows lie closer than a row's neighbouring elements.
    is_interleaved: bool,
}

/// A tensor as `[outer, inner, len]`, for a kernel's [`Input`].
pub(crate) struct ByRows<T: Storable>(Tensor<T>);

/// What a kernel writes when its reductions are done.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writes {
    EachElement { in_runs: bool },
    EachRow,
}

impl Writes {
    /// Each element of these outputs.
    pub fn elements<'a, T: Element>(outputs: impl IntoIterator<Item = &'a ViewMut<'a, T>>) -> Self {
        Self::EachElement { in_runs: outputs.into_iter().all(|y| has_runs(y.view())) }
    }
}

fn has_runs<T: Storable>(view: View<T>) -> bool {
    view.len().is_multiple_of(RUN) && view.cast::<[T; RUN]>().is_ok()
}

impl<T: Element> ByRows<T> {
    pub fn view<const W: usize>(&self) -> Result<Host<'_, Input<'static, T, W>>, Error> {
        self.view_as()
    }
}

impl<T: Storable> ByRows<T> {
    /// For a kernel that takes the elements as another type of their size.
    pub fn view_as<U: Element, const W: usize>(
        &self,
    ) -> Result<Host<'_, Input<'static, U, W>>, Error> {
        let [outer, inner, step] = [0, 1, 2].map(|axis| self.0.strides()[axis]);
        let strides = Strides { outer, inner, step };
        Ok(Host::<Input<U, W>> { data: self.0.storage().cast()?, strides })
    }
}

impl<'a> Rows<'a> {
    pub fn along(call: Call<'a>, shape: &[usize], axis: usize) -> Self {
        let (before, len) = (shape[..axis].iter().product(), shape[axis]);
        let after = shape[axis + 1..].iter().product();
        let is_last_axis = after == 1;
        let (outer, inner) = if is_last_axis { (1, before) } else { (before, after) };
        Self {
            call,
            outer,
            len,
            inner,
            is_last_axis,
            has_quads: is_last_axis,
            has_runs: is_last_axis && len.is_multiple_of(RUN),
            is_interleaved: false,
        }
    }

    pub fn count(&self) -> usize {
        self.outer * self.inner
    }

    /// Reads `x` where it lies, unless the axes on one side of the rows cannot be seen as one.
    pub fn input<T: Storable>(&mut self, x: &Tensor<T>) -> Result<ByRows<T>, Error> {
        let Self { outer, len, inner, .. } = *self;
        let tensor = match self.is_last_axis {
            true => x.reshape(&[outer, inner, len])?,
            false => x.reshape(&[outer, len, inner])?.transpose(1, 2)?,
        };
        self.has_quads &= tensor.layout().has_quads();
        self.has_runs &= self.has_quads
            && (inner == 1 || tensor.strides()[1].is_multiple_of(RUN))
            && has_runs(tensor.storage());
        self.is_interleaved |= tensor.strides()[1] == 1 && tensor.strides()[2] > 1;
        Ok(ByRows(tensor))
    }

    /// As [`Self::run_with`], with the team that suits the rows.
    pub fn run(
        &self,
        stages: usize,
        writes: Writes,
        mut launch: impl FnMut(Step) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let is_tiny = self.len <= 8 || self.is_interleaved && self.inner >= 16;
        let has_runs = self.has_runs && writes != Writes::EachElement { in_runs: false };
        let (usual, others) = Team::choose(
            self.call.device,
            [self.inner, self.len],
            is_tiny,
            [self.has_quads, has_runs],
        );
        let sizes = [self.count(), self.len, 1 + usize::from(self.is_interleaved)];
        let teams =
            Vec::from_iter([usual].into_iter().chain(others.filter(|&other| other != usual)));
        self.call.device.launch_fastest(self.call.name, &sizes, &teams, |team| {
            self.run_with(team, stages, writes, &mut launch)
        })
    }

    /// Calls `launch` for each pass of a kernel that makes `stages` reductions.
    pub fn run_with(
        &self,
        team: Team,
        stages: usize,
        writes: Writes,
        launch: &mut dyn FnMut(Step) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { outer, len, inner, .. } = *self;
        // There may be billions of empty rows.
        let inner = if len == 0 && writes != Writes::EachRow { 0 } else { inner };
        // Each part reads every part's result, so there must not be more parts than a part is long.
        let part_len = team.longest_part(self.call.device).max(len.isqrt().next_multiple_of(RUN));
        let parts = len.div_ceil(part_len).max(1);
        let output = match self.is_last_axis {
            true => Strides { outer: 0, inner: len, step: 1 },
            false => Strides { outer: len * inner, inner: 1, step: inner },
        };
        let stages = if parts > 1 { stages } else { 0 };
        let mut partials = self.call.device.empty(stages * parts * self.count())?;
        for stage in 0..=stages {
            let teams = if stage == stages && writes == Writes::EachRow { 1 } else { parts };
            let grid =
                Grid::groups([inner.div_ceil(team.rows_in_group(self.call.device)), outer, teams]);
            let partials = partials.view_mut();
            let pass = Host::<Pass> { inner, len, part_len, parts, stage, output, partials };
            launch(Step { team, grid, pass })?;
        }
        Ok(())
    }
}
