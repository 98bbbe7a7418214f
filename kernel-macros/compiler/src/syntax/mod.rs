//! From tokens to the [`ast`]. Whatever Rust a kernel cannot use is refused here, on its token.

mod assumption;
pub mod ast;
mod attributes;
mod bounds;
mod control;
mod data;
mod expr;
pub mod instantiation;
mod item;
pub mod kernel;
pub mod label;
pub mod members;
mod message;
mod nesting;
pub mod origin;
mod parser;
mod path;
mod pattern;
mod specialize;
mod traits;
mod types;
mod uses;

use proc_macro2::TokenStream;

use crate::diagnostic::Result;
pub use data::{example, listed_in};
pub use item::MARK;
pub use members::{device_members, is_device_member, item_name};
pub use parser::Dialect;
use parser::Parser;
pub use path::is_same;
pub use specialize::SPECIALIZE;
pub use traits::bounds_of;

/// Parses tokens, once it is clear that doing so cannot overflow the stack.
pub fn parse<T: syn::parse::Parse>(tokens: TokenStream) -> Result<T> {
    nesting::check(&tokens)?;
    Ok(syn::parse2(tokens)?)
}

/// The unit of a `#[device]` item or module.
pub fn device_unit(item: &syn::Item, dialect: Dialect) -> Result<ast::Unit> {
    let mut parser = Parser::new(dialect);
    parser.label = label::Label::read(members::attributes(item)).unwrap_or_default();
    if let syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) = item {
        let marked = items.iter().filter(|item| members::has("host", members::attributes(item)));
        parser.host_names.extend(marked.filter_map(item_name).map(parser::text));
    }
    parser.items(&device_members(item));
    parser.finish()
}
