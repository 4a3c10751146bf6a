//! Records as lines of JSON, described in `docs/formats.md`.

use std::io;

use feedrace_io::{List, Unpacked, Unpacker};
use feedrace_ops::json::JsonItem;
use serde_json::Serializer;
use serde_json::ser::Formatter;

/// Tools that read numbers as doubles keep integers up to this size.
const LARGEST_SAFE: u64 = 1 << 53;

/// Writes one record after another. They must all come from the same [`Unpacker`].
pub(crate) struct LineWriter<'a> {
    /// The keys to write, or none for all.
    keys: &'a [String],
    /// By the number of each key, `"key":`, or nothing if it is left out.
    heads: Vec<Option<Vec<u8>>>,
}

impl<'a> LineWriter<'a> {
    pub(crate) fn new(keys: &'a [String]) -> Self {
        Self { keys, heads: Vec::new() }
    }

    pub(crate) fn write(&mut self, record: &mut Unpacker, out: &mut Vec<u8>) {
        for entry in record.entries() {
            if entry.number() == self.heads.len() {
                self.add_key(entry.name());
            }
        }
        record.sort();
        if record.is_sequence() {
            let [context, sequence] = [false, true].map(|is_list| {
                self.wanted(record).filter(move |(_, entry)| entry.is_feature_list() == is_list)
            });
            // Otherwise both parts would look like the tagged lists of an Example.
            let needs_tag = only_dtype_name(sequence.clone())
                .is_some_and(|it| it.lists().len() == 0)
                && only_dtype_name(context.clone()).is_some();
            out.extend_from_slice(br#"{"context":"#);
            match needs_tag {
                true => write_object(context, out, |entry, out| write_tagged(entry.list(), out)),
                false => write_object(context, out, write_entry),
            }
            out.extend_from_slice(br#","sequence":"#);
            write_object(sequence, out, write_entry);
            out.push(b'}');
        } else {
            write_object(self.wanted(record), out, write_entry);
        }
        out.push(b'\n');
    }

    fn add_key(&mut self, name: &str) {
        let is_wanted = self.keys.is_empty() || self.keys.iter().any(|key| key == name);
        self.heads.push(is_wanted.then(|| {
            let mut head = Vec::new();
            write_item(name.as_bytes(), &mut head);
            head.push(b':');
            head
        }));
    }

    fn wanted<'e>(&'e self, record: &'e Unpacker) -> impl Iterator<Item = Member<'e>> + Clone {
        record.entries().filter_map(|entry| Some((self.heads[entry.number()].as_deref()?, entry)))
    }
}

/// An entry, after its `"key":`.
type Member<'a> = (&'a [u8], Unpacked<'a>);

/// The entry, if there is just one and it is named like a dtype.
fn only_dtype_name<'a>(mut members: impl Iterator<Item = Member<'a>>) -> Option<Unpacked<'a>> {
    let (_, first) = members.next()?;
    let is_dtype = matches!(first.name(), "int64" | "float32" | "bytes");
    (is_dtype && members.next().is_none()).then_some(first)
}

#[inline]
fn write_object<'a>(
    members: impl Iterator<Item = Member<'a>>,
    out: &mut Vec<u8>,
    write: impl Fn(Unpacked<'a>, &mut Vec<u8>),
) {
    write_between(*b"{}", members, out, |(head, entry), out| {
        out.extend_from_slice(head);
        write(entry, out);
    });
}

#[inline]
pub(crate) fn write_entry(entry: Unpacked<'_>, out: &mut Vec<u8>) {
    match entry.is_feature_list() {
        true => write_between(*b"[]", entry.lists(), out, write_list),
        false => write_list(entry.list(), out),
    }
}

/// Writes a list, tagged with its dtype if JSON tools would otherwise spoil it.
#[inline]
fn write_list(list: List<'_>, out: &mut Vec<u8>) {
    let is_at_risk = match list {
        List::Ints(ints) => any(ints, |int| int.unsigned_abs() > LARGEST_SAFE),
        List::Floats(floats) => any(floats, |float| !float.is_finite()),
        _ => false,
    };
    if is_at_risk || list.is_empty() { write_tagged(list, out) } else { write_values(list, out) }
}

fn write_tagged(list: List<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(match list {
        List::None => return write_values(list, out),
        List::Ints(_) => br#"{"int64":"#,
        List::Floats(_) => br#"{"float32":"#,
        List::Strings(_) => br#"{"bytes":"#,
    });
    match list {
        List::Ints(ints) => write_between(*b"[]", ints, out, |&int, out| {
            out.push(b'"');
            write_int(int, out);
            out.push(b'"');
        }),
        _ => write_values(list, out),
    }
    out.push(b'}');
}

/// Does not stop early, which lets it run in SIMD.
#[inline(always)]
fn any<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> bool {
    values.iter().fold(false, |found, &value| found | test(value))
}

/// Writes a list with no tag.
#[inline(always)]
fn write_values(list: List<'_>, out: &mut Vec<u8>) {
    match list {
        List::None => out.extend_from_slice(b"null"),
        List::Ints(ints) => write_between(*b"[]", ints, out, |&int, out| write_int(int, out)),
        List::Floats(floats) => write_between(*b"[]", floats, out, write_item),
        List::Strings(strings) => write_between(*b"[]", strings.iter(), out, write_item),
    }
}

#[inline(always)]
fn write_between<T>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(open);
    let start = out.len();
    for item in items {
        write(item, out);
        out.push(b',');
    }
    out.truncate(start.max(out.len() - 1));
    out.push(close);
}

/// Takes no branch on the number of digits up to eight, which would be mispredicted.
#[inline(always)]
pub(crate) fn write_int(int: i64, out: &mut Vec<u8>) {
    let value @ 0..100_000_000 = int as u64 else { return write_item(&int, out) };
    // Each step splits every lane in two, until a byte has one digit, the first of them lowest.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (pairs * 103) >> 10 & 0x000f_000f_000f_000f;
    let digits = tens | (pairs - 10 * tens) << 8;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    let end = out.len() + 8 - zeros;
    out.extend_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes());
    out.truncate(end);
}

/// Writes an element as tensor JSON has it.
#[inline(always)]
pub(crate) fn write_item<T: JsonItem + ?Sized>(item: &T, out: &mut Vec<u8>) {
    item.write(&mut Serializer::with_formatter(out, NoControls)).expect("a vector grows to fit");
}

/// Also escapes the control characters that JSON allows raw, and that terminals obey.
struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if !any(text.as_bytes(), |byte| matches!(byte, 0x7f | 0xc2)) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|letter| match letter.is_control() {
            true => write!(out, "\\u{:04x}", u32::from(letter)),
            false => out.write_all(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_print_as_the_standard_library_prints_them() {
        let every_half = (0..10_000).flat_map(|half| [half, half * 10_000, half * 10_001]);
        for int in every_half.chain([100_000_000, -1, i64::MIN, i64::MAX]) {
            let mut text = Vec::new();
            write_int(int, &mut text);
            assert_eq!(text, int.to_string().as_bytes());
        }
    }
}
