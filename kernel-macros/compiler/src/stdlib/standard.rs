//! The traits of `core` that device code can implement and call.

/// What the parser must know of one. `source/traits.rs` declares it, unless it is an operator's.
#[derive(Debug, PartialEq, Eq)]
pub struct StandardTrait {
    pub name: &'static str,
    /// Its module of `core`.
    pub module: &'static str,
    pub members: &'static [&'static str],
    /// The operator that it stands for.
    pub symbol: Option<&'static str>,
}

macro_rules! table {
    ($($module:ident $name:ident [$($member:ident)*] $($symbol:literal)?;)*) => {
        &[$(StandardTrait {
            name: stringify!($name),
            module: stringify!($module),
            members: &[$(stringify!($member)),*],
            symbol: table!(@symbol $($symbol)?),
        }),*]
    };
    (@symbol $symbol:literal) => { Some($symbol) };
    (@symbol) => { None };
}

pub const STANDARD_TRAITS: &[StandardTrait] = table! {
    clone Clone [clone clone_from];
    default Default [default];
    convert From [from];
    convert Into [into];
    convert TryFrom [try_from];
    convert TryInto [try_into];
    cmp PartialEq [eq ne];
    cmp PartialOrd [partial_cmp lt le gt ge];
    cmp Ord [cmp min max clamp];
    ops Index [index];
    ops IndexMut [index_mut];
    ops Neg [neg] "-";
    ops Not [not] "!";
    ops Add [add] "+";
    ops Sub [sub] "-";
    ops Mul [mul] "*";
    ops Div [div] "/";
    ops Rem [rem] "%";
    ops BitAnd [bitand] "&";
    ops BitOr [bitor] "|";
    ops BitXor [bitxor] "^";
    ops Shl [shl] "<<";
    ops Shr [shr] ">>";
    ops AddAssign [add_assign] "+=";
    ops SubAssign [sub_assign] "-=";
    ops MulAssign [mul_assign] "*=";
    ops DivAssign [div_assign] "/=";
    ops RemAssign [rem_assign] "%=";
    ops BitAndAssign [bitand_assign] "&=";
    ops BitOrAssign [bitor_assign] "|=";
    ops BitXorAssign [bitxor_assign] "^=";
    ops ShlAssign [shl_assign] "<<=";
    ops ShrAssign [shr_assign] ">>=";
};

impl StandardTrait {
    pub fn named(name: &str) -> Option<&'static Self> {
        STANDARD_TRAITS.iter().find(|standard| standard.name == name)
    }

    pub fn with_member(name: &str) -> Option<&'static Self> {
        STANDARD_TRAITS.iter().find(|standard| standard.members.contains(&name))
    }

    /// The declaration of an operator's trait. Its default body serves numbers and vectors.
    pub fn operator_source(&self) -> Option<String> {
        let (name, method, symbol) = (self.name, self.members[0], self.symbol?);
        Some(match name {
            "Neg" | "Not" => format!(
                "trait {name} {{ type Output; fn {method}(self) -> Self::Output {{ {symbol}self }} }}"
            ),
            _ if symbol.ends_with('=') => format!(
                "trait {name}<Rhs = Self> {{ fn {method}(&mut self, rhs: Rhs) {{ *self {symbol} rhs; }} }}"
            ),
            _ => format!(
                "trait {name}<Rhs = Self> {{ type Output; \
                 fn {method}(self, rhs: Rhs) -> Self::Output {{ self {symbol} rhs }} }}"
            ),
        })
    }
}
