//! Calls. A helper that maps numbers and plain enums to a number becomes a function, and any other is
//! inlined.

use std::mem;
use std::rc::Rc;

use super::exit::Exit;
use super::lowerer::{Context, Flow, Lowerer, Stop};
use super::value::{Frame, Place, Value};
use crate::infer::{Head, Instance, Meaning, Ty};
use crate::ir::{self, Op, Operand};
use crate::scalar::Scalar;
use crate::syntax::ast::{Body, Builtin, Expr, NodeId, Pattern, PatternKind, Type};

/// A built-in function of at most this many statements reads better inlined.
const TRIVIAL: usize = 3;

impl Lowerer<'_, '_> {
    pub fn meaning(&self, node: NodeId) -> Flow<Meaning> {
        let substitute = |instance: &Instance| Instance {
            item: instance.item,
            generics: instance.generics.iter().map(|generic| self.concrete(generic)).collect(),
        };
        match self.frame.inference.meanings.get(&node) {
            Some(Meaning::Function(instance)) => Ok(Meaning::Function(substitute(instance))),
            Some(Meaning::Lanewise(instance)) => Ok(Meaning::Lanewise(substitute(instance))),
            Some(Meaning::Variant(index)) => Ok(Meaning::Variant(*index)),
            None => self.ill_typed(),
        }
    }

    pub fn path(&mut self, node: NodeId) -> Flow<Value> {
        match (self.meaning(node)?, self.type_of(node)) {
            (Meaning::Function(instance), _) if self.types.function(instance.item)?.is_constant => {
                self.constant(instance)
            }
            (Meaning::Variant(variant), ty) if !ty.is(Builtin::Callable) => {
                self.construct(&ty, variant, Vec::new())
            }
            function => Ok(Value::Function(Rc::new(function))),
        }
    }

    fn constant(&mut self, instance: Instance) -> Flow<Value> {
        if let Some(value) = self.constants.get(&instance) {
            return Ok(value.clone());
        }
        let outer = mem::replace(&mut self.context, Context::Constant);
        let value = self.at_depth(0, |lowerer| lowerer.call(&instance, Vec::new()));
        self.context = outer;
        let value = value?;
        if value.all_leaves(&mut |leaf| leaf.constant().is_some()) {
            self.constants.insert(instance, value.clone());
        }
        Ok(value)
    }

    pub fn call_expr(&mut self, callee: &Expr, arguments: &[Expr]) -> Flow<Value> {
        let (callee, arguments) = (self.expr(callee)?, self.list(arguments)?);
        self.apply(&callee, arguments)
    }

    pub fn apply(&mut self, callee: &Value, arguments: Vec<Value>) -> Flow<Value> {
        match callee {
            Value::Reference(place) => {
                self.load(place).and_then(|callee| self.apply(&callee, arguments))
            }
            Value::Closure(closure) => {
                let (closure, frame) = &**closure;
                self.spend(frame.locals.len() / 64)?;
                self.inline(frame.clone(), &closure.parameters, &closure.body, arguments)
            }
            Value::Function(function) => match (&function.0, function.1.signature()) {
                (Meaning::Function(instance), _) => self.call(instance, arguments),
                (Meaning::Variant(variant), Some((_, ty))) => {
                    self.construct(ty, *variant, arguments)
                }
                _ => self.ill_typed(),
            },
            _ => self.ill_typed(),
        }
    }

    pub fn method_call(
        &mut self,
        node: NodeId,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Value> {
        let meaning = self.meaning(node)?;
        let (Meaning::Function(instance) | Meaning::Lanewise(instance)) = &meaning else {
            return self.ill_typed();
        };
        let taken = self.types.signature(instance)?.0.into_iter().next().unwrap_or_else(Ty::error);
        let mut place = self.base(receiver)?;
        if taken.is_mutable_reference() {
            place = self.writable(place)?;
        }
        for _ in 0..taken.peeled().1 {
            place = Place::temporary(Ty::reference(place.ty.clone()), Value::reference(place));
        }
        let mut values = vec![self.load(&place)?];
        values.extend(self.list(arguments)?);
        if let Meaning::Function(_) = meaning {
            return self.call(instance, values);
        }
        let vectors = values.iter().map(|vector| self.parts(vector)).collect::<Flow<Vec<_>>>()?;
        self.build(&self.type_of(node), |lowerer, lane, _| {
            lowerer.call(
                instance,
                vectors.iter().filter_map(|lanes| lanes.get(lane).cloned()).collect(),
            )
        })
    }

    /// Calls a scalar method of the compiler's own library.
    pub fn call_std(
        &mut self,
        name: &str,
        generics: &[Scalar],
        arguments: &[Operand],
    ) -> Flow<Operand> {
        let Some(item) = self.types.program.std_members("T", name)?.pop() else {
            return self.ill_typed();
        };
        let instance =
            Instance { item, generics: generics.iter().copied().map(Ty::from).collect() };
        let result = self.call(&instance, arguments.iter().copied().map(Value::from).collect())?;
        self.leaf(&result)
    }

    /// Calls a method of a standard trait that has these arguments.
    pub fn call_trait(&mut self, name: &str, types: &[Ty], arguments: Vec<Value>) -> Flow<Value> {
        self.call(&self.types.standard_method(name, types.to_vec())?, arguments)
    }

    /// The code that a call runs. Its faults lie on the call in the kernel.
    pub fn dispatch(&self, instance: &Instance) -> Flow<Instance> {
        let found = match self.types.dispatch(instance, self.span()) {
            Ok(found) => found,
            Err(errors) => return self.fail(&errors.0[0].message),
        };
        let item = self.types.program.item(found.item);
        if item.is_optional
            && let Err(reasons) = self.types.inference(found.item)
        {
            let site = self.builder.site;
            let error = self.builder.module.error_at(site, item.host_message());
            return Err(error.because(&reasons).into());
        }
        Ok(found)
    }

    pub fn call(&mut self, instance: &Instance, arguments: Vec<Value>) -> Flow<Value> {
        let instance = &self.dispatch(instance)?;
        let function = self.types.function(instance.item)?;
        if function.parameters.len() != arguments.len() {
            return self.ill_typed();
        }
        if let Some(value) = self.call_in_f32(instance, &arguments)? {
            return Ok(value);
        }
        if let Some(value) = self.call_with_slopes(instance, &arguments)? {
            return Ok(value);
        }
        let body = match &function.body {
            Body::Intrinsic(name) if let Some(name) = name.strip_prefix("autodiff_") => {
                return self.autodiff_intrinsic(name, &instance.generics, &arguments);
            }
            Body::Intrinsic(name) if let Some(method) = name.strip_prefix("derived_") => {
                return self.derived(method, &instance.generics[0], &arguments);
            }
            Body::Intrinsic(name) => return self.intrinsic(name, instance, &arguments),
            Body::Code(body) => body,
            Body::Required => return self.ill_typed(),
        };
        // With other closures of the same signature, a function can run inside itself.
        if self.calls.contains(instance) && !self.takes_closures(instance)? {
            return self.fail(self.types.program.item(instance.item).recursion_message());
        }
        self.calls.push(instance.clone());
        let result = self.watching_nans(instance, arguments, |lowerer, arguments| {
            lowerer.call_code(instance, body, arguments)
        });
        self.calls.pop();
        result
    }

    fn takes_closures(&self, instance: &Instance) -> Flow<bool> {
        let is_code = |ty: &Ty| matches!(ty.kind(), Some(Builtin::Callable | Builtin::Iter));
        let takes = self.types.signature(instance)?.0.iter().any(|ty| ty.contains(&is_code));
        Ok(takes || self.types.program.is_builtin(instance.item))
    }

    fn call_code(
        &mut self,
        instance: &Instance,
        body: &Expr,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let function = self.types.function(instance.item)?;
        if !function.must_inline
            && self.levels.is_empty()
            && let Some(operands) = self.run_time_operands(instance, &arguments)
            && let Some(index) = self.function(instance, &function.parameters, body)?
        {
            let ty = self.builder.type_of(self.builder.module.functions[index].result);
            return Ok(self.builder.emit(Op::Call(index), &operands, ty).into());
        }
        self.call_inlined(instance, arguments)
    }

    pub fn call_inlined(&mut self, instance: &Instance, arguments: Vec<Value>) -> Flow<Value> {
        let function = self.types.function(instance.item)?;
        let Body::Code(body) = &function.body else { return self.ill_typed() };
        let frame = Frame::new(self.types, instance, Some(self.builder.site))?;
        self.inline(frame, &function.parameters, body, arguments)
    }

    /// The arguments of a call that inlining would not simplify.
    fn run_time_operands(&self, instance: &Instance, arguments: &[Value]) -> Option<Vec<Operand>> {
        let operand = |argument: &Value| match argument {
            Value::Leaf(operand) => Some(*operand),
            // It may be an enum's tag. A constant one decides the helper's branches.
            Value::Parts(parts) if let [Value::Leaf(tag)] = parts[..] => {
                tag.constant().is_none().then_some(tag)
            }
            _ => None,
        };
        let operands: Vec<_> = arguments.iter().map(operand).collect::<Option<_>>()?;
        // A built-in with a constant integer is a power, a division or a shift that can be folded.
        let folds = arguments.iter().all(|argument| self.is_constant(argument))
            || self.types.program.is_std(instance.item)
                && operands.iter().any(|operand| operand.integer().is_some());
        (!folds && self.context != Context::Constant).then_some(operands)
    }

    fn inline(
        &mut self,
        frame: Frame,
        parameters: &[(Pattern, Type)],
        body: &Expr,
        arguments: Vec<Value>,
    ) -> Flow<Value> {
        let outer = mem::replace(&mut self.frame, frame);
        let result = self.scope(Exit::Return, |lowerer, _| {
            for ((pattern, _), argument) in parameters.iter().zip(arguments) {
                lowerer.bind(pattern, &Place::temporary(lowerer.type_of(pattern.id), argument))?;
            }
            lowerer.expr(body)
        });
        self.frame = outer;
        result
    }

    /// The helper's index among the module's functions, if it can be one.
    fn function(
        &mut self,
        instance: &Instance,
        parameters: &[(Pattern, Type)],
        body: &Expr,
    ) -> Flow<Option<usize>> {
        if let Some(known) = self.functions.get(instance) {
            return Ok(*known);
        }
        let (types, result) = self.types.signature(instance)?;
        let mut registers = Vec::new();
        for ty in &types {
            let tag = self.plain_enum_tag(ty)?;
            registers
                .push(self.leaf_type(tag.as_ref().unwrap_or(ty))?.map(|it| (it, tag.is_some())));
        }
        registers.push(self.leaf_type(&result)?.map(|it| (it, false)));
        let fits = |(ty, _): &(ir::Type, bool)| !matches!(ty, ir::Type::Matrix(_));
        let index =
            match registers.into_iter().map(|it| it.filter(fits)).collect::<Option<Vec<_>>>() {
                Some(all) => {
                    self.lower_function(instance, parameters, body, &all[..types.len()])?
                }
                None => None,
            };
        self.functions.insert(instance.clone(), index);
        Ok(index)
    }

    /// The type of an enum's tag, if no variant has a field.
    fn plain_enum_tag(&self, ty: &Ty) -> Flow<Option<Ty>> {
        let Head::Data(id) = ty.head else { return Ok(None) };
        let shape = self.types.shape(id)?;
        Ok((shape.is_enum && shape.fields.len() == 1).then(|| shape.fields[0].1.clone()))
    }

    /// Each of `types` comes with whether it is that of an enum's tag.
    fn lower_function(
        &mut self,
        instance: &Instance,
        patterns: &[(Pattern, Type)],
        body: &Expr,
        types: &[(ir::Type, bool)],
    ) -> Flow<Option<usize>> {
        let frame = Frame::new(self.types, instance, Some(self.builder.site))?;
        let is_builtin = frame.is_builtin;
        let parameters: Vec<_> =
            types.iter().map(|(ty, _)| self.builder.module.new_value(*ty)).collect();
        let locals = &self.types.function(instance.item)?.locals;
        for (value, (pattern, _)) in parameters.iter().zip(patterns) {
            if let PatternKind::Bind { local, .. } = pattern.kind {
                let name = &locals[local.0].name;
                self.builder.module.values[value.0].name =
                    Some(if name == "self" { "value" } else { name }.into());
            }
        }
        let argument = |(&value, &(_, is_tag)): (_, &(_, bool))| {
            let leaf = Value::from(Operand::Value(value));
            if is_tag { vec![leaf].into() } else { leaf }
        };
        let arguments = parameters.iter().zip(types).map(argument).collect();
        let (block, knowledge) =
            (mem::take(&mut self.builder.block), mem::take(&mut self.builder.knowledge));
        let context = mem::replace(&mut self.context, Context::Function);
        let result = self.inline(frame, patterns, body, arguments);
        let body = self.take_body();
        (self.builder.block, self.builder.knowledge, self.context) = (block, knowledge, context);

        let mut size = 0;
        ir::each_statement(&body, &mut |statement| size += usize::from(!statement.only_checks()));
        // It may need the kernel's ids or memory, or its caller's constants. If it is simply
        // wrong, inlining it will say so.
        let result = match result {
            Ok(Value::Leaf(result)) if size > TRIVIAL || !is_builtin => result,
            Err(Stop::NeedsNativeF16) => return Err(Stop::NeedsNativeF16),
            _ => return Ok(None),
        };
        let name = self.function_name(instance)?;
        let site = self.builder.site;
        let rounds_to = match &*self.types.program.item(instance.item).name {
            _ if !self.types.program.is_std(instance.item) => None,
            "to_f16_bits" => Some(ir::Half::F16),
            "to_bf16_bits" => Some(ir::Half::Bf16),
            _ => None,
        };
        let function = ir::Function { name, parameters, body, result, site, rounds_to };
        self.builder.module.functions.push(function);
        Ok(Some(self.builder.module.functions.len() - 1))
    }

    fn function_name(&self, instance: &Instance) -> Flow<String> {
        let item = self.types.program.item(instance.item);
        let Some(owner) = &item.owner else { return Ok(item.name.clone()) };
        let owner =
            self.types.show(&self.types.declared(instance.item, &owner.ty, &instance.generics)?);
        Ok(format!("{}_{}", owner.split('<').next().unwrap_or_default(), item.name))
    }
}
