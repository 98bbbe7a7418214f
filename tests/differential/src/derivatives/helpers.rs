//! What differentiated programs call, once on `f32`s for a device and once on dual numbers.

macro_rules! with_common_items {
    ($(#[$attribute:meta])* $name:ident { $($own:item)* }) => {
        $(#[$attribute])*
        pub mod $name {
            $($own)*

            pub type Input = (F, V, [F; 3], Pair);

            #[derive(Clone, Copy)]
            pub struct Pair {
                pub a: F,
                pub b: F,
            }

            pub struct Bump(pub F);

            #[allow(clippy::large_enum_variant)]
            pub enum Choice {
                None,
                One(F),
                Two(F, F),
            }

            pub trait Curve {
                fn at(&self, t: F) -> F;
            }

            impl Curve for Pair {
                fn at(&self, t: F) -> F {
                    self.a * t + self.b
                }
            }

            impl Curve for Bump {
                fn at(&self, t: F) -> F {
                    positive(t - self.0).recip()
                }
            }

            pub fn mean(curve: &impl Curve, t: F) -> F {
                curve.at(t).midpoint(curve.at(t * t))
            }

            pub fn positive(x: F) -> F {
                x * x + c(0.5)
            }

            /// It stays between -0.71 and 0.71.
            pub fn wave(x: F) -> F {
                x / positive(x)
            }

            /// The slope is infinite only where the value is not taken.
            pub fn guarded(x: F) -> F {
                let root = (x + x.abs()).sqrt();
                if x > c(0.125) { root } else { x }
            }

            pub fn twice(x: F, step: impl Fn(F) -> F) -> F {
                step(step(x))
            }

            pub fn ratio(a: F, b: F) -> Option<F> {
                let divisor = (b.abs() > c(0.25)).then_some(b)?;
                Some(a / divisor)
            }

            pub fn choose(which: usize, a: F, b: F) -> Choice {
                match which {
                    0 => Choice::None,
                    1 => Choice::One(a),
                    _ => Choice::Two(a, b),
                }
            }

            pub fn nudge(target: &mut F, by: F) {
                if by > *target {
                    *target *= wave(by);
                    return;
                }
                *target -= by;
            }

            pub fn weighted(values: &[F]) -> F {
                values.iter().fold(c(0.0), |sum, &value| sum * c(-0.75) + value)
            }

            pub fn input(x: [F; 9]) -> Input {
                (x[0], v(x[1], x[2], x[3]), [x[4], x[5], x[6]], Pair { a: x[7], b: x[8] })
            }
        }
    };
}

with_common_items! {
    #[kernel_runtime::device]
    on_device {
        use kernel_runtime::autodiff::{jvp, requires_grad, stop_gradient, vjp};
        use kernel_runtime::{AtomicF32, Vec3, global_id, vec3};

        pub type F = f32;
        pub type V = Vec3<f32>;

        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Row {
            pub x: [f32; 9],
            pub tangent: [f32; 9],
            pub grad: [f32; 2],
            pub passes: u32,
        }

        pub fn c(x: f32) -> F {
            x
        }

        pub fn v(x: F, y: F, z: F) -> V {
            vec3(x, y, z)
        }

        pub fn slot(x: F) -> usize {
            (x.abs() * 2.5 + 0.3) as usize
        }

        pub fn frozen(x: F) -> F {
            stop_gradient(x)
        }

        /// Each row gets the gradient, the results of both modes, and their tangents.
        pub fn both_modes(
            f: impl Fn(Input, &[F], usize) -> (F, F),
            rows: &[Row],
            w: &[f32],
            grad: &[AtomicF32],
            out: &mut [[f32; 15]],
        ) {
            let i = global_id().x;
            let (row, n) = (rows[i], rows[i].passes as usize);
            let marked = |x: Input| f(x, requires_grad(w, &grad[4 * i..]), n);
            let (y, (s, u, a, p)) = vjp(marked, input(row.x), (row.grad[0], row.grad[1]));
            let (z, dz) = jvp(|x| f(x, w, n), input(row.x), input(row.tangent));
            out[i] = [s, u.x, u.y, u.z, a[0], a[1], a[2], p.a, p.b, y.0, y.1, z.0, z.1, dz.0, dz.1];
        }
    }
}

with_common_items! {
    on_host {
        pub use crate::derivatives::dual::{Dual as F, Vector as V};

        pub fn c(x: f32) -> F {
            F::new(x.into(), None)
        }

        pub fn v(x: F, y: F, z: F) -> V {
            V { x, y, z }
        }

        pub fn slot(x: F) -> usize {
            (x.value.abs() * 2.5 + 0.3) as usize
        }

        pub fn frozen(x: F) -> F {
            F::new(x.value, None)
        }
    }
}
