//! The `use` declarations inside a function.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::parser::{Parser, StdImport, text};
use crate::diagnostic::Span;

/// What `tree` imports, if all of it is from `core` or `std` and keeps its name.
pub fn std_paths(tree: &syn::UseTree) -> Option<Vec<Vec<String>>> {
    fn paths(tree: &syn::UseTree, prefix: &[String]) -> Option<Vec<Vec<String>>> {
        let longer = |name: String| [prefix, &[name]].concat();
        Some(match tree {
            syn::UseTree::Path(path) => paths(&path.tree, &longer(text(&path.ident)))?,
            syn::UseTree::Group(group) => group
                .items
                .iter()
                .map(|tree| paths(tree, prefix))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            syn::UseTree::Name(name) if name.ident == "self" => vec![prefix.to_vec()],
            syn::UseTree::Name(name) => vec![longer(text(&name.ident))],
            syn::UseTree::Glob(_) => vec![longer("*".into())],
            syn::UseTree::Rename(_) => return None,
        })
    }
    let is_std =
        matches!(tree, syn::UseTree::Path(root) if root.ident == "core" || root.ident == "std");
    paths(tree, &[]).filter(|_| is_std)
}

/// The paths that `tree` names, unless it has a glob or gives a new name.
fn named_paths(tree: &syn::UseTree, mut path: syn::Path) -> Option<Vec<syn::Path>> {
    let last = match tree {
        syn::UseTree::Path(step) => {
            path.segments.push(step.ident.clone().into());
            return named_paths(&step.tree, path);
        }
        syn::UseTree::Group(group) => {
            let each = group.items.iter().map(|tree| named_paths(tree, path.clone()));
            return Some(each.collect::<Option<Vec<_>>>()?.concat());
        }
        syn::UseTree::Name(name) if name.ident != "self" => &name.ident,
        syn::UseTree::Rename(renamed) if renamed.rename == "_" => &renamed.ident,
        _ => return None,
    };
    path.segments.push(last.clone().into());
    Some(vec![path])
}

fn mentions(tokens: TokenStream, name: &syn::Ident) -> usize {
    let count = |token| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => usize::from(text(&ident) == text(name)),
        _ => 0,
    };
    tokens.into_iter().map(count).sum()
}

impl Parser {
    /// A block can import from the standard library, and can bring in traits for their methods.
    pub fn uses(&mut self, block: &syn::Block) {
        for statement in &block.stmts {
            let syn::Stmt::Item(syn::Item::Use(import)) = statement else { continue };
            if let Some(paths) = std_paths(&import.tree) {
                let depth = self.item_scopes.len() + 1;
                self.std_imports.extend(paths.into_iter().map(|names| StdImport { names, depth }));
                continue;
            }
            let root =
                syn::Path { leading_colon: import.leading_colon, segments: Default::default() };
            // Every other path is resolved outside the function, where this name means nothing.
            let is_unused = |path: &syn::Path| {
                let last = path.segments.last().map(|last| &last.ident);
                last.is_some_and(|name| mentions(block.to_token_stream(), name) == 1)
            };
            match named_paths(&import.tree, root).filter(|paths| paths.iter().all(is_unused)) {
                Some(paths) => paths.iter().for_each(|path| _ = self.import(path)),
                None => self.errors.add(
                    Span::of(import).first(),
                    "inside a function, device code can `use` only standard library items, and \
                     traits that it needs just for their methods: move this `use` to the module",
                ),
            }
        }
    }
}
