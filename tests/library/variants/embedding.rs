use super::device;

use super::support::{Outcome, check, check_gradient, for_types, sample, scrambled, values};
use kernels::*;

#[test]
fn rows_are_exact_and_their_gradients_add_up() -> Outcome {
    fn test<T: Real>(device: &Device, rows: usize, width: usize, count: usize) -> Outcome {
        let (table, weights) = sample::<T>(device, 1, &[rows, width], 1.0);
        let mut random = fastrand::Rng::with_seed(1);
        let list = Vec::from_iter((0..2 * count).map(|_| random.u32(..rows as u32)));
        let ids = scrambled(&Tensor::from_slice(device, &list, &[2, count])?);
        let forward = |table: &[f64]| -> Vec<f64> {
            list.iter().flat_map(|&id| table[id as usize * width..][..width].to_vec()).collect()
        };
        for table in [scrambled(&table), table.clone()] {
            let y = embedding(&ids, &table)?;
            assert_eq!((y.shape(), values(&y)), (&[2, count, width][..], forward(&weights)));
        }
        let (grad, grads) = sample::<T>(device, 2, &[2, count, width], 1.0);
        check_gradient(&embedding_backward(&grad, &ids, rows)?, (&weights, &grads), forward, 1e-5);

        let bad = Tensor::from_slice(device, &[rows as u32, u32::MAX], &[2])?;
        let y = embedding(&bad, &table)?;
        assert!(values(&y).iter().all(|value| value.is_nan()));
        check(&embedding_backward(&y, &bad, rows)?, &vec![0.0; rows * width], 0.0);
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device, 9, 67, 3))?;
    for_types!(&device, test(&device, 7, 3, 263))
}
