//! Strided views, as parameters and within a kernel.

use kernel_runtime::prelude::*;

/// Fills row `i` of the transposed middle of `y`.
#[device]
fn rearrange<T: Float>(i: usize, axis: usize, x: Strided<T, 3>, mut y: StridedMut<f32, 2>) {
    let [rows, columns] = y.shape();
    let mut row = y.reborrow().narrow(0, 1, rows - 1).transpose(0, 1).select(0, i);
    let plane = x.select(axis, 1).transpose(1, 0);
    let table = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    for j in 0..row.shape()[0] {
        let beyond = plane.narrow(0, i, 1).get([0, j + 1]).map_or(-1.0, |value| value.to_f32());
        row[[j]] += plane[[i, j]].to_f32() * Strided::new(&table, [2, 3])[[j % 2, i]] + beyond;
    }
    if let Some(first) = y.get_mut([0, i + 1]) {
        *first = x.narrow(2, x.shape()[2], 0).get([0, 0, 0]).map_or(columns as f32, |_| 0.0);
    }
    y[[1, i]] += y.view()[[2, i]];
}

#[kernel(workgroup_size = 3, instances(T = [f32, bf16]))]
fn rearrange_all<T: Float>(axis: usize, x: Strided<T, 3>, y: StridedMut<'_, f32, 2>) {
    rearrange(global_id().x, axis, x, y);
}

#[test]
fn views_are_sliced_as_on_the_host() -> Result<(), Error> {
    let device = device_or_skip!();
    let x = Vec::from_iter((0..60).map(|i| i as f32));
    let halves = device.upload(&Vec::from_iter(x.iter().copied().map(bf16::from_f32)))?;
    let (buffer, grid) = (device.upload(&x)?, Grid::groups(1));
    for axis in 0..3 {
        let (mut expected, mut y) = (vec![0.5; 15], device.upload(&[0.5; 15])?);
        for i in 0..3 {
            let y = StridedMut::new(&mut expected[..12], [4, 3]);
            rearrange(i, axis, Strided::new(&x, [3, 4, 5]), y);
        }
        let part = y.slice_mut(..12)?.shaped_mut([4, 3])?;
        rearrange_all::launch(&device, grid, axis, buffer.shaped([3, 4, 5])?, part)?;
        assert_eq!(y.to_vec()?, expected);

        for i in 0..3 {
            let y = StridedMut::new(&mut expected, [3, 5]).narrow(1, 0, 4).transpose(0, 1);
            rearrange(i, axis, Strided::new(&x, [3, 4, 5]).narrow(2, 2, 3).transpose(0, 1), y);
        }
        let x = halves.slice(2..)?.strided([4, 3, 3], [5, 20, 1])?;
        rearrange_all::launch(&device, grid, axis, x, y.strided_mut([4, 3], [1, 5])?)?;
        assert_eq!(y.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn a_view_must_fit_its_buffer() -> Result<(), Error> {
    let mut x = device_or_skip!().zeros::<f32>(6)?;
    let refused = [
        (x.shaped([2, 2]).err(), "shape [2, 2] has 4 elements, but 6 were given"),
        (x.shaped([usize::MAX; 5]).err(), "elements, but 6 were given"),
        (x.strided([2, 3], [4, 1]).err(), "strides [4, 1] spans 7 elements, but 6 were given"),
        (x.strided([usize::MAX; 2], [usize::MAX; 2]).err(), "elements, but 6 were given"),
        (x.strided_mut([2, 3], [0, 1]).err(), "two indices could refer to the same element"),
        (x.strided_mut([2, 3], [2, 1]).err(), "two indices could refer to the same element"),
    ];
    for (error, expected) in refused {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
    x.strided([9, 6], [0, 1])?;
    x.strided_mut([0, 9], [0, 0])?;
    x.strided_mut([1, 2, 3], [0, 1, 2])?;
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[kernel(workgroup_size = 1)]
fn pick(x: Strided<u32, 2>, start: usize, at: [usize; 2], y: &mut [u32]) {
    y[0] = x.narrow(0, start, 1)[at];
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn the_checked_device_reports_an_index_outside_its_axis() -> Result<(), Error> {
    // Both elements are within the buffer.
    for (start, at, expected) in [
        (0, [0, 3], "index [0, 3] is outside shape [1, 3]"),
        (2, [0, 0], "a range of length 1 from index 2 extends past axis 0 of shape [2, 3]"),
    ] {
        let device = Device::checked()?;
        let (x, mut y) = (device.zeros::<u32>(9)?, device.zeros(1)?);
        let launched =
            pick::launch(&device, Grid::groups(1), x.strided([2, 3], [3, 1])?, start, at, &mut y);
        let message = launched.and_then(|()| y.to_vec()).expect_err(expected).to_string();
        assert!(message.contains(expected) && message.contains(file!()), "{message}");
    }
    Ok(())
}

#[kernel(workgroup_size = 8)]
fn scatter(cells: &[[u32; 2]], mass: Strided<AtomicF32, 2>, mut seen: StridedMut<u32, 1>) {
    let i = global_id().x;
    if seen.get([i]).is_some() {
        mass[cells[i].map(|place| place as usize)].fetch_add(0.5, Ordering::Relaxed);
        seen[[i]] = 1;
    }
}

#[test]
fn a_view_may_hold_atomics() -> Result<(), Error> {
    let device = device_or_skip!();
    let cells = device.upload(&[[0, 1], [1, 2], [0, 1]])?;
    let (mut mass, mut seen) = (device.zeros(6)?, device.zeros(3)?);
    let transposed = mass.strided_mut([2, 3], [1, 2])?;
    scatter::launch(&device, Grid::groups(1), &cells, transposed, seen.shaped_mut([3])?)?;
    assert_eq!(mass.to_vec()?, [0.0, 0.0, 1.0, 0.0, 0.0, 0.5]);
    assert_eq!(seen.to_vec()?, [1; 3]);
    Ok(())
}
