//! Whether a Rust element puts its scalars where a WGSL type expects them.

use naga::{ArraySize, Handle, Module, ScalarKind, Type, TypeInner};

use crate::lang::field::Scalars;
use crate::{ElementType, Storable};

/// A WGSL type in memory.
pub(super) enum Layout {
    Scalar(ElementType, u64),
    /// Vectors and matrices too. An array with no count takes the rest of its buffer.
    Array {
        element: Box<Layout>,
        stride: u64,
        count: Option<u64>,
    },
    Struct {
        members: Vec<(u64, Layout)>,
        bytes: u64,
    },
}

/// A Rust element in memory.
pub(super) struct Host {
    pub name: &'static str,
    pub bytes: u64,
    scalars: Scalars,
    /// Bytes fit any type, since WGSL has none of its own.
    is_bytes: bool,
}

impl Host {
    pub fn of<T: Storable>() -> Self {
        let (name, bytes) = (std::any::type_name::<T>(), size_of::<T>() as u64);
        let mut scalars = Scalars::new();
        T::list_scalars(0, &mut scalars);
        let is_bytes = scalars.iter().all(|(_, ty)| *ty == ElementType::U8);
        Self { name, bytes, scalars, is_bytes }
    }
}

impl Layout {
    pub fn of(module: &Module, ty: Handle<Type>) -> Option<Self> {
        let array =
            |element: Self, stride, count| Self::Array { element: element.into(), stride, count };
        let vector = |size: naga::VectorSize, scalar: naga::Scalar| {
            Some(array(Self::scalar(scalar)?, scalar.width.into(), Some(size as u64)))
        };
        match module.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Self::scalar(scalar),
            TypeInner::Vector { size, scalar } => vector(size, scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = (rows as u64).next_power_of_two() * u64::from(scalar.width);
                Some(array(vector(rows, scalar)?, stride, Some(columns as u64)))
            }
            TypeInner::Array { base, size, stride } => {
                let count = match size {
                    ArraySize::Constant(count) => Some(count.get().into()),
                    _ => None,
                };
                Some(array(Self::of(module, base)?, stride.into(), count))
            }
            TypeInner::Struct { ref members, span } => {
                let members =
                    members.iter().map(|m| Some((m.offset.into(), Self::of(module, m.ty)?)));
                Some(Self::Struct { members: members.collect::<Option<_>>()?, bytes: span.into() })
            }
            _ => None,
        }
    }

    fn scalar(scalar: naga::Scalar) -> Option<Self> {
        let ty = match (scalar.kind, scalar.width) {
            (ScalarKind::Float, 2) => ElementType::F16,
            (ScalarKind::Float, 4) => ElementType::F32,
            (ScalarKind::Float, 8) => ElementType::F64,
            (ScalarKind::Uint, 2) => ElementType::U16,
            (ScalarKind::Uint, 4) => ElementType::U32,
            (ScalarKind::Uint, 8) => ElementType::U64,
            (ScalarKind::Sint, 2) => ElementType::I16,
            (ScalarKind::Sint, 4) => ElementType::I32,
            (ScalarKind::Sint, 8) => ElementType::I64,
            _ => return None,
        };
        Some(Self::Scalar(ty, scalar.width.into()))
    }

    /// The least that a binding needs, with one element of an array that has no count.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Scalar(_, bytes) | Self::Struct { bytes, .. } => *bytes,
            Self::Array { stride, count, .. } => stride * count.unwrap_or(1),
        }
    }

    /// Whether this is an array that takes as many elements as its buffer has.
    pub fn is_open_array(&self) -> bool {
        matches!(self, Self::Array { count: None, .. })
    }

    pub fn check_value(&self, host: &Host) -> Result<(), String> {
        let bytes = self.bytes();
        // A struct may leave out the padding at its end, and may have more of it.
        let most = if let Self::Struct { .. } = self { bytes.next_multiple_of(16) } else { bytes };
        if host.bytes > most || (host.is_bytes && host.bytes < bytes) {
            return Err(format!(
                "the Rust type has {} bytes, but the shader's type has {bytes}",
                host.bytes
            ));
        }
        self.check(host, u64::MAX)
    }

    /// Checks elements that follow one another.
    pub fn check_elements(&self, host: &Host) -> Result<(), String> {
        let (unit, stride) = match self {
            Self::Array { element, stride, .. } => (&**element, *stride),
            _ => (self, self.bytes()),
        };
        // Floats would pass the check below as `vec3<f32>`, though every fourth is skipped.
        if unit.data_bytes() < stride && !host.bytes.is_multiple_of(stride) && !host.is_bytes {
            let bytes = host.bytes;
            return Err(format!(
                "the Rust type has {bytes} bytes, but WGSL pads an element to {stride}"
            ));
        }
        self.check(host, host.bytes.max(1))
    }

    /// `period` is the distance at which the host's scalars repeat.
    fn check(&self, host: &Host, period: u64) -> Result<(), String> {
        if host.is_bytes {
            return Ok(());
        }
        self.each_scalar(0, period, &mut |offset, expected| {
            let index = host.scalars.binary_search_by_key(&(offset % period), |(at, _)| *at as u64);
            let found = match index.map(|index| host.scalars[index].1) {
                Ok(found) if found == expected => return Ok(()),
                Ok(found) => format!("the Rust type has `{found}`"),
                Err(_) => "no scalar of the Rust type starts there".into(),
            };
            Err(format!("the shader has `{expected}` at byte {offset}, but {found}"))
        })
    }

    fn each_scalar(
        &self,
        offset: u64,
        period: u64,
        visit: &mut dyn FnMut(u64, ElementType) -> Result<(), String>,
    ) -> Result<(), String> {
        match self {
            Self::Scalar(ty, _) => visit(offset, *ty),
            // Once an element starts where a host's element does, the rest repeat the first ones.
            Self::Array { element, stride, count } => (0..count.unwrap_or(u64::MAX))
                .take_while(|index| *index == 0 || !(index * stride).is_multiple_of(period))
                .try_for_each(|index| element.each_scalar(offset + index * stride, period, visit)),
            Self::Struct { members, .. } => members
                .iter()
                .try_for_each(|(at, member)| member.each_scalar(offset + at, period, visit)),
        }
    }

    /// Its bytes without the padding.
    fn data_bytes(&self) -> u64 {
        match self {
            Self::Scalar(_, bytes) => *bytes,
            Self::Array { element, count, .. } => element.data_bytes() * count.unwrap_or(1),
            Self::Struct { members, .. } => {
                members.iter().map(|(_, member)| member.data_bytes()).sum()
            }
        }
    }
}
