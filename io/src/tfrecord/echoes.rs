//! Records that salvaging would find twice.
//!
//! A gzip member that is cut within a stored block copies the start of the next member, and with
//! it any records that are stored there. They come again when that member is inflated.

use std::collections::VecDeque;
use std::mem::take;

use super::frame::{FOOTER, HEADER};

/// The most frames that one stored block can hold.
const MOST: usize = u16::MAX as usize / (HEADER + FOOTER);

/// The length of a frame, and the checksum of its payload.
type Mark = (usize, Option<[u8; FOOTER]>);

#[derive(Debug, Default)]
pub(super) struct Echoes {
    /// The first frames after damage to the member under way. A copied header is such damage.
    after_damage: Option<VecDeque<Mark>>,
    expected: VecDeque<Mark>,
}

impl Echoes {
    pub(super) fn note_damage(&mut self) {
        self.after_damage.get_or_insert_default();
    }

    /// Notes that a member has failed, and whether it had read on into another by then.
    pub(super) fn note_failure(&mut self, has_overrun: bool) {
        let copied = take(&mut self.after_damage).unwrap_or_default();
        if has_overrun && !copied.is_empty() {
            self.expected = copied;
        }
    }

    /// Takes each intact frame in turn, and says whether it has not been given before.
    pub(super) fn is_new(&mut self, frame: &[u8]) -> bool {
        let mark = (frame.len(), frame.last_chunk().copied());
        if let Some(marks) = self.after_damage.as_mut().filter(|marks| marks.len() < MOST) {
            marks.push_back(mark);
        }
        self.expected.pop_front_if(|expected| *expected == mark).is_none()
    }
}
