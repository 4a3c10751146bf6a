//! The protobuf wire format, as far as walking a message needs it.

use feedrace_ops::{Error, Result, error};

/// Groups, which only unknown fields can be, may nest this deep.
const MAX_GROUP_DEPTH: usize = 100;

/// The one-byte tag of a length-delimited field.
pub(crate) const fn tag(number: u8) -> u8 {
    number << 3 | 2
}

/// The bytes of a length-delimited field with so many of content.
#[inline(always)]
pub(crate) fn field_len(content: usize) -> usize {
    1 + prost::length_delimiter_len(content) + content
}

#[cold]
pub(crate) fn malformed(reason: &str) -> Error {
    error!(Malformed, "not a valid Example or SequenceExample: {reason}")
}

/// Splits off one varint. This is the plain twin of every bulk decoder.
#[inline]
pub(crate) fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((value, &bytes[index + 1..]));
        }
    }
    None
}

/// Splits off a length and the bytes that it counts.
#[inline(always)]
fn counted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (len, rest) = match *bytes {
        [len @ ..0x80, ref rest @ ..] => (usize::from(len), rest),
        [low, high @ ..0x80, ref rest @ ..] => {
            (usize::from(low & 0x7f) | usize::from(high) << 7, rest)
        }
        _ => varint(bytes).and_then(|(len, rest)| Some((usize::try_from(len).ok()?, rest)))?,
    };
    rest.split_at_checked(len)
}

/// Splits off a length-delimited field, if one with this number comes first in its usual form.
#[inline(always)]
pub(crate) fn leading(number: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&first, rest) = bytes.split_first()?;
    if first == tag(number) { counted(rest) } else { None }
}

/// The content of a message that is exactly one length-delimited field with this number.
#[inline(always)]
pub(crate) fn only(number: u8, bytes: &[u8]) -> Option<&[u8]> {
    leading(number, bytes).filter(|(_, rest)| rest.is_empty()).map(|(content, _)| content)
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field<'a> {
    Varint(u64),
    Fixed32([u8; 4]),
    Delimited(&'a [u8]),
    /// A 64-bit number or a group, which no Example uses.
    Other,
}

/// Splits off any one field, with its number.
pub(crate) fn field(bytes: &[u8]) -> Result<(u32, Field<'_>, &[u8])> {
    field_at_depth(bytes, 0)
}

fn field_at_depth(bytes: &[u8], depth: usize) -> Result<(u32, Field<'_>, &[u8])> {
    let (number, wire_type, rest) = field_tag(bytes)?;
    let parsed = match wire_type {
        0 => varint(rest).map(|(value, rest)| (Field::Varint(value), rest)),
        1 => rest.get(8..).map(|rest| (Field::Other, rest)),
        2 => counted(rest).map(|(content, rest)| (Field::Delimited(content), rest)),
        3 => Some((Field::Other, skip_group(number, rest, depth + 1)?)),
        5 => rest.split_first_chunk().map(|(value, rest)| (Field::Fixed32(*value), rest)),
        _ => return Err(malformed("a field has an invalid wire type")),
    };
    let (field, rest) =
        parsed.ok_or_else(|| malformed("a field runs past the end of its message"))?;
    Ok((number, field, rest))
}

fn field_tag(bytes: &[u8]) -> Result<(u32, u32, &[u8])> {
    varint(bytes)
        .and_then(|(tag, rest)| Some((u32::try_from(tag).ok()?, rest)))
        .filter(|(tag, _)| tag >> 3 != 0)
        .map(|(tag, rest)| (tag >> 3, tag & 7, rest))
        .ok_or_else(|| malformed("a field has an invalid tag"))
}

fn skip_group(number: u32, mut bytes: &[u8], depth: usize) -> Result<&[u8]> {
    if depth > MAX_GROUP_DEPTH {
        return Err(malformed("groups are nested too deeply"));
    }
    loop {
        match field_tag(bytes)? {
            (closed, 4, rest) if closed == number => return Ok(rest),
            _ => bytes = field_at_depth(bytes, depth)?.2,
        }
    }
}

/// Visits every field of a message.
#[inline]
pub(crate) fn for_each_field<'a>(
    mut bytes: &'a [u8],
    mut visit: impl FnMut(u32, Field<'a>) -> Result<()>,
) -> Result<()> {
    while !bytes.is_empty() {
        let (number, content, rest) = field(bytes)?;
        visit(number, content)?;
        bytes = rest;
    }
    Ok(())
}

/// Visits each length-delimited field with this number, and passes over all others.
#[inline(always)]
pub(crate) fn for_each<'a>(
    number: u8,
    mut bytes: &'a [u8],
    mut visit: impl FnMut(&'a [u8]) -> Result<()>,
) -> Result<()> {
    while !bytes.is_empty() {
        if let Some(content) = next(number, &mut bytes)? {
            visit(content)?;
        }
    }
    Ok(())
}

/// Passes one field, and returns its content if it is length-delimited and has this number.
#[inline(always)]
pub(crate) fn next<'a>(number: u8, bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>> {
    if let Some((content, rest)) = leading(number, bytes) {
        *bytes = rest;
        return Ok(Some(content));
    }
    let (found, content, rest) = field(bytes)?;
    *bytes = rest;
    Ok(match content {
        Field::Delimited(content) if found == u32::from(number) => Some(content),
        _ => None,
    })
}
