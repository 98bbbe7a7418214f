//! The rotary position embedding.

mod options;
pub(crate) mod turn;

use kernel_runtime::prelude::*;

use crate::call::{Call, Claim, operation};
use crate::{Real, Tensor, Writable};
pub use options::Rope;
use turn::{Axes, HEADS, Heads, Turn, rotate};

operation! {
    /// Applies rotary position embeddings (RoPE) to `x`, which is `[batch, heads, seq, dim]`.
    ///
    /// Pairs of elements in each head are rotated by angles that grow with the position along `seq`. Any number
    /// of axes may come before `seq`.
    ///
    /// # Errors
    ///
    /// If the rotated part of `dim` is odd, a position is 2³² or more, the positions have the wrong shape, or
    /// there is not exactly one finite frequency for each pair.
    rope, rope_into(x; options: Rope) -> y: T = |call| out_of_place(call, x, &options, false, y)
}

operation! {
    /// The backward pass of [`rope`], which rotates `grad` by the opposite angles to give the gradient of the
    /// input.
    ///
    /// # Errors
    ///
    /// As for [`rope`].
    rope_backward, rope_backward_into(grad; options: Rope) -> grad_x: T =
        |call| out_of_place(call, grad, &options, true, grad_x)
}

/// Applies [`rope`] in place. It needs no new buffer if `x` is contiguous and does not share its buffer.
///
/// # Errors
///
/// As for [`rope`].
pub fn rope_in_place<T: Real>(x: &mut impl Writable<T>, options: Rope) -> Result<(), Error> {
    let mut x = Claim::update("rope_in_place", x)?;
    in_place(x.tensor(), &options)?;
    x.commit()
}

fn in_place<T: Real>(x: &mut Tensor<T>, options: &Rope) -> Result<(), Error> {
    let device = x.device().clone();
    let call = Call::on("rope_in_place", &device);
    call.check_device(x)?;
    let _operation = call.profile(|| ([3, x.len()], [x.bytes(); 2]));
    Rotation::new(call, x.shape(), options, false)?.launch(None, x.view_mut()?)
}

fn out_of_place<T: Real>(
    call: Call,
    x: &Tensor<T>,
    options: &Rope,
    backwards: bool,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let y = call.output(y, x.shape())?;
    let _operation = call.profile(|| ([3, x.len()], [x.bytes(), y.bytes()]));
    // First, so that an expanded tensor's huge `dim` is refused before the host makes its table.
    let y = y.open()?;
    let rotation = Rotation::new(call, x.shape(), options, backwards)?;
    let Axes { batch, head, token, dim } = rotation.turn.sizes;
    rotation.launch(Some(&x.reshape(&[batch, head, token, dim])?), y)
}

type Frequencies = Tensor<[u32; 2]>;

impl Rope {
    /// For a kernel that finds the positions itself. A `shape` of no elements has no table.
    pub(crate) fn for_cache(
        &self,
        call: Call,
        shape: &[usize],
    ) -> Result<(Turn, Option<Frequencies>), Error> {
        call.require(self.positions.is_none(), || {
            "`rope` must not set `positions`, because they are computed from `lengths`".into()
        })?;
        Rotation::new(call, shape, self, false)
            .map(|rotation| (rotation.turn, rotation.frequencies))
    }
}

/// The options, checked against a shape.
struct Rotation {
    turn: Turn,
    /// A tensor of no elements may have any `dim`, and needs no table.
    frequencies: Option<Tensor<[u32; 2]>>,
    /// As `[batch, seq]`.
    positions: Option<Tensor<u32>>,
}

impl Rotation {
    fn new(call: Call, shape: &[usize], options: &Rope, backwards: bool) -> Result<Self, Error> {
        let &[ref outer @ .., token, dim] = shape else {
            return Err(call.refuse(format!("x is {shape:?}, but must be [.., seq, dim]")));
        };
        let turned = options.rotary_dim.unwrap_or(dim);
        let has_pairs = turned.is_multiple_of(2) && turned <= dim && (turned > 0 || dim == 0);
        call.require(has_pairs, || {
            format!(
                "x is {shape:?} and the rotary dimension is {turned}, but it must be even, at \
                 least 2 and at most the size of the last axis"
            )
        })?;
        let (batch, head) =
            outer.split_first().map_or((1, 1), |(&n, rest)| (n, rest.iter().product()));
        let (positions, last) = match &options.positions {
            Some(positions) => {
                call.check_device(positions)?;
                let given = positions.shape();
                let fits = given == [token] || given == [1, token] || given == [batch, token];
                call.require(fits, || {
                    format!(
                        "the positions are {given:?}, but must be [seq] or [batch, seq] for an \
                         input of {shape:?}"
                    )
                })?;
                (Some(positions.expand(&[batch, token])?), 0)
            }
            None => (None, token.saturating_sub(1)),
        };
        let start = options.start;
        call.require(
            start.checked_add(last).is_some_and(|end| u32::try_from(end).is_ok()),
            || {
                format!(
                    "{token} tokens from position {start} exceed the largest position, {}",
                    u32::MAX
                )
            },
        )?;
        let turn = Turn {
            sizes: Axes { batch, head, token, dim },
            start: start as u32,
            interleaved: options.interleaved,
            backwards,
        };
        let frequencies =
            (!shape.contains(&0)).then(|| options.table(call, turned / 2)).transpose()?;
        Ok(Self { turn, frequencies, positions })
    }

    /// `x` has four axes. Without it, `y` is turned in place.
    fn launch<T: Real>(&self, x: Option<&Tensor<T>>, y: ViewMut<T>) -> Result<(), Error> {
        let has_pairs = |x: &Tensor<T>| {
            matches!(x.strides(), [outer @ .., 1] if outer.iter().all(|n| n.is_multiple_of(2)))
                && x.storage().cast::<[T; 2]>().is_ok()
        };
        let in_pairs = self.turn.interleaved
            && self.turn.sizes.dim.is_multiple_of(2)
            && x.is_none_or(has_pairs)
            && y.view().cast::<[T; 2]>().is_ok();
        if in_pairs { self.launch_as::<T, 2>(x, y) } else { self.launch_as::<T, 1>(x, y) }
    }

    fn launch_as<T: Real, const W: usize>(
        &self,
        x: Option<&Tensor<T>>,
        y: ViewMut<T>,
    ) -> Result<(), Error> {
        let Some(table) = &self.frequencies else { return Ok(()) };
        let Axes { batch, head, token, dim } = self.turn.sizes;
        let grid = Grid::threads([dim.div_ceil(2), token, batch * head.div_ceil(HEADS)]);
        let positions = self.positions.as_ref().map(Tensor::strided).transpose()?;
        let x = x.map(heads).transpose()?;
        rotate::launch::<T, W>(y.device(), grid, self.turn, table.view()?, positions, x, y.cast()?)
    }
}

fn heads<T: Real, const W: usize>(x: &Tensor<T>) -> Result<Host<'_, Heads<'static, T, W>>, Error> {
    let [batch, head, token, dim] = [0, 1, 2, 3].map(|axis| x.strides()[axis]);
    Ok(Host::<Heads<T, W>> { data: x.storage().cast()?, strides: Axes { batch, head, token, dim } })
}
