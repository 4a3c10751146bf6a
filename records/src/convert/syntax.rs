//! Cutting JSON into the text of its values.
//!
//! Lists of numbers and plain strings, which are most of most files, are passed here. `serde_json`
//! checks all else, and words any fault.

use std::borrow::Cow;
use std::fmt;

use feedrace_ops::{Error, Result, error};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::numbers::NumberList;
use super::scan::plain_quoted;

/// The text of one value.
#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    pub(super) text: &'a str,
    /// Its syntax is checked only as it is read.
    pub(super) numbers: Option<NumberList<'a>>,
}

impl<'a> Json<'a> {
    /// Takes text that is known to be one value.
    #[inline]
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, numbers: NumberList::starting(text) }
    }

    /// Takes text that may be anything.
    #[inline]
    pub(super) fn checked(text: &'a str) -> Result<Self> {
        match Self::starting(text) {
            Some(json) if json.text.len() == text.len() => Ok(json),
            _ => parse::<&RawValue>(text).map(|value| Self::new(value.get())),
        }
    }

    /// The value that `text` starts with.
    #[inline(always)]
    fn starting(text: &'a str) -> Option<Self> {
        if let Some(numbers) = NumberList::starting(text) {
            return Some(Self { text: numbers.json, numbers: Some(numbers) });
        }
        let len = plain_quoted(text.as_bytes()).or_else(|| other_len(text))?;
        Some(Self { text: &text[..len], numbers: None })
    }

    /// Visits the items of a list. Any other value is a list of one.
    #[inline]
    pub(super) fn for_each_item(self, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let Some(mut rest) = after(self.text, b'[') else { return visit(self) };
        while let Some(item) = Self::starting(rest) {
            visit(item)?;
            rest = &rest[item.text.len()..];
            match after(rest, b',') {
                Some(next) => rest = next,
                None if after(rest, b']').is_some() => return Ok(()),
                None => break,
            }
        }
        // The list is empty, or it is one of numbers and has a fault.
        parse::<IgnoredAny>(self.text).map(drop)
    }
}

/// What follows a mark, past any spaces round it.
#[inline(always)]
fn after(text: &str, mark: u8) -> Option<&str> {
    let text = text.trim_ascii_start();
    (text.as_bytes().first() == Some(&mark)).then(|| text[1..].trim_ascii_start())
}

/// The length of the value that `text` starts with.
fn other_len(text: &str) -> Option<usize> {
    let of_plain_strings = || {
        let mut rest = text.strip_prefix('[')?.trim_ascii_start();
        loop {
            rest = rest[plain_quoted(rest.as_bytes())?..].trim_ascii_start();
            match after(rest, b',') {
                Some(next) => rest = next,
                None => return Some(text.len() - rest.strip_prefix(']')?.len()),
            }
        }
    };
    of_plain_strings().or_else(|| {
        let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text));
        Some(value.ok()?.get().len())
    })
}

/// The members of a JSON object, in order.
#[derive(Default)]
pub(super) struct Object<'a>(pub(super) Vec<(Cow<'a, str>, Json<'a>)>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Object<'a> {
    /// Becomes the object that `text` starts with and gives its length, if its keys are plain.
    pub(super) fn read(&mut self, text: &'a str) -> Option<usize> {
        self.0.clear();
        let mut rest = after(text, b'{')?;
        loop {
            let (key, more) = rest.split_at(plain_quoted(rest.as_bytes())?);
            rest = after(more, b':')?;
            let value = Json::starting(rest)?;
            self.0.push((key[1..key.len() - 1].into(), value));
            rest = rest[value.text.len()..].trim_ascii_start();
            match after(rest, b',') {
                Some(next) => rest = next,
                None => return Some(text.len() - rest.strip_prefix('}')?.len()),
            }
        }
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = members.next_entry::<_, &RawValue>()? {
            self.0.push((key, Json::new(value.get())));
        }
        Ok(self)
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| invalid(&error))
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
