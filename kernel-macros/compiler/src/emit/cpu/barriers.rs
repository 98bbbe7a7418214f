//! Barriers. A subgroup that reaches one *parks* what it still needs, and lets the next one run.
//!
//! Rust has no `goto`, so to go on, a subgroup walks the kernel from the top with the barrier's
//! number in `at`. It skips all that comes before, and the barrier sets `at` to 0 again.

use std::collections::{HashMap, HashSet};

use super::shape::{Shape, UNIFORM};
use super::term::Term;
use crate::ir::*;

pub fn count_in(block: &[Statement]) -> usize {
    let own = |statement: &Statement| match statement {
        Statement::Do(instruction) => usize::from(instruction.op == Op::Barrier),
        _ => statement.blocks().map(|inner| count_in(inner)).sum(),
    };
    block.iter().map(own).sum()
}

pub fn has_barrier(statement: &Statement) -> bool {
    count_in(std::slice::from_ref(statement)) > 0
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Value(ValueId),
    Variable(VariableId),
}

#[derive(Default)]
pub struct Parking {
    /// Those that are used outside the run of statements without a barrier that defines them.
    crossing: HashSet<Name>,
    /// The barriers that have been written.
    pub barriers: usize,
    scalars: Vec<String>,
    vectors: Vec<String>,
    /// Each with its length.
    arrays: Vec<(Term, usize)>,
}

impl Parking {
    pub fn new(module: &Module) -> Self {
        let mut search = Search::default();
        if count_in(&module.body) > 0 {
            search.block(&module.body);
        }
        Self { crossing: search.crossing, ..Self::default() }
    }

    pub fn has_value(&self, value: ValueId) -> bool {
        self.crossing.contains(&Name::Value(value))
    }

    pub fn has_variable(&self, variable: VariableId) -> bool {
        self.crossing.contains(&Name::Variable(variable))
    }

    pub fn add(&mut self, name: &Term) {
        let list = if name.shape == Shape::Varying { &mut self.vectors } else { &mut self.scalars };
        list.push(name.text.clone());
    }

    pub fn add_array(&mut self, name: Term, words: usize) {
        self.arrays.push((name, words));
    }

    /// The statements that make room to park, and those that run `body` for one workgroup.
    pub fn workgroup(&self, body: &str) -> (String, String) {
        if self.barriers == 0 {
            return (String::new(), format!("for subgroup in 0..subgroups {{\n{body}}}\n"));
        }
        let scalars = [&["at".to_owned()][..], &self.scalars].concat();
        // A lone subgroup never stops, and then the optimiser removes all of this.
        let mut room = "let waiting = if subgroups > 1 { subgroups } else { 0 };\n".to_owned();
        let (mut resume, mut park) = (String::new(), String::new());
        let mut reserve = |name: &str, count: &str, shape, words: usize| {
            let zero = Term::constant(0).as_shape(shape);
            room += &format!(
                "let mut {name} = per_subgroup({count}, {words}, {zero});
                let {name} = {name}.as_chunks_mut::<{words}>().0;\n"
            );
            format!("[{zero}; {words}]")
        };
        for (list, names, shape) in
            [("scalars", &scalars, UNIFORM), ("vectors", &self.vectors, Shape::Varying)]
        {
            if !names.is_empty() {
                let zeros = reserve(list, "waiting", shape, names.len());
                let pattern = String::from_iter(names.iter().map(|name| format!("mut {name}, ")));
                resume += &format!(
                    "let [{pattern}] = if is_resuming {{ {list}[slot] }} else {{ {zeros} }};\n"
                );
                park += &format!("{list}[slot] = [{}];\n", names.join(", "));
            }
        }
        for (Term { text: name, shape }, words) in &self.arrays {
            reserve(&format!("all_{name}"), "subgroups", *shape, *words);
            resume += &format!("let {name} = &mut all_{name}[slot];\n");
        }
        let workgroup = format!(
            "let mut is_resuming = false;
            loop {{
                let mut has_stopped = false;
                for subgroup in 0..subgroups {{
                    let slot = subgroup as usize;
                    {resume}if is_resuming && at == 0 {{ continue; }}
                    {body}if at != 0 {{ {park}has_stopped = true; }}
                    else if subgroups > 1 {{ scalars[slot][0] = 0; }}
                }}
                if !has_stopped {{ break; }}
                is_resuming = true;
            }}\n"
        );
        (room, workgroup)
    }
}

#[derive(Default)]
struct Search {
    run: usize,
    homes: HashMap<Name, usize>,
    crossing: HashSet<Name>,
}

impl Search {
    fn block(&mut self, block: &Block) {
        for statement in block {
            if !has_barrier(statement) {
                self.whole(statement);
                continue;
            }
            self.run += 1;
            self.own(statement);
            if let Statement::Loop { counter: Some(counter), .. } = statement {
                self.crossing.insert(Name::Value(counter.value));
            }
            for inner in statement.blocks() {
                self.run += 1;
                self.block(inner);
            }
            self.run += 1;
        }
    }

    fn whole(&mut self, statement: &Statement) {
        self.own(statement);
        statement.blocks().flatten().for_each(|inner| self.whole(inner));
    }

    /// The first mention of a name is its definition.
    fn own(&mut self, statement: &Statement) {
        let mut mention = |name| {
            if *self.homes.entry(name).or_insert(self.run) != self.run {
                self.crossing.insert(name);
            }
        };
        statement.each_operand(|operand| {
            if let Operand::Value(value) = operand {
                mention(Name::Value(value));
            }
        });
        match statement {
            Statement::Do(Instruction { result, op, .. }) => {
                result.map(Name::Value).into_iter().for_each(&mut mention);
                op.variable().map(Name::Variable).into_iter().for_each(mention);
            }
            Statement::Declare(variable) => mention(Name::Variable(*variable)),
            _ => {}
        }
    }
}
