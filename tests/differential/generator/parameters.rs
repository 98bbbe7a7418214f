//! A program's kernel, whose parameters are nested at random, and which may be instantiated.

use crate::code::list;
use crate::program::{ELEMENTS, INPUTS};
use crate::scope::Generator;
use crate::types::Ty;

/// Arguments that travel together.
struct Packed {
    /// Its lifetimes are `'a`.
    ty: String,
    /// What the launch passes.
    host: String,
    /// Takes it apart in the kernel.
    pattern: String,
}

impl Packed {
    fn new(pattern: &str, ty: impl ToString, host: &str) -> Self {
        Self { ty: ty.to_string(), host: host.into(), pattern: pattern.into() }
    }

    /// Puts it for the `@` in a type, and in a value that is also a pattern.
    fn within(self, ty: &str, value: &str) -> Self {
        let (host, pattern) = (value.replace('@', &self.host), value.replace('@', &self.pattern));
        Self { ty: ty.replace('@', &self.ty), host, pattern }
    }
}

impl Generator {
    /// The items that make the module `program`, and the arguments of its launch after the grid.
    /// `mark` goes before the parameter that holds the plain value.
    pub fn kernel(
        &mut self,
        parameter: &Ty,
        element: &Ty,
        size: usize,
        mark: &str,
    ) -> (String, String) {
        let (mut items, is_strided) = (String::new(), self.one_in(3));
        let (inputs, outputs, read, written) = match is_strided {
            true => (
                Packed::new(
                    "inputs",
                    "Strided<'a, u32, 2>",
                    &format!("inputs.strided([{INPUTS}, 48], [1, {INPUTS}])?"),
                ),
                Packed::new("mut outputs", "StridedMut<'a, u32, 2>", "outputs.shaped_mut([6, 8])?"),
                format!(
                    "&from_fn::<_, {INPUTS}, _>(|i| inputs.transpose(0, 1).select(0, row)[[i]])"
                ),
                "outputs.reborrow().narrow(0, row / 8, 1)[[0, row % 8]]",
            ),
            false => (
                Packed::new("inputs", "&'a [u32]", "inputs.view()"),
                Packed::new("outputs", "&'a mut [u32]", "outputs.view_mut()"),
                format!("&inputs[row * {INPUTS}..][..{INPUTS}]"),
                "outputs[row]",
            ),
        };
        let elements =
            Packed::new("elements", format!("&'a mut [{element}]"), "elements.slice_mut(1..)?");
        let mut all =
            vec![Packed::new("parameter", parameter, "parameter"), inputs, elements, outputs];
        self.rng.shuffle(&mut all);
        // Each step adds at most one buffer to the three, of the 8 that a kernel may have.
        for step in 0..self.rng.usize(0..=5) {
            let index = self.rng.usize(0..all.len());
            let first = all.remove(index);
            let packed = match self.rng.u32(0..7) {
                0..3 if let Some(second) = all.pop() => {
                    self.join([first, second], step, &mut items)
                }
                3 => first.within("[@; 1]", "[@]"),
                4 => first.within("(Option<&'a mut [u16]>, @)", "(None, @)"),
                5 => first.within("(@, Option<(u8, Strided<'a, f32, 1>)>)", "(@, None)"),
                _ => first.within("Option<@>", "Some(@)"),
            };
            all.push(packed);
        }

        let declared = all.iter().enumerate().map(|(i, own)| {
            let mark = if own.pattern.contains("parameter") { mark } else { "" };
            format!("{mark}p{i}: {}", own.ty.replace("'a", "'_"))
        });
        let bound = all
            .iter()
            .enumerate()
            .map(|(i, own)| format!("let {} = p{i} else {{ return }};\n", own.pattern));
        let (declared, bound) = (list(declared), String::from_iter(bound));
        let body = format!(
            "{{\n{bound}let row = global_id().x;
let result = run(parameter, {read}, &mut elements[row * {ELEMENTS}..]);
{written} = result;\n}}"
        );
        items += &match self.one_in(3) {
            true => format!(
                "#[kernel(workgroup_size = SIZE)]
fn generic<const SIZE: usize>(run: impl Fn({parameter}, &[u32], &mut [{element}]) -> u32, {declared}) {body}
instantiate!(program = generic<{size}>(run));"
            ),
            false => format!("#[kernel(workgroup_size = {size})]\nfn program({declared}) {body}"),
        };
        (items, list(all.iter().map(|own| own.host.replace("'a", "'static"))))
    }

    /// As a tuple, or as a new struct, which is generic or has a lifetime.
    fn join(&mut self, [a, b]: [Packed; 2], step: usize, items: &mut String) -> Packed {
        let name = format!("Holder{step}");
        let (generics, fields, ty) = match self.rng.u32(0..3) {
            0 => {
                let pair = |a: &str, b: &str| format!("({a}, {b})");
                let (host, pattern) = (pair(&a.host, &b.host), pair(&a.pattern, &b.pattern));
                return Packed { ty: pair(&a.ty, &b.ty), host, pattern };
            }
            1 => ("A, B", ["A", "B"], format!("{name}<{}, {}>", a.ty, b.ty)),
            _ => ("'a", [&*a.ty, &*b.ty], format!("{name}<'a>")),
        };
        *items += &format!(
            "#[device] struct {name}<{generics}> {{ a: {}, b: {} }}\n",
            fields[0], fields[1]
        );
        Packed {
            host: format!("Host::<{ty}> {{ a: {}, b: {} }}", a.host, b.host),
            pattern: format!("{name} {{ a: {}, b: {} }}", a.pattern, b.pattern),
            ty,
        }
    }
}
