//! Tensors as a kernel's strided views.

use kernel_tests::device;
use kernels::Tensor;
use kernels::runtime::prelude::*;

use crate::support::assert_refused;

#[kernel(workgroup_size = 1)]
fn add_to(x: Strided<u32, 2>, mut y: StridedMut<u32, 2>) {
    let at = [global_id().y, global_id().x];
    y[at] += x[at];
}

#[test]
fn a_strided_view_follows_the_rules_for_writes() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let x = Tensor::<u32>::from_slice(&device, &[1, 2, 3, 4, 5, 6], &[2, 3])?;
    let (part, grid) = (x.transpose(0, 1)?.narrow(0, 1, 2)?, Grid::threads([2, 2]));

    // It has strides of 0, and a clone.
    let mut y = Tensor::full(&device, &[], 10)?.expand(&[2, 2])?;
    let before = y.clone();
    add_to::launch(&device, grid, part.strided()?, y.strided_mut()?)?;
    assert_eq!((y.to_vec()?, before.to_vec()?), (vec![12, 15, 13, 16], vec![10; 4]));

    let mut whole = x.clone();
    let mut window = whole.narrow_mut(1, 1, 2)?.transpose(0, 1)?;
    add_to::launch(&device, grid, y.strided()?, window.strided_mut()?)?;
    assert_eq!(
        (whole.to_vec()?, x.to_vec()?),
        (vec![1, 14, 16, 4, 20, 22], vec![1, 2, 3, 4, 5, 6])
    );

    assert_refused(x.strided::<3>(), &["strided", "[2, 3] has 2 axes", "has 3"]);
    assert_refused(x.narrow(0, 0, 1)?.strided_mut::<2>(), &["strided_mut", "is a view"]);
    Ok(())
}
