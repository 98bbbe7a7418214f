//! Giving values a name, or a home in memory.

use std::rc::Rc;

use super::lowerer::{Flow, Lowerer, is_compile_time};
use super::value::{At, Place, Value};
use crate::infer::{Head, Ty};
use crate::ir::{self, Constant, Operand, Space, Spelling, Statement, Variable};
use crate::scalar::Scalar;
use crate::syntax::ast::{Builtin, LocalId};

impl Lowerer<'_, '_> {
    /// Binds a local to `value`, or with none, leaves it to be assigned later.
    pub fn bind_local(&mut self, id: LocalId, ty: Ty, value: Option<Value>) -> Flow<()> {
        let local = &self.types.function(self.frame.item)?.locals[id.0];
        let place = match value {
            Some(mut value) if !local.is_mutable && !self.may_be_indexed(&ty, &value) => {
                if !self.frame.is_builtin {
                    if let Value::Leaf(id @ Operand::Input(input)) = value
                        && !matches!(input, ir::Input::Parameter(_) | ir::Input::Length(_))
                    {
                        value = self.builder.emit(ir::Op::Copy, &[id], ir::Scalar::U32).into();
                    }
                    self.name(&local.name, &ty, &value)?;
                }
                Place::temporary(ty, value)
            }
            Some(value) if !local.is_mutable && self.frame.is_builtin => {
                self.variable("", ty, &value)?
            }
            value => self.variable(&local.name, ty, &value.unwrap_or(Value::Absent))?,
        };
        self.frame.locals[id.0] = Some(Rc::new(place));
        Ok(())
    }

    /// An array goes to memory at once, or each run-time index would copy it there. The optimiser
    /// takes it out again if no such index comes.
    pub fn may_be_indexed(&self, ty: &Ty, value: &Value) -> bool {
        fn has_array(ty: &Ty, value: &Value) -> bool {
            matches!(value, Value::Parts(parts) if ty.is(Builtin::Array) || parts.iter().any(|part| {
                matches!(part, Value::Parts(inner) if inner.len() > 4)
            }))
        }
        has_array(ty, value) && value.is_plain_data() && !self.is_constant(value)
    }

    /// Lets the user's name show in the WGSL.
    fn name(&mut self, name: &str, ty: &Ty, value: &Value) -> Flow<()> {
        match value {
            Value::Leaf(Operand::Value(id)) => {
                self.builder.module.values[id.0].name.get_or_insert_with(|| name.into());
            }
            Value::Parts(parts) => {
                for ((field, ty), part) in self.types.fields(ty)?.iter().zip(parts.iter()) {
                    self.name(&format!("{name}_{field}"), ty, part)?;
                }
            }
            Value::Reference(place) => self.name_shared(name, &place.at, 0),
            _ => {}
        }
        Ok(())
    }

    /// `shared()` makes its variables before their `let` is seen.
    ///
    /// `depth` counts the fields from the named place down to `at`.
    fn name_shared(&mut self, name: &str, at: &At, depth: usize) {
        match at {
            At::Variable { id, .. } => {
                let variable = &mut self.builder.module.variables[id.0];
                if variable.space == Space::Shared && variable.is_anonymous() {
                    variable.name.insert_str(0, name.trim_start_matches('_'));
                    let Spelling { root, steps } = &mut variable.spelling;
                    let above = steps.iter().filter(|step| *step != "[]").count() - depth;
                    let above = steps.iter().take(above).take_while(|step| *step != "[]").count();
                    (*root, _) = (name.into(), steps.drain(..above));
                }
            }
            At::Fields(fields) => {
                fields.iter().for_each(|field| self.name_shared(name, field, depth + 1))
            }
            _ => {}
        }
    }

    /// A new private variable that holds `value`.
    pub fn variable(&mut self, name: &str, ty: Ty, value: &Value) -> Flow<Place> {
        self.check_size(&ty)?;
        let first = self.builder.module.variables.len();
        let place = Place { at: self.allocate(name, &ty, &Space::Private, &[], value)?, ty };
        self.spellings_from(first).for_each(|spelling| spelling.root = name.into());
        self.store_parts(&place, value, true)?;
        Ok(place)
    }

    /// Reads what a call has just returned a reference to. rustc's own hint leads to `*shared()`.
    pub fn load_returned(&mut self, place: &Place) -> Flow<Value> {
        if self.is_fresh_shared(&place.at) {
            return self.fail(
                "this copies uninitialised shared memory: keep the reference instead, as in \
                 `let tile: &mut [f32; 64] = shared();`",
            );
        }
        self.load(place)
    }

    fn is_fresh_shared(&self, at: &At) -> bool {
        match at {
            At::Variable { id, .. } => {
                let variable = &self.builder.module.variables[id.0];
                variable.space == Space::Shared && variable.is_anonymous()
            }
            At::Fields(fields) => fields.iter().any(|field| self.is_fresh_shared(field)),
            _ => false,
        }
    }

    pub fn shared(&mut self, ty: Ty) -> Flow<Place> {
        self.types.scalar_count(&ty, self.span())?;
        Ok(Place { at: self.allocate("", &ty, &Space::Shared, &[], &Value::Absent)?, ty })
    }

    /// A place that can be written: `place` itself, or a copy of a temporary.
    pub fn writable(&mut self, place: Place) -> Flow<Place> {
        match &place.at {
            At::Value(value) if !matches!(value, Value::Absent) => {
                self.variable("", place.ty.clone(), value)
            }
            _ => Ok(place),
        }
    }

    fn spellings_from(&mut self, first: usize) -> impl Iterator<Item = &mut Spelling> {
        self.builder.module.variables[first..].iter_mut().map(|variable| &mut variable.spelling)
    }

    fn allocate(
        &mut self,
        name: &str,
        ty: &Ty,
        space: &Space,
        dimensions: &[u32],
        value: &Value,
    ) -> Flow<At> {
        let is_atomic = ty.is(Builtin::Atomic);
        self.f16.is_used |= *space == Space::Shared && ty.as_scalar() == Some(Scalar::F16);
        let element = match self.leaf_type(ty)? {
            _ if is_atomic && *space != Space::Shared => {
                return self.fail("an atomic must live in a buffer or in `shared()` memory");
            }
            _ if is_atomic => Some(self.atomic_register(ty)?.into()),
            leaf => leaf,
        };
        if let Some(element) = element {
            let (name, space, dimensions) = (name.into(), space.clone(), dimensions.to_vec());
            let is_private = space == Space::Private;
            let site = self.builder.site;
            let id = self.builder.module.new_variable(Variable {
                name,
                space,
                element,
                dimensions,
                is_atomic,
                is_in_variant: false,
                spelling: Spelling::default(),
                site,
            });
            self.builder.block.extend(is_private.then_some(Statement::Declare(id)));
            return Ok(At::Variable { id, indices: Vec::new() });
        }
        if is_compile_time(ty) {
            if !dimensions.is_empty() || *space != Space::Private {
                return self.fail(
                    "references and closures cannot be kept in memory, because a GPU has no \
                     pointers: an array of them must be immutable, and indexed by constants or in \
                     an `#[unroll]` loop",
                );
            }
            return Ok(At::Value(value.clone()));
        }
        if let Some(length) = ty.length() {
            // WGSL has no empty arrays.
            let length = u32::try_from(length.max(1)).unwrap_or(u32::MAX);
            let (inner, first) =
                ([dimensions, &[length]].concat(), self.builder.module.variables.len());
            let at = self.allocate(name, &ty.argument(0), space, &inner, &Value::Absent)?;
            self.spellings_from(first).for_each(|spelling| spelling.steps.insert(0, "[]".into()));
            return Ok(at);
        }
        let (mut fields, first) = (Vec::new(), self.builder.module.variables.len());
        for (index, (field, ty)) in self.types.fields(ty)?.iter().enumerate() {
            let part = if let Value::Parts(parts) = value { parts.get(index) } else { None };
            let part = part.unwrap_or(&Value::Absent);
            let own = self.builder.module.variables.len();
            fields.push(self.allocate(&format!("{name}_{field}"), ty, space, dimensions, part)?);
            self.spellings_from(own)
                .for_each(|spelling| spelling.steps.insert(0, format!(".{field}")));
        }
        if let Head::Data(id) = ty.head
            && self.types.shape(id)?.is_enum
        {
            let after_tag = self.builder.module.variables.iter_mut().skip(first + 1);
            after_tag.for_each(|variable| variable.is_in_variant = true);
        }
        Ok(At::Fields(fields))
    }

    /// WGSL has no float atomics, so those hold the float's bits.
    pub fn atomic_register(&self, atomic: &Ty) -> Flow<ir::Scalar> {
        Ok(if self.scalar(&atomic.argument(0))? == Scalar::I32 {
            ir::Scalar::I32
        } else {
            ir::Scalar::U32
        })
    }

    /// Puts `elements` where an index that is known only at run time can reach them.
    pub fn indexable(&mut self, element: &Ty, elements: Vec<Value>) -> Flow<At> {
        let ty = Ty::builtin(
            Builtin::Array,
            [element.clone(), Head::Const(elements.len() as i128).into()],
        );
        let (array, mut scalars) = (Value::from(elements), Vec::new());
        // WGSL cannot write every float, and an inactive variant has no value to write.
        let is_table = array.all_leaves(&mut |leaf| {
            let constants = self.builder.constants(leaf);
            let is_writable = |constant: &Constant| constant.has_literal();
            let constants = constants.filter(|constants| constants.iter().all(is_writable));
            constants.map(|constants| scalars.extend(constants)).is_some()
        }) && scalars.len() as u64 == self.types.scalar_count(&ty, self.span())?;
        self.spend(scalars.len() / 16)?;
        if !is_table {
            return Ok(self.variable("", ty, &array)?.at);
        }
        let key = (ty, scalars);
        if let Some(table) = self.tables.get(&key) {
            return Ok(table.clone());
        }
        let table =
            self.allocate("table", &key.0, &Space::Constant(Vec::new()), &[], &Value::Absent)?;
        self.fill_table(&Place { ty: key.0.clone(), at: table.clone() }, &array)?;
        self.tables.insert(key, table.clone());
        Ok(table)
    }

    fn fill_table(&mut self, place: &Place, value: &Value) -> Flow<()> {
        if let (At::Variable { id, .. }, Value::Leaf(leaf)) = (&place.at, value) {
            let constants = self.builder.constants(*leaf).unwrap_or_default();
            if let Space::Constant(table) = &mut self.builder.module.variables[id.0].space {
                table.extend(constants);
            }
            return Ok(());
        }
        for (index, part) in self.parts(value)?.iter().enumerate() {
            let target = self.part(place, index)?;
            self.fill_table(&target, part)?;
        }
        Ok(())
    }
}
