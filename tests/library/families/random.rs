use kernel_tests::{assert_close, device};
use kernels::runtime::prelude::*;
use kernels::{Generator, Rng, Tensor, dropout, dropout_backward, multinomial, rand, randn};

use crate::variants::support::{Outcome, values};

#[kernel(workgroup_size = 64)]
fn draw_three(seed: u64, y: &mut [[u32; 3]]) {
    let mut rng = Rng::new(seed, global_id().x as u32);
    if let Some(own) = y.get_mut(global_id().x) {
        *own = [rng.next_u32(), rng.uniform().to_bits(), rng.next_pair()[1]];
    }
}

#[test]
fn it_gives_the_published_answers_of_threefry() {
    assert_eq!(Rng::new(0, 0).next_pair(), [0x6b20_0159, 0x99ba_4efe]);
    assert_eq!(Rng::new(u64::MAX, u32::MAX).at(u32::MAX).next_pair(), [0x1cb9_96fc, 0xbb00_2be7]);
    assert_eq!(
        Rng::new(0x0370_7344_1319_8a2e, 0x85a3_08d3).at(0x243f_6a88).next_pair(),
        [0xc492_3a9c, 0x483d_f7a0]
    );
}

#[test]
fn a_device_gives_the_hosts_streams() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (seed, mut y) = (0x1234_5678_9abc, device.empty(70)?);
    draw_three::launch(&device, Grid::threads(70), seed, &mut y)?;
    let own = |mut rng: Rng| [rng.next_u32(), rng.uniform().to_bits(), rng.next_pair()[1]];
    assert_eq!(y.to_vec()?, Vec::from_iter((0..70).map(|stream| own(Rng::new(seed, stream)))));

    let mut generator = Generator::new(&device, seed)?;
    let (recording, x) = device.record(|| rand::<f32>(&[7], &mut generator))?;
    for call in 0..2 {
        recording.replay()?;
        let expected = (0..7).map(|i| {
            (Rng::new(seed, call).at(i / 2).next_pair()[i as usize % 2] >> 8) as f32 / 16_777_216.0
        });
        assert_eq!(x.to_vec()?, Vec::from_iter(expected));
    }
    let expected = Vec::from_iter((0..50).map(|i| f64::from(Rng::new(seed, 2).at(i).normal())));
    assert_close(&randn::<f32>(&[50, 2], &mut generator)?.select(1, 0)?.to_vec()?, &expected, 1e-5);
    Ok(())
}

#[test]
fn the_numbers_have_their_distributions() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (generator, count) = (&mut Generator::new(&device, 1)?, 10_000);
    // Each is within four standard errors.
    let assert_mean = |values: &[f64], of: fn(f64) -> f64, mean: f64, deviation: f64| {
        let found = values.iter().map(|&x| of(x)).sum::<f64>() / count as f64;
        assert!((found - mean).abs() < 0.04 * deviation, "{found} is not {mean}");
    };
    let normal = values(&randn::<f32>(&[count], generator)?);
    assert_mean(&normal, |x| x, 0.0, 1.0);
    assert_mean(&normal, |x| x * x, 1.0, 2f64.sqrt());
    assert_mean(&normal, |x| x.powi(4), 3.0, 96f64.sqrt());
    let uniform = values(&rand::<bf16>(&[count], generator)?);
    assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
    assert_mean(&uniform, |x| x, 0.498, 0.29);

    let x = Tensor::full(&device, &[count], 3.0f32)?;
    let (y, mask) = dropout(&x, 0.25, generator)?;
    assert_eq!(
        y.to_vec()?,
        Vec::from_iter(mask.to_vec()?.into_iter().map(|is_kept| 4.0 * f32::from(is_kept)))
    );
    assert_eq!(dropout_backward(&x, &mask, 0.25)?.to_vec()?, y.to_vec()?);
    assert_mean(&values(&y), |x| x, 3.0, 1.74);
    assert_eq!(
        [dropout(&x, 0.0, generator)?.0.to_vec()?, dropout(&x, 1.0, generator)?.0.to_vec()?],
        [3.0, 0.0].map(|x| vec![x; count])
    );
    Ok(())
}

#[test]
fn indices_are_drawn_as_often_as_their_weights_say() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (generator, weights) = (
        &mut Generator::new(&device, 2)?,
        Tensor::from_slice(&device, &[0.0f32, 1e30, 0.0, 3e30, 6e30, 0.0], &[6])?,
    );
    let apart = multinomial(&weights.expand(&[2000, 6])?, 4, false, generator)?;
    for drawn in [multinomial(&weights, 2000, true, generator)?, apart.select(1, 0)?] {
        let counts = kernels::bincount(&drawn, 6)?.to_vec()?;
        let is_near =
            |(&count, mean): (&u32, f64)| (f64::from(count) - mean).abs() <= 4.0 * mean.sqrt();
        assert!(
            counts.iter().zip([0.0, 200.0, 0.0, 600.0, 1200.0, 0.0]).all(is_near),
            "{counts:?}"
        );
    }
    assert_eq!(kernels::sort(&apart, 1)?.0.to_vec()?, [1, 3, 4, u32::MAX].repeat(2000));

    let broken = Tensor::from_slice(
        &device,
        &[0.0, 0.0, 2.0, -1.0, 1.0, f32::NAN, 1.0, f32::INFINITY, 0.0, 5.0],
        &[5, 2],
    )?;
    for replacement in [false, true] {
        assert_eq!(
            multinomial(&broken, 1, replacement, generator)?.to_vec()?,
            [u32::MAX, u32::MAX, u32::MAX, u32::MAX, 1]
        );
    }
    Ok(())
}
