//! Random statements.

use crate::code::{Code, list};
use crate::scope::Generator;
use crate::types::{Ty, U32};

impl Generator {
    /// Up to `most` statements. What they declare stays in scope.
    pub fn statements(&mut self, most: usize, depth: usize) -> String {
        (0..self.rng.usize(most.div_ceil(2)..=most)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn body(&mut self, depth: usize) -> String {
        self.scoped(|generator| generator.statements(3, depth))
    }

    fn statement(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let statement = match self.rng.u32(if depth == 0 { 0..8 } else { 0..15 }) {
            0 | 1 => None,
            2..5 => self.assignment(depth),
            5 | 6 => self.observation(depth),
            7 => self
                .exit(depth)
                .map(|exit| format!("if {} {{ {exit} }}", self.expression(&Ty::Bool, depth))),
            8 => Some(format!(
                "if {} {{ {} }} else {{ {} }}",
                self.expression(&Ty::Bool, inner),
                self.body(inner),
                self.body(inner)
            )),
            9 => Some(self.matching(inner, &|generator| generator.body(inner))),
            10..13 => Some(self.repetition(inner)),
            13 => self.borrowing(inner),
            _ => self.rng.choice(self.helpers.clone()).and_then(|helper| {
                let call = self.helper_call(&helper, inner)?;
                Some(format!("let {} = {call};", self.fresh(&helper.result)))
            }),
        };
        statement.unwrap_or_else(|| self.declaration(depth))
    }

    fn declaration(&mut self, depth: usize) -> String {
        let (ty, name, is_mutable) = (self.any_type(2), self.name(), self.rng.bool());
        let binding = format!("{}{name}", if is_mutable { "mut " } else { "" });
        let exit = self.exit(0);
        let statement = match (self.rng.u32(0..7), &ty, exit) {
            (0, ..) => {
                let (name, condition) = (self.unique_name(), self.expression(&Ty::Bool, depth));
                let (first, second) = (self.expression(&ty, depth), self.hinted(&ty, depth));
                self.bind(&name, &ty, false);
                return format!(
                    "let {name}; if {condition} {{ {name} = {first}; }} else {{ {name} = {second}; }}"
                );
            }
            (1 | 2, Ty::Tuple(fields), _) => {
                let value = self.expression(&ty, depth);
                return format!(
                    "let ({}) = {value};",
                    list(fields.iter().map(|field| self.fresh(field)))
                );
            }
            (1 | 2, Ty::Array(element, 2..), _) => {
                let value = self.expression(&ty, depth);
                return format!(
                    "let [{}, .., {}] = {value};",
                    self.fresh(element),
                    self.fresh(element)
                );
            }
            (3, _, Some(exit)) => {
                let value = self.expression(&Ty::Option(Box::new(ty.clone())), depth);
                format!("let Some({binding}) = {} else {{ {exit} }};", Code::grouped(value))
            }
            (4, ..) => format!("let {binding}: {ty} = {};", self.hinted(&ty, depth)),
            _ => format!("let {binding} = {};", self.expression(&ty, depth)),
        };
        self.bind(name, &ty, is_mutable);
        statement
    }

    fn assignment(&mut self, depth: usize) -> Option<String> {
        let (place, ty) = self.place(true, depth, |_| true)?;
        Some(match (&ty, self.rng.u32(0..4)) {
            (Ty::Integer(_), 1..) => {
                format!(
                    "{place} {}= {};",
                    self.pick(&["+", "-", "*", "^", "|", "<<", ">>"]),
                    self.expression(&ty, depth)
                )
            }
            (Ty::Vector(lane, _), 1 | 2) if matches!(**lane, Ty::Integer(_)) => {
                let value = self.expression(&ty, depth);
                format!(
                    "{{ let value = {value}; {place} {}= value; }}",
                    self.pick(&["&", "|", "^"])
                )
            }
            (_, 3) => {
                let (other, _) = self.place(true, depth, |other| *other == ty)?;
                format!("({place}, {other}) = ({other}, {place});")
            }
            _ => format!("{place} = {};", self.hinted(&ty, depth)),
        })
    }

    /// Mixes a value into a `u32`, so that it shows in the results.
    fn observation(&mut self, depth: usize) -> Option<String> {
        let (trace, _) = self.place(true, 0, |ty| *ty == U32)?;
        let ty = self.any_type(2);
        let digest = ty.digest(&Code::atom("seen"));
        Some(format!(
            "{{ let seen = {}; {trace} = mix({trace}, {digest}); }}",
            self.expression(&ty, depth)
        ))
    }

    fn exit(&mut self, depth: usize) -> Option<String> {
        if let Some(label) = self.rng.choice(self.loops.clone()).filter(|_| !self.one_in(6)) {
            return Some(format!("{} '{label};", self.pick(&["break", "continue"])));
        }
        let result = self.result.clone()?;
        Some(format!("return {};", self.hinted(&result, depth)))
    }

    fn repetition(&mut self, depth: usize) -> String {
        let (label, counter, item) = (self.unique_name(), self.unique_name(), self.any_type(1));
        self.scoped(|generator| {
            let (head, first) = match generator.rng.u32(0..7) {
                0 => {
                    generator.bind(&counter, &U32, false);
                    (format!("#[unroll] '{label}: for {counter} in 0..{}u32", generator.rng.u32(0..4)), String::new())
                }
                1 => {
                    let count = generator.count(depth);
                    generator.bind(&counter, &U32, false);
                    (format!("'{label}: for {counter} in 1..{}", count.cast("u32")), String::new())
                }
                2 | 3 => {
                    let (unroll, start) = match generator.one_in(3) {
                        true => ("#[unroll] ", Code::atom("2")),
                        false => ("", generator.count(depth).cast("u32")),
                    };
                    generator.bind(&counter, &U32, false);
                    (format!("let mut {counter}: u32 = {start}; {unroll}'{label}: while {counter} > 0"), format!("{counter} -= 1;"))
                }
                _ => {
                    let items = generator.read_only(|generator| generator.iterator(&item, depth));
                    let name = generator.fresh(&item);
                    generator.bind(format!("({counter} as u32)"), &U32, false);
                    let head = format!("'{label}: for ({counter}, {name}) in {items}.enumerate()");
                    // The iterator may borrow any variable, so only the body's own can be written.
                    let body = generator.read_only(|generator| generator.loop_body(&label, depth, Some(&counter)));
                    return format!("{{ let mut sum{counter} = 0u32; {head} {{ {body} }} {} }}", generator.keep(&counter));
                }
            };
            format!("{{ {head} {{ {first} {} }} }}", generator.loop_body(&label, depth, None))
        })
    }

    /// With a `counter`, the body also writes that loop's own sum.
    fn loop_body(&mut self, label: &str, depth: usize, counter: Option<&str>) -> String {
        self.loops.push(label.into());
        let body = self.scoped(|generator| {
            counter.inspect(|counter| generator.bind(format!("sum{counter}"), &U32, true));
            generator.observation(0).unwrap_or_default() + &generator.body(depth)
        });
        self.loops.pop();
        body
    }

    fn keep(&mut self, counter: &str) -> String {
        let trace = self.visible(true).into_iter().find(|variable| variable.ty == U32);
        trace.map_or(String::new(), |trace| format!("{} ^= sum{counter};", trace.place))
    }

    /// Changes part of a variable through a reference.
    fn borrowing(&mut self, depth: usize) -> Option<String> {
        let (array, ty) = self.place(true, depth, |ty| matches!(ty, Ty::Array(..)))?;
        let Ty::Array(element, length) = ty else { return None };
        let (value, index) = (self.expression(&element, depth), self.index(length, depth));
        let change = match self.rng.u32(0..6) {
            0 => "rotate(&mut all[index..]);",
            1 => "all[..index].fill(value);",
            2 => "all.swap(0, index);",
            3 => "if let Some(next) = all.get_mut(index + 1) { *next = value; }",
            4 => "for slot in all.iter_mut().rev().step_by(index + 1) { *slot = value; }",
            _ => "*(if index > 1 { &mut all[index] } else { &mut all[0] }) = value;",
        };
        Some(format!(
            "{{ let (value, index): (_, usize) = ({value}, {index}); let all = &mut {array}; {change} }}"
        ))
    }
}
