//! Valid kernels to start from: those of the language's own tests.

use std::fs;
use std::path::Path;

use quote::quote;

use crate::expander::{Expander, Marked, Outcome};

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

/// Some of what the runtime declares through `macro_rules!`, which the expander does not play.
const BUILTINS: &str = "
    #[builtin(Vector<T, 2>)] struct Vec2<T>;
    #[builtin(Vector<T, 3>)] struct Vec3<T>;
    #[builtin(Vector<T, 4>)] struct Vec4<T>;
    #[builtin(intrinsic!(subgroup_sum))] fn sum<T>(value: T) -> T {}
    #[builtin(intrinsic!(subgroup_shuffle))] fn shuffle<T>(value: T, lane: usize) -> T {}
    #[builtin(intrinsic!(subgroup_size))] fn size() -> usize {}
    #[builtin(intrinsic!(subgroup_lane))] fn lane() -> usize {}
    #[device] fn vec2<T>(x: T, y: T) -> Vec2<T> { Vec2::new(x, y) }
    #[device] fn vec3<T>(x: T, y: T, z: T) -> Vec3<T> { Vec3::new(x, y, z) }
    #[device] fn vec4<T>(x: T, y: T, z: T, w: T) -> Vec4<T> { Vec4::new(x, y, z, w) }
";

pub fn originals() -> Vec<Original> {
    let mut runtime = Expander::default();
    for source in [BUILTINS.into()].into_iter().chain(sources("../../kernel-runtime/src/lang")) {
        marked(&source).for_each(|(_, item)| _ = runtime.expand(item));
    }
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

fn sources(folder: &str) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.into_iter().map(|path| fs::read_to_string(path).unwrap())
}

fn marked(source: &str) -> impl Iterator<Item = (syn::Item, Marked)> {
    let items = syn::parse_file(source).unwrap().items.into_iter();
    items.filter_map(|item| Marked::new(&item).map(|marked| (item, marked)))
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
