//! What a cell looks like, and how text is kept from looking like anything else.
//!
//! Text that a spreadsheet would run, or that would be read back as something else, is guarded: it
//! is written as a JSON list of one string.

use std::borrow::Cow;

use feedrace_ops::numerals::parse_integer;
use serde_json::value::RawValue;

use crate::convert::values::read_string;

/// Stands in a row that has no values, which would otherwise be passed over as blank.
pub(super) const NOTHING: &str = "{}";

/// Stands for `[]` in a column of feature lists that nothing else might show to be one.
pub(super) const NO_STEPS: &str = r#"{"steps":[]}"#;

const NO_VALUE_WORDS: &[&str] =
    &["na", "n/a", "n.a.", "null", "none", "nil", "\\n", "-", "--", "?", "."];
const TOTAL_WORDS: &[&str] = &["total", "totals", "grand total", "sum"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Int,
    Float,
    Bool,
    /// It may be a list in JSON.
    Bracketed,
    /// Such as `NA` or `#DIV/0!`.
    NoValue,
    /// Such as `1,5`, `1,234.5` or `(12)`.
    LocalNumber,
    /// A numeral that would lose something as a number, such as `007`.
    Code,
    Text,
}

impl Class {
    /// Looks at a cell with no spaces at its ends.
    #[inline]
    pub(super) fn of(cell: &str) -> Self {
        number(cell.as_bytes()).unwrap_or_else(|| Self::of_other(cell))
    }

    fn of_other(cell: &str) -> Self {
        let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
        match cell.as_bytes() {
            [b'[' | b'{', ..] => Self::Bracketed,
            long if long.len() > 40 => Self::Text,
            // No word below starts with any other letter.
            [first, ..] if first.is_ascii_alphabetic() && !b"fint".contains(&(first | 0x20)) => {
                Self::Text
            }
            [] | [b'#', b'A'..=b'Z', .., b'!' | b'?'] | b"#N/A" => Self::NoValue,
            _ if is_one_of(NO_VALUE_WORDS, cell) => Self::NoValue,
            _ if is_one_of(&["nan", "inf", "infinity"], unsigned) => Self::Float,
            _ if read_bool(cell).is_some() => Self::Bool,
            _ if is_local_number(cell) => Self::LocalNumber,
            _ => Self::Text,
        }
    }
}

#[inline]
fn is_one_of(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub(super) fn read_bool(cell: &str) -> Option<bool> {
    [("false", false), ("true", true)]
        .into_iter()
        .find_map(|(word, value)| is_one_of(&[word], cell).then_some(value))
}

pub(super) fn is_total(cell: &str) -> bool {
    is_one_of(TOTAL_WORDS, cell.trim_ascii())
}

/// The class of a numeral.
#[inline]
fn number(cell: &[u8]) -> Option<Class> {
    fn digits(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
    }
    fn unsigned(text: &[u8]) -> &[u8] {
        if let [b'-' | b'+', rest @ ..] = text { rest } else { text }
    }
    let (whole, rest) = digits(unsigned(cell));
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
    let is_numeral = whole.len() + fraction.len() > 0
        && match rest {
            [b'e' | b'E', exponent @ ..] => matches!(digits(unsigned(exponent)), ([_, ..], [])),
            rest => rest.is_empty(),
        };
    let is_integer = whole.len() == unsigned(cell).len();
    let is_phone_number = || cell[0] == b'+' && whole.len() > 6;
    let is_too_long =
        || whole.len() > 18 && parse_integer(cell).is_none_or(|int| i64::try_from(int).is_err());
    is_numeral.then(|| match whole {
        [b'0', _, ..] => Class::Code,
        _ if !is_integer => Class::Float,
        _ if is_phone_number() || is_too_long() => Class::Code,
        _ => Class::Int,
    })
}

/// Whether digits are grouped in threes, or have a decimal comma or an unusual minus.
fn is_local_number(cell: &str) -> bool {
    let bare = cell.trim_start_matches(['-', '+', '−', '(']).trim_end_matches([')', '-']);
    let is_digits = |part: &str| !part.is_empty() && part.chars().all(char::is_numeric);
    let (whole, fraction) = bare.rsplit_once([',', '.']).unwrap_or((bare, "0"));
    let mut groups = whole.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
    let is_dotted = bare.matches('.').count() > 1 && !bare.contains(',');
    is_digits(fraction)
        && !is_dotted
        && groups.next().is_some_and(is_digits)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Whether this is such as `1.234` or `12.345.678,9`, as numbers with a decimal comma are grouped.
pub(super) fn has_dotted_thousands(cell: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once(',').unwrap_or((unsigned, "0"));
    whole.split_once('.').is_some_and(|(first, others)| {
        (first.len() <= 3 && !first.starts_with('0') && is_digits(first) && is_digits(fraction))
            && others.split('.').all(|group| group.len() == 3 && is_digits(group))
    })
}

/// Whether a string must be guarded in any column.
pub(super) fn needs_guard(text: &str) -> bool {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let looks_guarded = text.starts_with("[\"") || text.starts_with("[{");
    is_formula
        || looks_guarded
        || text.is_empty()
        || text == NOTHING
        || text.contains('\0')
        || is_total(text)
}

/// Whether a string, written as it is, shows that its column is text.
pub(super) fn is_plain(text: &str) -> bool {
    !needs_guard(text) && matches!(Class::of(text.trim_ascii()), Class::Text | Class::Code)
}

/// Whether a string can also stand in the header, where `#` may start a comment.
pub(super) fn is_plain_name(text: &str) -> bool {
    is_plain(text) && !text.starts_with('#')
}

/// The string that a cell of a text column stands for. The header's own cells have no `column`.
pub(super) fn read_text<'a>(cell: &'a str, column: Option<&str>) -> Cow<'a, [u8]> {
    let is_never_guarded = |text: &str| is_plain_name(text) && Some(text) != column;
    let guarded = || {
        let [item] =
            cell.starts_with('[').then(|| serde_json::from_str::<[&RawValue; 1]>(cell).ok())??;
        read_string(item.get())
            .ok()
            .filter(|string| !str::from_utf8(string).is_ok_and(is_never_guarded))
    };
    guarded().unwrap_or(cell.as_bytes().into())
}
