//! The macros that the table is written in.
//!
//! Each row also leaves its text in the module's custom section `table`, for `tools/generate.js`.
//! There, U+001E ends a record, U+001F separates its fields and U+001D the fields of a parameter.

pub const fn bytes<const N: usize>(text: &str) -> [u8; N] {
    *text.as_bytes().first_chunk().expect("N is the text's length")
}

macro_rules! record {
    ($($text:expr),*) => {
        const _: () = {
            const TEXT: &str = concat!($($text,)* "\x1e");
            // SAFETY: in WebAssembly this is a custom section, which is not loaded into memory.
            #[unsafe(link_section = "table")]
            #[used]
            static RECORD: [u8; TEXT.len()] = $crate::declare::bytes(TEXT);
        };
    };
}

/// Declares the operations of a module. The parameters after a `;` are the members of an options
/// object. A function without `pub` is for the package's own use.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        $visibility:vis fn $name:ident(
            $($parameter:ident: $ty:ty $(= $default:expr)?),*
            $(; $($(#[doc = $option_doc:literal])+ $option:ident: $option_ty:ty $(= $option_default:expr)?,)+)?
        ) -> $result:ty = $body:expr;
    )*) => {
        #[allow(non_snake_case, clippy::needless_question_mark)]
        pub fn run(name: &str, call: &mut $crate::call::Call) -> $crate::error::Result<Vec<$crate::value::Value>> {
            $(
                // One function each keeps the stack frames small.
                #[inline(never)]
                fn $name(call: &mut $crate::call::Call) -> $crate::error::Result<Vec<$crate::value::Value>> {
                    $(let $parameter: $ty = call.take(stringify!($parameter), None$(.or(Some($default)))?)?;)*
                    $($(let $option: $option_ty = call.take(stringify!($option), None$(.or(Some($option_default)))?)?;)+)?
                    let result: $result = $body?;
                    $crate::results::Results::into_values(result, call.float_type())
                }

                $crate::declare::record!(
                    "operation\x1f", module_path!(), "\x1f", stringify!($visibility), "\x1f", stringify!($name),
                    "\x1f", stringify!($result), "\x1f" $(, $doc, "\n")+
                    $(, "\x1f", stringify!($parameter), "\x1d", stringify!($ty), "\x1d" $(, stringify!($default))?)*
                    $($(
                        , "\x1f", stringify!($option), "\x1d", stringify!($option_ty), "\x1d"
                        $(, stringify!($option_default))?, "\x1d" $(, $option_doc, "\n")+
                    )+)?
                );
            )*
            $(if name == stringify!($name).trim_start_matches("r#") {
                return $name(call);
            })*
            unreachable!("the TypeScript is generated from these rows")
        }
    };
}

/// Declares a parameter type that is one of several strings in JavaScript.
macro_rules! choices {
    ($(#[doc = $doc:literal] $ty:ident { $($text:literal => $value:ident),* $(,)? })*) => {$(
        impl $crate::declare::Choice for $ty {
            const ALL: &[(&str, Self)] = &[$(($text, Self::$value)),*];
        }

        $crate::declare::record!(
            "choice\x1f", stringify!($ty), "\x1f", $doc $(, "\x1f", $text, "\x1d", stringify!($value))*
        );
    )*};
}

pub(crate) use {choices, operations, record};

pub trait Choice: Copy + PartialEq + 'static {
    const ALL: &[(&str, Self)];

    fn named(text: &str) -> Self {
        let found = Self::ALL.iter().find(|(name, _)| *name == text);
        found.expect("the TypeScript checks the choices").1
    }

    fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, value)| *value == self).map_or("unknown", |(name, _)| name)
    }
}
