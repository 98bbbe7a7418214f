//! Gradients that are added to a buffer.

use super::*;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Term {
    power: i32,
    factors: [f32; 2],
}

/// The first term is left out, and the gradient starts at its second number.
#[kernel(workgroup_size = 16)]
fn fit(terms: &[Term], scales: &[bf16], gradient: &[AtomicF32], slopes: &mut [f32]) {
    let i = global_id().x;
    let by_scale: &[AtomicF32; 2] = shared();
    if i < 2 {
        by_scale[i].store(0.0, Ordering::Relaxed);
    }
    barrier();
    let polynomial = |x: f32| {
        let terms = requires_grad(&terms[1..], &gradient[1..]);
        let sum: f32 = terms.iter().map(|term| term.factors[i % 2] * x.powi(term.power)).sum();
        sum + requires_grad(scales, by_scale)[1].to_f32() * scales[0].to_f32()
    };
    slopes[i] = value_and_grad(polynomial, i as f32).1;
    barrier();
    if i == 0 {
        gradient[0].store(by_scale[1].load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

#[test]
fn each_read_of_a_parameter_adds_to_its_gradient() -> Result<(), Error> {
    let device = device_or_skip!();
    let terms = device.upload(&[9, 0, 2].map(|power| Term { power, factors: [1.0, 3.0] }))?;
    let scales = device.upload(&[0.5, 7.0].map(bf16::from_f32))?;
    let (mut gradient, mut slopes) = (device.upload(&[100.0; 7])?, device.zeros(16)?);
    fit::launch(&device, Grid::groups(1), &terms, &scales, &mut gradient, &mut slopes)?;
    assert_eq!(gradient.to_vec()?, [8.0, 100.0, 108.0, 108.0, 100.0, 660.0, 780.0]);
    assert_eq!(slopes.to_vec()?[..4], [0.0, 6.0, 4.0, 18.0]);
    Ok(())
}

#[test]
fn a_loss_can_hold_a_derivative() -> Result<(), Error> {
    #[kernel(workgroup_size = 1)]
    fn eikonal(weights: &[f32], gradient: &[AtomicF32]) {
        backward(|| {
            let weights = requires_grad(weights, gradient);
            value_and_grad(|x| weights[0] * (weights[1] * x).exp(), 0.0f32).1.powi(2)
        });
    }
    let device = device_or_skip!();
    let mut gradient = device.zeros(2)?;
    eikonal::launch(&device, Grid::groups(1), &device.upload(&[2.0, 3.0])?, &mut gradient)?;
    assert_close(&gradient.to_vec()?, &[36.0, 24.0], 1e-6);
    Ok(())
}
