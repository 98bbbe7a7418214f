//! A random trait with its `impl`s, and the helpers through which a program reaches those.

use crate::scope::{Generator, Helper};
use crate::types::{Ty, U32};

fn helper(name: String, values: &[Ty], result: &Ty) -> Helper {
    Helper { name, mutates: None, parameters: [&[U32], values].concat(), result: result.clone() }
}

impl Generator {
    /// The program's own types must be declared.
    pub fn traits(&mut self) -> String {
        let own = self.declared[1..].to_vec();
        let owners = [own[0].clone(), own[1].clone(), self.integer_type()];
        let (impls, steps): (String, Vec<_>) =
            owners.iter().map(|owner| self.step_impl(owner)).unzip();
        let (record, key) = (&own[0], self.ordered_type());
        let converted = self.method_body(&[("word", &U32)], record);
        // Only now, since a module cannot call what calls it.
        self.helpers.extend(steps);
        self.helpers.extend([
            helper("converted::<Record>".into(), &[], record),
            helper(format!("order::<{key}>"), &[key.clone(), key.clone()], &U32),
            helper(format!("renewed::<{key}>"), std::slice::from_ref(&key), &key),
        ]);
        format!(
            "#[device] mod steps {{ use super::{{super::*, types::*}};
pub trait Step: Copy {{ type Out; const BIAS: u32 = 1;
fn step(&self, word: u32) -> Self::Out;
fn biased(self, word: u32) -> Self::Out {{ self.step(word ^ Self::BIAS) }} }}
{impls}
impl<T: Step, const N: usize> Step for [T; N] {{ type Out = T::Out; const BIAS: u32 = T::BIAS + N as u32;
fn step(&self, word: u32) -> T::Out {{ self[word as usize % N].biased(word) }} }}
pub struct Seed(pub u32);
impl From<Seed> for Record {{ fn from(Seed(word): Seed) -> Self {{ {converted} }} }}
}} use steps::*;
#[device] fn stepped<T: Step>(word: u32, value: T) -> T::Out {{ Step::biased([value; 2], word) }}
#[device] fn converted<T: From<Seed>>(word: u32) -> T {{ Seed(word).into() }}
#[device] fn order<T: PartialOrd>(word: u32, a: T, b: T) -> u32 {{
    word ^ a.partial_cmp(&b).map_or(9, |order| order as u32) ^ (a <= b) as u32 }}
#[device] fn renewed<T: Clone + Default>(word: u32, value: T) -> T {{
    if word % 2 == 0 {{ value.clone() }} else {{ T::default() }} }}\n"
        )
    }

    fn step_impl(&mut self, owner: &Ty) -> (String, Helper) {
        let out = self.any_type(1);
        let scope = [("(*self)", owner), ("word", &U32)];
        let mut members = format!(
            "type Out = {out}; fn step(&self, word: u32) -> Self::Out {{ {} }}",
            self.method_body(&scope, &out)
        );
        if self.one_in(2) {
            members += &format!(" const BIAS: u32 = {};", self.rng.u8(..));
        }
        if self.one_in(3) {
            let body = self.method_body(&[("self", owner), ("word", &U32)], &out);
            members += &format!(" fn biased(self, word: u32) -> {out} {{ {body} }}");
        }
        let stepped = helper(format!("stepped::<{owner}>"), std::slice::from_ref(owner), &out);
        (format!("impl Step for {owner} {{ {members} }}\n"), stepped)
    }

    fn method_body(&mut self, variables: &[(&str, &Ty)], result: &Ty) -> String {
        self.result = Some(result.clone());
        self.scoped(|generator| {
            variables.iter().for_each(|(name, ty)| generator.bind(*name, ty, false));
            generator.hinted(result, 1).to_string()
        })
    }

    fn ordered_type(&mut self) -> Ty {
        fn is_ordered(ty: &Ty) -> bool {
            match ty {
                Ty::Bool | Ty::Integer(_) | Ty::Float(_) => true,
                Ty::Array(part, _) | Ty::Option(part) => is_ordered(part),
                Ty::Tuple(parts) => parts.iter().all(is_ordered),
                _ => false,
            }
        }
        std::iter::repeat_with(|| self.any_type(2)).find(is_ordered).unwrap_or(U32)
    }
}
