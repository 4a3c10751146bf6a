//! The first pass: where in each record the wanted keys have their values.

use bytes::Bytes;
use feedrace_ops::Result;

use super::keys::{KEY_WINDOW, Keys, SHORT};
use super::stored::Stored;
use crate::wire::{self, Field, tag};
use feedrace_ops::memory::{prefetch, prefetch_pages};

/// The field that holds an Example's features or a SequenceExample's context.
pub(super) const CONTEXT: u8 = 1;
pub(super) const FEATURE_LISTS: u8 = 2;

/// A map entry's four bytes before its key, the key, and the two bytes after it.
const WINDOW: usize = KEY_WINDOW + 8;

/// How many records before its bytes are prefetched a record's pages are.
const PAGES_AHEAD: usize = 6;

/// Where a key's value lies in a record. The default stands for an absent key.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    /// Never zero for a value, which has its entry's tag before it.
    pub(super) end: u32,
    /// With [`Span::IN_PIECES`] added, the span is a whole map entry.
    pub(super) len: u32,
}

impl Span {
    /// Marks a value that occurs several times in its entry, and must be merged.
    pub(super) const IN_PIECES: u32 = 1 << 31;

    /// The place of `part`, which lies within `record`.
    #[inline(always)]
    pub(super) fn of(part: &[u8], record: &[u8]) -> Self {
        let start = part.as_ptr().addr() - record.as_ptr().addr();
        Self { end: (start + part.len()) as u32, len: part.len() as u32 }
    }
}

/// A few records, and the span of every wanted key in each.
pub(super) struct Tile<'a> {
    records: &'a [Bytes],
    /// A row for each record.
    spans: &'a [Span],
    width: usize,
}

impl<'a> Tile<'a> {
    /// Meanwhile fetches the `upcoming` records, one for each that it scans.
    pub(super) fn scan(
        records: &'a [Bytes],
        upcoming: &[Bytes],
        field: u8,
        keys: &Keys,
        spans: &'a mut Vec<Span>,
    ) -> Result<Self> {
        let width = keys.len();
        spans.clear();
        spans.resize(records.len() * width, Span::default());
        for (row, record) in records.iter().enumerate() {
            upcoming.get(row).into_iter().for_each(|next| prefetch(next.as_ptr(), next.len()));
            let later = upcoming.get(row + PAGES_AHEAD);
            later.into_iter().for_each(|later| prefetch_pages(later.as_ptr(), later.len()));
            let row = &mut spans[row * width..][..width];
            let windows = Windows::new(record);
            wire::for_each(field, record, |map| scan_map(&windows, map, keys, row))?;
        }
        Ok(Self { records, spans, width })
    }

    pub(super) fn rows(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.records.iter().map(Bytes::len).sum()
    }

    #[inline(always)]
    pub(super) fn cell(&self, row: usize, slot: usize) -> Stored<'a> {
        Stored::new(&self.records[row], self.spans[row * self.width + slot])
    }

    /// One key in every record.
    #[inline(always)]
    pub(super) fn column(&self, slot: usize) -> impl Iterator<Item = Stored<'a>> {
        (0..self.rows()).map(move |row| self.cell(row, slot))
    }
}

/// Fixed-size views into a record, which near its end run on into zeros.
struct Windows<'a> {
    record: &'a [u8],
    tail: [u8; 2 * WINDOW],
}

impl<'a> Windows<'a> {
    #[inline(always)]
    fn new(record: &'a [u8]) -> Self {
        let mut tail = [0; 2 * WINDOW];
        match record.last_chunk::<WINDOW>() {
            Some(last) => tail[..WINDOW].copy_from_slice(last),
            None => tail[WINDOW - record.len()..WINDOW].copy_from_slice(record),
        }
        Self { record, tail }
    }

    #[inline(always)]
    fn at(&self, start: usize) -> &[u8; WINDOW] {
        let rest = &self.record[start..];
        let padded = || self.tail[WINDOW - rest.len()..].first_chunk();
        rest.first_chunk().or_else(padded).expect("the tail has a window of zeros")
    }
}

#[inline(always)]
fn scan_map(windows: &Windows<'_>, map: &[u8], keys: &Keys, row: &mut [Span]) -> Result<()> {
    let record = windows.record;
    let end = Span::of(map, record).end as usize;
    let mut at = end - map.len();
    while at < end {
        // A short key and a short value, in the usual encoding.
        let window = windows.at(at);
        // Where the next entry starts must not wait for the choice of window.
        let size = record.get(at + 1).map_or(0, |&size| usize::from(size));
        let key_len = usize::from(window[3]);
        let next = at + 2 + size;
        if u32::from_le_bytes(window.as_chunks().0[0]) & 0xe0ff_80ff
            == u32::from_le_bytes([tag(1), 0, tag(1), 0])
            && key_len <= SHORT
            && window[4 + key_len] == tag(2)
            && usize::from(window[5 + key_len]) + key_len + 4 == size
            && next <= end
        {
            if let Some(slot) = keys.find_short(key_window(&window[4..]), key_len) {
                row[slot] = Span { end: next as u32, len: window[5 + key_len].into() };
            }
            at = next;
            continue;
        }
        let mut rest = &record[at..end];
        if let Some(entry) = wire::next(1, &mut rest)? {
            let (key, value) = split_entry(entry, record)?;
            let slot = if key.len() <= SHORT {
                let start = Span::of(key, record).end as usize - key.len();
                keys.find_short(key_window(windows.at(start)), key.len())
            } else {
                keys.find_long(key)
            };
            if let Some(slot) = slot {
                row[slot] = value;
            }
        }
        at = end - rest.len();
    }
    Ok(())
}

#[inline(always)]
fn key_window(bytes: &[u8]) -> &[u8; KEY_WINDOW] {
    bytes.first_chunk().expect("a window is longer than a key's")
}

/// The key of a map entry, and the place of its value.
#[inline(always)]
fn split_entry<'a>(entry: &'a [u8], record: &[u8]) -> Result<(&'a [u8], Span)> {
    if let Some((key, rest)) = wire::leading(1, entry)
        && let Some(value) = wire::only(2, rest)
    {
        return Ok((key, Span::of(value, record)));
    }
    split_unusual_entry(entry, record)
}

fn split_unusual_entry<'a>(entry: &'a [u8], record: &[u8]) -> Result<(&'a [u8], Span)> {
    let (mut key, mut value, mut values) = (&entry[..0], &entry[..0], 0);
    wire::for_each_field(entry, |number, field| {
        match (number, field) {
            (1, Field::Delimited(content)) => key = content,
            (2, Field::Delimited(content)) => (value, values) = (content, values + 1),
            _ => {}
        }
        Ok(())
    })?;
    let whole = Span::of(entry, record);
    let in_pieces = Span { len: whole.len | Span::IN_PIECES, ..whole };
    Ok((key, if values > 1 { in_pieces } else { Span::of(value, record) }))
}

/// Visits every key of a record in stored order, saying whether it names a feature list.
pub(crate) fn for_each_entry<'a>(
    record: &'a Bytes,
    mut visit: impl FnMut(&'a [u8], Stored<'a>, bool),
) -> Result<()> {
    super::check_size(record)?;
    [CONTEXT, FEATURE_LISTS].into_iter().try_for_each(|field| {
        wire::for_each(field, record, |map| {
            wire::for_each(1, map, |entry| {
                let (key, value) = split_entry(entry, record)?;
                visit(key, Stored::new(record, value), field == FEATURE_LISTS);
                Ok(())
            })
        })
    })
}
