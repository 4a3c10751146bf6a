//! Lists of values in JSON, as JSON Lines and the cells of CSV have them.
//!
//! Numbers are read from their text, since only it tells `1.0` from `1`, and a huge integer from a
//! float.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace_io::{List, ListBuffers};
use feedrace_ops::{DType, Error, Result, ensure, error};
use serde_json::value::RawValue;

use super::scan::plain_quoted;
use super::syntax::{Json, Object, parse};
use super::typing::{Typing, misfit, read_float, read_int};
use crate::words::excerpt;

/// The one member of an object that stands for a list or a byte string.
enum Special<'a> {
    Tagged(DType, Json<'a>),
    Base64(&'a str),
}

#[inline]
fn special(json: &str) -> Option<Special<'_>> {
    json.starts_with('{').then(|| special_object(json))?
}

fn special_object(json: &str) -> Option<Special<'_>> {
    let Object(members) = parse(json).ok()?;
    let &[(ref key, value)] = &members[..] else { return None };
    match (&**key, value.text.as_bytes()[0]) {
        ("int64", b'[') => Some(Special::Tagged(DType::Int64, value)),
        ("float32", b'[') => Some(Special::Tagged(DType::Float32, value)),
        ("bytes", b'[') => Some(Special::Tagged(DType::Bytes, value)),
        ("base64", b'"') => Some(Special::Base64(value.text)),
        _ => None,
    }
}

/// Whether this is an object of keys, and not a tagged list or a byte string.
pub(super) fn is_group(json: &str) -> bool {
    let is_step = |item: &str| {
        item.starts_with(['[', 'n']) || matches!(special(item), Some(Special::Tagged(..)))
    };
    match special(json) {
        // A feature list may be named like a dtype, but no tagged list holds steps.
        Some(Special::Tagged(_, items)) => parse::<Vec<&RawValue>>(items.text)
            .is_ok_and(|items| items.first().is_some_and(|first| is_step(first.get()))),
        Some(Special::Base64(_)) => false,
        None => json.starts_with('{'),
    }
}

/// What a list shows of its key's dtype.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Kinds {
    pub(super) ints: bool,
    pub(super) floats: bool,
    pub(super) strings: bool,
    /// A tagged list has its own dtype, and conflicts with nothing.
    tag: Option<DType>,
}

impl Kinds {
    #[inline]
    pub(super) fn of(json: Json<'_>) -> Result<Self> {
        let Some(list) = json.numbers else { return Self::of_other(json) };
        let floats = list.has_floats;
        Ok(Self { ints: list.has_digits && !floats, floats, ..Self::default() })
    }

    fn of_other(json: Json<'_>) -> Result<Self> {
        let is_float_mark = |byte| matches!(byte, b'.' | b'e' | b'E');
        let mut kinds = Self::default();
        match special(json.text) {
            _ if json.text == "null" => {}
            Some(Special::Tagged(dtype, _)) => kinds.tag = Some(dtype),
            _ => json.for_each_item(|Json { text: item, .. }| {
                match item.as_bytes()[0] {
                    b't' | b'f' => kinds.ints = true,
                    b'-' | b'0'..=b'9' if item.bytes().any(is_float_mark) => kinds.floats = true,
                    b'-' | b'0'..=b'9' => kinds.ints = true,
                    b'"' => kinds.strings = true,
                    _ if matches!(special(item), Some(Special::Base64(_))) => kinds.strings = true,
                    _ => return Err(no_value(item)),
                }
                Ok(())
            })?,
        }
        Ok(kinds)
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.ints |= other.ints;
        self.floats |= other.floats;
        self.strings |= other.strings;
        if self.tag != Some(DType::Float32) {
            self.tag = other.tag.or(self.tag);
        }
    }

    pub(super) fn has_numbers(self) -> bool {
        self.ints || self.floats
    }

    /// Integers among floats are floats, since many writers print `1.0` as `1`.
    pub(super) fn dtype(self) -> Option<DType> {
        match self {
            Self { strings: true, .. } => Some(DType::Bytes),
            Self { floats: true, .. } | Self { tag: Some(DType::Float32), .. } => {
                Some(DType::Float32)
            }
            Self { ints: true, .. } => Some(DType::Int64),
            Self { tag, .. } => tag,
        }
    }
}

#[cold]
fn no_value(item: &str) -> Error {
    let what = match item.as_bytes()[0] {
        b'n' => "null in a list",
        b'[' => r#"a list in a list; steps go under "sequence""#,
        _ => "an object; flatten it first",
    };
    error!(WrongType, "a feature holds numbers or strings, and this is {what}")
}

/// Reads a list, in place of what `buffers` held.
#[inline]
pub(super) fn read_list<'a>(
    json: Json<'_>,
    typing: Typing,
    buffers: &'a mut ListBuffers,
) -> Result<List<'a>> {
    let (items, Typing { dtype, is_stated }, is_tagged) = match special(json.text) {
        _ if json.text == "null" => return Ok(List::None),
        Some(Special::Tagged(tag, items)) => {
            if let Typing { dtype: Some(dtype), is_stated: true } = typing {
                ensure!(tag == dtype, WrongType, "expected {dtype} values, found {tag}");
            }
            (items, Typing { dtype: Some(tag), is_stated: true }, true)
        }
        _ => (json, typing, false),
    };
    buffers.clear();
    let mut push_float =
        |numeral: &[u8]| read_float(numeral, is_stated).map(|float| buffers.floats.push(float));
    match (dtype, items.numbers) {
        (Some(DType::Int64), Some(numbers)) => numbers.read_ints(&mut buffers.ints),
        (Some(DType::Float32), Some(numbers)) => numbers.for_each(push_float),
        (Some(DType::Int64), None) => items.for_each_item(|item| {
            read_int(numeral(item.text, DType::Int64, is_tagged)?).map(|int| buffers.ints.push(int))
        }),
        (Some(DType::Float32), None) => {
            items.for_each_item(|item| push_float(numeral(item.text, DType::Float32, is_tagged)?))
        }
        _ => items.for_each_item(|item| {
            read_string(item.text).map(|string| buffers.strings.push(string))
        }),
    }?;
    Ok(buffers.all(dtype))
}

/// The text of a number. A tagged list may have it in quotes, as any list may NaN and infinities.
#[inline(always)]
fn numeral(item: &str, dtype: DType, is_tagged: bool) -> Result<&[u8]> {
    match item.as_bytes() {
        number @ [b'-' | b'0'..=b'9', ..] => Ok(number),
        b"true" => Ok(b"1"),
        b"false" => Ok(b"0"),
        [b'"', quoted @ .., b'"']
            if is_tagged || matches!(quoted, b"NaN" | b"Infinity" | b"-Infinity") =>
        {
            Ok(quoted)
        }
        [b'"', quoted @ .., b'"'] => {
            Err(misfit(format_args!("the string {}", excerpt(quoted)), dtype))
        }
        _ => Err(no_value(item)),
    }
}

pub(super) fn read_string(item: &str) -> Result<Cow<'_, [u8]>> {
    match (item.as_bytes(), special(item)) {
        ([b'"', plain @ .., b'"'], _) if plain_quoted(item.as_bytes()).is_some() => {
            Ok(plain.into())
        }
        ([b'"', ..], _) => Ok(parse::<String>(item)?.into_bytes().into()),
        (_, Some(Special::Base64(text))) => {
            let decoded = BASE64_STANDARD.decode(read_string(text)?);
            decoded.map(Cow::from).map_err(|reason| error!(Malformed, "invalid base64: {reason}"))
        }
        ([b'n' | b'[' | b'{', ..], _) => Err(no_value(item)),
        (other, _) => Err(misfit(format_args!("the number {}", excerpt(other)), DType::Bytes)),
    }
}
