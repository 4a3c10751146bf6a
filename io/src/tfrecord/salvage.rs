//! Finding every intact record in a damaged stream.

use std::mem::take;

use bytes::{Buf, Bytes};
use feedrace_ops::{Error, ErrorKind};

use super::echoes::Echoes;
use super::frame::{Address, FOOTER, HEADER, MAX_RECORD_BYTES};
use super::frame::{checked_length, checksum, corrupt_payload, next_header};
use super::framer::{cut_body, too_large};
use super::inflate::Inflater;
use super::{Compression, diagnose};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 8];
/// How far a member that is cut may run on into the next before that shows.
const OVERRUN: usize = 256 << 10;

/// What a [`Salvager`] finds.
#[derive(Debug)]
pub enum Finding<'a> {
    /// A record whose checksums both hold. After damage, its number is only a lower bound.
    Intact(Address, &'a [u8]),
    /// A fault, with its place.
    Damage {
        /// What is wrong.
        fault: Error,
        /// How many bytes, after any inflating, were passed over to reach the next record.
        lost_bytes: u64,
    },
}

/// Reads on after any damage, from the next header whose checksum holds. It does no I/O.
///
/// ```
/// use feedrace_io::{Finding, Salvager, append_frame};
///
/// let mut file = Vec::new();
/// ["lost", "kept"].into_iter().try_for_each(|record| append_frame(record.as_bytes(), &mut file))?;
/// file[0] ^= 1;
///
/// let (mut salvager, mut kept, mut lost) = (Salvager::new(None), Vec::new(), 0);
/// salvager.feed(file.into(), true, |finding| match finding {
///     Finding::Intact(_, record) => Ok(kept.push(record.to_vec())),
///     Finding::Damage { lost_bytes, .. } => Ok::<_, feedrace::Error>(lost += lost_bytes),
/// })?;
/// assert_eq!((kept, lost), (vec![b"kept".to_vec()], 20));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct Salvager {
    compression: Option<Compression>,
    /// Absent at first, and from damage to the compressed stream until the next gzip member.
    inflater: Option<Inflater>,
    /// Whether the compressed stream has broken, and nothing has been inflated since.
    is_broken: bool,
    input: Bytes,
    /// How much of `input` the inflater has had, which is kept to be searched if its member fails.
    read: usize,
    fed: u64,
    scanner: Scanner,
}

impl Salvager {
    /// With no `compression`, the content tells it.
    pub fn new(compression: Option<Compression>) -> Self {
        Self { compression, ..Self::default() }
    }

    /// Hands over the next bytes, and visits what they complete. An error from `visit` ends that.
    pub fn feed<E>(
        &mut self,
        bytes: Bytes,
        is_last: bool,
        mut visit: impl FnMut(Finding<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.fed += bytes.len() as u64;
        let held = take(&mut self.input);
        self.input = if held.is_empty() { bytes } else { [held, bytes].concat().into() };
        if self.compression.is_none() && (is_last || self.input.len() >= Compression::HEAD_LEN) {
            self.compression = Some(detect_despite_damage(&self.input));
        }
        match self.compression {
            None => {}
            Some(Compression::None) => {
                self.scanner.scan(&take(&mut self.input), is_last, &mut visit)?
            }
            Some(compression) => {
                self.inflate(compression, is_last, &mut visit)?;
                if is_last {
                    self.scanner.end_with(None, &mut visit)?;
                }
            }
        }
        Ok(())
    }

    fn inflate<E>(
        &mut self,
        how: Compression,
        is_last: bool,
        visit: Visit<'_, E>,
    ) -> Result<(), E> {
        while !self.is_broken || self.inflater.is_some() || self.find_member(how) {
            let inflater = self.inflater.get_or_insert_with(|| Inflater::new(how));
            // Stopping where a member may start tells the records before it from those after.
            let after_first = self.input.get(self.read + 1..).unwrap_or_default();
            let end = memchr::memmem::find(after_first, GZIP_MAGIC)
                .map_or(self.input.len(), |start| self.read + 1 + start);
            let mut unread = self.input.slice(self.read..end);
            let is_drained = unread.is_empty() && !inflater.has_more();
            let (block, fault) = match is_drained {
                true => (Bytes::new(), is_last.then(|| inflater.end()).flatten()),
                false => inflater.inflate(&mut unread),
            };
            self.read = inflater.member_read().min(OVERRUN as u64) as usize;
            self.input.advance(end - unread.len() - self.read);
            self.scanner.echoes.read = self.input_offset() + self.read as u64;
            self.is_broken &= block.is_empty();
            self.scanner.scan(&block, false, visit)?;
            if let Some(fault) = fault {
                self.input.advance(self.input.len().min(1));
                (self.inflater, self.read) = (None, 0);
                if !std::mem::replace(&mut self.is_broken, true) {
                    self.scanner.end_with(Some(fault), visit)?;
                }
            } else if is_drained {
                break;
            }
        }
        Ok(())
    }

    /// Drops input up to the next gzip member, and says whether there is one yet.
    fn find_member(&mut self, compression: Compression) -> bool {
        let found = memchr::memmem::find(&self.input, GZIP_MAGIC);
        let found = found.filter(|_| compression == Compression::Gzip);
        self.input.advance(found.unwrap_or(self.input.len().saturating_sub(GZIP_MAGIC.len() - 1)));
        if found.is_some() {
            self.scanner.echoes.note_member(self.input_offset() + GZIP_MAGIC.len() as u64);
        }
        found.is_some()
    }

    fn input_offset(&self) -> u64 {
        self.fed - self.input.len() as u64
    }
}

/// A length whose checksum is damaged can look like zlib's magic number, but zeros follow it.
fn detect_despite_damage(head: &[u8]) -> Compression {
    match Compression::detect(head) {
        Compression::Zlib if head.get(4..8) == Some(&[0; 4]) => Compression::None,
        compression => compression,
    }
}

type Visit<'a, E> = &'a mut dyn FnMut(Finding<'_>) -> Result<(), E>;

/// Looks for frames in plain bytes.
#[derive(Debug, Default)]
struct Scanner {
    /// Bytes that have not been judged, the first of which is at `next`.
    window: Vec<u8>,
    next: Address,
    /// The fault that started the damage under way, and its offset.
    damage: Option<(Error, u64)>,
    echoes: Echoes,
}

enum Verdict {
    Intact(usize),
    /// So many bytes hold no start of an intact record.
    Damaged(usize),
    NeedsMore,
}

impl Scanner {
    fn scan<E>(&mut self, bytes: &[u8], is_last: bool, visit: Visit<'_, E>) -> Result<(), E> {
        let mut window = take(&mut self.window);
        window.extend_from_slice(bytes);
        let mut rest = window.as_slice();
        while !rest.is_empty() {
            let passed = match judge(rest, is_last) {
                Verdict::NeedsMore => break,
                Verdict::Intact(length) => {
                    self.end_damage(visit)?;
                    let frame = &rest[..HEADER + length + FOOTER];
                    if self.echoes.is_new(frame) {
                        visit(Finding::Intact(self.next, &frame[HEADER..][..length]))?;
                        self.next.record += 1;
                    }
                    frame.len()
                }
                Verdict::Damaged(len) => {
                    self.echoes.note_damage();
                    // A sound header starts a record, so what is wrong with it is a new fault.
                    if rest.first_chunk().and_then(checked_length).is_some() {
                        self.end_damage(visit)?;
                    }
                    if self.damage.is_none() {
                        self.damage = Some((fault_at(self.next, rest), self.next.offset));
                        self.next.record += 1;
                    }
                    len
                }
            };
            self.next.offset += passed as u64;
            rest = &rest[passed..];
        }
        window.drain(..window.len() - rest.len());
        self.window = window;
        if is_last { self.end_damage(visit) } else { Ok(()) }
    }

    /// Ends a stretch of inflated bytes. The `fault` that ended it explains a cut last record.
    fn end_with<E>(&mut self, mut fault: Option<Error>, visit: Visit<'_, E>) -> Result<(), E> {
        let end = self.next.offset + self.window.len() as u64;
        self.scan(&[], true, &mut |finding| match finding {
            Finding::Damage { fault: cut, lost_bytes }
                if cut.kind() == ErrorKind::Truncated
                    && let Some((record, offset)) = cut.record().zip(cut.offset())
                    && offset + lost_bytes == end
                    && let Some(fault) = fault.take() =>
            {
                visit(Finding::Damage {
                    fault: Address { record, offset }.locate(fault),
                    lost_bytes,
                })
            }
            finding => visit(finding),
        })?;
        let damage = |fault| Finding::Damage { fault: self.next.locate(fault), lost_bytes: 0 };
        fault.map(damage).map_or(Ok(()), visit)
    }

    fn end_damage<E>(&mut self, visit: Visit<'_, E>) -> Result<(), E> {
        let Some((fault, offset)) = self.damage.take() else { return Ok(()) };
        visit(Finding::Damage { fault, lost_bytes: self.next.offset - offset })
    }
}

fn judge(bytes: &[u8], is_last: bool) -> Verdict {
    let to_next_header = || match next_header(&bytes[1..]) {
        Some((offset, _)) => Verdict::Damaged(1 + offset),
        None if is_last => Verdict::Damaged(bytes.len()),
        None => Verdict::Damaged(bytes.len() - (HEADER - 1)),
    };
    let length = match bytes.first_chunk().map(checked_length) {
        None if !is_last => return Verdict::NeedsMore,
        Some(Some(length)) if length <= MAX_RECORD_BYTES as u64 => length as usize,
        _ => return to_next_header(),
    };
    match bytes.split_at_checked(HEADER + length + FOOTER) {
        Some((frame, _)) if frame.ends_with(&checksum(&frame[HEADER..][..length])) => {
            Verdict::Intact(length)
        }
        // If the frame is followed as it should be, nothing inside its payload is a record.
        Some((frame, after)) => match after.first_chunk().map(checked_length) {
            None if !is_last => Verdict::NeedsMore,
            None if after.is_empty() => Verdict::Damaged(frame.len()),
            Some(Some(_)) => Verdict::Damaged(frame.len()),
            _ => to_next_header(),
        },
        None if is_last => to_next_header(),
        None => Verdict::NeedsMore,
    }
}

/// The fault that ordinary reading would report for the frame at the start of `bytes`.
fn fault_at(at: Address, bytes: &[u8]) -> Error {
    let length = bytes.first_chunk().map(|header| (header, checked_length(header)));
    let fault = match length {
        None => diagnose::cut_header(at, bytes),
        Some((header, None)) => diagnose::bad_header(at, header, &bytes[HEADER..]),
        Some((_, Some(length))) if length > MAX_RECORD_BYTES as u64 => too_large(length),
        Some((_, Some(length))) if HEADER + length as usize + FOOTER > bytes.len() => {
            cut_body(length, (bytes.len() - HEADER) as u64)
        }
        Some((_, Some(length))) => corrupt_payload(length as usize),
    };
    at.locate(fault)
}
