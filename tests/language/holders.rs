//! Parameters that hold buffers: structs, arrays, tuples and options of slices.

use kernel_runtime::prelude::*;

#[device]
mod sparse {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy)]
    pub struct Pattern<'a> {
        pub starts: &'a [u32],
        pub columns: &'a [u8],
    }

    #[derive(Clone, Copy)]
    pub struct Matrix<'a, 'b, T: Float> {
        pub pattern: Pattern<'a>,
        pub scale: T,
        pub values: &'b [T],
    }

    pub struct Results<'a>(pub &'a mut [f32], pub &'a [AtomicU32]);

    impl<T: Float> Matrix<'_, '_, T> {
        pub fn row_times(&self, row: usize, x: &[f32]) -> f32 {
            let Pattern { starts, columns } = self.pattern;
            let terms = (starts[row] as usize..starts[row + 1] as usize)
                .map(|i| self.values[i].to_f32() * x[usize::from(columns[i])]);
            self.scale.to_f32() * terms.sum::<f32>()
        }
    }
}

use sparse::{Matrix, Pattern, Results};

#[kernel(workgroup_size = 4, instances(T = [f16]))]
fn multiply<T: Float>(matrix: Matrix<T>, x: &[f32], results: Results<'_>) {
    let (row, Results(y, negatives)) = (global_id().x, results);
    // A buffer that is only read is the same in all invocations, wherever it lies.
    if matrix.pattern.starts[0] == 0 {
        barrier();
    }
    if row < y.len() {
        y[row] = matrix.row_times(row, x);
        negatives[0].fetch_add((y[row] < 0.0).into(), Ordering::Relaxed);
    }
}

#[test]
fn a_struct_of_buffers_is_one_parameter() -> Result<(), Error> {
    let device = device_or_skip!();
    let (starts, columns, x) = ([0, 2, 2, 5], [0, 2, 1, 2, 0], [1.0, -8.0, 3.0]);
    let (values, scale) = ([1.0, 2.0, 3.0, 4.0, 5.0].map(f16::from_f32), f16::from_f32(0.5));
    let pattern = Pattern { starts: &starts, columns: &columns };
    let on_host = Matrix { pattern, scale, values: &values };
    let expected = Vec::from_iter((0..3).map(|row| on_host.row_times(row, &x)));

    let (starts, columns) = (device.upload(&starts)?, device.upload(&columns)?);
    let (values, x) = (device.upload(&values)?, device.upload(&x)?);
    let pattern = Host::<Pattern> { starts: starts.view(), columns: columns.view() };
    let matrix = Host::<Matrix<_>> { pattern, scale, values: values.view() };
    let (mut y, mut negatives) = (device.zeros(3)?, device.zeros(1)?);
    for count in [1, 2] {
        let results = Host::<Results> { 0: y.view_mut(), 1: negatives.view_mut() };
        multiply::launch(&device, Grid::threads(3), matrix, &x, results)?;
        assert_eq!((y.to_vec()?, negatives.to_vec()?), (expected.clone(), vec![count]));
    }

    if let Ok(other) = Device::cpu() {
        let (mut y, x) = (other.zeros(3)?, x.view());
        let results = Host::<Results> { 0: y.view_mut(), 1: negatives.view_mut() };
        let error = multiply::Bindings { matrix, x, results }.launch(&device, Grid::threads(3));
        assert!(error.unwrap_err().to_string().contains("`results.0` belongs to another device"));
    }
    Ok(())
}

#[kernel(workgroup_size = 2)]
#[allow(clippy::type_complexity)]
fn optional(
    terms: [Option<&[u32]>; 2],
    pattern: Option<Pattern>,
    outputs: (Option<&mut [u32]>, u32, Option<&mut [[u32; 3]]>),
    present: &mut [u32],
) {
    let (i, (sums, mut sum, triples)) = (global_id().x, outputs);
    present[i] = u32::from(sums.is_some()) + 2 * u32::from(triples.is_some());
    #[unroll]
    for term in terms {
        sum += term.map_or(100, |term| term.get(i).copied().unwrap_or(10));
    }
    sum += pattern.map_or(0, |pattern| pattern.starts[i] * u32::from(pattern.columns[i]));
    if let Some(sums) = sums {
        sums[i] += sum;
    }
    if let Some(triples) = triples {
        triples[i] = [sum; 3];
    }
}

#[test]
fn an_absent_buffer_is_none_and_an_empty_one_is_not() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, empty, bytes) = (device.upload(&[1, 2])?, device.zeros(0)?, device.upload(&[3, 4])?);
    let (mut sums, mut triples, mut present) =
        (device.zeros(2)?, device.zeros(2)?, device.upload(&[9, 9])?);
    let grid = Grid::groups(1);

    optional::launch(&device, grid, [None, None], None, (None, 0, None), &mut present)?;
    assert_eq!(present.to_vec()?, [0, 0]);

    let pattern = Some(Host::<Pattern> { starts: x.view(), columns: bytes.view() });
    let (terms, outputs) =
        ([Some(x.view()), Some(empty.view())], (None, 1000, Some(triples.view_mut())));
    optional::launch(&device, grid, terms, pattern, outputs, &mut present)?;
    assert_eq!((present.to_vec()?, triples.to_vec()?), (vec![2, 2], vec![[1014; 3], [1020; 3]]));

    let (recording, ()) = device.record(|| {
        let outputs = (Some(sums.view_mut()), 5, None);
        optional::launch(&device, grid, [None, Some(x.view())], None, outputs, &mut present)?;
        optional::launch(&device, grid, [None, None], None, (None, 0, None), &mut present)
    })?;
    recording.replay()?;
    recording.replay()?;
    assert_eq!((present.to_vec()?, sums.to_vec()?), (vec![0, 0], vec![212, 214]));
    Ok(())
}

/// It holds buffers only where its arguments do.
#[device]
#[derive(Clone, Copy)]
struct Pair<A: Copy, B> {
    first: A,
    second: B,
}

/// The bounds of its host type cannot name its lifetime.
#[device]
#[allow(dead_code)]
struct Tied<'a, 'b: 'a, T: Element + 'a>(&'a [T], &'b [usize]);

#[device]
struct Tag<const N: u32>;

#[kernel(
    workgroup_size = 1,
    instances((A, N) = [
        (u32, 1), (&[u32], 2), (Pair<u8, f32>, 3), (Pair<Pattern, u8>, 4), (Tag<1>, 5), (Tag<2>, 5)
    ])
)]
fn after<A, const N: u32>(_first: A, pair: Pair<&[u32], u32>, y: &mut [u32]) {
    y[0] = N + pair.first[0] * pair.second;
}

#[kernel(workgroup_size = 1, instances(T = [f32, u32]))]
fn by_value<T: Number>(x: T, pair: Pair<T, [T; 2]>, y: &mut [u32]) {
    y[0] = (x + pair.first == pair.second[1]).into();
}

#[test]
fn a_generic_parameter_may_hold_buffers_or_not() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, bytes, mut y) = (device.upload(&[7])?, device.upload(&[0])?, device.zeros(7)?);
    let (grid, pair) = (Grid::groups(1), Host::<Pair<&[u32], u32>> { first: x.view(), second: 10 });
    let first = Host::<Pattern> { starts: x.view(), columns: bytes.view() };
    let holder = Host::<Pair<Pattern, u8>> { first, second: 1 };
    after::launch::<_, 1>(&device, grid, 5u32, pair, y.slice_mut(0..)?)?;
    after::launch::<_, 2>(&device, grid, x.view(), pair, y.slice_mut(1..)?)?;
    after::launch::<_, 3>(
        &device,
        grid,
        Pair { first: 1u8, second: 2f32 },
        pair,
        y.slice_mut(2..)?,
    )?;
    after::launch::<_, 4>(&device, grid, holder, pair, y.slice_mut(3..)?)?;
    after::launch::<_, 5>(&device, grid, Tag::<1>, pair, y.slice_mut(4..)?)?;
    after::launch::<_, 5>(&device, grid, Tag::<2>, pair, y.slice_mut(5..)?)?;
    by_value::launch(
        &device,
        grid,
        1f32,
        Pair { first: 2.0, second: [0.0, 3.0] },
        y.slice_mut(6..)?,
    )?;
    assert_eq!(y.to_vec()?, [71, 72, 73, 74, 75, 75, 1]);
    assert_eq!(after::Bindings::<Tag<2>, 5>::KERNEL.name(), "after<Tag<2>, 5>");
    Ok(())
}

/// No launch can pass these fields.
#[device]
mod unpassable {
    use std::ops::Range;

    pub struct Spans<T> {
        pub ranges: [Range<T>; 2],
        pub last: Option<Result<u32, u32>>,
    }

    #[allow(clippy::type_complexity)]
    pub struct Long<'a>(pub (&'a [u32], u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8));
}

#[device]
fn other_structs_serve_within_a_kernel(a: u32, b: u32) -> u32 {
    let spans = unpassable::Spans { ranges: [a..b, b..a], last: Some(Ok(a)) };
    let pair = [a, b];
    let long = unpassable::Long((&pair, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9));
    spans.ranges[1].start + u32::from(spans.last.is_some()) + long.0.0[1] * u32::from(long.0.12)
}

agree! { other_structs_serve_within_a_kernel -> u32 }

macro_rules! settings {
    ($name:ident: $($module:ident $ty:ty),*) => {$(
        #[device]
        mod $module {
            #[derive(Clone, Copy)]
            pub struct $name(pub $ty);

            impl From<$name> for f32 {
                fn from(setting: $name) -> f32 {
                    setting.0 as f32 + 0.5
                }
            }
        }
    )*};
}

settings!(Setting: whole u32, signed i32);

#[kernel(workgroup_size = 1, instances(T = [whole::Setting, signed::Setting]))]
fn widen<T: Into<f32>>(setting: T, y: &mut [f32]) {
    y[0] = setting.into();
}

#[test]
fn types_that_one_token_names_have_their_own_instances() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(2)?;
    widen::launch(&device, Grid::groups(1), whole::Setting(3), &mut y)?;
    widen::launch(&device, Grid::groups(1), signed::Setting(-3), y.slice_mut(1..)?)?;
    assert_eq!(y.to_vec()?, [3.5, -2.5]);
    Ok(())
}
