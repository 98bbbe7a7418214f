use kernel_tests::device;
use kernels::*;

use super::{sizes, vector};
use crate::variants::support::Outcome;

#[test]
fn an_index_out_of_range_reads_as_nan_or_zero_and_writes_nothing() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (ids, x) = (
        vector(&device, &[1, 2, u32::MAX]),
        Tensor::<i16>::arange(&device, 1, 9, 1)?.reshape(&[2, 4])?,
    );
    assert_eq!(index_select(&x, 0, &ids)?.to_vec()?, [[5, 6, 7, 8], [0; 4], [0; 4]].concat());
    let column = x.select(1, 0)?.to_dtype::<bf16>()?;
    assert_eq!(isnan(&gather(&column, 0, &ids)?)?.to_vec()?, [false, true, true]);
    assert_eq!(isnan(&gather(&column.narrow(0, 0, 0)?, 0, &ids)?)?.to_vec()?, [true; 3]);
    let (target, source) = (x.select(1, 0)?, vector(&device, &[-10, 20, 30]));
    assert_eq!(scatter(&target, 0, &ids, &source)?.to_vec()?, [1, -10]);
    assert_eq!(index_add(&target, 0, &ids, &source)?.to_vec()?, [1, -5]);
    Ok(())
}

#[test]
fn many_words_meet_in_one_place() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let mut random = fastrand::Rng::with_seed(1);
    for (count, [outer, len, inner]) in sizes(&device, [70, 700, 100_000], 700).into_iter().zip([
        [2, 90, 21],
        [2, 5, 3],
        [1, 300, 1],
    ]) {
        for is_shared in [false, true] {
            // Half of them go to place 3, and some nowhere.
            let mut id = || if random.bool() { 3 } else { random.u32(..len as u32 + 1) };
            let (shape, own) = (
                [outer, count, inner],
                if is_shared { [1, count, 1] } else { [outer, count, inner] },
            );
            let ids = vector(&device, &Vec::from_iter((0..own.iter().product()).map(|_| id())))
                .reshape(&own)?
                .expand(&shape)?;
            let (mut last, mut sums) =
                (vec![7; outer * len * inner], vec![7u32; outer * len * inner]);
            for (i, id) in ids.to_vec()?.into_iter().enumerate().filter(|(_, id)| *id < len as u32)
            {
                let place = (i / inner / count * len + id as usize) * inner + i % inner;
                (last[place], sums[place]) = (i as u32, sums[place].wrapping_add(i as u32));
            }
            let (x, source) = (
                Tensor::full(&device, &[outer, len, inner], 7)?,
                Tensor::arange(&device, 0, ids.len() as u32, 1)?.reshape(&shape)?,
            );
            assert_eq!(scatter(&x, 1, &ids, &source)?.to_vec()?, last);
            assert_eq!(scatter_add(&x, 1, &ids, &source)?.to_vec()?, sums);
        }
    }
    Ok(())
}
