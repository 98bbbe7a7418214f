//! Blocks, `if` and `match`. A branch on a constant is decided here, and only one side is lowered.

use super::exit::Exit;
use super::lowerer::{Flow, Lowerer, Stop};
use super::merge::merge;
use super::value::{Place, Value};
use crate::infer::{Head, Meaning};
use crate::ir::{self, BinaryOp, Block, Math, Op, Operand, Site, Space};
use crate::scalar::Scalar;
use crate::syntax::ast::{Arm, Expr, ExprKind, NodeId, PatternKind, Statement};

/// Branches of at most this many cheap instructions are both computed, and one result is selected.
const SELECT_COST: usize = 8;

impl Lowerer<'_, '_> {
    pub fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Value> {
        for statement in statements {
            self.statement(statement)?;
        }
        self.optional(tail)
    }

    pub fn optional(&mut self, expr: Option<&Expr>) -> Flow<Value> {
        expr.map_or(Ok(Value::unit()), |expr| self.expr(expr))
    }

    fn statement(&mut self, statement: &Statement) -> Flow<()> {
        match statement {
            Statement::Expr(expr) => self.expr(expr).map(drop),
            Statement::Let { pattern, value: None, .. } => self.declare(pattern),
            Statement::Let { pattern, value: Some(value), otherwise, .. } => {
                let place = match pattern.kind {
                    PatternKind::Bind { by_reference: false, .. } => {
                        let value = self.expr(value)?;
                        Place::temporary(self.type_of(pattern.id), value)
                    }
                    _ => self.place(value)?,
                };
                if let Some(otherwise) = otherwise {
                    let (matches, site) = (self.test(pattern, &place)?, self.site(pattern.span));
                    self.choose(
                        matches,
                        site,
                        |_| Ok(Value::unit()),
                        |lowerer| lowerer.expr(otherwise),
                    )?;
                }
                self.bind(pattern, &place)
            }
        }
    }

    pub fn condition(&mut self, condition: &Expr) -> Flow<(Operand, Site)> {
        let value = self.expr(condition)?;
        Ok((self.leaf(&value)?, self.site(condition.span)))
    }

    pub fn if_expr(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Flow<Value> {
        if condition.has_let() {
            return self.scope(Exit::Arm, |lowerer, _| {
                lowerer.when_true(condition, &mut |lowerer| lowerer.arm_body(then))?;
                lowerer.optional(otherwise)
            });
        }
        let (holds, site) = self.condition(condition)?;
        self.choose(
            holds,
            site,
            |lowerer| lowerer.expr(then),
            |lowerer| lowerer.optional(otherwise),
        )
    }

    fn arm_body(&mut self, body: &Expr) -> Flow<()> {
        let value = self.expr(body)?;
        self.exit(Exit::Arm, value)
    }

    pub fn choose(
        &mut self,
        condition: Operand,
        site: Site,
        then: impl FnOnce(&mut Self) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(holds) = condition.integer() {
            return if holds != 0 { then(self) } else { otherwise(self) };
        }
        let mut join = self.join();
        let ((mut then, first), (mut otherwise, second)) =
            (self.nested(then)?, self.nested(otherwise)?);
        let branch = |then, otherwise| ir::Statement::If { condition, then, otherwise, site };
        // What follows a branch that never ends needs no block, so its values stay in scope.
        let (branch, rest, value) = match (first, second) {
            (None, None) => (branch(then, otherwise), Block::new(), Err(Stop::Diverged)),
            (None, Some(value)) => (branch(then, Block::new()), otherwise, Ok(value)),
            (Some(value), None) => (branch(Block::new(), otherwise), then, Ok(value)),
            (Some(first), Some(second)) if self.are_cheap([&then, &otherwise], &first) => {
                self.speculate(condition, [then, otherwise], site);
                let selected =
                    merge(&[Some(&first), Some(&second)], &mut |operands| match *operands {
                        [Some(first), Some(second)] => {
                            Some(self.builder.select(condition, first, second))
                        }
                        _ => operands.iter().find_map(|operand| *operand),
                    });
                return self.merged(selected);
            }
            (Some(first), Some(second)) => {
                then.push(self.arrive(&mut join, first));
                otherwise.push(self.arrive(&mut join, second));
                return self.meet(join, [branch(then, otherwise)]);
            }
        };
        self.builder.block.push(branch);
        self.builder.block.extend(rest);
        value
    }

    fn are_cheap(&self, blocks: [&Block; 2], value: &Value) -> bool {
        let module = &self.builder.module;
        let is_cheap = |statement: &ir::Statement| match statement {
            ir::Statement::Do(instruction) => match instruction.op {
                Op::Binary(op) => op != BinaryOp::Div && op != BinaryOp::Rem,
                Op::Math(math) => matches!(math, Math::Abs | Math::Min | Math::Max),
                Op::Copy
                | Op::Negate
                | Op::Not
                | Op::Convert
                | Op::Bitcast
                | Op::Select
                | Op::Compose
                | Op::Extract(_) => true,
                Op::Load(ir::Location::Variable(id)) => {
                    instruction.operands.is_empty()
                        && module.variables[id.0].space == Space::Private
                }
                _ => false,
            },
            _ => false,
        };
        let mut has_matrix = false;
        value.all_leaves(&mut |leaf| {
            has_matrix |= matches!(module.type_of(leaf), ir::Type::Matrix(_));
            true
        });
        let mut work = blocks.into_iter().flatten().filter(|statement| !statement.only_checks());
        !has_matrix && work.clone().nth(SELECT_COST).is_none() && work.all(is_cheap)
    }

    /// Lowers `body` to run if `condition` holds. Control goes on after it if not.
    fn when(
        &mut self,
        condition: Operand,
        site: Site,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let body = |lowerer: &mut Self| body(lowerer).map(|()| Value::unit());
        self.choose(condition, site, body, |_| Ok(Value::unit())).map(drop)
    }

    /// The same, for a condition whose `let`s bind names for the body.
    fn when_true(
        &mut self,
        condition: &Expr,
        body: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        self.at(condition.span, |lowerer| match &condition.kind {
            ExprKind::And(left, right) if condition.has_let() => {
                lowerer.when_true(left, &mut |lowerer| lowerer.when_true(right, body))
            }
            ExprKind::Let(pattern, value) => {
                let place = lowerer.place(value)?;
                let matches = lowerer.test(pattern, &place)?;
                lowerer.when(matches, lowerer.builder.site, |lowerer| {
                    lowerer.bind(pattern, &place)?;
                    body(lowerer)
                })
            }
            _ => {
                let (holds, site) = lowerer.condition(condition)?;
                lowerer.when(holds, site, body)
            }
        })
    }

    pub fn match_expr(&mut self, value: &Expr, arms: &[Arm]) -> Flow<Value> {
        let (place, site) = (self.place(value)?, self.site(value.span));
        self.scope(Exit::Arm, |lowerer, _| {
            for (index, Arm { pattern, guard, body }) in arms.iter().enumerate() {
                // rustc has checked that some arm matches.
                if index + 1 == arms.len() && guard.is_none() {
                    lowerer.bind(pattern, &place)?;
                    return lowerer.expr(body);
                }
                let matches = lowerer.test(pattern, &place)?;
                lowerer.when(matches, site, |lowerer| {
                    lowerer.bind(pattern, &place)?;
                    match guard {
                        Some(guard) => {
                            lowerer.when_true(guard, &mut |lowerer| lowerer.arm_body(body))
                        }
                        None => lowerer.arm_body(body),
                    }
                })?;
            }
            Ok(Value::Absent)
        })
    }

    pub fn try_expr(&mut self, node: NodeId, attempt: &Expr) -> Flow<Value> {
        let (value, Head::Data(id)) = (self.expr(attempt)?, self.type_of(attempt.id).head) else {
            return self.ill_typed();
        };
        let (shape, mut parts) = (self.types.shape(id)?, self.parts(&value)?);
        let is_success = |name: &str| name == "Some" || name == "Ok";
        let Some(success) = shape.variants.iter().find(|variant| is_success(&variant.name)) else {
            return self.ill_typed();
        };
        let succeeded = self.compare_tag(BinaryOp::Eq, &parts[0], success.tag)?;
        // Without the wanted value, what is left is also a failure of the function's own type.
        let wanted = std::mem::replace(&mut parts[success.fields.start], Value::Absent);
        parts[0] = self.integer_literal(1 - success.tag, Scalar::I32)?.into();
        let leave = |lowerer: &mut Self| {
            if let (Ok(Meaning::Function(from)), Some(error)) =
                (lowerer.meaning(node), parts.last_mut())
            {
                *error = lowerer.call(&from, vec![error.clone()])?;
            }
            lowerer.exit(Exit::Return, parts.into())
        };
        self.choose(succeeded, self.builder.site, |_| Ok(wanted), leave)
    }

    /// `a && b`, where `b` is lowered only to run if `a` holds.
    pub fn and(&mut self, a: Operand, b: impl FnOnce(&mut Self) -> Flow<Operand>) -> Flow<Operand> {
        let b = |lowerer: &mut Self| b(lowerer).map(Value::from);
        let both = self.choose(a, self.builder.site, b, |_| Ok(Operand::from(false).into()))?;
        self.leaf(&both)
    }
}
