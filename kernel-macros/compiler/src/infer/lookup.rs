//! Finds a method or an associated item, inherent or of a trait, in rustc's order.

use super::builtin::implies;
use super::checker::Checker;
use super::clause::Clause;
use super::inference::{Call, Instance, Meaning};
use super::resolution::implemented;
use super::ty::{Head, Ty};
use crate::diagnostic::{Diagnostic, Errors};
use crate::link::{ItemId, search};
use crate::stdlib::{StandardTrait, Trait};
use crate::syntax::ast::{Bound, Builtin, Expr, Name, NodeId, Receiver, TraitName, Type, TypeKind};

/// Where a member of this name may come from.
struct Rivals {
    /// Whether the type's own members count. A generic type has those of a number, or none.
    has_own: bool,
    /// The members of traits.
    members: Vec<ItemId>,
}

/// Orders the receivers that rustc tries: by the references that it has followed, then by the borrow.
type Rank = (usize, Receiver);

impl Checker<'_, '_> {
    /// `owner`, the part of a path before the `::`, if it names a trait.
    pub fn as_trait(&self, owner: &Type) -> Option<Bound> {
        let TypeKind::Item(reference) = owner.kind else { return None };
        let id = self.types.program.resolve(self.item, reference, owner.span).ok()?;
        self.types.program.item(id).is_trait().then(|| Bound {
            subject: Type::infer(owner.span),
            name: TraitName::Item(reference),
            arguments: owner.arguments.clone(),
            bindings: Vec::new(),
            span: owner.span,
        })
    }

    /// The member that `<Type as Trait>::name` or `Trait::name` names.
    pub fn qualified(&mut self, bound: &Bound, name: &Name) -> Option<Instance> {
        let id = self.errors.keep(self.types.trait_of(self.item, bound))??;
        let Some(member) = self.types.program.member(id, &name.text) else {
            self.leave_to_rustc(name.span, "the trait has no such member");
            return None;
        };
        let written = [&bound.subject].into_iter().chain(&bound.arguments);
        let mut arguments = Vec::from_iter(written.map(|ty| self.ty(ty)));
        // In an expression, a trait with no arguments at all has them inferred.
        if arguments.len() > 1 {
            arguments = self.errors.keep(self.types.applied(id, arguments))?.arguments.to_vec();
        }
        self.member_of(member, &arguments)
    }

    /// A trait's member, with the first of its generic arguments given.
    pub fn member_of(&mut self, member: ItemId, arguments: &[Ty]) -> Option<Instance> {
        let instance = self.errors.keep(self.types.instantiate(&mut self.unifier, member))?;
        for (generic, argument) in instance.generics.iter().zip(arguments) {
            self.unifier.unify(generic, argument);
        }
        Some(instance)
    }

    /// The member that `Type::name` names.
    pub fn associated_item(&mut self, owner: &Ty, name: &Name) -> Option<Instance> {
        if self.unifier.is_unknown(owner) {
            self.solve_pending();
        }
        let owner = self.shallow(owner);
        let Rivals { has_own, mut members } = self.rivals(&owner, name)?;
        members.retain(|&member| self.may_have(&owner, member));
        let own = if has_own { self.inherent(&owner, &name.text) } else { None };
        match own {
            Some(own) if !self.gives_way(&owner, name, &members) => Some(own),
            _ if members.is_empty() => self.missing_member(&owner, name),
            _ => {
                let member = self.choose(&owner, name, members)?;
                self.member_of(member, &[owner])
            }
        }
    }

    pub fn method(
        &mut self,
        node: NodeId,
        receiver: &Expr,
        found: &Ty,
        name: &Name,
    ) -> Option<Meaning> {
        let owner = self.peel(found);
        let Rivals { has_own, mut members } = self.rivals(&owner, name)?;
        let mut steps = vec![self.shallow(found)];
        while steps.len() <= crate::limits::TYPE_PARTS
            && let Some(last) = steps.last().filter(|last| last.is(Builtin::Reference))
        {
            steps.push(self.shallow(&last.argument(0)));
        }
        let (layers, mark) = (steps.len() - 1, self.unifier.mark());
        let own = if has_own { self.own_method(&owner, name) } else { None };
        // A built-in type's own members stand for those of the standard traits.
        if own.is_some() && !matches!(owner.head, Head::Data(_)) {
            members.retain(|&member| !self.types.program.is_std(member));
        }
        let own_rank = own.as_ref().map(|(meaning, unsizes)| self.rank(meaning, &steps, *unsizes));
        if owner.is(Builtin::Array) {
            steps.push(Ty::builtin(Builtin::Slice, [owner.argument(0)]));
        }
        if let Some((rank, call, subject, fitting)) = self.trait_method(&steps, layers, &members)
            && own_rank.is_none_or(|own| {
                rank < own || rank == own && self.gives_way(&owner, name, &fitting)
            })
        {
            self.unifier.undo(mark);
            let member = self.choose(&subject, name, fitting)?;
            self.inference.calls.insert(node, call);
            self.inference.owners.insert(node, subject.clone());
            return self.member_of(member, &[subject]).map(Meaning::Function);
        }
        own.map(|(meaning, _)| meaning)
            .or_else(|| self.iterator_method(receiver, found, &owner, name))
            .or_else(|| self.missing_member(&owner, name))
    }

    /// The member of a standard trait that an operator calls.
    pub fn standard_member(&mut self, owner: &Ty, name: &Name) -> Option<Instance> {
        let mut members = self.rivals(owner, name)?.members;
        members.retain(|&member| self.types.program.is_std(member) && self.may_have(owner, member));
        match members.pop() {
            Some(member) => self.member_of(member, std::slice::from_ref(owner)),
            None => self.missing_member(owner, name),
        }
    }

    fn inherent(&mut self, owner: &Ty, name: &str) -> Option<Instance> {
        let member = self.solving(|solver| solver.inherent(owner, name));
        self.errors.keep(member).flatten()
    }

    /// A method of `owner` or of what Rust would turn it into, and whether that is a slice.
    fn own_method(&mut self, owner: &Ty, name: &Name) -> Option<(Meaning, bool)> {
        let is_method = |checker: &Self, instance: &Instance| {
            checker.types.function(instance.item).is_ok_and(|it| it.receiver.is_some())
                || checker.types.program.item(instance.item).function().is_none()
        };
        if let Some(instance) = self.inherent(owner, &name.text).filter(|it| is_method(self, it)) {
            return Some((Meaning::Function(instance), false));
        }
        let element = owner.argument(0);
        match owner.kind()? {
            Builtin::Vector => Some((
                Meaning::Lanewise(self.inherent(&self.shallow(&element), &name.text)?),
                false,
            )),
            Builtin::Array => {
                let slice = Ty::builtin(Builtin::Slice, [element]);
                Some((Meaning::Function(self.inherent(&slice, &name.text)?), true))
            }
            _ => None,
        }
    }

    fn iterator_method(
        &mut self,
        receiver: &Expr,
        found: &Ty,
        owner: &Ty,
        name: &Name,
    ) -> Option<Meaning> {
        match owner.kind()? {
            Builtin::Array | Builtin::Slice if name.text == "into_iter" => {}
            Builtin::Range { .. } => {}
            _ => return None,
        }
        let iterator = Ty::builtin(Builtin::Iter, [self.fresh()]);
        self.coerce(receiver, found, &iterator);
        self.inherent(&iterator, &name.text).map(Meaning::Function)
    }

    fn rank(&self, meaning: &Meaning, steps: &[Ty], unsizes: bool) -> Rank {
        let layers = steps.len() - 1;
        let (Meaning::Function(instance) | Meaning::Lanewise(instance)) = meaning else {
            return (0, Receiver::Value);
        };
        let function = self.types.function(instance.item).ok();
        match function.and_then(|it| it.receiver).unwrap_or(Receiver::Shared) {
            receiver if unsizes => (layers + 1, receiver),
            receiver if layers > 0 && borrow_of(&steps[layers - 1]) == receiver => {
                (layers - 1, Receiver::Value)
            }
            receiver => (layers, receiver),
        }
    }

    /// The first receiver that some of `members` take, with its `Self` and those members.
    fn trait_method(
        &mut self,
        steps: &[Ty],
        layers: usize,
        members: &[ItemId],
    ) -> Option<(Rank, Call, Ty, Vec<ItemId>)> {
        let borrows = [Receiver::Value, Receiver::Shared, Receiver::Mutable];
        for (index, step) in steps.iter().enumerate().filter(|_| !members.is_empty()) {
            for borrow in borrows {
                let mut found: Option<(Call, Ty, Vec<ItemId>)> = None;
                for &member in members {
                    let function = self.types.function(member).ok();
                    let Some(takes) = function.map_or(Some(Receiver::Shared), |it| it.receiver)
                    else {
                        continue;
                    };
                    let (subject, followed, receiver) = match (takes, borrow) {
                        (Receiver::Value, Receiver::Value) if !step.is(Builtin::Slice) => {
                            (step.clone(), index, borrow)
                        }
                        (Receiver::Value, Receiver::Value) => continue,
                        (Receiver::Value, _) => {
                            (Ty::borrowed(step.clone(), borrow == Receiver::Mutable), index, borrow)
                        }
                        (_, Receiver::Value) if borrow_of(step) == takes => {
                            (self.shallow(&step.argument(0)), index + 1, takes)
                        }
                        _ if takes == borrow => (step.clone(), index, borrow),
                        _ => continue,
                    };
                    if self.may_have(&subject, member) {
                        let call = Call {
                            layers: followed.min(layers),
                            unsizes: followed > layers,
                            receiver,
                        };
                        found.get_or_insert((call, subject, Vec::new())).2.push(member);
                    }
                }
                if let Some((call, subject, fitting)) = found {
                    return Some(((index, borrow), call, subject, fitting));
                }
            }
        }
        None
    }

    /// Whether `subject` may have the trait that declares `member`.
    fn may_have(&mut self, subject: &Ty, member: ItemId) -> bool {
        let program = self.types.program;
        let Some(id) = program.block(member) else { return false };
        // The compiler's own library leaves its bounds out.
        if program.is_builtin(self.item) {
            return true;
        }
        let others = (1..program.item(id).generics.len()).map(|_| self.fresh());
        let wanted =
            Ty::new(Head::Trait(id), Vec::from_iter([subject.clone()].into_iter().chain(others)));
        self.solving(|solver| solver.probe(|solver| solver.prove(&Clause::Implements(wanted))))
    }

    /// Whether a built-in member is really a trait's, so that the user's trait may be the one meant.
    fn gives_way(&self, owner: &Ty, name: &Name, members: &[ItemId]) -> bool {
        let standard = Trait::with_member(&name.text).filter(|_| owner.as_scalar().is_some());
        standard.and_then(|standard| implemented(standard, &name.text, owner.as_scalar())).is_some()
            && members.iter().any(|&member| !self.types.program.is_std(member))
    }

    /// `None` if the bounds of `owner` must first be imported.
    fn rivals(&mut self, owner: &Ty, name: &Name) -> Option<Rivals> {
        let (program, text) = (self.types.program, name.text.as_str());
        let standard = StandardTrait::with_member(text);
        let in_standard = standard.and_then(|standard| self.types.standard(standard.name).ok());
        let members_in = |traits: &[ItemId]| {
            let mut members = Vec::new();
            for member in traits.iter().filter_map(|&id| program.member(id, text)) {
                members.extend((!members.contains(&member)).then_some(member));
            }
            members
        };
        let is_generic = owner.is_abstract() && !program.is_builtin(self.item);
        if is_generic {
            let owner = self.unifier.resolve(owner)?;
            let (mut traits, mut is_number) = (Vec::new(), false);
            let (mut unlinked, mut is_needed) = (Errors::default(), false);
            for clause in self.solving(|solver| solver.assumed_of(&owner)) {
                match clause {
                    Clause::Implements(Ty { head: Head::Trait(id), arguments })
                        if arguments[0] == owner =>
                    {
                        traits.push(id);
                    }
                    Clause::Marker(subject, marker) if subject == owner => {
                        is_number |=
                            Trait::with_member(text).is_some_and(|it| it.is_given_by(marker));
                        let is_implied = |it: &StandardTrait| {
                            implies(marker, it.name)
                                || it.symbol.is_some() && implies(marker, "Number")
                        };
                        traits.extend(in_standard.filter(|_| standard.is_some_and(is_implied)));
                    }
                    Clause::Unlinked(subject, id, errors) if subject == owner => {
                        is_needed |= id.is_some_and(|id| self.types.inherits(id, text));
                        unlinked.0.extend(errors.0);
                    }
                    _ => {}
                }
            }
            let members = members_in(&traits);
            if !is_needed && (is_number || !members.is_empty()) {
                return Some(Rivals { has_own: members.is_empty(), members });
            }
            self.errors.keep(unlinked.or(()))?;
        }
        let mut traits = self.errors.keep(program.traits(self.item))?;
        traits.retain(|&id| !program.is_std(id));
        traits.extend(in_standard);
        Some(Rivals { has_own: !is_generic, members: members_in(&traits) })
    }

    /// Only rustc knows which traits are in scope. It confirms this choice.
    fn choose(&mut self, owner: &Ty, name: &Name, mut members: Vec<ItemId>) -> Option<ItemId> {
        let program = self.types.program;
        let is_named =
            |id: &ItemId| program.block(*id).is_some_and(|id| program.is_named(self.item, id));
        let is_users = |id: &ItemId| !program.is_std(*id);
        for is_likely in [&is_named as &dyn Fn(&ItemId) -> bool, &is_users] {
            if members.iter().any(is_likely) {
                members.retain(is_likely);
            }
        }
        if let [first, second, ..] = members[..] {
            let [first, second] =
                [first, second].map(|id| program.block(id).map(|id| &program.item(id).name));
            let (first, second, member) = (first?, second?, &name.text);
            let message = format!(
                "the traits `{first}` and `{second}` both give `{}` a member `{member}`, and the \
                 kernel compiler cannot see which is in scope: write `{first}::{member}`",
                self.show(owner)
            );
            self.errors.add(name.span, message);
            return None;
        }
        members.pop()
    }

    fn missing_member<T>(&mut self, owner: &Ty, name: &Name) -> Option<T> {
        let (program, shown, member) = (self.types.program, self.show(owner), &name.text);
        let is_users = matches!(owner.head, Head::Data(id) if !program.is_std(id));
        let standard = StandardTrait::with_member(member).filter(|_| is_users);
        let (advice, may_be_a_traits) = match owner.head {
            Head::Error => return None,
            _ if member == "unwrap" || member == "expect" => {
                ("a kernel cannot panic; use `unwrap_or`, `if let` or `let .. else`".into(), false)
            }
            _ if member == "collect" || member == "to_vec" => {
                ("a kernel has no heap; use `array::from_fn`".into(), false)
            }
            _ if let Some(StandardTrait { name, .. }) = standard => (
                format!(
                    "put the `impl` of `{name}` in the type's `#[device] mod`, or write its \
                     `#[derive]` below `#[device]`"
                ),
                false,
            ),
            _ if owner.is_abstract() => (
                "add a bound to the type: `Number`, `Float` or a trait from a `#[device] mod`"
                    .into(),
                false,
            ),
            Head::Builtin(Builtin::Iter | Builtin::Range { .. }) => {
                ("write a `for` loop".into(), false)
            }
            _ if is_users => {
                (format!("put its `impl` in the type's `#[device] mod`; {USE_IT}"), true)
            }
            _ => (format!("check its name, or write it as a `#[device]` function; {USE_IT}"), true),
        };
        let of = if shown == "_" { "a generic type".into() } else { format!("`{shown}`") };
        let message = format!("`{member}` of {of} is not available in device code: {advice}");
        let is_searched = may_be_a_traits && self.item.is_beside(ItemId::root(0));
        let wanted = is_searched.then(|| search::search(member, name.span.first()));
        self.errors.push(Diagnostic { wanted, ..Diagnostic::new(name.span, message) });
        None
    }
}

/// The receiver that a value of `ty` is.
fn borrow_of(ty: &Ty) -> Receiver {
    match ty.is(Builtin::Reference) {
        true if ty.is_mutable_reference() => Receiver::Mutable,
        true => Receiver::Shared,
        false => Receiver::Value,
    }
}

const USE_IT: &str = "if a device trait has it, add a `use` of that trait inside this function";
