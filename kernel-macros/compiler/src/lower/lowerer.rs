//! The state of lowering, and what it knows of types.

use std::collections::HashMap;
use std::mem;

use super::exit::Scope;
use super::value::{At, Frame, Value};
use crate::diagnostic::{Diagnostic, Errors, Span};
use crate::infer::{Instance, Ty, Types};
use crate::ir::{self, Block, Builder, Constant, Label, Level, Operand, Site, SiteInfo, Statement};
use crate::limits;
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, NodeId};

pub struct Lowerer<'t, 'p> {
    pub types: &'t Types<'p>,
    pub builder: Builder,
    pub frame: Frame,
    pub scopes: Vec<Scope>,
    pub context: Context,
    pub f16: F16,
    /// The element type of each buffer.
    pub elements: Vec<Ty>,
    /// The stores that carry a value out of a branch, by the placeholder that they will fill.
    pub exit_stores: HashMap<Label, Block>,
    /// Each helper's index among the module's functions, or `None` if it must be inlined.
    pub functions: HashMap<Instance, Option<usize>>,
    /// The functions that are being lowered, from the outermost.
    pub calls: Vec<Instance>,
    pub constants: HashMap<Instance, Value>,
    pub tables: HashMap<(Ty, Vec<Constant>), At>,
    /// The differentiations that will look into this code, from the outermost.
    pub levels: Vec<Level>,
    /// How often `requires_grad` has been called.
    pub parameter_buffers: usize,
    nesting: usize,
    steps: usize,
}

/// What the code being lowered will become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Kernel,
    Function,
    /// A constant's value, so every loop is unrolled.
    Constant,
}

pub struct F16 {
    /// Whether `f16` is computed as such, or held as its bits and computed in `f32`.
    pub is_native: bool,
    /// Whether one is stored or computed with. Conversions alone are not worth a second source.
    pub is_used: bool,
}

/// Why an expression gave no value.
pub enum Stop {
    /// Control has left: a terminator was emitted, or a scope was left without needing one.
    Diverged,
    NeedsNativeF16,
    Error(Errors),
}

pub type Flow<T> = Result<T, Stop>;

impl From<Errors> for Stop {
    fn from(errors: Errors) -> Self {
        Self::Error(errors)
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(diagnostic.into())
    }
}

/// Turns divergence into `None`, for code that goes on by another path.
pub fn completed<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Diverged) => Ok(None),
        other => other.map(Some),
    }
}

impl Frame {
    pub fn new(types: &Types, instance: &Instance, caller: Option<Site>) -> Result<Self, Errors> {
        let (inference, span) =
            (types.inference(instance.item)?, types.program.item(instance.item).span);
        for projection in &inference.projections {
            types.normalized(&projection.substitute(&instance.generics), span)?;
        }
        Ok(Self {
            item: instance.item,
            generics: instance.generics.as_slice().into(),
            inference,
            locals: vec![None; types.function(instance.item)?.locals.len()],
            caller,
            is_builtin: types.program.is_builtin(instance.item),
        })
    }
}

impl<'t, 'p> Lowerer<'t, 'p> {
    pub fn new(
        types: &'t Types<'p>,
        root: &Instance,
        context: Context,
        native_f16: bool,
    ) -> Result<Self, Errors> {
        let mut builder = Builder::default();
        builder.module.sites.push(SiteInfo {
            span: types.program.item(root.item).span,
            caller: None,
            is_quiet: false,
            is_foreign: false,
        });
        Ok(Self {
            types,
            builder,
            frame: Frame::new(types, root, None)?,
            scopes: Vec::new(),
            context,
            f16: F16 { is_native: native_f16, is_used: false },
            elements: Vec::new(),
            exit_stores: HashMap::new(),
            functions: HashMap::new(),
            calls: Vec::new(),
            constants: HashMap::new(),
            tables: HashMap::new(),
            levels: Vec::new(),
            parameter_buffers: 0,
            nesting: 0,
            steps: 0,
        })
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Flow<T> {
        Err(self.builder.module.error_at(self.builder.site, message).into())
    }

    /// For code that only rustc's own checks rule out.
    pub fn ill_typed<T>(&self) -> Flow<T> {
        let mut error = self
            .builder
            .module
            .error_at(self.builder.site, "device code cannot do this with these types");
        error.is_left_to_rustc = true;
        Err(error.into())
    }

    pub fn span(&self) -> Span {
        self.builder.module.sites[self.builder.site.0].span
    }

    /// Runs `lower` with instructions and errors attributed to `span`.
    pub fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.builder.site;
        self.builder.site = self.site(span);
        self.nesting += 1;
        let result = self.spend(1).and_then(|()| lower(self));
        self.nesting -= 1;
        self.builder.site = outer;
        result
    }

    /// Built-in code has no site of its own: what happens there is its caller's.
    pub fn site(&mut self, span: Span) -> Site {
        match self.frame.caller {
            Some(caller) if self.frame.is_builtin => caller,
            caller => {
                let is_foreign = self.types.program.is_foreign(self.frame.item);
                self.builder.module.sites.push(SiteInfo {
                    span,
                    caller,
                    is_quiet: false,
                    is_foreign,
                });
                Site(self.builder.module.sites.len() - 1)
            }
        }
    }

    pub fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps += steps;
        if self.steps > limits::STEPS {
            return self.fail(format!(
                "with its helpers inlined and its loops unrolled, this kernel exceeds the limit of \
                 {} evaluated expressions: unroll less",
                limits::STEPS
            ));
        }
        if self.nesting > limits::INLINED_NESTING {
            return self.fail(format!(
                "with its helpers inlined, this is nested more than {} levels deep: shorten the \
                 chain of helper calls",
                limits::INLINED_NESTING
            ));
        }
        Ok(())
    }

    /// Lowers code that runs only sometimes, into a block of its own.
    pub fn nested<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(Block, Option<T>)> {
        let (outer, mark) = (mem::take(&mut self.builder.block), self.builder.knowledge.mark());
        self.builder.depth += 1;
        let result = completed(lower(self));
        self.builder.depth -= 1;
        self.builder.knowledge.forget_since(mark);
        let block = mem::replace(&mut self.builder.block, outer);
        Ok((block, result?))
    }

    /// Takes the finished body of the kernel or of a function.
    pub fn take_body(&mut self) -> Block {
        let mut body = mem::take(&mut self.builder.block);
        ir::each_statement_mut(&mut body, &mut |statement| {
            if let Statement::Block { label, body } = statement
                && let Some(stores) = self.exit_stores.remove(label)
            {
                *body = stores;
            }
        });
        body
    }

    pub fn type_of(&self, node: NodeId) -> Ty {
        self.concrete(&self.frame.inference.types[node.0])
    }

    /// A type of the function at hand, in this instance of it.
    pub fn concrete(&self, ty: &Ty) -> Ty {
        let ty = ty.substitute(&self.frame.generics);
        if self.frame.inference.projections.is_empty() {
            return ty;
        }
        // Making the frame has reported any that has no value.
        self.types.normalized(&ty, self.span()).unwrap_or_else(|_| Ty::error())
    }

    pub fn scalar(&self, ty: &Ty) -> Flow<Scalar> {
        ty.as_scalar().map_or_else(|| self.ill_typed(), Ok)
    }

    pub fn leaf(&self, value: &Value) -> Flow<Operand> {
        match value {
            Value::Leaf(operand) => Ok(*operand),
            _ => self.ill_typed(),
        }
    }

    /// The register that holds a scalar. A narrow integer is extended, and a half float is its bits.
    pub fn register(&self, scalar: Scalar) -> ir::Scalar {
        match scalar {
            Scalar::Bool => ir::Scalar::Bool,
            Scalar::F16 if self.f16.is_native => ir::Scalar::F16,
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::Usize | Scalar::F16 | Scalar::Bf16 => {
                ir::Scalar::U32
            }
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::Isize => ir::Scalar::I32,
            Scalar::U64 => ir::Scalar::U64,
            Scalar::I64 => ir::Scalar::I64,
            Scalar::F32 => ir::Scalar::F32,
            Scalar::F64 => ir::Scalar::F64,
        }
    }

    /// The IR's type for `ty`, if a value of it is a [`Value::Leaf`].
    pub fn leaf_type(&mut self, ty: &Ty) -> Flow<Option<ir::Type>> {
        Ok(match ty.kind() {
            Some(Builtin::Scalar(scalar)) => Some(self.register(scalar).into()),
            Some(Builtin::Vector) => match (ty.argument(0).as_scalar(), ty.length()) {
                (Some(lane), Some(lanes @ 2..=4)) if lane.bits() == 32 => {
                    Some(ir::Type::Vector(self.register(lane), lanes as u8))
                }
                _ => None,
            },
            Some(Builtin::Matrix) => Some(ir::Type::Matrix(self.matrix_type(ty)?)),
            _ => None,
        })
    }

    /// The types of a value's [`Value::Parts`].
    pub fn part_types(&mut self, ty: &Ty) -> Flow<Vec<Ty>> {
        self.check_size(ty)?;
        let parts = match ty.length() {
            Some(length) => vec![ty.argument(0); length as usize],
            None => self.types.fields(ty)?.into_iter().map(|(_, field)| field).collect(),
        };
        self.spend(parts.len())?;
        Ok(parts)
    }

    pub fn check_size(&self, ty: &Ty) -> Flow<()> {
        let count = self.types.scalar_count(ty, self.span())?;
        if count > limits::VALUE_SCALARS {
            return self.fail(format!(
                "`{}` holds {count} scalars, and one value can hold at most {}: use a buffer or \
                 `shared()`, through a reference",
                self.types.show(ty),
                limits::VALUE_SCALARS
            ));
        }
        Ok(())
    }

    /// The parts of an aggregate, or the lanes of a vector.
    pub fn parts(&mut self, value: &Value) -> Flow<Vec<Value>> {
        match value {
            Value::Parts(parts) => Ok(parts.to_vec()),
            Value::Leaf(vector) => {
                Ok(self.builder.lanes(*vector).into_iter().map(Value::from).collect())
            }
            _ => self.ill_typed(),
        }
    }

    /// The value of `ty` with these parts.
    pub fn assemble(&mut self, ty: &Ty, parts: Vec<Value>) -> Flow<Value> {
        let Some(ir::Type::Vector(_, count)) = self.leaf_type(ty)? else { return Ok(parts.into()) };
        let lanes = parts.iter().map(|lane| self.leaf(lane)).collect::<Flow<Vec<_>>>()?;
        if lanes.len() != usize::from(count) {
            return self.ill_typed();
        }
        Ok(self.builder.compose(&lanes).into())
    }

    /// Builds a value of `ty` from what `part` gives for each position and type.
    pub fn build(
        &mut self,
        ty: &Ty,
        mut part: impl FnMut(&mut Self, usize, Ty) -> Flow<Value>,
    ) -> Flow<Value> {
        let types = self.part_types(ty)?.into_iter().enumerate();
        let parts = types.map(|(index, ty)| part(self, index, ty)).collect::<Flow<_>>()?;
        self.assemble(ty, parts)
    }

    pub fn zero(&mut self, ty: &Ty) -> Flow<Value> {
        match self.leaf_type(ty)? {
            Some(ir::Type::Scalar(scalar)) => {
                Ok(Operand::from(Constant::from_bits(scalar, 0)).into())
            }
            Some(matrix @ ir::Type::Matrix(_)) => {
                Ok(self.builder.emit(ir::Op::Compose, &[], matrix).into())
            }
            _ if is_compile_time(ty) => Ok(Value::Absent),
            _ => self.build(ty, |lowerer, _, part| lowerer.zero(&part)),
        }
    }

    pub fn is_constant(&self, value: &Value) -> bool {
        value.all_leaves(&mut |operand| self.builder.constants(operand).is_some())
    }
}

/// Whether values of `ty` exist only while lowering, and so cannot be kept in memory.
pub fn is_compile_time(ty: &Ty) -> bool {
    matches!(ty.kind(), Some(Builtin::Reference | Builtin::Callable | Builtin::Iter))
}
