//! Loads and stores of a buffer's elements, in as few and as wide accesses as their layout allows.

use super::layout::{Layout, layout, stored_as};
use super::lowerer::{Flow, Lowerer};
use super::value::{At, Element, Place, Value};
use crate::infer::Ty;
use crate::ir::{self, Access, BinaryOp, Guard, Location, Op, Operand, Type};
use crate::scalar::Scalar;
use crate::syntax::ast::Builtin;

const COPIES_ATOMIC: &str = "an atomic cannot be copied: use `load` and `store`";

impl Element {
    pub fn location(self, access: Access) -> Location {
        Location::Buffer(self.buffer, access, Guard::Always)
    }
}

impl Lowerer<'_, '_> {
    pub fn layout(&self, ty: &Ty) -> Flow<Layout> {
        Ok(layout(self.types, ty, self.span())?)
    }

    /// The scalar that the shader declares the buffer with. Mixed and narrow ones go in words.
    pub fn storage(&mut self, buffer: usize) -> Flow<ir::Scalar> {
        let element = self.elements[buffer].clone();
        let scalar = self.layout(&element)?.scalar;
        self.f16.is_used |= scalar == Some(Scalar::F16);
        Ok(match scalar {
            Some(scalar) if scalar.bits() >= 32 || scalar == Scalar::F16 => self.register(scalar),
            _ => ir::Scalar::U32,
        })
    }

    /// The access that covers a value of `size` bytes when repeated, if whole words do.
    fn word_access(&mut self, element: Element, size: u32) -> Flow<Option<Access>> {
        let storage = self.storage(element.buffer)?;
        Ok(match 1 << (size | element.alignment).trailing_zeros() {
            bytes @ 4.. if storage == ir::Scalar::F16 => {
                Some(Access::Whole(Type::Vector(storage, bytes.min(8) / 2)))
            }
            _ if storage.bits() != 32 => None,
            4 => Some(Access::Whole(storage.into())),
            bytes @ (8 | 16) => Some(Access::Whole(Type::Vector(storage, bytes / 4))),
            _ => None,
        })
    }

    fn scalar_access(&mut self, element: Element, scalar: Scalar) -> Flow<Access> {
        Ok(match self.storage(element.buffer)? {
            ir::Scalar::U32 => Access::Narrow(scalar.bits() / 8),
            storage => Access::Whole(storage.into()),
        })
    }

    fn read(&mut self, element: Element, access: Access, offset: u32) -> Operand {
        let offset = self.builder.binary(BinaryOp::Add, element.offset, offset);
        self.builder.emit(Op::Load(element.location(access)), &[element.index, offset], access.ty())
    }

    fn write(&mut self, element: Element, access: Access, offset: u32, value: Operand) {
        let offset = self.builder.binary(BinaryOp::Add, element.offset, offset);
        self.builder.push(
            None,
            Op::Store(element.location(access)),
            &[element.index, offset, value],
        );
    }

    pub fn load_element(&mut self, element: Element, ty: &Ty) -> Flow<Value> {
        if let Some(integer) = stored_as(self.types, ty) {
            let stored = self.load_element(element, &integer.into())?;
            return self.interpret(ty, integer, &stored);
        }
        let size = self.layout(ty)?.size;
        if let Some(access) = self.word_access(element, size)? {
            let mut words = Vec::new();
            for offset in (0..size).step_by(access.bytes() as usize) {
                let chunk = self.read(element, access, offset);
                words.extend(self.builder.lanes(chunk));
            }
            return self.decode(ty, &words, 0);
        }
        let Some(scalar) = ty.as_scalar() else {
            let whole = Place { ty: ty.clone(), at: At::Element(element) };
            return self.build(ty, |lowerer, index, _| {
                let part = lowerer.part(&whole, index)?;
                lowerer.load(&part)
            });
        };
        let access = self.scalar_access(element, scalar)?;
        let loaded = self.read(element, access, 0);
        Ok(if let Access::Narrow(_) = access { self.with_bits(scalar, loaded) } else { loaded }
            .into())
    }

    pub fn store_element(&mut self, element: Element, ty: &Ty, value: &Value) -> Flow<()> {
        if !self.builder.module.buffers[element.buffer].is_writable {
            return self.ill_typed();
        }
        if let Some(integer) = stored_as(self.types, ty) {
            let stored = self.represent(ty, integer, value)?;
            return self.store_element(element, &integer.into(), &stored);
        }
        let size = self.layout(ty)?.size;
        if let Some(access) = self.word_access(element, size)? {
            let storage = access.ty().scalar();
            let mut words = vec![0.into(); (size * 8 / storage.bits()) as usize];
            self.encode(ty, value, &mut words, 0, storage)?;
            for (index, lanes) in (0..).zip(words.chunks(access.ty().lanes() as usize)) {
                let chunk = if let [word] = lanes { *word } else { self.builder.compose(lanes) };
                self.write(element, access, index * access.bytes(), chunk);
            }
        } else if let Some(scalar) = ty.as_scalar() {
            let (access, value) = (self.scalar_access(element, scalar)?, self.leaf(value)?);
            let value =
                if let Access::Narrow(_) = access { self.bits_of(scalar, value) } else { value };
            self.write(element, access, 0, value);
        } else {
            let whole = Place { ty: ty.clone(), at: At::Element(element) };
            for (index, part) in self.parts(value)?.iter().enumerate() {
                let target = self.part(&whole, index)?;
                self.store(&target, part)?;
            }
        }
        Ok(())
    }

    /// The `bool` or the enum that an integer stands for. A buffer may hold any integer there. A
    /// tag that names no variant is harmless, since the IR knows a tag only as an integer.
    fn interpret(&mut self, ty: &Ty, integer: Scalar, stored: &Value) -> Flow<Value> {
        let stored = self.leaf(stored)?;
        let Some(tag) = self.tag_type(ty)? else {
            return Ok(self.builder.binary(BinaryOp::Ne, stored, 0).into());
        };
        Ok(vec![self.cast(stored, integer, tag)?.into()].into())
    }

    /// The integer that stands for a `bool` or an enum.
    fn represent(&mut self, ty: &Ty, integer: Scalar, value: &Value) -> Flow<Value> {
        let (held, scalar) = match (self.tag_type(ty)?, value) {
            (Some(tag), Value::Parts(parts)) => (&parts[0], tag),
            _ => (value, Scalar::Bool),
        };
        Ok(self.cast(self.leaf(held)?, scalar, integer)?.into())
    }

    fn tag_type(&self, ty: &Ty) -> Flow<Option<Scalar>> {
        Ok(self.types.fields(ty)?.first().and_then(|(_, tag)| tag.as_scalar()))
    }

    /// An enum's tag, as a value: the buffer holds it in another type. `None` for a struct.
    pub fn element_tag(&mut self, element: Element, ty: &Ty) -> Flow<Option<Value>> {
        if stored_as(self.types, ty).is_none() {
            return Ok(None);
        }
        let whole = self.load_element(element, ty)?;
        Ok(self.parts(&whole)?.pop())
    }

    /// The offset of each part of `ty`, which itself starts at `start`.
    fn part_offsets(&self, ty: &Ty, start: u32) -> Flow<Vec<u32>> {
        let layout = self.layout(ty)?;
        Ok(match ty.length() {
            Some(length) => (0..length as u32)
                .map(|index| start + index * (layout.size / length as u32))
                .collect(),
            None => layout.offsets.iter().map(|offset| start + offset).collect(),
        })
    }

    /// The value of `ty` at byte `start` of `words`, which are native `f16`s or have 32 bits.
    pub fn decode(&mut self, ty: &Ty, words: &[Operand], start: u32) -> Flow<Value> {
        if ty.is(Builtin::Atomic) {
            return self.fail(COPIES_ATOMIC);
        }
        if let Some(integer) = stored_as(self.types, ty) {
            let stored = self.decode(&integer.into(), words, start)?;
            return self.interpret(ty, integer, &stored);
        }
        let Some(scalar) = ty.as_scalar() else {
            let offsets = self.part_offsets(ty, start)?;
            return self
                .build(ty, |lowerer, index, part| lowerer.decode(&part, words, offsets[index]));
        };
        if self.builder.type_of(words[0]) == ir::Scalar::F16.into() {
            return Ok(words[start as usize / 2].into());
        }
        let (index, shift, register) = (start as usize / 4, start % 4 * 8, self.register(scalar));
        let bits = match scalar.bits() {
            32 => return Ok(self.builder.bitcast(words[index], register).into()),
            64 => {
                let [low, high] = [index, index + 1]
                    .map(|word| self.builder.convert(words[word], ir::Scalar::U64));
                let high = self.builder.binary(BinaryOp::Shl, high, 32);
                self.builder.binary(BinaryOp::BitOr, high, low)
            }
            width => {
                let low = self.builder.binary(BinaryOp::Shr, words[index], shift);
                if shift + width == 32 {
                    low
                } else {
                    self.builder.binary(BinaryOp::BitAnd, low, (1 << width) - 1)
                }
            }
        };
        Ok(self.with_bits(scalar, bits).into())
    }

    fn encode(
        &mut self,
        ty: &Ty,
        value: &Value,
        words: &mut [Operand],
        start: u32,
        storage: ir::Scalar,
    ) -> Flow<()> {
        if ty.is(Builtin::Atomic) {
            return self.fail(COPIES_ATOMIC);
        }
        if let Some(integer) = stored_as(self.types, ty) {
            let stored = self.represent(ty, integer, value)?;
            return self.encode(&integer.into(), &stored, words, start, storage);
        }
        let Some(scalar) = ty.as_scalar() else {
            let (types, offsets) = (self.part_types(ty)?, self.part_offsets(ty, start)?);
            for ((part, ty), offset) in self.parts(value)?.iter().zip(types).zip(offsets) {
                self.encode(&ty, part, words, offset, storage)?;
            }
            return Ok(());
        };
        let (index, value) = (start as usize / 4, self.leaf(value)?);
        match scalar.bits() {
            _ if storage == ir::Scalar::F16 => words[start as usize / 2] = value,
            32 => words[index] = self.builder.bitcast(value, storage),
            64 => {
                let bits = self.bits_of(scalar, value);
                let high = self.builder.binary(BinaryOp::Shr, bits, 32);
                words[index] = self.builder.convert(bits, storage);
                words[index + 1] = self.builder.convert(high, storage);
            }
            _ => {
                let bits = self.bits_of(scalar, value);
                let placed = self.builder.binary(BinaryOp::Shl, bits, start % 4 * 8);
                words[index] = self.builder.binary(BinaryOp::BitOr, words[index], placed);
            }
        }
        Ok(())
    }
}
