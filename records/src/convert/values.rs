//! Lists of values in JSON, as JSON Lines and the cells of CSV have them.
//!
//! `serde_json` checks the syntax and hands over the text of each value. Numbers are read from that
//! text, since only it tells `1.0` from `1`, and a huge integer from a float.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace_io::{List, ListBuffers};
use feedrace_ops::{DType, Error, Result, ensure, error};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::numbers::{NumberList, flat_list};
use super::typing::{Typing, misfit, read_float, read_int};
use crate::words::excerpt;

/// The members of a JSON object, in order.
pub(super) struct Object<'a>(pub(super) Vec<(Cow<'a, str>, &'a str)>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Object<'a> {
    /// A shortcut past lists of numbers, which gives the object that `text` starts with and its
    /// length. It leaves keys with escapes, and the wording of any fault, to `serde_json`.
    pub(super) fn starting(text: &'a str) -> Option<(Self, usize)> {
        let after = |text: &'a str, mark| text.trim_ascii_start().strip_prefix(mark);
        let (mut members, mut rest) = (Vec::with_capacity(16), after(text, '{')?);
        loop {
            rest = after(rest, '"')?;
            let end = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
            let key = &rest[..end];
            rest = after(rest[end..].strip_prefix('"')?, ':')?.trim_ascii_start();
            let value = match flat_list(rest) {
                Some(list) => list,
                None => <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest))
                    .ok()?
                    .get(),
            };
            members.push((key.into(), value));
            match after(&rest[value.len()..], ',') {
                Some(next) => rest = next,
                None => {
                    let len = text.len() - after(&rest[value.len()..], '}')?.len();
                    return Some((Self(members), len));
                }
            }
        }
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = members.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| invalid(&error))
}

/// Checks the syntax, but for that of a list of numbers, which is checked as it is read.
pub(super) fn check(json: &str) -> Result<()> {
    match NumberList::starting(json) {
        Some(list) if list.json.len() == json.len() => Ok(()),
        _ => parse::<IgnoredAny>(json).map(drop),
    }
}

/// Leaves out the place, which counts from the start of some piece.
#[cold]
pub(super) fn invalid(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    error!(
        Malformed,
        "invalid JSON: {}",
        message.rsplit_once(" at line ").map_or(&*message, |cut| cut.0)
    )
}

/// The one member of an object that stands for a list or a byte string.
enum Special<'a> {
    Tagged(DType, &'a str),
    Base64(&'a str),
}

fn special(json: &str) -> Option<Special<'_>> {
    let Object(members) = json.starts_with('{').then(|| parse(json).ok())??;
    let [(key, value)] = &members[..] else { return None };
    match (&**key, value.as_bytes()[0]) {
        ("int64", b'[') => Some(Special::Tagged(DType::Int64, value)),
        ("float32", b'[') => Some(Special::Tagged(DType::Float32, value)),
        ("bytes", b'[') => Some(Special::Tagged(DType::Bytes, value)),
        ("base64", b'"') => Some(Special::Base64(value)),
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
        Some(Special::Tagged(_, items)) => parse::<Vec<&RawValue>>(items)
            .is_ok_and(|items| items.first().is_some_and(|first| is_step(first.get()))),
        Some(Special::Base64(_)) => false,
        None => json.starts_with('{'),
    }
}

/// Visits the items of a list. Any other value is a list of one.
#[inline]
pub(super) fn for_each_item<'a>(
    json: &'a str,
    mut visit: impl FnMut(&'a str) -> Result<()>,
) -> Result<()> {
    match json.starts_with('[') {
        true => parse::<Vec<&RawValue>>(json)?.into_iter().try_for_each(|item| visit(item.get())),
        false => visit(json),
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
    /// Looks at valid JSON.
    pub(super) fn of(json: &str) -> Result<Self> {
        let is_float_mark = |byte| matches!(byte, b'.' | b'e' | b'E');
        if let Some(list) = NumberList::starting(json) {
            let floats = list.has_floats();
            return Ok(Self { ints: list.has_digits && !floats, floats, ..Self::default() });
        }
        let mut kinds = Self::default();
        match special(json) {
            _ if json == "null" => {}
            Some(Special::Tagged(dtype, _)) => kinds.tag = Some(dtype),
            _ => for_each_item(json, |item| {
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

/// Reads a list from valid JSON, in place of what `buffers` held.
#[inline]
pub(super) fn read_list<'a>(
    json: &str,
    typing: Typing,
    buffers: &'a mut ListBuffers,
) -> Result<List<'a>> {
    let (items, Typing { dtype, is_stated }, is_tagged) = match special(json) {
        _ if json == "null" => return Ok(List::None),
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
    match (dtype, NumberList::starting(items)) {
        (Some(DType::Int64), Some(numbers)) => numbers.read_ints(&mut buffers.ints),
        (Some(DType::Float32), Some(numbers)) => numbers.for_each(push_float),
        (Some(DType::Int64), None) => for_each_item(items, |item| {
            read_int(numeral(item, DType::Int64, is_tagged)?).map(|int| buffers.ints.push(int))
        }),
        (Some(DType::Float32), None) => {
            for_each_item(items, |item| push_float(numeral(item, DType::Float32, is_tagged)?))
        }
        _ => for_each_item(items, |item| {
            read_string(item).map(|string| buffers.strings.push(string))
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
        ([b'"', plain @ .., b'"'], _) if !plain.contains(&b'\\') => Ok(plain.into()),
        ([b'"', ..], _) => Ok(parse::<String>(item)?.into_bytes().into()),
        (_, Some(Special::Base64(text))) => {
            let decoded = BASE64_STANDARD.decode(read_string(text)?);
            decoded.map(Cow::from).map_err(|reason| error!(Malformed, "invalid base64: {reason}"))
        }
        ([b'n' | b'[' | b'{', ..], _) => Err(no_value(item)),
        (other, _) => Err(misfit(format_args!("the number {}", excerpt(other)), DType::Bytes)),
    }
}
