//! Plays rustc's part in a link chain, so that the macros can run outside a build.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use kernel_compiler::{Targets, expand};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// The bundle of each device item, by its name alone.
#[derive(Clone, Default)]
pub struct Expander(HashMap<String, TokenTree>);

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// The WGSL of each instance, or none for a device item.
    Compiled(Vec<String>),
    Refused,
    /// rustc would not find a name.
    Unresolved,
}

/// An item, and the attribute that is taken off it.
#[derive(Clone)]
pub struct Marked {
    pub attribute: String,
    pub options: TokenStream,
    pub item: TokenStream,
}

impl Marked {
    pub fn new(item: &syn::Item) -> Option<Self> {
        let mut tokens = Vec::from_iter(item.to_token_stream());
        let (at, attribute, options) = tokens.iter().enumerate().find_map(|(at, token)| {
            let mut inside = contents(token, Delimiter::Bracket)?.into_iter();
            let name = inside.next()?.to_string();
            let options = inside.next().and_then(|token| contents(&token, Delimiter::Parenthesis));
            ["kernel", "device", "builtin"].contains(&&*name).then_some((at, name, options))
        })?;
        tokens.drain(at - 1..=at);
        let options = options.into_iter().flatten().collect();
        Some(Self { attribute, options, item: tokens.into_iter().collect() })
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

impl Expander {
    /// With the runtime's device items in scope.
    pub fn with_runtime() -> Self {
        let mut runtime = Self::default();
        // Last too, so that the names which `workgroup` shares with `subgroup` mean the latter's.
        let lang = sources("../../kernel-runtime/src/lang");
        for source in [BUILTINS.into()].into_iter().chain(lang).chain([BUILTINS.into()]) {
            marked(&source).for_each(|(_, item)| _ = runtime.expand(item));
        }
        runtime
    }

    pub fn expand(&mut self, Marked { attribute, options, item }: Marked) -> Outcome {
        let attribute = match &*attribute {
            "kernel" => expand::kernel,
            "device" => expand::device,
            _ => expand::builtin,
        };
        let (mut linked, mut bundles) =
            (flatten(attribute(&quote!(runtime), options, item)), vec![]);
        // The compiler starts another chain when inference needs more imports.
        while let Some(state) = linked.iter().rfind(|token| is_state(token))
            && !is_refusal(&linked)
        {
            let imports = linked.windows(2).filter_map(|pair| {
                let alias = (pair[0].to_string() == "as").then(|| pair[1].to_string())?;
                let name = alias.strip_prefix("add_the_device_attribute_to_")?.rsplit_once("__")?.0;
                Some(self.0.get(name.split("_or_if_it_is_glams").next()?))
            });
            match imports.collect::<Option<Vec<_>>>() {
                Some(found) if !linked.iter().any(is_search) => bundles.extend(found),
                _ => return Outcome::Unresolved,
            }
            linked = flatten(expand::link(quote!(#state #(#bundles)*), Targets::DEFAULT));
        }
        if is_refusal(&linked) {
            return Outcome::Refused;
        }
        self.0.extend(linked.iter().filter_map(|token| Some((bundle_name(token)?, token.clone()))));
        let shaders = linked.iter().filter_map(|token| match token {
            TokenTree::Literal(text) => syn::parse2::<syn::LitStr>(quote!(#text)).ok(),
            _ => None,
        });
        let shaders = shaders.map(|text| text.value()).filter(|text| text.contains("@compute"));
        Outcome::Compiled(shaders.collect())
    }
}

pub fn sources(folder: &str) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    let files = paths.into_iter().filter(|path| path.is_file());
    files.map(|path| fs::read_to_string(path).unwrap())
}

pub fn marked(source: &str) -> impl Iterator<Item = (syn::Item, Marked)> {
    let items = syn::parse_file(source).unwrap().items.into_iter();
    items.filter_map(|item| Marked::new(&item).map(|marked| (item, marked)))
}

fn contents(token: &TokenTree, delimiter: Delimiter) -> Option<Vec<TokenTree>> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => {
            Some(group.stream().into_iter().collect())
        }
        _ => None,
    }
}

/// Each token, and after a group those inside it.
pub fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let with_inner = |token: TokenTree| match &token {
        TokenTree::Group(group) => [vec![token.clone()], flatten(group.stream())].concat(),
        _ => vec![token],
    };
    tokens.into_iter().flat_map(with_inner).collect()
}

fn is_refusal(tokens: &[TokenTree]) -> bool {
    tokens.iter().any(|token| {
        matches!(token, TokenTree::Ident(name) if name == "compile_error" || name == "unsupported_in_device_code")
    })
}

fn is_search(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(name) if name.to_string().starts_with("a_device_trait_with_"))
}

fn is_state(token: &TokenTree) -> bool {
    let first =
        contents(token, Delimiter::Parenthesis).and_then(|inside| inside.into_iter().next());
    matches!(first, Some(first @ TokenTree::Group(_)) if first.to_string() == "(runtime)")
}

fn bundle_name(token: &TokenTree) -> Option<String> {
    match &contents(token, Delimiter::Bracket)?[..] {
        [TokenTree::Ident(name), _, unit, ..] => {
            let id = contents(unit, Delimiter::Brace)?.into_iter().next()?.to_string();
            id.parse::<u64>().is_ok().then(|| name.to_string().trim_start_matches("r#").into())
        }
        _ => None,
    }
}
