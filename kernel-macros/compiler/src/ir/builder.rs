//! Appends instructions to a module, folding what it can.

use std::collections::HashMap;

use super::*;

#[derive(Default)]
pub struct Builder {
    pub module: Module,
    pub block: Block,
    /// How many blocks are open around `block`.
    pub depth: usize,
    pub site: Site,
    pub knowledge: Knowledge,
    composed: HashMap<ValueId, Vec<Operand>>,
    /// Choices between two constants, as an enum's tag often is.
    selected: HashMap<ValueId, [Operand; 3]>,
    extracted: HashMap<ValueId, (Operand, usize)>,
}

/// The constants that private variables are sure to hold at the end of the current block.
#[derive(Default)]
pub struct Knowledge {
    constants: Constants,
    stored: Vec<VariableId>,
}

/// By variable, and then by indices.
type Constants = HashMap<VariableId, HashMap<Vec<Operand>, Constant>>;

pub struct Suspended(Constants, usize);

impl Knowledge {
    pub fn mark(&self) -> usize {
        self.stored.len()
    }

    /// For where paths meet, and some have not made the stores since `mark`.
    pub fn forget_since(&mut self, mark: usize) {
        for variable in &self.stored[mark..] {
            self.constants.remove(variable);
        }
    }

    /// For the top of a loop, whose stores are not yet known. Gives what held before it.
    pub fn suspend(&mut self) -> Suspended {
        Suspended(std::mem::take(&mut self.constants), self.mark())
    }

    /// For the end of a loop: all that it did not store still holds.
    pub fn resume(&mut self, Suspended(constants, mark): Suspended) {
        self.constants = constants;
        self.forget_since(mark);
    }
}

fn are_constant(operands: &[Operand]) -> bool {
    operands.iter().all(|operand| operand.constant().is_some())
}

impl Builder {
    pub fn type_of(&self, operand: Operand) -> Type {
        self.module.type_of(operand)
    }

    pub fn emit(&mut self, op: Op, operands: &[Operand], ty: impl Into<Type>) -> Operand {
        let ty = ty.into();
        fold(op, operands, ty).unwrap_or_else(|| {
            let result = self.module.new_value(ty);
            self.push(Some(result), op, operands);
            Operand::Value(result)
        })
    }

    pub fn push(&mut self, result: Option<ValueId>, op: Op, operands: &[Operand]) {
        let (operands, site) = (operands.to_vec(), self.site);
        self.block.push(Statement::Do(Instruction { result, op, operands, site }));
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: impl Into<Operand>) -> Operand {
        let b = b.into();
        if let (BinaryOp::Eq, Operand::Value(choice), Some(_)) = (op, a, b.integer())
            && let Some(&[condition, then, otherwise]) = self.selected.get(&choice)
        {
            let [then, otherwise] = [then, otherwise].map(|constant| Operand::from(constant == b));
            return self.select(condition, then, otherwise);
        }
        let ty = match self.type_of(b) {
            _ if op.is_comparison() => Scalar::Bool.into(),
            vector @ Type::Vector(..) => vector,
            _ => self.type_of(a),
        };
        self.emit(Op::Binary(op), &[a, b], ty)
    }

    pub fn math(&mut self, math: Math, operands: &[Operand]) -> Operand {
        self.emit(Op::Math(math), operands, self.type_of(operands[0]))
    }

    pub fn not(&mut self, operand: Operand) -> Operand {
        self.emit(Op::Not, &[operand], self.type_of(operand))
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        if otherwise == false.into() {
            self.binary(BinaryOp::BitAnd, condition, then)
        } else if then == true.into() {
            self.binary(BinaryOp::BitOr, condition, otherwise)
        } else if (then, otherwise) == (false.into(), true.into()) {
            self.not(condition)
        } else {
            let choice = self.emit(Op::Select, &[condition, then, otherwise], self.type_of(then));
            if let (Operand::Value(value), Some(_), Some(_)) =
                (choice, then.integer(), otherwise.integer())
            {
                self.selected.insert(value, [condition, then, otherwise]);
            }
            choice
        }
    }

    pub fn convert(&mut self, operand: Operand, to: Scalar) -> Operand {
        let from = self.type_of(operand).scalar();
        // Width and sign change in separate steps, so that no driver must choose how to extend.
        let step = match (from, to) {
            _ if from == to => return operand,
            (Scalar::I32, Scalar::U64) => Scalar::I64,
            (Scalar::U32, Scalar::I64) => Scalar::U64,
            (Scalar::I64, Scalar::U32) => Scalar::I32,
            (Scalar::U64, Scalar::I32) | (Scalar::Bool, Scalar::U64 | Scalar::I64) => Scalar::U32,
            _ => return self.emit(Op::Convert, &[operand], to),
        };
        let between = self.convert(operand, step);
        self.convert(between, to)
    }

    pub fn bitcast(&mut self, operand: Operand, to: Scalar) -> Operand {
        let from = self.type_of(operand).scalar();
        if from.is_float() == to.is_float() {
            self.convert(operand, to)
        } else {
            self.emit(Op::Bitcast, &[operand], to)
        }
    }

    pub fn compose(&mut self, lanes: &[Operand]) -> Operand {
        let ty = Type::Vector(self.type_of(lanes[0]).scalar(), lanes.len() as u8);
        let origin = |lane: &Operand| match lane {
            Operand::Value(value) => self.extracted.get(value).copied(),
            _ => None,
        };
        if let Some((whole, _)) = origin(&lanes[0])
            && self.type_of(whole) == ty
            && lanes.iter().enumerate().all(|(index, lane)| origin(lane) == Some((whole, index)))
        {
            return whole;
        }
        let vector = self.module.new_value(ty);
        self.push(Some(vector), Op::Compose, lanes);
        self.composed.insert(vector, lanes.to_vec());
        Operand::Value(vector)
    }

    fn known_lanes(&self, vector: Operand) -> Option<&[Operand]> {
        let Operand::Value(vector) = vector else { return None };
        self.composed.get(&vector).map(Vec::as_slice)
    }

    pub fn extract(&mut self, vector: Operand, lane: usize) -> Operand {
        if let Some(lanes) = self.known_lanes(vector) {
            return lanes[lane];
        }
        let value = self.module.new_value(self.type_of(vector).scalar().into());
        self.push(Some(value), Op::Extract(lane), &[vector]);
        self.extracted.insert(value, (vector, lane));
        Operand::Value(value)
    }

    /// The lanes of a vector, or a scalar by itself.
    pub fn lanes(&mut self, operand: Operand) -> Vec<Operand> {
        match self.type_of(operand) {
            Type::Vector(_, lanes) => {
                (0..lanes.into()).map(|lane| self.extract(operand, lane)).collect()
            }
            _ => vec![operand],
        }
    }

    /// The scalars of a constant, or of a vector of constants.
    pub fn constants(&self, operand: Operand) -> Option<Vec<Constant>> {
        self.known_lanes(operand).unwrap_or(&[operand]).iter().map(|lane| lane.constant()).collect()
    }

    /// `value`, with a rule for each of these differentiations.
    pub fn with_slopes(
        &mut self,
        levels: &[Level],
        rule: Rule,
        value: Operand,
        pairs: &[Operand],
    ) -> Operand {
        levels.iter().fold(value, |value, &level| {
            let result = self.module.new_value(self.type_of(value));
            self.push(Some(result), Op::Derivative(level, rule), &[&[value], pairs].concat());
            Operand::Value(result)
        })
    }

    /// The slope of a float by itself.
    pub fn unit_slope(&self, float: Operand) -> Operand {
        let is_double = self.type_of(float) == Scalar::F64.into();
        Constant::from_float(if is_double { Scalar::F64 } else { Scalar::F32 }, 1.0).into()
    }

    /// Applies `update` to the `scalar` in an unsigned atomic, by exchanges until nobody has come between.
    /// Gives the old word.
    pub fn update_atomic(
        &mut self,
        word: Location,
        indices: &[Operand],
        scalar: Scalar,
        update: impl FnOnce(&mut Self, Operand) -> Operand,
    ) -> Operand {
        let (site, label) = (self.site, self.module.new_label());
        let seen = self.module.new_local("", Scalar::U32.into(), site);
        self.block.push(Statement::Declare(seen));
        let first = self.emit(Op::Atomic(AtomicOp::Load, word), indices, Scalar::U32);
        self.store(seen, &[], first);

        let outer = std::mem::take(&mut self.block);
        let old = self.load(seen, &[]);
        let held = self.bitcast(old, scalar);
        let new = update(self, held);
        let operands = [indices, &[old, self.bitcast(new, Scalar::U32)]].concat();
        let found = self.emit(Op::Atomic(AtomicOp::CompareExchange, word), &operands, Scalar::U32);
        let condition = self.binary(BinaryOp::Eq, found, old);
        let (then, otherwise) = (vec![Statement::Break(label)], Vec::new());
        self.block.push(Statement::If { condition, then, otherwise, site });
        self.store(seen, &[], found);
        let body = std::mem::replace(&mut self.block, outer);

        self.block.push(Statement::Loop { label, counter: None, body, site });
        self.load(seen, &[])
    }

    pub fn load(&mut self, id: VariableId, indices: &[Operand]) -> Operand {
        if let Some(constant) =
            self.knowledge.constants.get(&id).and_then(|known| known.get(indices))
        {
            return (*constant).into();
        }
        let ty = self.module.variables[id.0].type_at(indices.len());
        self.emit(Op::Load(Location::Variable(id)), indices, ty)
    }

    pub fn store(&mut self, id: VariableId, indices: &[Operand], value: Operand) {
        self.push(None, Op::Store(Location::Variable(id)), &[indices, &[value]].concat());
        let Variable { space: Space::Private, element: Type::Scalar(_), dimensions, .. } =
            &self.module.variables[id.0]
        else {
            return;
        };
        self.knowledge.stored.push(id);
        let known = self.knowledge.constants.entry(id).or_default();
        match (value.constant(), dimensions.get(indices.len()..).unwrap_or_default()) {
            _ if !are_constant(indices) => *known = HashMap::new(),
            (Some(constant), []) => _ = known.insert(indices.to_vec(), constant),
            (None, []) => _ = known.remove(indices),
            (Some(constant), &[length]) => {
                known
                    .extend((0..length).map(|last| ([indices, &[last.into()]].concat(), constant)));
            }
            _ => *known = HashMap::new(),
        }
    }
}
