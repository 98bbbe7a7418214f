//! What a trait's members are for types that are fully known.

use super::inference::Instance;
use super::solver::{Selection, Solver, Source};
use super::ty::{Head, Ty};
use super::types::{Types, too_many_parts};
use super::unify::Unifier;
use crate::diagnostic::{Result, Span, fail};
use crate::stdlib::StandardTrait;

impl Types<'_> {
    /// Replaces the associated types of known types by their values.
    pub fn normalized(&self, ty: &Ty, span: Span) -> Result<Ty> {
        if !ty.contains(&|part| matches!(part.head, Head::Projection(_))) {
            return Ok(ty.clone());
        }
        let arguments = ty.arguments.iter().map(|part| self.normalized(part, span));
        let ty = Ty::new(ty.head, arguments.collect::<Result<Vec<_>>>()?);
        let is_open =
            |part: &Ty| matches!(part.head, Head::Generic(_) | Head::Variable(_) | Head::Error);
        let Head::Projection(id) = ty.head else { return Ok(ty) };
        if ty.contains(&is_open) {
            return Ok(ty);
        }
        let mut unifier = Unifier::default();
        let mut solver = Solver::new(self, &mut unifier, &[]);
        let value = self.deeper(span, || Ok(solver.normalize(&ty)))?;
        solver.settle();
        solver.errors.or(())?;
        match unifier.resolve(&value) {
            None => Err(too_many_parts(span).into()),
            Some(value) if !value.contains(&|part| part.is_abstract() || is_open(part)) => {
                Ok(value)
            }
            Some(_) => {
                let block = self.program.block(id).map_or(Head::Error, Head::Trait);
                fail(span, self.missing_impl(&Ty::new(block, ty.arguments)))
            }
        }
    }

    /// The `impl` of a [`Head::Trait`], unless the type has it from the language or a derive.
    fn implementation(&self, wanted: &Ty, span: Span) -> Result<Option<Instance>> {
        let mut unifier = Unifier::default();
        let mut solver = Solver::new(self, &mut unifier, &[]);
        let selection = solver.select(wanted);
        let block = match &selection {
            Selection::Found(Source::Impl(block)) => Some(block),
            _ => None,
        };
        let generics =
            block.map(|block| Vec::from_iter(block.generics.iter().map(|ty| solver.normalize(ty))));
        let holds = solver.settle().is_empty();
        solver.errors.or(())?;
        match (&selection, block.zip(generics)) {
            (Selection::Ambiguous, _) => fail(
                span,
                format!(
                    "`{}` has more than one `impl` of `{}`, and device code cannot choose between \
                     them: write the `impl`s for types that do not overlap",
                    self.show(&wanted.argument(0)),
                    self.show(wanted)
                ),
            ),
            (Selection::Found(_), None) if holds => Ok(None),
            (_, Some((block, generics))) if holds => {
                let generics = generics.iter().map(|ty| unifier.resolve(ty)).collect::<Option<_>>();
                Ok(Some(Instance {
                    item: block.item,
                    generics: generics.ok_or_else(|| too_many_parts(span))?,
                }))
            }
            _ => fail(span, self.missing_impl(wanted)),
        }
    }

    pub(super) fn missing_impl(&self, wanted: &Ty) -> String {
        let (ty, name) = (self.show(&wanted.argument(0)), self.show(wanted));
        let is_derivable = matches!(wanted.head, Head::Trait(id) if self.program.is_std(id)
            && matches!(&*self.program.item(id).name, "Clone" | "Default" | "PartialEq" | "PartialOrd" | "Ord"));
        let derive = if is_derivable { "write its `#[derive]` below `#[device]`, or " } else { "" };
        format!(
            "no `impl` of `{name}` for `{ty}` is visible to device code: {derive}put the `impl`, \
             and any that its bounds need, in the `#[device] mod` of the trait or of the type"
        )
    }

    /// The code that runs for a function or a constant, which may be a trait's.
    pub fn dispatch(&self, instance: &Instance, span: Span) -> Result<Instance> {
        let program = self.program;
        let Some(id) = program.block(instance.item).filter(|&id| program.item(id).is_trait())
        else {
            return Ok(instance.clone());
        };
        if let Some(known) = self.dispatches.borrow().get(instance) {
            return Ok(known.clone());
        }
        let (of_trait, own) = instance.generics.split_at(program.item(id).generics.len());
        let block = self.implementation(&Ty::new(Head::Trait(id), of_trait), span)?;
        let written = block.and_then(|block| {
            let item = program.member(block.item, &program.item(instance.item).name)?;
            Some(Instance { item, generics: [&block.generics, own].concat() })
        });
        let found = written.unwrap_or_else(|| instance.clone());
        self.dispatches.borrow_mut().insert(instance.clone(), found.clone());
        Ok(found)
    }

    /// The method `name` of a standard trait with these arguments.
    pub fn standard_method(&self, name: &str, generics: Vec<Ty>) -> Result<Instance> {
        let id = StandardTrait::with_member(name).map(|standard| self.standard(standard.name));
        match id.transpose()?.and_then(|id| self.program.member(id, name)) {
            Some(item) => Ok(Instance { item, generics }),
            None => fail(Span::call_site(), format!("no standard trait has `{name}`")),
        }
    }
}
