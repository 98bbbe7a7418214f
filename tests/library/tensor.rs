use kernel_tests::device;
use kernels::{Device, Element, Error, Sgd, Tensor, add_into, bf16, sgd_step};

use crate::support::assert_refused;

fn counting(device: &Device, shape: &[usize]) -> Result<Tensor<u32>, Error> {
    let len = shape.iter().product::<usize>() as u32;
    Tensor::from_slice(device, &Vec::from_iter(0..len), shape)
}

#[test]
fn views_read_in_logical_order() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let x = counting(&device, &[2, 3, 4])?;
    let view = x.narrow(-1, 1, 2)?.transpose(0, -1)?;
    assert_eq!((view.shape(), view.strides()), (&[2, 3, 2][..], &[1, 4, 12][..]));
    assert_eq!(view.to_vec()?, [1, 13, 5, 17, 9, 21, 2, 14, 6, 18, 10, 22]);
    assert_eq!(kernel_tests::block_on(view.to_vec_async())?, view.to_vec()?);
    assert_eq!(x.narrow(0, 1, 1)?.narrow(1, 2, 1)?.view()?.to_vec()?, [20, 21, 22, 23]);
    assert_refused(view.view(), &["view", "contiguous"]);
    Ok(())
}

#[test]
fn elements_of_every_size_are_copied() -> Result<(), Error> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(make: fn(u8) -> T) -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        let x = Tensor::from_slice(&device, &[0, 1, 2, 3, 4, 5].map(make), &[2, 3])?;
        assert_eq!(x.narrow(1, 1, 2)?.transpose(0, 1)?.to_vec()?, [1, 4, 2, 5].map(make));
        Ok(())
    }
    check(u8::from)?;
    check(bf16::from)?;
    check(f32::from)?;
    check(f64::from)
}

#[test]
fn reshape_copies_only_when_it_must() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let x = counting(&device, &[2, 3, 8])?.narrow(-1, 2, 4)?;
    assert_eq!(x.reshape(&[3, 2, 2, 2])?.strides(), [16, 8, 2, 1]);
    assert!(x.reshape(&[2, 12])?.is_contiguous());
    for view in [x.transpose(0, 1)?, x.transpose(1, 2)?, x] {
        for shape in [&[24][..], &[6, 4], &[4, 6], &[1, 2, 1, 12], &[3, 2, 2, 2], &[2, 2, 2, 3]] {
            assert_eq!(view.reshape(shape)?.to_vec()?, view.to_vec()?, "{shape:?}");
        }
    }
    Ok(())
}

#[test]
fn a_write_changes_no_other_tensor() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let mut x = counting(&device, &[2, 3])?;
    let (before, column) = (x.clone(), x.narrow(1, 0, 1)?);
    x.write_at(-1, 2, &column)?;
    assert_eq!(x.to_vec()?, [0, 1, 0, 3, 4, 3]);
    let mut row = before.narrow(0, 1, 1)?.clone();
    row.view_mut()?.write(&[7, 8, 9])?;
    assert_eq!(row.to_vec()?, [7, 8, 9]);
    assert_eq!(before.to_vec()?, [0, 1, 2, 3, 4, 5]);
    Ok(())
}

#[test]
fn a_write_to_a_view_is_refused_while_it_would_be_lost() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let (w, row) = (Tensor::<f32>::zeros(&device, &[2, 2])?, Tensor::full(&device, &[1, 2], 1.0)?);
    let mut nested = w.transpose(0, 1)?.reshape(&[4])?.narrow(0, 0, 2)?.unsqueeze(0)?;
    let results = [
        w.narrow(0, 0, 1)?.write_at(0, 0, &row),
        sgd_step(&mut w.narrow(0, 0, 1)?, &row, None, Sgd::new(1.0)),
        add_into(&w, &row, &mut w.reshape(&[2, 2])?),
        w.squeeze(0)?.view_mut().map(drop),
        w.transpose(0, 1)?.narrow_mut(0, 0, 1).map(drop),
        nested.copy_from(&row),
    ];
    results.into_iter().for_each(|result| assert_refused(result, &["is a view", "`narrow_mut`"]));
    drop(w);
    nested.copy_from(&row)?;
    assert_eq!(nested.to_vec()?, [1.0; 2]);

    let mut chain = vec![row];
    (0..100_000).try_for_each(|i| chain[i].squeeze(1).map(|view| chain.push(view)))
}

#[test]
fn a_mutable_view_writes_through() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let mut w = Tensor::<f32>::zeros(&device, &[3, 2])?;
    let (before, row) = (w.clone(), Tensor::from_slice(&device, &[1.0, 2.0], &[1, 2])?);
    w.narrow_mut(0, 0, 2)?.write_at(0, 1, &row)?;
    sgd_step(&mut w.narrow_mut(0, 0, 1)?, &row, None, Sgd::new(1.0))?;
    add_into(&row, &row, &mut w.reshape_mut(&[1, 6])?.narrow(1, 4, 2)?)?;
    assert_eq!(w.to_vec()?, [-1.0, -2.0, 1.0, 2.0, 2.0, 4.0]);
    add_into(&row, &row, &mut w.narrow_mut(1, 0, 1)?.transpose(0, 1)?.narrow(1, 0, 2)?)?;
    w.narrow_mut(0, 2, 1)?.view_mut()?.fill(9.0)?;

    assert_refused(w.narrow_mut(1, 0, 1)?.view_mut(), &["TensorMut<f32>[3, 1]", "contiguous"]);
    assert_refused(w.reshape_mut(&[2, 3])?.narrow(1, 0, 2)?.reshape(&[4]), &["[2, 2]", "[4]"]);
    assert_refused(add_into(&row, &row, &mut w.narrow_mut(0, 0, 0)?), &["[0, 2]", "[1, 2]"]);
    assert_refused(w.copy_from(&row), &["copy_from", "[1, 2]", "[3, 2]"]);
    assert_eq!([w.to_vec()?, before.to_vec()?], [[2.0, -2.0, 4.0, 2.0, 9.0, 9.0], [0.0; 6]]);
    Ok(())
}

#[test]
fn a_sole_owner_is_written_in_place() -> Result<(), Error> {
    let Some(device) = kernel_tests::fresh_device() else { return Ok(()) };
    let (mut cache, new) = (Tensor::zeros(&device, &[2, 3])?, counting(&device, &[2, 1])?);
    let before = device.memory_stats();
    cache.write_at(1, 1, &new)?;
    assert_eq!(device.memory_stats(), before);
    assert_eq!(cache.to_vec()?, [0, 0, 0, 0, 1, 0]);
    Ok(())
}

#[test]
fn scalars_and_empty_tensors_work() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    assert_eq!(Tensor::from_slice(&device, &[7u32], &[])?.to_vec()?, [7]);
    let empty = counting(&device, &[2, 3])?.narrow(1, 3, 0)?.narrow(0, 1, 1)?;
    assert!(empty.transpose(0, 1)?.reshape(&[5, 0])?.to_vec()?.is_empty());
    Ok(())
}

#[test]
fn a_tensor_of_any_size_reaches_another_device_whole() -> Result<(), Error> {
    let (Some(device), Some(other)) = (device(), kernel_tests::fresh_device()) else {
        return Ok(());
    };
    for len in [0, 5 << 20] {
        let x = counting(&device, &[len])?;
        let copy = kernel_tests::block_on(x.to_device_async(&other))?;
        assert!(copy.device() == &other && copy.to_vec()? == x.to_vec()?);
    }
    let nothing = Tensor::<[u8; 0]>::zeros(&device, &[3])?;
    assert_eq!(kernel_tests::block_on(nothing.to_device_async(&other))?.shape(), [3]);
    Ok(())
}

#[test]
fn wrong_shapes_are_errors() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let mut x = counting(&device, &[2, 3])?;
    assert_refused(Tensor::from_slice(&device, &[1u32], &[2]), &["from_slice", "[2]", "1"]);
    assert_refused(Tensor::<f32>::zeros(&device, &[1; 9]), &["zeros", "9 dimensions"]);
    assert_refused(Tensor::<f32>::empty(&device, &[usize::MAX, 0, 2]), &["empty", "too many"]);
    assert_refused(x.transpose(0, isize::MIN), &["transpose", "[2, 3]"]);
    assert_refused(x.transpose(2, 0), &["transpose", "axis 2"]);
    assert_refused(Tensor::<f32>::empty(&device, &[usize::MAX, 0]), &["empty", "too many"]);
    assert_refused(x.narrow(1, usize::MAX, 2), &["narrow", "[2, 3]"]);
    assert_refused(x.permute(&[1, -1]), &["permute", "[1, -1]", "[2, 3]"]);
    assert_refused(x.expand(&[4, 3]), &["expand", "[2, 3]", "[4, 3]"]);
    assert_refused(x.unsqueeze(3), &["unsqueeze", "axis 3"]);
    assert_refused(x.reshape(&[4]), &["reshape", "[2, 3]", "[4]"]);
    assert_refused(
        x.write_at(1, 2, &counting(&device, &[2, 2])?),
        &["write_at", "length 2 from index 2"],
    );
    assert_refused(x.write_at(1, 0, &counting(&device, &[1, 2])?), &["write_at", "[1, 2]"]);
    Ok(())
}

#[test]
fn new_and_repeated_axes_are_views() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let x = counting(&device, &[2, 3])?.transpose(0, 1)?;
    let repeated = x.unsqueeze(-2)?.expand(&[1, 3, 2, 2])?.squeeze(0)?;
    assert_eq!((repeated.shape(), repeated.strides()), (&[3, 2, 2][..], &[1, 0, 3][..]));
    assert_eq!(repeated.permute(&[1, -1, 0])?.to_vec()?, [0, 1, 2, 3, 4, 5].repeat(2));
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_tensor_prints_as_rows_and_a_large_one_by_its_edges() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let small =
        Tensor::from_slice(&device, &[1.0, -2.5, 30.0, 0.126].map(bf16::from_f32), &[2, 1, 2])?;
    assert_eq!(
        format!("{small:.2}"),
        "[[[ 1.00, -2.50]],\n\n [[30.00,  0.13]]]\nTensor<bf16>[2, 1, 2]"
    );
    let rows = [
        "[[   0,    1,    2, ...,  597,  598,  599],",
        " [ 600,  601,  602, ..., 1197, 1198, 1199]]",
    ];
    assert_eq!(
        counting(&device, &[2, 600])?.to_string(),
        rows.join("\n") + "\nTensor<u32>[2, 600]"
    );
    assert_eq!(counting(&device, &[])?.to_string(), "0\nTensor<u32>[]");
    assert_eq!(counting(&device, &[2, 0])?.to_string(), "[]\nTensor<u32>[2, 0]");
    Ok(())
}
