//! Rewrites a block so that it has no jumps, and can be walked backwards.
//!
//! A jump raises a flag, and the code that it would skip runs only while that is down. Each loop
//! counts its passes from zero, and ends after one that has raised any of its [`Exits`]. So whenever
//! a statement starts, all the flags around it are down.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use crate::diagnostic::Result;
use crate::ir::BinaryOp::*;
use crate::ir::*;

type Flags = BTreeSet<VariableId>;

#[derive(Default)]
pub struct Exits {
    pub of_loops: HashMap<Label, Flags>,
    pub flags: HashSet<VariableId>,
}

pub fn remove(builder: &mut Builder, body: Block) -> Result<(Block, Exits)> {
    let site = builder.site;
    let mut remover = Remover { builder, flags: HashMap::new(), exits: Exits::default() };
    let (body, _) = remover.block(body)?;
    remover.builder.site = site;
    Ok((body, remover.exits))
}

/// Whether any of the flags is raised.
pub fn any(builder: &mut Builder, flags: impl IntoIterator<Item = VariableId>) -> Operand {
    flags.into_iter().fold(false.into(), |any, flag| {
        let is_raised = builder.emit(Op::Load(Location::Variable(flag)), &[], Scalar::Bool);
        builder.binary(BitOr, any, is_raised)
    })
}

struct Remover<'b> {
    builder: &'b mut Builder,
    /// By the jump's label, and whether it continues a loop.
    flags: HashMap<(Label, bool), VariableId>,
    exits: Exits,
}

impl Remover<'_> {
    /// Gives the new block, and the flags that it may leave raised.
    fn block(&mut self, block: Block) -> Result<(Block, Flags)> {
        let outer = mem::take(&mut self.builder.block);
        let (mut runs, mut raised) = (Vec::new(), Flags::new());
        for statement in block {
            let own = self.statement(statement)?;
            if !own.is_empty() {
                runs.push((raised.clone(), mem::take(&mut self.builder.block)));
                raised.extend(own);
            }
        }
        runs.push((raised.clone(), mem::take(&mut self.builder.block)));
        self.builder.block = runs.remove(0).1;
        self.share_between(&mut runs);
        for (flags, otherwise) in runs.into_iter().filter(|(_, run)| !run.is_empty()) {
            let (condition, site) = (any(self.builder, flags), self.builder.site);
            self.builder.block.push(Statement::If { condition, then: Vec::new(), otherwise, site });
        }
        Ok((mem::replace(&mut self.builder.block, outer), raised))
    }

    /// Each run is about to become a block, so what a later one uses of it must be in a variable outside.
    fn share_between(&mut self, runs: &mut [(Flags, Block)]) {
        let (mut homes, mut held) = (HashMap::new(), HashMap::new());
        for index in 0..runs.len() {
            let (earlier, [(_, run), later @ ..]) = runs.split_at_mut(index) else { return };
            let (module, site) = (&mut self.builder.module, self.builder.site);
            let (mut head, mut loaded) = (Block::new(), HashMap::new());
            let mut load = |operand: &mut Operand| {
                let Some(&home): Option<&usize> = homes.get(operand) else { return };
                let (value, ty) = (*operand, module.type_of(*operand));
                let id = *held.entry(value).or_insert_with(|| {
                    let id = module.new_local("", ty, site);
                    self.builder.block.push(Statement::Declare(id));
                    earlier[home].1.push(Statement::store(id, value, site));
                    id
                });
                *operand = Operand::Value(*loaded.entry(id).or_insert_with(|| {
                    let (result, op) = (module.new_value(ty), Op::Load(Location::Variable(id)));
                    let load = Instruction { result: Some(result), op, operands: Vec::new(), site };
                    head.push(Statement::Do(load));
                    result
                }));
            };
            each_statement_mut(run, &mut |statement| statement.each_operand_mut(&mut load));
            for statement in &*run {
                if let Statement::Do(Instruction { result: Some(value), .. }) = statement {
                    homes.insert(Operand::Value(*value), index);
                }
            }
            run.splice(..0, head);
            if later.iter().any(|(_, run)| !run.is_empty()) {
                self.builder
                    .block
                    .extend(run.extract_if(.., |it| matches!(it, Statement::Declare(_))));
            }
        }
    }

    fn statement(&mut self, statement: Statement) -> Result<Flags> {
        Ok(match statement {
            Statement::Break(label) => self.raise((label, false)),
            Statement::Continue(label) => self.raise((label, true)),
            Statement::Block { label, body } => {
                let (body, mut raised) = self.block(body)?;
                self.declare((label, false)).inspect(|flag| _ = raised.remove(flag));
                self.builder.block.extend(body);
                raised
            }
            Statement::If { condition, then, otherwise, site } => {
                let ((then, first), (otherwise, second)) =
                    (self.block(then)?, self.block(otherwise)?);
                self.builder.block.push(Statement::If { condition, then, otherwise, site });
                &first | &second
            }
            Statement::Loop { label, counter, body, site } => {
                self.repeat(label, counter, body, site)?
            }
            other => {
                self.builder.block.push(other);
                Flags::new()
            }
        })
    }

    fn raise(&mut self, jump: (Label, bool)) -> Flags {
        let (name, site) = (if jump.1 { "continues" } else { "has_left" }, self.builder.site);
        let new = || self.builder.module.new_local(name, Scalar::Bool.into(), site);
        let flag = *self.flags.entry(jump).or_insert_with(new);
        self.exits.flags.insert(flag);
        self.builder.block.push(Statement::store(flag, true.into(), site));
        Flags::from([flag])
    }

    /// Declares the jump's flag, if anything raises it.
    fn declare(&mut self, jump: (Label, bool)) -> Option<VariableId> {
        let flag = self.flags.remove(&jump)?;
        let lowered = Statement::store(flag, false.into(), self.builder.site);
        self.builder.block.extend([Statement::Declare(flag), lowered]);
        Some(flag)
    }

    fn repeat(
        &mut self,
        label: Label,
        counter: Option<Counter>,
        body: Block,
        site: Site,
    ) -> Result<Flags> {
        let (body, mut raised) = self.block(body)?;
        self.builder.site = site;
        let pass = self.builder.module.new_value(Scalar::U32.into());
        let end = counter.map_or(u32::MAX.into(), |counter| self.builder.passes(counter));

        let outer = mem::take(&mut self.builder.block);
        counter.inspect(|&counter| self.builder.count(counter, Operand::Value(pass)));
        self.declare((label, true)).inspect(|flag| _ = raised.remove(flag));
        self.builder.block.extend(body);
        let body = mem::replace(&mut self.builder.block, outer);

        if counter.is_none() && raised.is_empty() {
            return Err(self.builder.module.error_at(site, ENDLESS_LOOP).into());
        }
        self.exits.of_loops.insert(label, raised.clone());
        self.declare((label, false)).inspect(|flag| _ = raised.remove(flag));
        let counter = Some(Counter { value: pass, start: 0.into(), end, step: None });
        self.builder.block.push(Statement::Loop { label, counter, body, site });
        Ok(raised)
    }
}

impl Builder {
    /// How many values a counter takes.
    fn passes(&mut self, Counter { start, end, step, .. }: Counter) -> Operand {
        if start == 0.into() && step.is_none() {
            return end;
        }
        let mut distance = self.binary(Sub, end, start);
        if self.type_of(distance).scalar().bits() == 64 {
            let (wide, most) =
                (self.convert(distance, Scalar::U64), self.convert(u32::MAX.into(), Scalar::U64));
            let fits = self.binary(Lt, wide, most);
            distance = self.select(fits, wide, most);
        }
        let mut count = self.convert(distance, Scalar::U32);
        for (op, other) in
            step.iter().flat_map(|&step| [(Sub, 1.into()), (Div, step), (Add, 1.into())])
        {
            count = self.binary(op, count, other);
        }
        let has_items = self.binary(Lt, start, end);
        self.select(has_items, count, 0.into())
    }

    /// Defines the value that a counter has in a pass.
    fn count(&mut self, Counter { value, start, step, .. }: Counter, pass: Operand) {
        let distance = self.binary(Mul, pass, step.unwrap_or(1.into()));
        let distance = self.convert(distance, self.type_of(start).scalar());
        let sum = self.binary(Add, start, distance);
        self.push(Some(value), Op::Copy, &[sum]);
    }
}
