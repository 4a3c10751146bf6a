//! Records that salvaging would find twice.
//!
//! A gzip member that is cut runs on into the next, and can give records of that one before it
//! fails. They come again when that member is inflated from its own start.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::frame::FOOTER;

const MOST_REMEMBERED: usize = 1 << 14;

/// The length of a frame, and the checksum of its payload.
type Mark = (usize, Option<[u8; FOOTER]>);

#[derive(Debug, Default)]
pub(super) struct Echoes {
    /// How many compressed bytes have gone into the frames so far.
    pub(super) read: u64,
    /// The latest frames, each with `read` as it was then. Absent until there is damage, which
    /// running into another member always is.
    given: Option<VecDeque<(u64, Mark)>>,
    /// How often the member under way has given each frame already.
    expected: HashMap<Mark, u32>,
}

impl Echoes {
    pub(super) fn note_damage(&mut self) {
        self.given.get_or_insert_default();
    }

    /// Notes that a member is taken up, whose content lies beyond this compressed offset.
    pub(super) fn note_member(&mut self, offset: u64) {
        self.expected.clear();
        let Some(given) = &mut self.given else { return };
        given.retain(|&(read, _)| read > offset);
        given.iter().for_each(|&(_, mark)| *self.expected.entry(mark).or_default() += 1);
    }

    /// Takes each intact frame in turn, and says whether it has not been given before.
    pub(super) fn is_new(&mut self, frame: &[u8]) -> bool {
        let Some(given) = &mut self.given else { return true };
        let mark = (frame.len(), frame.last_chunk().copied());
        if let Some(count @ 1..) = self.expected.get_mut(&mark) {
            *count -= 1;
            return false;
        }
        if given.len() == MOST_REMEMBERED {
            given.pop_front();
        }
        given.push_back((self.read, mark));
        true
    }
}
