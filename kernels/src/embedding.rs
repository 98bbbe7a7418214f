//! Looking up rows of a table.

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::work::work;

const NAME: &str = "embedding";

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
fn look_up<T: Float>(
    shape: [usize; 2],
    strides: [usize; 2],
    ids: &[u32],
    table: &[T],
    y: &mut [f32],
) {
    let ([rows, width], i) = (shape, global_id().x);
    if i < y.len() {
        let (row, column) = (ids[i / width] as usize, i % width);
        y[i] = if row < rows {
            table[row * strides[0] + column * strides[1]].to_f32()
        } else {
            f32::NAN
        };
    }
}

/// The rows of `weight` that `ids` name, as `f32`. The result has the shape of `ids`, and then
/// the width of a row. `weight` is of `f32`, `f16` or `bf16`.
///
/// An id past the last row gives a row of NaN. It cannot be an error, because the ids are on the
/// device and the call does not wait for them.
///
/// # Errors
///
/// If `weight` is not a matrix.
pub fn embedding<T: Float>(ids: &Tensor<u32>, weight: &Tensor<T>) -> Result<Tensor<f32>, Error> {
    ids.same_device(NAME, weight)?;
    let (&[rows, width], &[down, across]) = (weight.shape(), weight.strides()) else {
        let message = format!("the weight is {:?}, but must be [rows, width]", weight.shape());
        return Err(Error::invalid_argument(NAME, message));
    };
    let device = weight.device();
    let mut y = Tensor::<f32>::output(NAME, device, &[ids.shape(), &[width]].concat())?;
    let rows_read = y.len() as u64 * size_of::<T>() as u64;
    let _operation = device.operation(NAME, || work(&[0], [ids.bytes(), rows_read, y.bytes()]));
    let ids = ids.contiguous()?;
    let (grid, table) = (Grid::threads(y.len()), weight.storage()?);
    look_up::launch::<T>(
        device,
        grid,
        [rows, width],
        [down, across],
        ids.view()?,
        table,
        y.view_mut()?,
    )?;
    Ok(y)
}

#[cfg(test)]
mod tests {
    use kernel_tests::{assert_close, device, random, widen};

    use super::*;

    fn check<T: Float>() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        let values = random::<T>(1, 5 * 67);
        let table = Tensor::from_slice(&device, &values, &[5, 67])?;
        let ids = Tensor::from_slice(&device, &[4, 0, 4, 1, 5, u32::MAX], &[2, 3])?;
        let expected = [4, 0, 4, 1].map(|row| &values[row * 67..][..67]).concat();
        for table in [table.transpose(0, 1)?.contiguous()?.transpose(0, 1)?, table] {
            let y = embedding(&ids, &table)?;
            assert_eq!(y.shape(), [2, 3, 67]);
            let y = y.to_vec()?;
            assert_close(&y[..4 * 67], &widen(&expected), 0.0);
            assert!(y[4 * 67..].iter().all(|value| value.is_nan()));
        }
        Ok(())
    }

    #[test]
    fn rows_are_exact_and_a_bad_id_gives_nan() -> Result<(), Error> {
        check::<f32>()?;
        check::<f16>()?;
        check::<bf16>()
    }
}
