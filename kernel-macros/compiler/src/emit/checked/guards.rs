//! Has the checked device run what a shader runs, and check each index that the shader does not.
//!
//! This is how the tests verify the optimiser's proofs.

use std::mem;

use crate::ir::*;

/// The optimised module, with its guards as ordinary code and a check before each bare access.
pub fn spelled_out(mut module: Module) -> Module {
    module.each_body(|module, body, _| *body = Speller::block(module, mem::take(body)));
    module
}

struct Speller<'m> {
    module: &'m mut Module,
    block: Block,
    site: Site,
}

impl Speller<'_> {
    fn block(module: &mut Module, block: Block) -> Block {
        let mut speller = Speller { module, block: Block::new(), site: Site::default() };
        for mut statement in block {
            if let Statement::Do(instruction) = &mut statement {
                speller.site = instruction.site;
                speller.prepare(instruction);
            }
            for inner in statement.blocks_mut() {
                *inner = Self::block(speller.module, mem::take(inner));
            }
            speller.block.push(statement);
        }
        speller.block
    }

    fn prepare(&mut self, Instruction { op, operands, .. }: &mut Instruction) {
        match (*op, op.location()) {
            (Op::Clamp, _) => *op = Op::Math(Math::Min),
            // As in WGSL, a divisor of 0 counts as 1.
            (Op::Binary(BinaryOp::Div | BinaryOp::Rem), _)
                if let ty @ Type::Scalar(scalar) = self.module.type_of(operands[1])
                    && !scalar.is_float() =>
            {
                let [zero, one] = [0, 1].map(|it| Constant::from_integer(scalar, it).into());
                let is_zero =
                    self.emit(Op::Binary(BinaryOp::Eq), &[operands[1], zero], Scalar::Bool);
                operands[1] = self.emit(Op::Select, &[is_zero, one, operands[1]], ty);
            }
            (_, Some(Location::Variable(id))) => {
                let Variable { dimensions, element, .. } = self.module.variables[id.0].clone();
                if op.is_tile() {
                    // The device counts a stride in scalars.
                    let (stride, lanes) = (&mut operands[dimensions.len()], element.lanes().into());
                    *stride = self.emit(Op::Binary(BinaryOp::Mul), &[*stride, lanes], Scalar::U32);
                }
                let lengths = dimensions.into_iter().chain([element.lanes()]);
                for (&index, length) in
                    operands[..op.index_count(operands.len())].iter().zip(lengths)
                {
                    let check = self.check(SubjectName::Variable(id), index, length.into());
                    self.block.push(check);
                }
            }
            (_, Some(Location::Buffer(buffer, access, guard))) if !op.is_tile() => {
                let (name, length) =
                    (SubjectName::Buffer(buffer), Operand::Input(Input::Length(buffer)));
                let room = self.module.buffers[buffer].element_bytes - access.bytes() + 1;
                let offset = self.check(name.clone(), operands[1], room.into());
                let then = vec![self.check(name, operands[0], length)];
                let condition = match self.module.test.resolve(buffer, guard) {
                    Guard::UnlessInBounds => Operand::Input(Input::InBounds),
                    guard => (guard == Guard::Never).into(),
                };
                let (otherwise, site) = (Block::new(), self.site);
                self.block.extend([offset, Statement::If { condition, then, otherwise, site }]);
                // The device itself drops a write past the end.
                if let Op::Load(_) | Op::Atomic(AtomicOp::Load, _) = op {
                    let last =
                        self.emit(Op::Binary(BinaryOp::Sub), &[length, 1.into()], Scalar::U32);
                    operands[0] = self.emit(Op::Math(Math::Min), &[operands[0], last], Scalar::U32);
                }
            }
            _ => {}
        }
    }

    fn instruction(&self, result: Option<ValueId>, op: Op, operands: &[Operand]) -> Statement {
        Statement::Do(Instruction { result, op, operands: operands.to_vec(), site: self.site })
    }

    fn emit(&mut self, op: Op, operands: &[Operand], ty: impl Into<Type>) -> Operand {
        let result = self.module.new_value(ty.into());
        self.block.push(self.instruction(Some(result), op, operands));
        Operand::Value(result)
    }

    fn check(&mut self, name: SubjectName, index: Operand, length: Operand) -> Statement {
        self.module.checks.push(Check::Index(Subject { name, is_part: false }));
        self.instruction(None, Op::Check(self.module.checks.len() - 1), &[index, length])
    }
}
