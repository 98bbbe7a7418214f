//! Random swizzles, masks and casts of vectors, and the maths that gives exact results.

use crate::code::Code;
use crate::scope::Generator;
use crate::types::{F32, LANES, Ty};

impl Generator {
    /// A vector of `count` `lane`s, which come from other vectors.
    pub fn shuffled(&mut self, lane: &Ty, count: usize, depth: usize) -> Code {
        let of = |lane: &Ty, count| Ty::Vector(Box::new(lane.clone()), count);
        let ty = of(lane, count);
        let cast = [("f32", ""), ("i32", "i"), ("u32", "u")];
        let cast = cast.into_iter().find(|(name, _)| *name == lane.to_string());
        match (self.rng.u32(0..4), cast) {
            (0, Some((_, prefix))) => {
                let from = if *lane == F32 { Ty::Integer("i8") } else { self.number_type() };
                self.expression(&of(&from, count), depth).then(format!(".as_{prefix}vec{count}()"))
            }
            (1, _) => {
                let other = of(&self.integer_type(), count);
                let [first, second] = [&ty, &other].map(|ty| {
                    let comparison = self.pick(&["eq", "ne", "lt", "le", "gt", "ge"]);
                    let (left, right) = (self.expression(ty, depth), self.expression(ty, 0));
                    left.then(format!(".cmp{comparison}({right})"))
                });
                let mask =
                    Code::binary(&first, self.pick(&["&", "|", "^"]), &Code::unary("!", &second));
                let (value, axis) = (self.expression(&ty, depth), self.pick(&LANES[..count]));
                let axis = axis.to_uppercase();
                Code::atom(format!("Vec{count}::select({mask}, {value}, Vec{count}::{axis})"))
            }
            (2, _) if ty == of(&F32, 3) => {
                // Half turns only change signs.
                let axis = self.pick(&["1.0, 0.0, 0.0", "0.0, 1.0, 0.0", "0.0, 0.0, -1.0"]);
                let turn = format!("kernel_runtime::math::Quat::from_xyzw({axis}, 0.0)");
                let value = self.expression(&ty, depth).then("");
                match self.rng.bool() {
                    true => Code::grouped(format!("{turn} * {value}")),
                    false => Code::atom(format!(
                        "Mat4::from_quat({turn}).inverse().transform_point3({value})"
                    )),
                }
            }
            _ => {
                let from = self.rng.usize(2..=4);
                let name = String::from_iter((0..count).map(|_| self.pick(&LANES[..from])));
                self.expression(&of(lane, from), depth).then(format!(".{name}()"))
            }
        }
    }

    /// A method of `value`, of any float type, through the bound `Float`.
    pub fn generic_maths(&mut self, value: &Code) -> Code {
        let body = self.pick(&[
            "x.floor()",
            "x.round()",
            "x.fract()",
            "x.powi(1).ceil()",
            "x.clamp(-T::ONE, T::ONE)",
            "T::ONE.copysign(x.abs() - T::PI)",
            "x.midpoint(T::ZERO)",
        ]);
        let name = self.unique_name();
        Code::grouped(format!("{{ fn {name}<T: Float>(x: T) -> T {{ {body} }} {name}({value}) }}"))
    }
}
