//! The same records in other files or another order. Payloads may be of any kind.

mod sample;
mod shuffle;
mod split;

use feedrace_pipeline::random::{below, mix};

pub use sample::Portion;
pub use split::ShardSize;

/// The draws of a seed. Neighbouring seeds give unrelated ones.
#[derive(Clone, Copy)]
struct Draws {
    key: u64,
    counter: u64,
}

impl Draws {
    fn new(seed: u64) -> Self {
        Self { key: mix(seed, 0), counter: 0 }
    }

    /// No two draws of one seed are equal.
    fn next(&mut self) -> u64 {
        self.counter += 1;
        mix(self.key, self.counter)
    }

    /// Picks a part in proportion to the room that each has left, and uses one place of it.
    ///
    /// Done for each record, this fills every part exactly, and all ways to do so are as likely.
    fn place(&mut self, rooms: &mut [u64]) -> Option<usize> {
        self.counter += 1;
        let mut drawn = below(self.key, self.counter, rooms.iter().sum::<u64>() as usize) as u64;
        let part = rooms
            .iter()
            .position(|&room| drawn.checked_sub(room).map(|rest| drawn = rest).is_none())?;
        rooms[part] -= 1;
        Some(part)
    }
}
