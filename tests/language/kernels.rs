//! What `#[kernel]` generates: instances, bindings, needs and ids.

use kernel_runtime::prelude::*;
use kernel_runtime::{Features, Kernel};

use crate::support::assert_unsupported;

#[kernel(workgroup_size = A * B, instances(T = [f32, f16, i32], (A, B) = [(1, 2), (2, 2)]))]
fn affine<T: Number + Element, const A: usize, const B: usize>(
    scale: T,
    x: &[[T; A]],
    y: &mut [[T; B]],
) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = [x[i].into_iter().sum::<T>() * scale / T::from_f32(2.0); B];
    }
}

#[test]
fn the_argument_types_pick_the_instance() -> Result<(), Error> {
    let device = device_or_skip!();
    let (mut real, mut whole, mut half) =
        (device.zeros::<[_; 2]>(1)?, device.zeros::<[_; 2]>(1)?, device.zeros(1)?);
    affine::launch(&device, Grid::threads(1), 3.0f32, &device.upload(&[[5.0]])?, &mut real)?;
    affine::launch(&device, Grid::threads(1), 3, &device.upload(&[[5, 2]])?, &mut whole)?;
    let ones = device.upload(&[[f16::ONE; 2]])?;
    affine::launch::<f16, 2, 2>(&device, Grid::threads(1), f16::PI, &ones, &mut half)?;
    assert_eq!(real.to_vec()?, [[7.5; 2]]);
    assert_eq!(whole.to_vec()?, [[10; 2]]);
    assert_eq!(half.to_vec()?, [[f16::PI; 2]]);
    Ok(())
}

#[test]
fn instances_are_listed_in_order() {
    let sizes: Vec<_> = affine::INSTANCES.iter().map(|kernel| kernel.workgroup_size()[0]).collect();
    assert_eq!(sizes, [2, 4, 2, 4, 2, 4]);
    assert_eq!(affine::Bindings::<f16, 2, 2>::KERNEL.name(), affine::INSTANCES[3].name());
    assert!(affine::INSTANCES.iter().all(|kernel| kernel.features() == Features::NONE));
}

#[kernel(workgroup_size = 1, instances(NEGATE = [false, true], SHIFT = [-1, 2]))]
fn adjust<const NEGATE: bool, const SHIFT: i32>(amount: i32, x: &[i32], y: &mut [i32]) {
    y[0] = if NEGATE { -x[0] } else { x[0] } + SHIFT * amount;
}

#[test]
fn bindings_name_the_arguments() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, mut y) = (device.upload(&[5])?, device.zeros(2)?);
    adjust::Bindings::<true, -1> { y: y.view_mut(), x: x.view(), amount: 10 }
        .launch(&device, Grid::groups(1))?;
    adjust::launch::<false, 2>(&device, Grid::groups(1), 10, &x, y.slice_mut(1..)?)?;
    assert_eq!(y.to_vec()?, [-15, 25]);
    Ok(())
}

#[kernel(workgroup_size = [32, 16], beyond_default_limits)]
fn large(y: &mut [u32]) {
    let tile: &mut [[u32; 12]; 512] = shared();
    tile[local_index()] = [local_index() as u32; 12];
    barrier();
    y[local_index()] = tile[511 - local_index()][11];
}

#[kernel(workgroup_size = 1, beyond_default_limits)]
fn enormous(y: &mut [u32]) {
    let tile: &mut [u32; 1 << 14] = shared();
    tile[y.len()] = 1;
    y[0] = tile[1];
}

#[test]
fn needs_are_exposed_and_checked_at_launch() -> Result<(), Error> {
    let needs =
        |kernel: &Kernel| (kernel.workgroup_size(), kernel.shared_bytes(), kernel.buffer_count());
    assert_eq!(needs(large::KERNEL), ([32, 16, 1], 24 * 1024, 1));
    assert_eq!(large::WGSL, large::KERNEL.wgsl());

    let device = device_or_skip!();
    let mut y = device.zeros(512)?;
    if device.info().limits.max_shared_bytes < 64 * 1024 {
        assert_unsupported(enormous::launch(&device, Grid::groups(1), &mut y), "workgroup memory");
    }
    let launched = large::launch(&device, Grid::groups(1), &mut y);
    if device.supports(large::KERNEL) {
        launched?;
        assert!(y.to_vec()?.into_iter().eq((0..512).rev()));
    } else {
        assert_unsupported(launched, "limit");
    }
    Ok(())
}

#[kernel(workgroup_size = [4, 3, 2])]
fn ids(y: &mut [[Vec3<u32>; 4]]) {
    let Vec3 { x, y: row, z } = global_id();
    let index = Vec3::splat(local_index());
    y[(z * 9 + row) * 8 + x] =
        [local_id(), group_id(), group_count(), index].map(|id| id.map(|n| n as u32));
}

#[test]
fn ids_have_three_axes() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(8 * 9 * 8)?;
    ids::launch(&device, Grid::threads([7, 9, 8]), &mut y)?;
    for (i, actual) in (0u32..).zip(y.to_vec()?) {
        let (global, size) = (vec3(i % 8, i / 8 % 9, i / 72), vec3(4, 3, 2));
        let index = Vec3::splat((global % size).dot(vec3(1, 4, 12)));
        assert_eq!(actual, [global % size, global / size, vec3(2, 3, 4), index]);
    }
    Ok(())
}

#[kernel(workgroup_size = 2)]
fn count_visits(y: &mut [u32]) {
    let is_consistent = global_id().x == group_id().x * 2 + local_id().x;
    y[global_id().x] += if is_consistent { group_count().x as u32 } else { 1 };
}

#[test]
fn a_grid_may_pass_the_dispatch_limit() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(280_010)?;
    count_visits::launch(&device, Grid::groups(140_001), &mut y)?;
    let visits = y.to_vec()?;
    assert!(visits[..280_002].iter().all(|&count| count == 140_001));
    assert_eq!(visits[280_002..], [0; 8]);
    Ok(())
}

mod beside_a_type {
    use kernel_runtime::prelude::*;

    pub struct N;

    #[kernel(workgroup_size = 1, instances(N = [2]))]
    pub fn fill<const N: usize>(y: &mut [u32]) {
        y[0] = N as u32;
    }
}

#[test]
fn a_const_parameter_may_have_the_name_of_a_type() -> Result<(), Error> {
    let (device, _) = (device_or_skip!(), beside_a_type::N);
    let mut y = device.zeros(1)?;
    beside_a_type::fill::launch::<2>(&device, Grid::groups(1), &mut y)?;
    assert_eq!(y.to_vec()?, [2]);
    Ok(())
}
