//! Statements.

use super::buffer::exchange_loop;
use super::expression::{Expression, call};
use super::spelling;
use super::writer::Writer;
use crate::infer::LANE_NAMES;
use crate::ir::*;

/// An expression longer than this gets a `let`, which also bounds its depth.
const LONG: usize = 80;

impl Writer<'_, '_> {
    pub fn statements(&mut self, block: &[Statement]) {
        for (position, statement) in block.iter().enumerate() {
            match statement {
                Statement::Do(Instruction { op: Op::Barrier, site, .. }) => {
                    self.site = *site;
                    self.barrier(block[..position].last(), block.get(position + 1));
                }
                Statement::Do(instruction) => {
                    self.site = instruction.site;
                    self.instruction(instruction);
                }
                Statement::Declare(id) => self.declare(*id),
                Statement::If { condition, then, otherwise, site } => {
                    self.site = *site;
                    self.branch(*condition, then, otherwise);
                }
                Statement::Loop { counter, body, site, .. } => {
                    self.site = *site;
                    self.repeat(*counter, body);
                }
                Statement::Block { body, .. } => self.statements(body),
                Statement::Break(_) => self.line("break;"),
                Statement::Continue(_) => self.line("continue;"),
                Statement::Return => self.line("return;"),
            }
        }
    }

    fn declare(&mut self, id: VariableId) {
        let variable = &self.module.variables[id.0];
        let loads = self.globals.aliases.get(&id).map_or(&[][..], Vec::as_slice);
        let loaded_as = loads.iter().find_map(|value| self.module.values[value.0].name.as_deref());
        let name = self.namer.name(match loaded_as {
            Some(name) if variable.is_anonymous() => name,
            _ if variable.name.is_empty() => "result",
            _ => &variable.name,
        });
        self.names.extend(loads.iter().map(|value| (*value, name.clone())));
        self.variables.insert(id, name);
        self.undeclared.insert(id);
    }

    fn indented(&mut self, block: &[Statement]) {
        self.indent += 1;
        self.statements(block);
        self.waiting.clear();
        self.undeclared.clear();
        self.indent -= 1;
    }

    fn branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) {
        let condition = self.operand(condition);
        self.flush();
        if then.is_empty() {
            self.line(format!("if {} {{", condition.negation()));
            self.indented(otherwise);
            return self.line("}");
        }
        self.line(format!("if {} {{", condition.text));
        self.indented(then);
        if !otherwise.is_empty() {
            let start = self.lines.len();
            self.line("} else {");
            self.indented(otherwise);
            if matches!(otherwise.last(), Some(Statement::If { .. })) && self.join_else_if(start) {
                return;
            }
        }
        self.line("}");
    }

    /// Writes `else if` where the `else` at line `start` holds one `if` and nothing more.
    fn join_else_if(&mut self, start: usize) -> bool {
        let margin = "    ".repeat(self.indent + 1);
        let opens_statement = |line: &str| {
            line.strip_prefix(&margin).is_some_and(|rest| !rest.starts_with([' ', '}']))
        };
        if self.lines[start + 1..].iter().filter(|(line, _)| opens_statement(line)).count() != 1 {
            return false;
        }
        self.lines.remove(start);
        self.lines[start..].iter_mut().for_each(|(line, _)| _ = line.drain(..4));
        self.lines[start].0.insert_str(margin.len() - 4, "} else ");
        true
    }

    fn repeat(&mut self, counter: Option<Counter>, body: &Block) {
        if let Some(Counter { value, start, end, step }) = counter {
            let start = self.operand(start);
            // WGSL reads the bound at each pass, so it must have its `let` first.
            self.flush();
            let (end, name) = (self.operand(end), self.name_value(value));
            let next = match step.map(|step| self.operand(step).text) {
                // A driver makes that one saturating addition.
                Some(step) => format!("{name} = min({name}, ~{step}) + {step}"),
                None => format!("{name}++"),
            };
            self.line(format!(
                "for (var {name} = {}; {name} < {}; {next}) {{",
                start.text,
                end.as_operand()
            ));
            self.indented(body);
            return self.line("}");
        }
        self.flush();
        let start = self.lines.len();
        self.line("loop {");
        self.indented(body);
        self.line("}");
        self.make_while(start);
    }

    /// Writes `while` where the loop at line `start` opens with `if !(..) { break; }`.
    fn make_while(&mut self, start: usize) {
        let text = |offset: usize| {
            self.lines.get(start + offset).map_or("", |(line, _)| line.trim_start())
        };
        let condition = text(1).strip_prefix("if !(").and_then(|rest| rest.strip_suffix(") {"));
        // Only a negated whole will do, and not `!(a) && (b)`.
        let is_whole = |condition: &&str| {
            let depths = condition.chars().scan(0, |depth, c| {
                *depth += i32::from(c == '(') - i32::from(c == ')');
                Some(*depth)
            });
            depths.min() >= Some(0)
        };
        if let Some(condition) = condition.filter(is_whole)
            && (text(2), text(3)) == ("break;", "}")
        {
            self.lines[start].0 = format!("{}while {condition} {{", "    ".repeat(self.indent));
            self.lines.drain(start + 1..start + 4);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { op, operands, .. } = instruction;
        let Some(result) = instruction.result else { return self.effect(*op, operands) };
        if let Some(id) = op.variable().filter(|_| self.names.contains_key(&result)) {
            self.variable(id);
            return;
        }
        if let Op::Atomic(AtomicOp::CompareExchange, location @ Location::Variable(_)) = *op {
            return self.shared_exchange(result, location, operands);
        }
        let ValueInfo { ty, name } = &self.module.values[result.0];
        let mut expression = self.expression(*op, operands, *ty);
        if self.globals.is_exact[result.0] {
            expression = self.hidden(&expression, *ty);
        }
        let is_movable = !op.has_effect() && !op.is_collective();
        if is_movable
            && name.is_none()
            && self.globals.uses[result.0] == 1
            && expression.text.len() <= LONG
        {
            self.waiting.insert(result, expression);
            return;
        }
        if op.has_effect() {
            self.flush_values();
        }
        self.define(result, &expression);
    }

    /// `workgroupUniformLoad` brings its own barriers, which order shared memory only.
    fn barrier(&mut self, before: Option<&Statement>, after: Option<&Statement>) {
        let is_uniform_load = |statement: &Statement| {
            matches!(statement, Statement::Do(Instruction { op: Op::UniformLoad(_), .. }))
        };
        let is_barrier = matches!(before, Some(Statement::Do(Instruction { op: Op::Barrier, .. })));
        let fence = self.globals.fences[self.barriers];
        self.barriers += 1;
        self.flush_values();
        if before.is_some_and(is_uniform_load) || is_barrier && !after.is_some_and(is_uniform_load)
        {
            return;
        }
        if fence.buffers {
            self.line("storageBarrier();");
        }
        if fence.shared && !after.is_some_and(is_uniform_load) {
            self.line("workgroupBarrier();");
        }
    }

    fn effect(&mut self, op: Op, operands: &[Operand]) {
        let statement = match op {
            Op::Store(Location::Variable(id)) => return self.store(id, operands),
            Op::Store(Location::Buffer(buffer, access, _))
                if self.globals.buffers[buffer].is_bare(op) =>
            {
                let [index, offset, value] = [0, 1, 2].map(|at| self.operand(operands[at]));
                let place = self.globals.buffers[buffer].place(&index, &offset, access);
                Expression::primary(format!("{place} = {}", value.text))
            }
            Op::MatrixStore(location) => {
                let arguments = self.pointer_and_rest(location, operands);
                let [place, stride, tile] = [0, 1, 2].map(|index| &arguments[index].text);
                self.flush_values();
                // naga 31 computes this call's arguments after the call, unless they have names.
                return self.line(format!(
                    "{{ let _tile = {tile}; let _place = {place}; let _stride = {stride}; \
                     coopStoreT(_tile, _place, _stride); }}"
                ));
            }
            _ => self.expression(op, operands, Scalar::U32.into()),
        };
        self.flush_values();
        self.line(statement.text + ";");
    }

    fn store(&mut self, id: VariableId, operands: &[Operand]) {
        let variable = &self.module.variables[id.0];
        let (indices, stored) = (&operands[..operands.len() - 1], operands[operands.len() - 1]);
        if let Some(&lane) = indices.get(variable.dimensions.len())
            && lane.integer().is_none_or(|lane| lane >= variable.element.lanes().into())
        {
            return self.store_lane(id, &indices[..indices.len() - 1], lane, stored);
        }
        let is_fill = indices.len() < variable.dimensions.len();
        let is_zero = stored.constant().is_some_and(|constant| constant.bits == 0);
        if is_fill && !is_zero {
            return self.fill(id, indices, stored);
        }
        let value = if is_fill {
            call(&spelling::variable_type(variable, indices.len()), &[])
        } else {
            self.operand(stored)
        };
        let is_first = indices.is_empty() && self.undeclared.remove(&id);
        let target = self.element(id, indices);
        self.flush_values();
        self.line(match value.split {
            _ if is_first => format!("var {target} = {};", value.text),
            Some((left, symbol, right)) if left == target => format!("{target} {symbol}= {right};"),
            _ => format!("{target} = {};", value.text),
        });
    }

    /// FXC, the older of Direct3D's compilers, cannot store to a lane that is chosen at run time.
    fn store_lane(&mut self, id: VariableId, indices: &[Operand], lane: Operand, value: Operand) {
        // First, so that the operands are names, which no store changes.
        self.flush_values();
        let (lane, value) = (self.operand(lane), self.operand(value).text);
        let vector = self.element(id, indices);
        let variable = &self.module.variables[id.0];
        let count = variable.element.lanes() as usize;
        if variable.space == Space::Private {
            let numbers = ["0u", "1u", "2u", "3u"][..count].join(", ");
            let chosen = format!("vec{count}({numbers}) == vec{count}({})", lane.text);
            return self
                .line(format!("{vector} = select({vector}, vec{count}({value}), {chosen});"));
        }
        // Other invocations may be writing the other lanes.
        for (number, name) in LANE_NAMES.iter().enumerate().take(count) {
            let lane = lane.as_operand();
            self.line(format!("if {lane} == {number}u {{ {vector}.{name} = {value}; }}"));
        }
    }

    fn fill(&mut self, id: VariableId, indices: &[Operand], value: Operand) {
        self.flush_values();
        let (mut target, value) = (self.element(id, indices), self.operand(value));
        let (mut heads, lengths) =
            (String::new(), &self.module.variables[id.0].dimensions[indices.len()..]);
        for length in lengths {
            let counter = self.namer.name("i");
            heads += &format!("for (var {counter} = 0u; {counter} < {length}u; {counter}++) {{ ");
            target += &format!("[{counter}]");
        }
        self.line(format!("{heads}{target} = {};{}", value.text, " }".repeat(lengths.len())));
    }

    fn shared_exchange(&mut self, result: ValueId, location: Location, operands: &[Operand]) {
        self.flush_values();
        let arguments = self.pointer_and_rest(location, operands);
        let [pointer, expected, value] =
            [0, 1, 2].map(|index| Expression::as_operand(&arguments[index]));
        let (found, attempt) = (self.name_value(result), self.namer.name("attempt"));
        self.line(format!("var {found}: {};", spelling::ty(self.module.values[result.0].ty)));
        self.line(exchange_loop(&pointer[1..], &expected, &value, &found, &attempt));
    }
}
