//! Random changes to an item.

use fastrand::Rng;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};

use crate::expander::flatten;

const LITERALS: &str = "0 1 2 31 32 64 4096 65536 4294967295 4294967296 18446744073709551615 \
    340282366920938463463374607431768211456 0.0 1e39 1e999 1u64 1i8 0.5f64 'a' b'a' \"text\"";
const NAMES: &str = "u8 i16 u32 i32 u64 usize bool f16 bf16 f32 f64 Self self mut Option Some None \
    Vec4 AtomicU32 barrier shared local_id len iter rev abs sqrt min return break continue loop _";
const OPERATORS: &str = "+ - * / % ^ & | < > ! = ? . , ; : # $ @";

/// Mostly changes that keep the syntax whole, since those get past the parser.
pub fn mutate(rng: &mut Rng, tokens: TokenStream) -> TokenStream {
    match syn::parse2::<syn::Item>(tokens.clone()) {
        Ok(mut item) if rng.bool() => {
            let mut graft = Graft::default();
            graft.visit_item_mut(&mut item);
            graft.countdown = Some((rng.usize(0..graft.count.max(1)), rng.fork()));
            graft.visit_item_mut(&mut item);
            item.into_token_stream()
        }
        _ => {
            let all = flatten(tokens.clone());
            replace(tokens, &mut rng.usize(0..all.len().max(1)), &mut |old| like(rng, old, &all))
        }
    }
}

fn like(rng: &mut Rng, old: TokenTree, all: &[TokenTree]) -> TokenStream {
    let is_alike =
        |other: &&TokenTree| std::mem::discriminant(*other) == std::mem::discriminant(&old);
    let list = match (rng.u32(0..10), &old) {
        (0, _) => return TokenStream::new(),
        (1, _) => return TokenStream::from_iter([old, all[rng.usize(0..all.len())].clone()]),
        (2..6, TokenTree::Ident(_)) => NAMES,
        (_, TokenTree::Literal(_)) => LITERALS,
        (_, TokenTree::Punct(_)) => OPERATORS,
        _ => return rng.choice(Vec::from_iter(all.iter().filter(is_alike))).into_token_stream(),
    };
    rng.choice(Vec::from_iter(list.split_whitespace())).unwrap().parse().unwrap()
}

/// Replaces the token that has `countdown` others before it.
fn replace(
    tokens: TokenStream,
    countdown: &mut usize,
    with: &mut dyn FnMut(TokenTree) -> TokenStream,
) -> TokenStream {
    let mut output = TokenStream::new();
    for token in tokens {
        *countdown = countdown.wrapping_sub(1);
        output.extend(match token {
            _ if *countdown == usize::MAX => with(token),
            TokenTree::Group(group) => {
                let inside = replace(group.stream(), countdown, with);
                Group::new(group.delimiter(), inside).into_token_stream()
            }
            _ => token.into(),
        });
    }
    output
}

/// The first visit collects the nodes. The second overwrites one with another of its kind.
#[derive(Default)]
struct Graft {
    count: usize,
    countdown: Option<(usize, Rng)>,
    expressions: Vec<syn::Expr>,
    patterns: Vec<syn::Pat>,
    statements: Vec<syn::Stmt>,
    types: Vec<syn::Type>,
}

macro_rules! graft {
    ($($visit:ident($node:ident) from $seen:ident;)*) => {$(
        fn $visit(&mut self, node: &mut syn::$node) {
            visit_mut::$visit(self, node);
            if let Some((countdown, rng)) = &mut self.countdown {
                if *countdown == 0 {
                    *node = rng.choice(&self.$seen).unwrap().clone();
                }
                *countdown = countdown.wrapping_sub(1);
            } else {
                self.$seen.push(node.clone());
                self.count += 1;
            }
        }
    )*};
}

impl VisitMut for Graft {
    graft! {
        visit_expr_mut(Expr) from expressions;
        visit_pat_mut(Pat) from patterns;
        visit_stmt_mut(Stmt) from statements;
        visit_type_mut(Type) from types;
    }
}
