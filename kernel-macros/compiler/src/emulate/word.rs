//! Builds IR from Rust's own operators, so that arithmetic on words reads as arithmetic.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops;

use crate::ir::*;

/// What a 64-bit integer becomes.
pub const PAIR: Type = Type::Vector(Scalar::U32, 2);

/// Appends to a module, folding what it can. Each [`Word`] shares it.
#[derive(Default)]
pub struct Builder {
    module: RefCell<Module>,
    block: RefCell<Block>,
    site: Cell<Site>,
    /// The words of each vector that was composed here.
    composed: RefCell<HashMap<Operand, [Operand; 2]>>,
    helpers: RefCell<HashMap<&'static str, usize>>,
}

/// A `u32`, or the `bool` that a comparison gives.
#[derive(Clone, Copy)]
pub struct Word<'b> {
    builder: &'b Builder,
    operand: Operand,
}

#[derive(Clone, Copy)]
pub struct Pair<'b> {
    pub low: Word<'b>,
    pub high: Word<'b>,
}

impl Builder {
    pub fn new(module: Module) -> Self {
        Self { module: module.into(), ..Self::default() }
    }

    pub fn finish(self) -> Module {
        self.module.into_inner()
    }

    /// Sets the site of the instructions that follow.
    pub fn locate(&self, site: Site) {
        self.site.set(site);
    }

    pub fn push(&self, statement: Statement) {
        self.block.borrow_mut().push(statement);
    }

    /// The statements that `build` makes, and its result.
    pub fn nested<T>(&self, build: impl FnOnce() -> T) -> (Block, T) {
        let outer = self.block.take();
        let result = build();
        (self.block.replace(outer), result)
    }

    pub fn emit(&self, op: Op, operands: &[Operand], ty: impl Into<Type>) -> Operand {
        let ty = ty.into();
        fold(op, operands, ty).unwrap_or_else(|| {
            let result = self.module.borrow_mut().new_value(ty);
            let (operands, site) = (operands.to_vec(), self.site.get());
            self.push(Statement::Do(Instruction { result: Some(result), op, operands, site }));
            Operand::Value(result)
        })
    }

    /// A private variable that holds `value`.
    pub fn declare(&self, name: &str, value: Operand) -> VariableId {
        let (ty, site) = (self.type_of(value), self.site.get());
        let variable = self.module.borrow_mut().new_local(name, ty, site);
        self.push(Statement::Declare(variable));
        self.push(Statement::store(variable, value, site));
        variable
    }

    /// Keeps the user's name for a value that `operand` replaces.
    pub fn name_like(&self, operand: Operand, replaced: ValueId) {
        let values = &mut self.module.borrow_mut().values;
        if let (Operand::Value(value), Some(name)) = (operand, values[replaced.0].name.clone()) {
            values[value.0].name.get_or_insert(name);
        }
    }

    pub fn add_function(&self, function: Function) -> usize {
        let functions = &mut self.module.borrow_mut().functions;
        functions.push(function);
        functions.len() - 1
    }

    /// Calls the helper function `name`. At its first call, `define` makes it from its parameters.
    pub fn call<const N: usize, R: Into<Operand>>(
        &self,
        name: &'static str,
        arguments: [Operand; N],
        define: impl FnOnce([Operand; N]) -> R,
    ) -> Operand {
        let known = self.helpers.borrow().get(name).copied();
        let index = known.unwrap_or_else(|| {
            let types = arguments.map(|argument| self.type_of(argument));
            let parameters = types.map(|ty| self.module.borrow_mut().new_value(ty));
            for (parameter, name) in parameters.iter().zip(["a", "b"]) {
                self.module.borrow_mut().values[parameter.0].name = Some(name.into());
            }
            let (body, result) = self.nested(|| define(parameters.map(Operand::Value)).into());
            let (parameters, site) = (parameters.into(), self.site.get());
            self.add_function(Function {
                name: name.into(),
                parameters,
                body,
                result,
                site,
                rounds_to: None,
            })
        });
        self.helpers.borrow_mut().insert(name, index);
        let result = self.module.borrow().functions[index].result;
        self.emit(Op::Call(index), &arguments, self.type_of(result))
    }

    pub fn word(&self, operand: impl Into<Operand>) -> Word<'_> {
        Word { builder: self, operand: operand.into() }
    }

    pub fn pair(&self, vector: Operand) -> Pair<'_> {
        let known = self.composed.borrow().get(&vector).copied();
        let lane = |lane| self.emit(Op::Extract(lane), &[vector], Scalar::U32);
        let [low, high] = known.unwrap_or_else(|| [0, 1].map(lane)).map(|word| self.word(word));
        Pair { low, high }
    }

    fn type_of(&self, operand: Operand) -> Type {
        self.module.borrow().type_of(operand)
    }
}

impl<'b> Word<'b> {
    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    pub fn compare(self, op: BinaryOp, other: impl Into<Operand>) -> Self {
        self.apply(Op::Binary(op), &[other.into()], Scalar::Bool.into())
    }

    /// For a `bool`.
    pub fn select(self, then: impl Into<Operand>, otherwise: impl Into<Operand>) -> Self {
        self.apply(Op::Select, &[then.into(), otherwise.into()], Scalar::U32.into())
    }

    /// A `bool` as 0 or 1.
    pub fn to_bit(self) -> Self {
        self.apply(Op::Convert, &[], Scalar::U32.into())
    }

    pub fn leading_zeros(self) -> Self {
        self.apply(Op::Math(Math::LeadingZeros), &[], Scalar::U32.into())
    }

    fn apply(self, op: Op, others: &[Operand], ty: Type) -> Self {
        self.builder.word(self.builder.emit(op, &[&[self.operand], others].concat(), ty))
    }
}

macro_rules! operators {
    ($($op:ident $method:ident,)*) => {$(
        impl<R: Into<Operand>> ops::$op<R> for Word<'_> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                let ty = self.builder.type_of(self.operand);
                self.apply(Op::Binary(BinaryOp::$op), &[other.into()], ty)
            }
        }
    )*};
}

operators! {
    Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr,
}

impl ops::Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Op::Not, &[], self.builder.type_of(self.operand))
    }
}

impl From<Word<'_>> for Operand {
    fn from(word: Word) -> Self {
        word.operand
    }
}

impl From<Pair<'_>> for Operand {
    fn from(Pair { low, high }: Pair) -> Self {
        let words = [low.operand, high.operand];
        let vector = low.builder.emit(Op::Compose, &words, PAIR);
        low.builder.composed.borrow_mut().insert(vector, words);
        vector
    }
}
