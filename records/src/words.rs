//! Numbers and users' text, put into words for people.

use std::fmt::Display;

use unicode_width::UnicodeWidthStr;

/// A count and its noun, such as `1 record` or `12,000 records`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

pub(crate) fn size(bytes: u64) -> String {
    let units = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
    match units.into_iter().find(|&(_, unit)| bytes as f64 >= unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// `3 to 9`, or just `3`.
pub(crate) fn span<T: Display + PartialEq>(low: T, high: T) -> String {
    if low == high { low.to_string() } else { format!("{low} to {high}") }
}

/// The first `limit` characters in quotes, with those that do not print escaped.
pub(crate) fn quoted(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The start of some input, for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    quoted(&String::from_utf8_lossy(&text[..text.len().min(200)]), 40)
}

/// A key as it is, unless it needs quotes to be seen for what it is.
pub(crate) fn key(name: &str) -> String {
    let quoted = quoted(name, 100);
    let is_plain = quoted[1..].strip_suffix('"') == Some(name) && name.trim() == name;
    if is_plain && !name.is_empty() { name.to_owned() } else { quoted }
}

/// Lines in which the cells of each column start at the same place.
pub(crate) fn aligned<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width + 2 - cell.width());
        let padded: String = row.iter().zip(widths).map(pad).collect();
        format!("{indent}{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}
