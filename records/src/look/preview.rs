//! Records for people to read: long values are shortened, and images and blobs described.

use feedrace_io::{List, Unpacked, Unpacker};
use feedrace_ops::Result;

use super::{Lines, Selection};
use crate::words::{self, aligned, counted, span};
use crate::{Content, Source};

impl Source {
    /// A heading for each record, and a short line for each of its keys.
    ///
    /// Control characters are escaped, so the text is safe for a terminal.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Selection, Source};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("train.tfrecord");
    /// let mut writer = RecordWriter::create(&path)?;
    /// writer.write_message(&Example::new().with("id", [4, 5]))?;
    /// writer.finish()?;
    ///
    /// let text: Vec<_> = Source::new(&path).previews(&Selection::default())?.collect::<Result<_>>()?;
    /// assert_eq!(text.concat(), b"record 0: Example\n  id  int64[2]  4, 5\n");
    /// # Result::<()>::Ok(())
    /// ```
    pub fn previews(&self, selection: &Selection) -> Result<Lines> {
        // A zero byte, which is escaped in any value, stands for a number that no job can know.
        const NUMBER: u8 = 0;
        let keys = selection.keys.clone();
        let blocks = self.lines(selection, move |block, out| {
            block.unpack(|record| {
                out.push(NUMBER);
                out.extend_from_slice(preview(record, &keys).as_bytes());
                Ok(())
            })
        })?;
        let mut numbers = selection.skip..;
        Ok(Box::new(blocks.map(move |text| {
            let text = text?;
            let records = text.split(|&byte| byte == NUMBER).skip(1).zip(&mut numbers);
            let numbered =
                |(rest, number)| [format!("record {number}: ").as_bytes(), rest].concat();
            Ok(records.flat_map(numbered).collect())
        })))
    }
}

fn preview(record: &mut Unpacker, keys: &[String]) -> String {
    record.sort();
    let is_wanted =
        |entry: &Unpacked<'_>| keys.is_empty() || keys.iter().any(|key| key == entry.name());
    let row = |entry: Unpacked<'_>| [words::key(entry.name()), shape(entry), values(entry, 60)];
    let rows: Vec<_> = record.entries().filter(is_wanted).map(row).collect();
    let payload = if record.is_sequence() { "SequenceExample" } else { "Example" };
    format!("{payload}\n{}", aligned("  ", &rows))
}

/// Such as `int64[3]`, or `float32[20 steps × 1 to 4]`.
pub(super) fn shape(entry: Unpacked<'_>) -> String {
    let dtype = entry.lists().find_map(List::dtype);
    let (steps, lens) = (counted(entry.lists().len() as u64, "step"), entry.lists().map(List::len));
    match (dtype, lens.clone().min().zip(lens.max())) {
        (Some(dtype), Some((fewest, most))) if entry.is_feature_list() => {
            format!("{dtype}[{steps} × {}]", span(fewest, most))
        }
        (Some(dtype), _) => format!("{dtype}[{}]", entry.list().len()),
        (None, _) if entry.is_feature_list() => steps,
        (None, _) => "no kind".into(),
    }
}

/// As many values as fit in about `room` characters.
pub(super) fn values(entry: Unpacked<'_>, room: usize) -> String {
    match entry.is_feature_list() {
        true => joined(entry.lists().map(|step| format!("[{}]", list(step, room / 2))), room),
        false => list(entry.list(), room),
    }
}

fn list(list: List<'_>, room: usize) -> String {
    match list {
        List::None => String::new(),
        List::Ints(ints) => joined(ints.iter().map(i64::to_string), room),
        List::Floats(floats) => joined(floats.iter().map(|float| format!("{float:?}")), room),
        List::Strings(strings) => joined(strings.iter().map(|string| describe(string, room)), room),
    }
}

fn joined(items: impl Iterator<Item = String>, room: usize) -> String {
    let (mut shown, mut used) = (Vec::new(), 0);
    for item in items {
        used += item.chars().count() + 2;
        if used > room + 2 && !shown.is_empty() {
            shown.push("…".into());
            break;
        }
        shown.push(item);
    }
    shown.join(", ")
}

/// The start of a text, or else what a byte string is.
pub(crate) fn describe(string: &[u8], room: usize) -> String {
    let size = words::size(string.len() as u64);
    match (Content::of(string), image_size(string)) {
        (Content::Text, _) => match words::quoted(&String::from_utf8_lossy(string), room) {
            whole if whole.ends_with('"') => whole,
            start => format!("{start} ({size})"),
        },
        (Content::Binary, _) => {
            let start: String = string.iter().take(8).map(|byte| format!(" {byte:02x}")).collect();
            format!("<{size}:{start}{}>", if string.len() > 8 { " …" } else { "" })
        }
        (image, Some([height, width])) => format!("<{image}, {width}×{height}, {size}>"),
        (image, None) => format!("<damaged {image}, {size}>"),
    }
}

/// The decoder's own reading of a header, so that the two agree on what is damaged.
fn image_size(string: &[u8]) -> Option<[usize; 2]> {
    #[cfg(feature = "images")]
    if feedrace_ops::image::Format::of(string).is_some() {
        let header = feedrace_ops::image::Header::read(string).ok()?;
        return Some([header.height, header.width]);
    }
    imagesize::blob_size(string).ok().map(|size| [size.height, size.width])
}
