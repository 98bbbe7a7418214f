//! Arithmetic, calls and checks.

use std::fmt::Write;

use super::slots::width;
use super::{Writer, type_name, write_line};
use crate::ir::*;

impl Writer<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) {
        let Instruction { result, op, operands, site } = instruction;
        let from = Vec::from_iter(operands.iter().map(|operand| self.slot(*operand)));
        let types = Vec::from_iter(operands.iter().map(|operand| self.module.type_of(*operand)));
        let ty = result.map_or(Scalar::U32.into(), |value| self.module.values[value.0].ty);
        let to = result.map_or(0, |value| self.slots.define(value, ty));
        if self.can_be_reported(*op, ty) {
            self.locate(*site);
        }
        let is_quiet = self.module.sites[site.0].is_quiet && ty.scalar().is_float();
        let mut compute = |name: &str, scalar| {
            let (mark, ty_name) = (if is_quiet { "~" } else { "" }, type_name(scalar));
            for lane in 0..width(ty) {
                write!(self.code, "{mark}{name}.{ty_name} {}", to + lane).ok();
                for (slot, ty) in from.iter().zip(&types) {
                    write!(self.code, " {}", slot + lane % width(*ty)).ok();
                }
                self.code.push('\n');
            }
        };
        match *op {
            Op::Negate => compute("negate", ty.scalar()),
            Op::Not => compute("not", ty.scalar()),
            Op::Binary(op) => compute(&op.method(), types[0].scalar()),
            Op::Convert => compute(&format!("to_{}", type_name(ty.scalar())), types[0].scalar()),
            Op::Select => compute("select", Scalar::Bool),
            Op::Math(Math::PackF16) => {
                write_line!(self.code, "pack_f16.u32 {to} {} {}", from[0], from[0] + 1);
            }
            Op::Math(Math::UnpackF16) => {
                write_line!(
                    self.code,
                    "low_f16.u32 {to} {0}\nhigh_f16.u32 {1} {0}",
                    from[0],
                    to + 1
                );
            }
            Op::Math(math) => compute(math.intrinsic(), types[0].scalar()),
            Op::Copy | Op::Bounded { .. } | Op::Derivative(..) | Op::Clamp | Op::Bitcast => {
                write_line!(self.code, "copy {to} {} {}", from[0], width(ty))
            }
            Op::Extract(lane) => write_line!(self.code, "copy {to} {} 1", from[0] + lane),
            Op::Compose if from.is_empty() => write_line!(self.code, "zero {to} {}", width(ty)),
            Op::Compose => {
                (to..)
                    .zip(from)
                    .for_each(|(to, from)| write_line!(self.code, "copy {to} {from} 1"));
            }
            Op::Call(index) => self.call(index, to, &from),
            Op::ForChecks | Op::Native(_) => {}
            Op::Barrier => self.code.push_str("barrier\n"),
            Op::Subgroup(op) => {
                let (name, ty) = (op.intrinsic(), type_name(types[0].scalar()));
                let (name, lane) =
                    (name.trim_start_matches("subgroup_"), from.get(1).unwrap_or(&0));
                write_line!(self.code, "subgroup {name} {ty} {to} {} {lane}", from[0]);
            }
            Op::MatrixAddProduct => {
                let (bytes, size) = (types[0].scalar().bits() / 8, width(ty).isqrt());
                write_line!(
                    self.code,
                    "add_product {bytes} {size} {to} {} {} {}",
                    from[0],
                    from[1],
                    from[2]
                );
            }
            Op::Check(index) => self.check(&self.module.checks[index], &from, &types),
            Op::Load(_)
            | Op::UniformLoad(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::MatrixLoad { .. }
            | Op::MatrixStore(_) => {
                self.access(op.without_uniformity(), (to, ty), &from, &types);
            }
        }
    }

    /// Finding a site asks rustc, which is slow.
    fn can_be_reported(&self, op: Op, result: Type) -> bool {
        match op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) | Op::Call(_) | Op::Check(_) => true,
            Op::Binary(_) | Op::Math(_) => result.scalar().is_float(),
            _ if let Some(id) = op.variable() => self.module.variables[id.0].space == Space::Shared,
            _ => op.location().is_some() || op.is_collective(),
        }
    }

    fn call(&mut self, index: usize, to: usize, arguments: &[usize]) {
        let function = &self.module.functions[index];
        for (&parameter, from) in function.parameters.iter().zip(arguments) {
            let (to, ty) =
                (self.slot(Operand::Value(parameter)), self.module.values[parameter.0].ty);
            write_line!(self.code, "copy {to} {from} {}", width(ty));
        }
        let (result, ty) = (self.slot(function.result), self.module.type_of(function.result));
        write_line!(self.code, "call {index}\ncopy {to} {result} {}", width(ty));
    }

    fn check(&mut self, check: &Check, from: &[usize], types: &[Type]) {
        let line = match check {
            Check::Index(subject) => {
                format!("index {} {} {}", self.subject(subject), from[0], from[1])
            }
            Check::Range(subject) => {
                format!("range {} {} {} {}", self.subject(subject), from[0], from[1], from[2])
            }
            Check::Nan(name) => String::from_iter((0..width(types[0])).map(|lane| {
                let float = |(slot, ty): (&usize, &Type)| {
                    format!(" {} {}", slot + lane % width(*ty), ty.scalar().bits() / 8)
                };
                format!(
                    "nan {}{}\n",
                    self.text(name),
                    String::from_iter(from.iter().zip(types).map(float))
                )
            })),
            Check::Text(text) => format!("text {}", self.text(text)),
            Check::Show(scalar, format) => {
                format!("show {} {} {}", scalar.name(), self.text(format), from[0])
            }
            Check::Finish(Outlet::Stdout) => "stdout".into(),
            Check::Finish(Outlet::Stderr) => "stderr".into(),
            Check::Finish(Outlet::Failure) => "fail".into(),
        };
        write_line!(self.code, "{}", line.trim_end());
    }

    fn subject(&mut self, Subject { name, is_part }: &Subject) -> String {
        let name = match name {
            SubjectName::Buffer(buffer) => self.module.buffers[*buffer].name.clone(),
            SubjectName::Variable(id) => {
                self.module.variables[id.0].spelling.array().unwrap_or_default()
            }
            SubjectName::Local(name) => name.clone(),
        };
        format!("{} {}", self.text(&name), u8::from(*is_part))
    }
}
