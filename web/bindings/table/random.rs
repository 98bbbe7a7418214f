//! Random numbers.

use std::cell::RefCell;
use std::rc::Rc;

use super::prelude::*;
use crate::value::Generator;

operations! {
    /// Makes a source of random numbers. It is not suitable for cryptography.
    pub fn generator(device: Device, seed: u64) -> Generator =
        kernels::Generator::new(&device, seed).map(|generator| Rc::new(RefCell::new(generator)));
    /// Uniform numbers from 0 up to, but without, 1.
    pub fn rand(shape: Shape, generator: Generator) -> Float =
        kernels::rand(&shape, &mut generator.borrow_mut());
    /// Numbers from the standard normal distribution.
    pub fn randn(shape: Shape, generator: Generator) -> Float =
        kernels::randn(&shape, &mut generator.borrow_mut());
    /// Draws `count` indices along the last axis, each as likely as its weight.
    pub fn multinomial(weights: Float, count: usize, replacement: bool, generator: Generator) -> Indices =
        kernels::multinomial(&weights, count, replacement, &mut generator.borrow_mut());
}
