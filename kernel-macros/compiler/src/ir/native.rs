//! The operations of native code, in terms of those that every back end has.

use std::mem;

use super::BinaryOp::{Add, BitAnd, BitOr, BitXor, Eq, Mul, Shl, Shr, Sub};
use super::*;

/// Flipping each byte's sign bit takes 128 from a `u8`.
const SIGNS: u32 = 0x8080_8080;

impl Module {
    /// Gives whether there were any. The module is then left with dead code.
    pub fn without_native(&mut self) -> bool {
        let mut has_any = false;
        self.each_instruction(|instruction| has_any |= matches!(instruction.op, Op::Native(_)));
        if has_any {
            self.each_body(|module, body, _| *body = Speller::block(module, mem::take(body)));
        }
        has_any
    }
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
            for inner in statement.blocks_mut() {
                *inner = Self::block(speller.module, mem::take(inner));
            }
            if let Statement::Do(instruction) = &mut statement
                && let Op::Native(op) = instruction.op
            {
                speller.site = instruction.site;
                let Some(value) = speller.spell(op, &instruction.operands) else { continue };
                (instruction.op, instruction.operands) = (Op::Copy, vec![value]);
            }
            speller.block.push(statement);
        }
        speller.block
    }

    fn spell(&mut self, op: Native, operands: &[Operand]) -> Option<Operand> {
        Some(match (op, operands) {
            (Native::DotU8I8, &[unsigned, signed, sum]) => {
                let lowered = self.binary(BitXor, unsigned, SIGNS);
                let [dot, offset] = [lowered, SIGNS.into()].map(|bytes| self.dot(bytes, signed));
                let dot = self.binary(Sub, dot, offset);
                self.binary(Add, sum, dot)
            }
            (Native::DotU4I8, &[nibbles, low, high, sum]) => {
                [(0u32, low), (4, high)].into_iter().fold(sum, |sum, (shift, signed)| {
                    let bytes = self.field(nibbles, shift.into(), 0x0f0f_0f0f);
                    let dot = self.dot(bytes, signed);
                    self.binary(Add, sum, dot)
                })
            }
            (Native::DotI16, &[a, b, sum]) => [16u32, 0].into_iter().fold(sum, |sum, shift| {
                let [a, b] = [a, b].map(|pair| {
                    let high = self.binary(Shl, pair, shift);
                    let high = self.emit(Op::Bitcast, &[high], Scalar::I32);
                    self.binary(Shr, high, 16u32)
                });
                let product = self.binary(Mul, a, b);
                self.binary(Add, sum, product)
            }),
            (Native::LookUp, &[indices, a, b, c, d]) => {
                [0u32, 8, 16, 24].into_iter().fold(0.into(), |bytes, at| {
                    let [first, second] =
                        [[a, b], [c, d]].map(|words| self.pick(indices, at + 2, words));
                    let word = self.pick(indices, at + 3, [first, second]);
                    let place = self.field(indices, at.into(), 3);
                    let shift = self.binary(Shl, place, 3u32);
                    let byte = self.field(word, shift, 0xff);
                    let byte = self.binary(Shl, byte, at);
                    self.binary(BitOr, bytes, byte)
                })
            }
            _ => return None,
        })
    }

    /// The one that a bit of `word` names.
    fn pick(&mut self, word: Operand, bit: u32, [first, second]: [Operand; 2]) -> Operand {
        let bit = self.binary(BitAnd, word, 1u32 << bit);
        let is_clear = self.emit(Op::Binary(Eq), &[bit, 0.into()], Scalar::Bool);
        self.emit(Op::Select, &[is_clear, first, second], Scalar::U32)
    }

    fn field(&mut self, word: Operand, shift: Operand, mask: u32) -> Operand {
        let shifted = self.binary(Shr, word, shift);
        self.binary(BitAnd, shifted, mask)
    }

    fn dot(&mut self, a: Operand, b: Operand) -> Operand {
        self.emit(Op::Math(Math::DotI8), &[a, b], Scalar::I32)
    }

    fn binary(&mut self, op: BinaryOp, a: Operand, b: impl Into<Operand>) -> Operand {
        self.emit(Op::Binary(op), &[a, b.into()], self.module.type_of(a).scalar())
    }

    fn emit(&mut self, op: Op, operands: &[Operand], scalar: Scalar) -> Operand {
        fold(op, operands, scalar.into()).unwrap_or_else(|| {
            let (result, site) = (self.module.new_value(scalar.into()), self.site);
            let operands = operands.to_vec();
            self.block.push(Statement::Do(Instruction {
                result: Some(result),
                op,
                operands,
                site,
            }));
            Operand::Value(result)
        })
    }
}
