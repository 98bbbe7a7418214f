//! The counter-based generator.

use kernel_runtime::device;

pub use on_device::Rng;
pub(crate) use on_device::{normals, unit};

#[device]
mod on_device {
    use crate::turns::{STEPS_PER_TURN, sin_cos};

    /// A counter-based random number generator, for use in a kernel or on the host. A seed has 2³² independent
    /// streams, so each invocation (thread) can use its own.
    ///
    /// The algorithm is Threefry-2x32 with 20 rounds (Salmon and others, 2011). Its key is the seed, and its
    /// counter is the position and the stream. Each draw advances the position by one. It is not suitable for
    /// cryptography.
    ///
    /// ```
    /// use kernels::Rng;
    /// use kernels::runtime::prelude::*;
    ///
    /// #[kernel(workgroup_size = 64)]
    /// fn jitter(seed: u64, points: &mut [Vec2<f32>]) {
    ///     let mut rng = Rng::new(seed, global_id().x as u32);
    ///     if let Some(point) = points.get_mut(global_id().x) {
    ///         *point += vec2(rng.normal(), rng.normal());
    ///     }
    /// }
    /// # fn main() {}
    /// ```
    #[derive(Clone, Copy, Debug)]
    pub struct Rng {
        key: [u32; 2],
        pub(crate) stream: u32,
        position: u32,
    }

    impl Rng {
        /// Creates a generator at the start of one of the seed's streams.
        #[must_use]
        pub fn new(seed: u64, stream: u32) -> Self {
            Self { key: [seed as u32, (seed >> 32) as u32], stream, position: 0 }
        }

        /// Jumps to any position in the same stream, at no cost. A stream repeats after 2³² positions.
        #[must_use]
        pub fn at(self, position: u32) -> Self {
            Self { position, ..self }
        }

        /// Draws 64 random bits, which are the same on every device.
        pub fn next_pair(&mut self) -> [u32; 2] {
            let keys = [self.key[0], self.key[1], self.key[0] ^ self.key[1] ^ 0x1bd1_1bda];
            let (mut a, mut b) =
                (self.position.wrapping_add(keys[0]), self.stream.wrapping_add(keys[1]));
            #[unroll]
            for n in 1..6 {
                #[unroll]
                for distance in if n % 2 == 1 { [13, 15, 26, 6] } else { [17, 29, 16, 24] } {
                    a = a.wrapping_add(b);
                    b = b.rotate_left(distance) ^ a;
                }
                a = a.wrapping_add(keys[n % 3]);
                b = b.wrapping_add(keys[(n + 1) % 3].wrapping_add(n as u32));
            }
            self.position = self.position.wrapping_add(1);
            [a, b]
        }

        /// Draws 32 random bits, which are the first half of what `next_pair` would return.
        pub fn next_u32(&mut self) -> u32 {
            self.next_pair()[0]
        }

        /// Draws a uniform number that is at least 0 and less than 1. It is a multiple of 2⁻²⁴, and the same on
        /// every device.
        pub fn uniform(&mut self) -> f32 {
            unit(self.next_u32(), 24)
        }

        /// Draws a number from the standard normal distribution. Its last bits can differ between devices.
        pub fn normal(&mut self) -> f32 {
            normals(self.next_pair())[0]
        }
    }

    /// The top `digits` bits as a fraction.
    pub fn unit(bits: u32, digits: u32) -> f32 {
        (bits >> (32 - digits)) as f32 * f32::from_bits((127 - digits) << 23)
    }

    /// By the Box-Muller transform.
    pub fn normals([first, second]: [u32; 2]) -> [f32; 2] {
        let radius = (-2.0 * ((first as f32 + 0.5) * (1.0 / STEPS_PER_TURN)).ln()).max(0.0).sqrt();
        let (sin, cos) = sin_cos(second);
        [radius * cos, radius * sin]
    }
}
