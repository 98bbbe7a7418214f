//! Plays rustc's part in a link chain, so that the macros can run outside a build.

use std::collections::HashMap;

use kernel_compiler::expand;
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

impl Expander {
    pub fn expand(&mut self, Marked { attribute, options, item }: Marked) -> Outcome {
        let attribute = match &*attribute {
            "kernel" => expand::kernel,
            "device" => expand::device,
            _ => expand::builtin,
        };
        let started = flatten(attribute(&quote!(runtime), options, item));
        if is_refusal(&started) {
            return Outcome::Refused;
        }
        let imports = started.windows(2).filter_map(|pair| {
            let alias = (pair[0].to_string() == "as").then(|| pair[1].to_string())?;
            Some(
                alias.strip_prefix("add_the_device_attribute_to_")?.rsplit_once("__")?.0.to_owned(),
            )
        });
        let Some(bundles) = imports.map(|name| self.0.get(&name)).collect::<Option<Vec<_>>>()
        else {
            return Outcome::Unresolved;
        };
        let state = started.iter().rfind(|token| is_state(token)).expect("an error or a chain");
        let linked = flatten(expand::link(quote!(#state #(#bundles)*)));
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

fn is_state(token: &TokenTree) -> bool {
    let first =
        contents(token, Delimiter::Parenthesis).and_then(|inside| inside.into_iter().next());
    matches!(first, Some(first @ TokenTree::Group(_)) if first.to_string() == "(runtime)")
}

fn bundle_name(token: &TokenTree) -> Option<String> {
    match &contents(token, Delimiter::Bracket)?[..] {
        [TokenTree::Ident(name), unit, ..] => {
            let id = contents(unit, Delimiter::Brace)?.into_iter().next()?.to_string();
            id.parse::<u64>().is_ok().then(|| name.to_string().trim_start_matches("r#").into())
        }
        _ => None,
    }
}
