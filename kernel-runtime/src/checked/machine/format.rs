//! `format!` for one scalar, with a specification that is known only at run time.

use std::fmt::{Binary, Debug, Display, LowerExp, LowerHex, Octal, UpperExp, UpperHex};

/// `[[fill]align][sign][#][0][width][.precision][kind]`, which rustc has checked.
struct Specification<'a> {
    fill: char,
    align: Option<char>,
    has_plus: bool,
    is_alternate: bool,
    pads_with_zeros: bool,
    width: usize,
    precision: Option<usize>,
    kind: &'a str,
}

fn take(text: &mut &str, character: char) -> bool {
    text.strip_prefix(character).map(|rest| *text = rest).is_some()
}

fn take_number(text: &mut &str) -> Option<usize> {
    let digits;
    (digits, *text) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    digits.parse::<u16>().ok().map(usize::from)
}

impl<'a> Specification<'a> {
    fn parse(mut text: &'a str) -> Self {
        let is_align = |c: &char| "<^>".contains(*c);
        let (fill, align) = match (text.chars().next(), text.chars().nth(1).filter(is_align)) {
            (Some(fill), Some(align)) => (Some(fill), Some(align)),
            (first, _) => (None, first.filter(is_align)),
        };
        fill.into_iter().chain(align).for_each(|character| _ = take(&mut text, character));
        let [has_plus, _, is_alternate, pads_with_zeros] =
            ['+', '-', '#', '0'].map(|flag| take(&mut text, flag));
        let width = take_number(&mut text).unwrap_or(0);
        let precision = take(&mut text, '.').then(|| take_number(&mut text)).flatten();
        Self {
            fill: fill.unwrap_or(' '),
            align,
            has_plus,
            is_alternate,
            pads_with_zeros,
            width,
            precision,
            kind: text,
        }
    }

    fn float(&self, value: impl Display + Debug + LowerExp + UpperExp) -> String {
        match (self.kind, self.precision) {
            ("e", None) => format!("{value:e}"),
            ("E", None) => format!("{value:E}"),
            ("e", Some(digits)) => format!("{value:.digits$e}"),
            ("E", Some(digits)) => format!("{value:.digits$E}"),
            (_, Some(digits)) => format!("{value:.digits$}"),
            ("", None) => format!("{value}"),
            (_, None) => format!("{value:?}"),
        }
    }

    fn integer(
        &self,
        value: impl Display + LowerExp + UpperExp + LowerHex + UpperHex + Binary + Octal,
    ) -> String {
        let digits = match self.kind {
            "x" | "x?" => format!("{value:#x}"),
            "X" | "X?" => format!("{value:#X}"),
            "b" => format!("{value:#b}"),
            "o" => format!("{value:#o}"),
            "e" => return format!("{value:e}"),
            "E" => return format!("{value:E}"),
            _ => return value.to_string(),
        };
        digits[if self.is_alternate { 0 } else { 2 }..].into()
    }

    fn pad(&self, mut text: String, is_number: bool) -> String {
        if self.has_plus && is_number && !text.starts_with(['-', 'N']) {
            text.insert(0, '+');
        }
        let missing = self.width.saturating_sub(text.len());
        if self.pads_with_zeros && is_number {
            let sign = usize::from(text.starts_with(['-', '+']));
            let has_prefix = ["0x", "0b", "0o"]
                .iter()
                .any(|prefix| self.is_alternate && text[sign..].starts_with(prefix));
            text.insert_str(sign + 2 * usize::from(has_prefix), &"0".repeat(missing));
            return text;
        }
        let before = match self.align.unwrap_or(if is_number { '>' } else { '<' }) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        let fill = |count| self.fill.to_string().repeat(count);
        format!("{}{text}{}", fill(before), fill(missing - before))
    }
}

/// `ty` is the name of the Rust type.
pub fn show(ty: &str, specification: &str, bits: u64) -> String {
    let format = Specification::parse(specification);
    let text = match ty {
        "bool" => (bits != 0).to_string(),
        "f32" => format.float(f32::from_bits(bits as u32)),
        "f64" => format.float(f64::from_bits(bits)),
        "i8" => format.integer(bits as i8),
        "i16" => format.integer(bits as i16),
        "i32" | "isize" => format.integer(bits as i32),
        "i64" => format.integer(bits as i64),
        _ => format.integer(bits),
    };
    format.pad(text, ty != "bool")
}

#[cfg(test)]
mod tests {
    use super::show;

    macro_rules! agrees {
        ($ty:literal, $value:expr, $bits:expr; $($specification:literal)*) => {$(
            let expected = format!(concat!("{:", $specification, "}"), $value);
            assert_eq!(show($ty, $specification, $bits), expected, "{}", $specification);
        )*};
    }

    #[test]
    fn each_specification_gives_what_format_gives() {
        for value in [0.0f32, -1.5, 1e-7, 123_456.79, f32::NAN, f32::INFINITY] {
            agrees!("f32", value, value.to_bits().into(); "" "?" ".2" "8.3?" "+" "08.1" "e" ".1E" "*^9" "<7");
        }
        for value in [0i16, -5, 300] {
            agrees!("i16", value, (value as u32).into(); "" "?" "x" "#X" "#010b" "o" "+05" "0>4" "é<5" "e");
        }
        agrees!("bool", true, 1; "" "?" "6" ">6");
    }
}
