//! Arithmetic on derivatives, one scalar at a time.
//!
//! Where a branch, a choice or a kink cuts a path, its derivative is a zero that must stay one, even if
//! the path has an infinite or NaN slope further on. So a term says whether it may be such a zero, and
//! only those terms pay for a test.

use std::mem;

use super::activity::Activity;
use crate::ir::BinaryOp::*;
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Term {
    pub value: Operand,
    pub may_be_cut: bool,
}

/// A value's derivative, by lanes. `None` is a zero that is known at build time.
pub type Lanes = [Option<Term>; 4];

/// One step of the chain rule.
#[derive(Clone, Copy)]
pub enum Factor {
    Negated,
    Times(Operand),
    Over(Operand),
    /// A slope that cuts the path where it is zero.
    Gate(Operand),
    /// The path is cut unless the condition has this value.
    When(Operand, bool),
    /// Between two widths, from whichever the term has.
    Convert(Scalar, Scalar),
}

pub struct Writer<'a> {
    pub builder: &'a mut Builder,
    pub outer: &'a [Level],
    pub level: Level,
    pub activity: Activity,
}

impl Term {
    pub fn seed(value: Operand) -> Option<Self> {
        (!is_constant(value, 0.0)).then_some(Self { value, may_be_cut: false })
    }
}

fn is_constant(operand: Operand, value: f64) -> bool {
    operand.constant().is_some_and(|constant| constant.float() == value)
}

/// The type of a value's derivative. A `u32` that has one holds the bits of a half float.
pub fn derivative_type(ty: Type) -> Type {
    match ty {
        Type::Vector(_, lanes) => Type::Vector(Scalar::F32, lanes),
        Type::Scalar(Scalar::F64) => ty,
        _ => Scalar::F32.into(),
    }
}

impl Writer<'_> {
    /// A constant of the type of the operand's derivative.
    pub fn constant(&self, like: Operand, value: f64) -> Operand {
        Constant::from_float(derivative_type(self.builder.type_of(like)).scalar(), value).into()
    }

    pub fn or_zero(&self, term: Option<Term>, like: Operand) -> Operand {
        term.map_or(self.constant(like, 0.0), |term| term.value)
    }

    pub fn sum(&mut self, a: Option<Term>, b: Option<Term>) -> Option<Term> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        let value = self.builder.binary(Add, a.value, b.value);
        Some(Term { value, may_be_cut: a.may_be_cut && b.may_be_cut })
    }

    pub fn scale(&mut self, term: Term, factors: &[Factor]) -> Option<Term> {
        factors.iter().try_fold(term, |term, &factor| self.apply(term, factor))
    }

    fn apply(&mut self, term: Term, factor: Factor) -> Option<Term> {
        let Term { value, mut may_be_cut } = term;
        let (zero, one) = (self.constant(value, 0.0), self.constant(value, 1.0));
        let is_finite = |slope: Operand| slope.constant().is_some_and(|it| it.float().is_finite());
        let value = match factor {
            Factor::Negated => self.builder.emit(Op::Negate, &[value], self.builder.type_of(value)),
            Factor::Convert(a, b) => self
                .builder
                .convert(value, if self.builder.type_of(value) == a.into() { b } else { a }),
            Factor::When(condition, holds) => {
                may_be_cut = true;
                let [then, otherwise] = if holds { [value, zero] } else { [zero, value] };
                self.builder.select(condition, then, otherwise)
            }
            Factor::Times(slope) | Factor::Gate(slope) if slope == one => value,
            Factor::Gate(slope) if is_constant(slope, 0.0) => return None,
            Factor::Times(slope) | Factor::Gate(slope) if is_finite(slope) => {
                self.builder.binary(Mul, value, slope)
            }
            Factor::Times(slope) if !may_be_cut && value == one => slope,
            Factor::Times(slope) if !may_be_cut => self.builder.binary(Mul, value, slope),
            Factor::Over(divisor) if !may_be_cut => self.builder.binary(Div, value, divisor),
            Factor::Over(divisor) => {
                let slope = self.builder.binary(Div, one, divisor);
                return self.apply(term, Factor::Times(slope));
            }
            Factor::Times(slope) => self.product([value, slope], [true, false]),
            Factor::Gate(slope) => {
                self.product([value, slope], [mem::replace(&mut may_be_cut, true), true])
            }
        };
        Some(Term { value, may_be_cut })
    }

    /// A product that is zero if a factor which `cuts` is, whatever the other.
    fn product(&mut self, factors: [Operand; 2], cuts: [bool; 2]) -> Operand {
        let zero = self.constant(factors[0], 0.0);
        let [a, b] = [(0, 1), (1, 0)].map(|(own, other)| {
            let is_cut = cuts[other].then(|| self.builder.binary(Eq, factors[other], zero));
            is_cut.map_or(factors[own], |is_cut| self.builder.select(is_cut, zero, factors[own]))
        });
        // The tests are no part of the function that a second differentiation must see.
        let (product, [first, second]) = (self.builder.binary(Mul, a, b), factors);
        self.builder.with_slopes(self.outer, Rule::Gates, product, &[first, second, second, first])
    }

    pub fn lane(&mut self, operand: Operand, lane: usize) -> Operand {
        match self.builder.type_of(operand) {
            Type::Vector(scalar, _) => self.builder.emit(Op::Extract(lane), &[operand], scalar),
            _ => operand,
        }
    }

    /// A value of type `ty` with these lanes.
    pub fn gather(&mut self, lanes: Lanes, ty: Type) -> Operand {
        let zero = Constant::from_bits(ty.scalar(), 0).into();
        let lanes = lanes.map(|lane| lane.map_or(zero, |term| term.value));
        match ty {
            Type::Vector(_, count) => self.builder.emit(Op::Compose, &lanes[..count.into()], ty),
            _ => lanes[0],
        }
    }

    /// The lanes of a derivative that comes from memory.
    pub fn scatter(&mut self, value: Operand) -> Lanes {
        let count = self.builder.type_of(value).lanes() as usize;
        std::array::from_fn(|lane| {
            (lane < count).then(|| Term { value: self.lane(value, lane), may_be_cut: true })
        })
    }

    /// Declares a variable like `id`, after `change` has edited its description.
    pub fn declare_like(
        &mut self,
        id: VariableId,
        change: impl FnOnce(&mut Variable),
    ) -> VariableId {
        let mut variable = self.builder.module.variables[id.0].clone();
        change(&mut variable);
        let new = self.builder.module.new_variable(variable);
        self.builder.block.push(Statement::Declare(new));
        new
    }

    /// Declares the derivative of a variable, as zeros.
    pub fn declare_derivative(&mut self, id: VariableId) -> VariableId {
        let new = self.declare_like(id, |variable| {
            variable.name.insert_str(0, "d_");
            variable.element = derivative_type(variable.element);
        });
        let zero = self.gather([None; 4], self.builder.module.variables[new.0].element);
        self.store(new, &[], zero);
        new
    }

    /// Declares a variable that holds `value`.
    pub fn local(&mut self, name: &str, value: Operand) -> VariableId {
        let (ty, site) = (self.builder.type_of(value), self.builder.site);
        let id = self.builder.module.new_local(name, ty, site);
        self.builder.block.extend([Statement::Declare(id), Statement::store(id, value, site)]);
        id
    }

    /// Unlike the builder's, this and `store` keep no track of constants, which lowering does by block.
    pub fn load(&mut self, id: VariableId, indices: &[Operand]) -> Operand {
        let ty = self.builder.module.variables[id.0].type_at(indices.len());
        self.builder.emit(Op::Load(Location::Variable(id)), indices, ty)
    }

    pub fn store(&mut self, id: VariableId, indices: &[Operand], value: Operand) {
        self.builder.push(None, Op::Store(Location::Variable(id)), &[indices, &[value]].concat());
    }

    /// Runs `body` in loops over all the elements under `indices`, with the indices of each.
    pub fn each_element(
        &mut self,
        id: VariableId,
        indices: &[Operand],
        body: &mut dyn FnMut(&mut Self, &[Operand]),
    ) {
        let Some(&length) = self.builder.module.variables[id.0].dimensions.get(indices.len())
        else {
            return body(self, indices);
        };
        repeat(self, [0.into(), length.into()], |writer, index, _| {
            writer.each_element(id, &[indices, &[index]].concat(), body)
        });
    }
}

/// A pass that appends to a block.
pub trait Writes {
    fn builder(&mut self) -> &mut Builder;
}

impl Writes for Writer<'_> {
    fn builder(&mut self) -> &mut Builder {
        self.builder
    }
}

/// The statements that `write` appends.
pub fn nested<P: Writes>(pass: &mut P, write: impl FnOnce(&mut P)) -> Block {
    let outer = mem::take(&mut pass.builder().block);
    write(pass);
    mem::replace(&mut pass.builder().block, outer)
}

/// Appends a branch with no `else`.
pub fn when<P: Writes>(pass: &mut P, condition: Operand, write: impl FnOnce(&mut P)) {
    let (site, then) = (pass.builder().site, nested(pass, write));
    pass.builder().block.push(Statement::If { condition, then, otherwise: Vec::new(), site });
}

/// Appends a loop. `write` gets its counter and its label.
pub fn repeat<P: Writes>(
    pass: &mut P,
    [start, end]: [Operand; 2],
    write: impl FnOnce(&mut P, Operand, Label),
) {
    let Builder { module, site, .. } = pass.builder();
    let (site, label, value) = (*site, module.new_label(), module.new_value(Scalar::U32.into()));
    let body = nested(pass, |pass| write(pass, Operand::Value(value), label));
    let counter = Some(Counter { value, start, end, step: None });
    pass.builder().block.push(Statement::Loop { label, counter, body, site });
}
