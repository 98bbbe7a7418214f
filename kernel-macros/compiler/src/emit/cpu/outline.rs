//! Cuts very long code into functions. rustc's and LLVM's time and memory grow with the square of a
//! function's length.

use std::collections::HashMap;

use super::structs::whole_store;
use super::term::Term;
use super::writer::Writer;
use crate::ir::*;

/// A run of statements is cut only if it has this many, since each cut costs a call.
const LONG: usize = 1000;
const PIECE: usize = 120;

/// The statements in it, unless it cannot stand in a function of its own.
fn size(statement: &Statement) -> Option<usize> {
    match statement {
        Statement::Break(_) | Statement::Continue(_) | Statement::Return => None,
        _ => statement.blocks().flatten().try_fold(1, |all, inner| Some(all + size(inner)?)),
    }
}

impl Writer<'_> {
    /// Writes statements, in pieces if they are many.
    pub fn run(&mut self, mut run: &[Statement]) {
        let fitting = |statement| size(statement).filter(|&size| size <= PIECE);
        if run.len() < LONG / PIECE || run.iter().filter_map(fitting).sum::<usize>() < LONG {
            return self.in_one_piece(run);
        }
        while let Some(first) = run.first() {
            let mut total = 0;
            let fits = |statement: &&Statement| {
                total += size(statement).unwrap_or(PIECE + 1);
                total <= PIECE
            };
            let (piece, rest) = run.split_at(run.iter().take_while(fits).count().max(1));
            if piece.len() > 1 || fitting(first).is_some() {
                self.piece(piece)
            } else {
                self.statement(first)
            }
            run = rest;
        }
    }

    fn in_one_piece(&mut self, mut run: &[Statement]) {
        while let Some(first) = run.first() {
            let stores = whole_store(self.module, run, |operand| self.shapes.of(operand));
            match stores {
                Some(len) => self.store_whole(&run[..len]),
                None => self.statement(first),
            }
            run = &run[stores.unwrap_or(1)..];
        }
    }

    fn piece(&mut self, piece: &[Statement]) {
        let is_declaration = |statement: &&Statement| matches!(statement, Statement::Declare(_));
        piece.iter().filter(is_declaration).for_each(|statement| self.statement(statement));
        let mut inner_uses = HashMap::new();
        let mut used = |statement: &Statement| {
            statement.each_operand(|operand| {
                if let Operand::Value(value) = operand {
                    *inner_uses.entry(value).or_insert(0) += 1;
                }
            });
        };
        for statement in piece {
            used(statement);
            statement.blocks().for_each(|inner| each_statement(inner, &mut used));
        }
        let results = Vec::from_iter(piece.iter().filter_map(|statement| match statement {
            Statement::Do(it) => it.result,
            _ => None,
        }));

        let outer = std::mem::take(&mut self.text);
        piece
            .iter()
            .filter(|it| !is_declaration(it))
            .for_each(|statement| self.statement(statement));
        let body = std::mem::replace(&mut self.text, outer).take();
        self.forget();

        let (mut inside, mut outside) = (String::new(), String::new());
        for value in results {
            self.ramps.names.remove(&value);
            if self.uses[value.0] > inner_uses.get(&value).copied().unwrap_or(0) {
                let words = self.terms(Operand::Value(value));
                for (word, Term { text, shape }) in words.iter().zip(self.name_value(value)) {
                    self.text.declare(&text, shape.rust_type());
                    inside += &format!("{}, ", word.as_shape(shape));
                    outside += &format!("{text}, ");
                }
            }
        }
        self.text.line(format!(
            "({outside}) = S::apart(simd, #[inline(always)] || {{\n{body}({inside}) }});"
        ));
    }
}
