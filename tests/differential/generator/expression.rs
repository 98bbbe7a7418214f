//! Random expressions of a given type.

use crate::code::{Code, list};
use crate::scope::Generator;
use crate::types::{Ty, U32};

impl Generator {
    /// An expression whose context already fixes its type.
    pub fn hinted(&mut self, ty: &Ty, depth: usize) -> Code {
        match ty {
            Ty::Integer(_) if self.one_in(4) => self.integer_literal(ty, false),
            Ty::Float(_) if self.one_in(4) => self.float_literal(ty, false),
            _ => self.expression(ty, depth),
        }
    }

    pub fn expression(&mut self, ty: &Ty, depth: usize) -> Code {
        if depth == 0 || self.one_in(4) {
            return self.leaf(ty, depth);
        }
        let depth = depth - 1;
        match (self.rng.u32(0..5), ty) {
            (0, _) => self.branching(ty, depth),
            (1, _) => self.calling(ty, depth),
            (_, Ty::Bool) => self.condition(depth),
            (_, Ty::Integer(_)) => self.integer(ty, depth),
            (_, Ty::Float(_)) => self.float(ty, depth),
            (_, Ty::Vector(lane, count)) => self.vector(ty, lane, *count, depth),
            _ => self.constructor(ty, depth),
        }
    }

    fn leaf(&mut self, ty: &Ty, depth: usize) -> Code {
        let place =
            if self.one_in(6) { None } else { self.place(false, depth, |found| found == ty) };
        // Most leaves must vary, or the whole program would be folded.
        let source =
            if self.one_in(4) { None } else { self.place(false, 0, |found| *found == U32) };
        match (ty, place, source) {
            (_, Some((place, _)), _) => place,
            (Ty::Bool, _, Some((word, _))) => {
                Code::binary(&Code::binary(&word, "&", &Code::atom("2")), "==", &Code::atom("0"))
            }
            (Ty::Bool, ..) => Code::atom(self.rng.bool().to_string()),
            (Ty::Integer(_), _, Some((word, _))) => word.cast("i32").cast(ty),
            (Ty::Integer(_), ..) => self.integer_literal(ty, true),
            (Ty::Float(_), _, Some((word, _))) => {
                Code::atom(format!("{ty}::from_f32({word} as i8 as f32 * 0.25)"))
            }
            (Ty::Float(_), ..) => self.float_literal(ty, true),
            _ => self.constructor(ty, 0),
        }
    }

    pub fn constructor(&mut self, ty: &Ty, depth: usize) -> Code {
        let mut all =
            |types: &[Ty]| types.iter().map(|ty| self.expression(ty, depth)).collect::<Vec<_>>();
        match ty {
            Ty::Tuple(fields) => Code::grouped(list(all(fields))),
            Ty::Vector(lane, count) => {
                Code::atom(format!("vec{count}({})", list(all(&vec![Ty::clone(lane); *count]))))
            }
            Ty::Record(fields) => {
                let values = all(fields);
                let mut fields: Vec<_> =
                    values.iter().enumerate().map(|(i, value)| format!("f{i}: {value}")).collect();
                self.rng.shuffle(&mut fields);
                if depth > 0 && self.one_in(3) {
                    fields.splice(1.., [format!("..{}", self.expression(ty, depth - 1))]);
                }
                Code::grouped(format!("Record {{ {} }}", list(fields)))
            }
            Ty::Array(element, length) => {
                Code::atom(match self.rng.u32(0..if depth > 0 { 4 } else { 2 }) {
                    0 => format!("[{}; {length}]", self.expression(element, depth)),
                    1 => {
                        format!("[{}]", list((0..*length).map(|_| self.expression(element, depth))))
                    }
                    2 => format!(
                        "from_fn::<_, {length}, _>(|i| apply(i as u32, {}))",
                        self.closure(&[&U32], element, depth)
                    ),
                    _ => format!(
                        "{}.map({})",
                        self.expression(ty, depth).then(""),
                        self.closure(&[element], element, depth)
                    ),
                })
            }
            Ty::Option(inner) => match self.rng.u32(0..if depth > 0 { 10 } else { 3 }) {
                7.. => self.search(inner, depth),
                0 => Code::atom(format!("None::<{inner}>")),
                1 | 2 => Code::atom(format!("Some({})", self.expression(inner, depth))),
                3 => self
                    .expression(&Ty::Bool, depth)
                    .then(format!(".then({})", self.closure(&[], inner, depth))),
                4 => {
                    self.expression(ty, depth).then(format!(".or({})", self.expression(ty, depth)))
                }
                5 => Code::atom(format!(
                    "apply({}, |tried: {ty}| -> {ty} {{ let first = tried?; Some(choose({}, first, tried?)) }})",
                    self.expression(ty, depth),
                    self.rng.bool()
                )),
                _ => self.read_only(|g| {
                    g.sequence(inner, depth).then(format!(".get({}).copied()", g.count(depth)))
                }),
            },
            Ty::Shape(fields) => match self.rng.u32(0..3) {
                0 => Code::atom("Shape::Empty"),
                1 => Code::atom(format!("Shape::One({})", self.expression(&fields[0], depth))),
                _ => {
                    let (second, first) =
                        (self.expression(&fields[2], depth), self.expression(&fields[1], depth));
                    Code::grouped(format!("Shape::Two {{ second: {second}, first: {first} }}"))
                }
            },
            Ty::Mode => Code::atom(self.pick(&["Mode::A", "Mode::B", "Mode::C"])),
            _ => self.expression(ty, depth),
        }
    }

    /// An array of `element`, or a slice of one.
    pub fn sequence(&mut self, element: &Ty, depth: usize) -> Code {
        let is_array = |ty: &Ty| matches!(ty, Ty::Array(found, _) if **found == *element);
        let (array, ty) = self.place(false, depth, is_array).unwrap_or_else(|| {
            let ty = Ty::Array(Box::new(element.clone()), self.rng.usize(1..=4));
            (self.constructor(&ty, 0), ty)
        });
        let length = if let Ty::Array(_, length) = ty { length } else { 1 };
        match self.rng.u32(0..5) {
            0 => array.then(format!("[{}..]", self.index(length + 1, depth))),
            1 => array.then(format!("[..={}]", self.index(length, depth))),
            _ => array,
        }
    }

    fn branching(&mut self, ty: &Ty, depth: usize) -> Code {
        let value = |generator: &mut Self| generator.expression(ty, depth);
        Code::grouped(match self.rng.u32(0..9) {
            7 => {
                let condition = self.expression(&Ty::Bool, depth);
                let (first, second) = (value(self), value(self));
                format!(
                    "match ({condition}, {first}, {second}) {{ (true, picked, _) | (false, _, picked) => picked }}"
                )
            }
            8 => self.read_only(|g| {
                let (items, none) = (g.sequence(ty, depth), value(g));
                format!(
                    "match &{items}[..] {{ [] => {none}, [only] => *only, [_, rest @ .., _] if rest.len() > 1 => rest[1], [.., last] => *last }}"
                )
            }),
            0 | 1 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.expression(&Ty::Bool, depth),
                value(self),
                value(self)
            ),
            2 => self.scoped(|generator| {
                format!("{{ {} {} }}", generator.statements(2, depth), value(generator))
            }),
            3 | 4 => self.matching(depth, &|generator| value(generator).to_string()),
            5 => {
                let (label, condition) = (self.unique_name(), self.expression(&Ty::Bool, depth));
                format!(
                    "'{label}: {{ if {condition} {{ break '{label} {}; }} {} }}",
                    value(self),
                    value(self)
                )
            }
            _ => {
                let (label, passes, limit) =
                    (self.unique_name(), self.unique_name(), self.count(depth));
                format!(
                    "{{ let mut {passes} = 0usize; '{label}: loop {{ if {passes} >= {limit} {{ break '{label} {}; }} {passes} += 1; \
                     if {passes} > 7 || {} {{ break '{label} {}; }} }} }}",
                    value(self),
                    self.expression(&Ty::Bool, depth).then(""),
                    value(self),
                )
            }
        })
    }

    /// A `match` or an `if let`, with `arm` in each of its branches.
    pub fn matching(&mut self, depth: usize, arm: &dyn Fn(&mut Self) -> String) -> String {
        let inner = self.any_type(1);
        let mut choices = vec![
            U32,
            Ty::Option(Box::new(inner.clone())),
            Ty::Tuple(vec![Ty::Bool, Ty::Integer("i8")]),
        ];
        choices.extend(self.declared.iter().filter(|ty| !matches!(ty, Ty::Record(_))).cloned());
        let ty = self.pick(&choices);
        let value = self.expression(&ty, depth);
        // Each `?` in a pattern binds the next of its types.
        let case = |generator: &mut Self, pattern: &str, bound: &[Ty], may_guard: bool| {
            generator.scoped(|generator| {
                let pattern = bound.iter().fold(pattern.to_owned(), |pattern, ty| {
                    pattern.replacen('?', &generator.fresh(ty), 1)
                });
                let guard = (may_guard && generator.one_in(3))
                    .then(|| generator.read_only(|g| g.expression(&Ty::Bool, depth)));
                (pattern, guard, arm(generator))
            })
        };
        if matches!(ty, Ty::Option(_)) && self.one_in(2) {
            let (pattern, guard, then) = case(self, "Some(?)", &[inner], true);
            let guard = guard.map_or(String::new(), |guard| format!(" && {}", guard.then("")));
            return format!(
                "if let {pattern} = {}{guard} {{ {then} }} else {{ {} }}",
                value.then(""),
                arm(self)
            );
        }
        let (value, patterns) = match &ty {
            Ty::Option(_) => (value, vec![("Some(?)", vec![inner]), ("None", vec![])]),
            Ty::Mode => (value, vec![("Mode::B", vec![]), ("Mode::A | Mode::C", vec![])]),
            Ty::Tuple(_) => {
                (value, vec![("(true, -128..0)", vec![]), ("(?, 0 | 5..)", vec![Ty::Bool])])
            }
            Ty::Shape(fields) => (
                value,
                vec![
                    ("Shape::One(?)", fields[..1].to_vec()),
                    ("Shape::Two { second: ?, .. }", fields[2..].to_vec()),
                ],
            ),
            _ => (
                Code::binary(&value, "%", &Code::atom("8")),
                vec![("0", vec![]), ("LIMIT | 7", vec![]), ("? @ 2..=4", vec![U32])],
            ),
        };
        let arms = patterns.iter().map(|(pattern, bound)| match case(self, pattern, bound, true) {
            (pattern, Some(guard), body) => format!("{pattern} if {guard} => {{ {body} }}"),
            (pattern, None, body) => format!("{pattern} => {{ {body} }}"),
        });
        format!("match {value} {{ {} _ => {{ {} }} }}", arms.collect::<String>(), arm(self))
    }

    fn calling(&mut self, ty: &Ty, depth: usize) -> Code {
        let helpers: Vec<_> =
            self.helpers.iter().filter(|helper| helper.result == *ty).cloned().collect();
        if let Some(helper) = self.rng.choice(helpers)
            && let Some(call) = self.helper_call(&helper, depth)
        {
            return call;
        }
        match (self.rng.u32(0..6), ty) {
            (0, _) => Code::atom(format!(
                "twice({}, {})",
                self.expression(ty, depth),
                self.closure(&[ty], ty, depth)
            )),
            (1, _) => self
                .expression(&Ty::Option(Box::new(ty.clone())), depth)
                .then(format!(".unwrap_or({})", self.hinted(ty, depth))),
            (2, _) => {
                let element = self.any_type(1);
                self.read_only(|g| {
                    let (items, start) = (g.iterator(&element, depth), g.expression(ty, depth));
                    items.then(format!(".fold({start}, {})", g.closure(&[ty, &element], ty, depth)))
                })
            }
            (3, Ty::Integer(_)) if self.one_in(2) => self.traced_count(depth).cast(ty),
            (3, Ty::Integer(_)) => {
                self.read_only(|g| Code::atom(format!("total(&{})", g.sequence(ty, depth))))
            }
            (3, Ty::Bool) => self.read_only(|g| {
                g.iterator(&U32, depth).then(format!(
                    ".{}({})",
                    g.pick(&["any", "all"]),
                    g.closure(&[&U32], ty, depth)
                ))
            }),
            (5, Ty::Record(_)) => {
                self.expression(ty, depth).then(format!(".add({})", self.expression(ty, depth)))
            }
            (5, Ty::Integer(_)) => self.shadowing(ty, depth),
            (3, Ty::Record(_)) => {
                Code::binary(&self.expression(ty, depth), "+", &self.expression(ty, depth))
            }
            (4, _) => {
                let array = Ty::Array(Box::new(ty.clone()), self.rng.usize(1..=3));
                let length = if let Ty::Array(_, length) = array { length } else { 1 };
                self.read_only(|g| {
                    g.constructor(&array, 0).then(format!("[{}]", g.index(length, depth + 1)))
                })
            }
            _ => Code::atom(format!(
                "choose({}, {}, {})",
                self.expression(&Ty::Bool, depth),
                self.expression(ty, depth),
                self.hinted(ty, depth)
            )),
        }
    }

    pub fn helper_call(&mut self, helper: &crate::scope::Helper, depth: usize) -> Option<Code> {
        // The borrow comes last, so that the other arguments may still use the variable.
        let mut arguments: Vec<_> =
            helper.parameters.iter().map(|ty| self.hinted(ty, depth).to_string()).collect();
        if let Some(target) = &helper.mutates {
            arguments.push(format!("&mut {}", self.place(true, depth, |ty| ty == target)?.0));
        }
        Some(Code::atom(format!("{}({})", helper.name, list(arguments))))
    }

    /// An iterator that gives at most a few values of `item`.
    pub fn iterator(&mut self, item: &Ty, depth: usize) -> Code {
        let mut items = if matches!(item, Ty::Integer(_)) && self.one_in(2) {
            let (start, count) = (self.expression(item, depth), self.count(depth).cast(item));
            let operator = self.pick(&["..", "..="]);
            // Both ends come from one value, so the range is short even at the type's limits.
            Code::grouped(format!(
                "{{ let (start, count) = ({start}, {count}); start{operator}start.saturating_add(count) }}"
            ))
        } else {
            self.sequence(item, depth).then(".iter().copied()")
        };
        let can_reverse = self.one_in(3);
        items = if can_reverse { items.then(".rev()") } else { items };
        for _ in 0..self.rng.u32(0..3) {
            let count = Code::binary(&self.index(3, depth), "+", &Code::atom("1"));
            items = items.then(format!(".{}({count})", self.pick(&["step_by", "skip", "take"])));
        }
        if self.one_in(3) { self.filtered(&items, item, depth) } else { items }
    }
}
