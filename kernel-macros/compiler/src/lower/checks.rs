//! The checks on indices, NaNs and assertions, which only the checked device runs.

use super::lowerer::{Context, Flow, Lowerer, Stop};
use super::value::{At, Place, Value};
use crate::infer::Instance;
use crate::ir::{
    self, AtomicOp, Block, Check, Op, Operand, Outlet, Site, SiteInfo, Subject, SubjectName,
};
use crate::syntax::ast::{Expr, ExprKind};

impl Lowerer<'_, '_> {
    pub fn check(&mut self, check: Check, operands: &[Operand]) {
        if self.context != Context::Constant {
            let statement = self.check_statement(check, operands.to_vec(), self.builder.site);
            self.builder.block.push(statement);
        }
    }

    fn check_statement(
        &mut self,
        check: Check,
        operands: Vec<Operand>,
        site: Site,
    ) -> ir::Statement {
        let checks = &mut self.builder.module.checks;
        checks.push(check);
        ir::Statement::Do(ir::Instruction {
            result: None,
            op: Op::Check(checks.len() - 1),
            operands,
            site,
        })
    }

    /// `base` is the expression that gave `sequence`.
    pub fn check_index(&mut self, base: &Expr, sequence: &Place, index: Operand) -> Flow<()> {
        let length = self.length(sequence)?;
        if index.integer().zip(length.integer()).is_none_or(|(index, length)| index >= length) {
            let subject = self.subject(Some(base), &sequence.at)?;
            self.check(Check::Index(subject), &[index, length]);
        }
        Ok(())
    }

    pub fn check_range(
        &mut self,
        base: Option<&Expr>,
        sequence: &Place,
        [start, end]: [Operand; 2],
    ) -> Flow<()> {
        let (length, subject) = (self.length(sequence)?, self.subject(base, &sequence.at)?);
        let known = start.integer().zip(end.integer()).zip(length.integer());
        if known.is_none_or(|((start, end), length)| start > end || end > length) {
            self.check(Check::Range(subject), &[start, end, length]);
        }
        Ok(())
    }

    fn subject(&self, base: Option<&Expr>, at: &At) -> Flow<Subject> {
        let (name, is_part) = match at {
            At::Buffer(buffer, _) => (SubjectName::Buffer(*buffer), false),
            At::Element(element) => (SubjectName::Buffer(element.buffer), true),
            At::Variable { id, indices } => (SubjectName::Variable(*id), !indices.is_empty()),
            At::Slice { base: whole, start, length } => {
                let Subject { name, is_part } = self.subject(base, whole)?;
                let capacity = match &name {
                    SubjectName::Buffer(buffer) => Some(Operand::Input(ir::Input::Length(*buffer))),
                    SubjectName::Variable(id) => {
                        self.builder.module.variables[id.0].dimensions.first().map(|&n| n.into())
                    }
                    SubjectName::Local(_) => Some(*length),
                };
                (name, is_part || *start != 0.into() || capacity != Some(*length))
            }
            At::Fields(fields) if let Some(first) = fields.first() => {
                return self.subject(base, first);
            }
            At::Fields(_) | At::Value(_) => match base.map(|base| &base.kind) {
                Some(ExprKind::Local(local)) if !self.frame.is_builtin => {
                    let name = &self.types.function(self.frame.item)?.locals[local.0].name;
                    (SubjectName::Local(name.clone()), false)
                }
                _ => (SubjectName::Local(String::new()), false),
            },
        };
        Ok(Subject { name, is_part })
    }

    /// Calls a function. A method of a number may make NaNs on the way and drop them, so only its
    /// result counts.
    pub fn watching_nans(
        &mut self,
        instance: &Instance,
        arguments: Vec<Value>,
        call: impl FnOnce(&mut Self, Vec<Value>) -> Flow<Value>,
    ) -> Flow<Value> {
        let scalar = |value: &Value| match value {
            Value::Leaf(leaf) if matches!(self.builder.type_of(*leaf), ir::Type::Scalar(_)) => {
                Some(*leaf)
            }
            _ => None,
        };
        let site = self.builder.site;
        let is_watched =
            self.types.program.is_std(instance.item) && !self.builder.module.sites[site.0].is_quiet;
        let scalars = is_watched.then(|| arguments.iter().map(scalar).collect::<Option<Vec<_>>>());
        let Some(mut floats) = scalars.flatten() else { return call(self, arguments) };
        floats.retain(|operand| self.builder.type_of(*operand).scalar().is_float());
        if floats.is_empty() {
            return call(self, arguments);
        }
        self.builder.site = self.quiet(site);
        let result = call(self, arguments);
        self.builder.site = site;
        let result = result?;
        let parts = if let Value::Parts(parts) = &result {
            &parts[..]
        } else {
            std::slice::from_ref(&result)
        };
        for part in parts {
            if let Value::Leaf(made) = part
                && self.builder.type_of(*made).scalar().is_float()
                && made.constant().is_none_or(|constant| constant.float().is_nan())
            {
                let name = self.types.program.item(instance.item).name.clone();
                self.check(Check::Nan(name), &[&[*made], &floats[..]].concat());
            }
        }
        Ok(result)
    }

    /// A folded operation leaves no instruction that could be watched.
    pub fn check_folded(&mut self, name: impl FnOnce() -> String, made: Operand, from: &[Operand]) {
        let is_nan =
            made.constant().is_some_and(|made| made.scalar.is_float() && made.float().is_nan());
        if is_nan && !self.builder.module.sites[self.builder.site.0].is_quiet {
            self.check(Check::Nan(name()), &[&[made], from].concat());
        }
    }

    /// An assertion or a print. Unless it has effects of its own, only the checked device runs any of it.
    pub fn for_checks(&mut self, body: &Expr, is_constant: bool) -> Flow<Value> {
        let module = &self.builder.module;
        let (own_variables, own_labels) = (module.variables.len(), module.label_count);
        let (block, value) = self.nested(|lowerer| lowerer.expr(body))?;
        if is_constant {
            self.refuse_failure(&block)?;
        }
        let has_effect = |statement: &ir::Statement| match statement {
            ir::Statement::Do(ir::Instruction { op: Op::Atomic(AtomicOp::Load, _), .. }) => false,
            ir::Statement::Do(ir::Instruction { op, .. }) => {
                op.has_effect() && op.variable().is_none_or(|variable| variable.0 < own_variables)
            }
            ir::Statement::Break(label) | ir::Statement::Continue(label) => label.0 < own_labels,
            statement => matches!(statement, ir::Statement::Return),
        };
        if value.is_none() || block.iter().any(|statement| statement.any(&has_effect)) {
            self.builder.block.extend(block);
        } else if !block.is_empty() {
            let (result, operands, site) = (None, Vec::new(), self.builder.site);
            let mark =
                ir::Statement::Do(ir::Instruction { result, op: Op::ForChecks, operands, site });
            let (then, otherwise) = ([mark].into_iter().chain(block).collect(), Block::new());
            self.builder.block.push(ir::Statement::If {
                condition: true.into(),
                then,
                otherwise,
                site,
            });
        }
        value.ok_or(Stop::Diverged)
    }

    /// rustc never makes an instance of a kernel, so it does not evaluate its `const` blocks.
    fn refuse_failure(&self, block: &Block) -> Flow<()> {
        let mut message = String::new();
        for statement in block {
            let ir::Statement::Do(ir::Instruction { op: Op::Check(index), .. }) = statement else {
                continue;
            };
            match &self.builder.module.checks[*index] {
                Check::Text(text) => message += text,
                Check::Finish(Outlet::Failure) => {
                    return self.fail(format!("this assertion fails: {message}"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Appends both sides of a branch, but keeps their checks under its condition.
    pub fn speculate(&mut self, condition: Operand, sides: [Block; 2], site: Site) {
        let [then, otherwise] = sides.map(|side| {
            let mut checks = Block::new();
            for mut statement in side {
                if statement.only_checks() {
                    checks.push(statement);
                    continue;
                }
                if let ir::Statement::Do(ir::Instruction {
                    result: Some(made),
                    op: Op::Binary(op),
                    operands,
                    site,
                }) = &mut statement
                    && self.builder.module.values[made.0].ty.scalar().is_float()
                    && !self.builder.module.sites[site.0].is_quiet
                {
                    let operands = [&[Operand::Value(*made)], &operands[..]].concat();
                    checks.push(self.check_statement(Check::Nan(op.method()), operands, *site));
                    *site = self.quiet(*site);
                }
                self.builder.block.push(statement);
            }
            checks
        });
        if !(then.is_empty() && otherwise.is_empty()) {
            self.builder.block.push(ir::Statement::If { condition, then, otherwise, site });
        }
    }

    pub fn quiet(&mut self, site: Site) -> Site {
        let sites = &mut self.builder.module.sites;
        sites.push(SiteInfo { is_quiet: true, ..sites[site.0] });
        Site(sites.len() - 1)
    }
}
