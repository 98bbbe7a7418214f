//! Subgroup operations.

use super::operation::method;
use super::shape::{Shape, UNIFORM};
use super::term::Term;
use super::writer::Writer;
use crate::ir::{Constant, Scalar, Subgroup};

impl Writer<'_> {
    pub fn subgroup(
        &self,
        op: Subgroup,
        scalar: Scalar,
        values: &[Vec<Term>],
        shape: Shape,
    ) -> Vec<Term> {
        use Subgroup::*;
        let (value, active) = (values[0][0].lanes(), self.scopes.mask().text);
        let (combine, identity) = combination(op, scalar);
        let present = format!("{active}.select({value}, S::splat(simd, {identity}))");
        let scan = format!("{present}.scan({identity}, Word::{combine})");
        let from = |method| {
            let own = Term::new("0u32", Shape::Linear(1));
            format!("{value}.shuffle({})", own.call(method, &[&values[1][0]], Shape::Varying).text)
        };
        let text = match op {
            Ballot => format!("{present}.bits()"),
            InclusiveSum | InclusiveProduct => scan,
            ExclusiveSum | ExclusiveProduct => format!("{scan}.move_up(1, {identity})"),
            BroadcastFirst => format!("{value}.first()"),
            Broadcast | Shuffle if shape == UNIFORM => {
                format!("{value}.lane({})", values[1][0].text)
            }
            Broadcast | Shuffle => format!("{value}.shuffle({})", values[1][0].lanes()),
            ShuffleXor => from("xor"),
            ShuffleUp => from("sub_u32"),
            ShuffleDown => from("add_u32"),
            _ => format!("{present}.reduce(Word::{combine})"),
        };
        let mut words = vec![Term::new(text, shape)];
        if op == Ballot {
            words.resize(4, Term::constant(0));
        }
        words
    }
}

/// The method that combines two lanes, and the word that changes nothing in it.
fn combination(op: Subgroup, scalar: Scalar) -> (String, u32) {
    use Subgroup::*;
    let [least, greatest] = match scalar {
        Scalar::F32 => [f32::NEG_INFINITY, f32::INFINITY].map(f32::to_bits),
        Scalar::I32 => [i32::MIN, i32::MAX].map(i32::cast_unsigned),
        _ => [0, u32::MAX],
    };
    let (name, identity) = match op {
        Sum | InclusiveSum | ExclusiveSum => ("add", 0),
        Product | InclusiveProduct | ExclusiveProduct => {
            ("mul", Constant::from_integer(scalar, 1).bits as u32)
        }
        Min => ("min", greatest),
        Max => ("max", least),
        And | All => return ("and".into(), u32::MAX),
        Xor => return ("xor".into(), 0),
        _ => return ("or".into(), 0),
    };
    (method(name, scalar).unwrap_or_default(), identity)
}
