//! Valid kernels to start from: those of the language's own tests.

use quote::quote;

use crate::expander::{Expander, Marked, Outcome, marked, sources};

/// An item to mutate, and perhaps a kernel that calls it.
pub struct Original {
    pub scope: Expander,
    pub item: Marked,
    pub caller: Option<Marked>,
}

impl Original {
    pub fn expand(&self, item: Marked) -> Outcome {
        let mut scope = self.scope.clone();
        match (scope.expand(item), &self.caller) {
            (Outcome::Compiled(_), Some(caller)) => scope.expand(caller.clone()),
            (outcome, _) => outcome,
        }
    }
}

pub fn originals() -> Vec<Original> {
    let runtime = Expander::with_runtime();
    let mut originals = Vec::new();
    for source in sources("../language") {
        let mut scope = runtime.clone();
        for (parsed, item) in marked(&source) {
            let original = Original { scope: scope.clone(), item, caller: caller(&parsed) };
            scope.expand(original.item.clone());
            let outcome = original.expand(original.item.clone());
            if matches!(outcome, Outcome::Compiled(shaders) if (1..=4).contains(&shaders.len())) {
                originals.push(original);
            }
        }
    }
    originals
}

/// Most of those tests are helpers that take two `u32`s.
fn caller(item: &syn::Item) -> Option<Marked> {
    let syn::Item::Fn(syn::ItemFn { sig, .. }) = item else { return None };
    let (name, syn::ReturnType::Type(_, result)) = (&sig.ident, &sig.output) else { return None };
    Some(Marked {
        attribute: "kernel".into(),
        options: quote!(workgroup_size = 1),
        item: quote!(fn caller(x: &[u32], y: &mut [#result]) { y[0] = #name(x[0], x[1]); }),
    })
}
