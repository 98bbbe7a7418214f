//! The operations of an instruction. Each comment lists the operands.

use super::{BinaryOp, Level, Type, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An input, so that it can have the user's name.
    Copy,
    /// A value, and the start and the end of a range that is sure to hold it. It gives the value.
    Bounded {
        is_inclusive: bool,
    },
    /// An index, and the last that is in range. It gives the lesser, or the index itself on a device
    /// that checks all accesses in any case.
    Clamp,
    /// A number or a vector. Integers wrap.
    Negate,
    /// A `bool`, an integer or a vector of integers.
    Not,
    /// Two of one type, or a vector and its scalar. A shift's count is a `u32` below the width.
    /// Integers wrap, and dividing one by zero gives an unspecified value. Floats have no `Rem`.
    Binary(BinaryOp),
    /// Scalars.
    Math(Math),
    /// Only native code has it. [`Module::without_native`](super::Module::without_native) spells it out.
    Native(Native),
    /// A scalar, to the result's type. Out of an integer's range, a float gives an unspecified value.
    Convert,
    /// A scalar of the result's width.
    Bitcast,
    /// The condition, the value if true, the value if false.
    Select,
    /// Each lane of a vector. With none, the result type's zero.
    Compose,
    /// A vector.
    Extract(usize),
    /// The arguments of one of the module's functions.
    Call(usize),
    /// The location's indices.
    Load(Location),
    /// The indices of a shared variable, which must be uniform. So is the result, because a run of
    /// these has a barrier right before it and one right after it.
    UniformLoad(Location),
    /// The location's indices, then the value. With too few indices, fills the array they select.
    Store(Location),
    /// The location's indices, then the operation's values. Gives the old value.
    Atomic(AtomicOp, Location),
    /// None. Waits for the workgroup, and orders its accesses to shared memory and to buffers.
    Barrier,
    Subgroup(Subgroup),
    /// The first element's indices, then the stride. The whole tile must be in range, and
    /// each row aligned to 16 bytes.
    MatrixLoad {
        location: Location,
        by_rows: bool,
    },
    /// The first element's indices, the stride, then the matrix.
    MatrixStore(Location),
    /// The left factor, the right factor, the accumulator.
    MatrixAddProduct,
    /// Those of one of the module's checks.
    Check(usize),
    /// None. It begins a branch whose code serves only its checks, and is dropped with them.
    ForChecks,
    /// A scalar, which it gives, and then those of the rule. That differentiation takes the rule for the
    /// scalar's derivative and removes this, so no later stage sees one.
    Derivative(Level, Rule),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Each value that it depends on, followed by the slope.
    Slopes,
    /// The same. Where a slope is zero, it does not depend on that value at all.
    Gates,
    /// The indices of the `AtomicF32` that its gradient is added to.
    Parameter(Location),
}

/// Memory, and the indices that select in it. An index out of range never touches other memory:
/// a load gives an unspecified value, and a store is dropped or lands in the same array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// One index for each dimension, and perhaps one more for a vector's lane.
    Variable(VariableId),
    /// The element's index, then an offset within it, in bytes.
    Buffer(usize, Access, Guard),
}

/// When a shader compares an element's index with the length of its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Always,
    /// Unless the launch has passed the module's [`Test`](super::Test).
    UnlessInBounds,
    /// The index is proved to be in range.
    Never,
}

/// How much of a buffer one operation moves. It is aligned to its own size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Never a vector of three.
    Whole(Type),
    /// This many bytes, 1 or 2, as the low bits of a `u32`.
    Narrow(u32),
}

impl Access {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Whole(ty) => ty.bytes(),
            Self::Narrow(bytes) => bytes,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Whole(ty) => ty,
            Self::Narrow(_) => super::Scalar::U32.into(),
        }
    }
}

/// Declares operations, each with its name as an intrinsic and its function in WGSL.
macro_rules! named_operations {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident $intrinsic:literal $wgsl:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind { $($variant),* }

        #[allow(dead_code, reason = "not every kind needs every name")]
        impl $kind {
            pub fn from_intrinsic(name: &str) -> Option<Self> {
                match name {
                    $($intrinsic => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn intrinsic(self) -> &'static str {
                match self { $(Self::$variant => $intrinsic),* }
            }

            pub fn wgsl(self) -> &'static str {
                match self { $(Self::$variant => $wgsl),* }
            }
        }
    };
}

named_operations! {
    /// Each means what its WGSL function means.
    Math {
        Abs "abs" "abs",
        Min "min" "min",
        Max "max" "max",
        Floor "floor" "floor",
        Ceil "ceil" "ceil",
        Trunc "trunc" "trunc",
        RoundTiesEven "round_ties_even" "round",
        MulAdd "mul_add" "fma",
        Sqrt "sqrt" "sqrt",
        InverseSqrt "inverse_sqrt" "inverseSqrt",
        Exp "exp" "exp",
        Exp2 "exp2" "exp2",
        Ln "ln" "log",
        Log2 "log2" "log2",
        Pow "pow" "pow",
        Sin "sin" "sin",
        Cos "cos" "cos",
        Tan "tan" "tan",
        Tanh "tanh" "tanh",
        CountOnes "count_ones" "countOneBits",
        LeadingZeros "leading_zeros" "countLeadingZeros",
        TrailingZeros "trailing_zeros" "countTrailingZeros",
        ReverseBits "reverse_bits" "reverseBits",
        DotI8 "dot_i8" "dot4I8Packed",
        DotU8 "dot_u8" "dot4U8Packed",
        PackF16 "pack_f16" "pack2x16float",
        UnpackF16 "unpack_f16" "unpack2x16float",
    }
}

named_operations! {
    /// `CompareExchange` takes the expected value and then the new one, and never fails spuriously.
    AtomicOp {
        Load "atomic_load" "atomicLoad",
        Store "atomic_store" "atomicStore",
        Swap "atomic_swap" "atomicExchange",
        Add "atomic_add" "atomicAdd",
        Min "atomic_min" "atomicMin",
        Max "atomic_max" "atomicMax",
        And "atomic_and" "atomicAnd",
        Or "atomic_or" "atomicOr",
        Xor "atomic_xor" "atomicXor",
        CompareExchange "atomic_compare_exchange" "atomicCompareExchangeWeak",
    }
}

named_operations! {
    /// Each takes a scalar, and the ones that pick a lane then a `u32`.
    Subgroup {
        Sum "subgroup_sum" "subgroupAdd",
        Product "subgroup_product" "subgroupMul",
        Min "subgroup_min" "subgroupMin",
        Max "subgroup_max" "subgroupMax",
        And "subgroup_and" "subgroupAnd",
        Or "subgroup_or" "subgroupOr",
        Xor "subgroup_xor" "subgroupXor",
        All "subgroup_all" "subgroupAll",
        Any "subgroup_any" "subgroupAny",
        InclusiveSum "subgroup_inclusive_sum" "subgroupInclusiveAdd",
        ExclusiveSum "subgroup_exclusive_sum" "subgroupExclusiveAdd",
        InclusiveProduct "subgroup_inclusive_product" "subgroupInclusiveMul",
        ExclusiveProduct "subgroup_exclusive_product" "subgroupExclusiveMul",
        Ballot "subgroup_ballot" "subgroupBallot",
        Broadcast "subgroup_broadcast" "subgroupBroadcast",
        BroadcastFirst "subgroup_broadcast_first" "subgroupBroadcastFirst",
        Shuffle "subgroup_shuffle" "subgroupShuffle",
        ShuffleXor "subgroup_shuffle_xor" "subgroupShuffleXor",
        ShuffleUp "subgroup_shuffle_up" "subgroupShuffleUp",
        ShuffleDown "subgroup_shuffle_down" "subgroupShuffleDown",
    }
}

/// What processors have an instruction for, and WGSL has not. All operands are words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    /// Four `u8`s, four `i8`s, and the `i32` to which their dot product is added.
    DotU8I8,
    /// Eight nibbles, the `i8`s for the bytes' low halves, those for their high halves, and the sum.
    DotU4I8,
    /// Two pairs of `i16`s, and the sum.
    DotI16,
    /// Four bytes whose low halves are indices, then the table's four words.
    LookUp,
    /// The index of an element of this buffer, then an offset within it. It has no result.
    Prefetch(usize),
}

impl Native {
    pub fn from_intrinsic(name: &str) -> Option<Self> {
        [Self::DotU8I8, Self::DotU4I8, Self::DotI16].into_iter().find(|op| op.intrinsic() == name)
    }

    pub fn intrinsic(self) -> &'static str {
        match self {
            Self::DotU8I8 => "dot_u8i8",
            Self::DotU4I8 => "dot_u4i8",
            Self::DotI16 => "dot_i16",
            Self::LookUp => "look_up",
            Self::Prefetch(_) => "prefetch",
        }
    }
}

impl Op {
    pub fn location(mut self) -> Option<Location> {
        self.location_mut().copied()
    }

    pub fn location_mut(&mut self) -> Option<&mut Location> {
        match self {
            Self::Load(location)
            | Self::UniformLoad(location)
            | Self::Store(location)
            | Self::Atomic(_, location)
            | Self::MatrixLoad { location, .. }
            | Self::MatrixStore(location) => Some(location),
            _ => None,
        }
    }

    pub fn variable(self) -> Option<VariableId> {
        match self.location()? {
            Location::Variable(variable) => Some(variable),
            Location::Buffer(..) => None,
        }
    }

    /// How many of the `count` operands of an access are its location's.
    pub fn index_count(self, count: usize) -> usize {
        match self {
            Self::Atomic(AtomicOp::Load, _) => count,
            Self::Atomic(AtomicOp::CompareExchange, _) | Self::MatrixStore(_) => count - 2,
            Self::Store(_) | Self::Atomic(..) | Self::MatrixLoad { .. } => count - 1,
            _ => count,
        }
    }

    pub fn is_tile(self) -> bool {
        matches!(self, Self::MatrixLoad { .. } | Self::MatrixStore(_))
    }

    /// Whether it gives a value that depends on its operands alone.
    pub fn is_pure(self) -> bool {
        self.location().is_none()
            && !self.is_collective()
            && !matches!(self, Self::Check(_) | Self::ForChecks | Self::Native(Native::Prefetch(_)))
    }

    /// The same operation for a device that has no rules of uniformity.
    pub fn without_uniformity(self) -> Self {
        if let Self::UniformLoad(location) = self { Self::Load(location) } else { self }
    }

    /// Whether it changes memory, or orders changes.
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(..) | Self::Barrier | Self::MatrixStore(_))
    }

    /// Whether other invocations take part, so that control flow must be uniform.
    pub fn is_collective(self) -> bool {
        matches!(
            self,
            Self::Barrier
                | Self::UniformLoad(_)
                | Self::Subgroup(_)
                | Self::MatrixLoad { .. }
                | Self::MatrixStore(_)
                | Self::MatrixAddProduct
        )
    }
}
