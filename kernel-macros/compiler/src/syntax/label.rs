//! The attribute in which a travelling item keeps what its tokens do not tell.

use proc_macro2::Literal;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

pub const NAME: &str = "__linked";

#[derive(Default)]
pub struct Label {
    /// Tells the unit from any other.
    pub stamp: u64,
    /// What inference has asked for, beyond the imports that the syntax shows.
    pub late_imports: Vec<syn::Path>,
}

impl Label {
    pub fn read(attributes: &[syn::Attribute]) -> Option<Self> {
        let attribute = attributes.iter().find(|attribute| attribute.path().is_ident(NAME))?;
        let parse = |input: ParseStream| {
            let stamp = input.parse::<syn::LitInt>()?.base10_parse()?;
            let paths = Punctuated::<syn::Path, syn::Token![,]>::parse_terminated(input)?;
            Ok(Self { stamp, late_imports: paths.into_iter().collect() })
        };
        attribute.parse_args_with(parse).ok()
    }

    pub fn write(&self, attributes: &mut Vec<syn::Attribute>) {
        let (stamp, paths) = (Literal::u64_unsuffixed(self.stamp), &self.late_imports);
        let name = quote::format_ident!("{NAME}");
        attributes.retain(|attribute| !attribute.path().is_ident(NAME));
        attributes.push(syn::parse_quote!(#[#name(#stamp #(#paths),*)]));
    }
}
