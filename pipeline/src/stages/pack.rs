//! `pack`: fits sequences into rows on the serial path, and copies their tokens on the pool.

use std::collections::VecDeque;
use std::sync::Arc;

use feedrace_ops::{Dense, Element, ElementSpec, Features, Packing, Segment, error};

use super::Map;
use crate::Dataset;
use crate::stage::{Held, Holder, Holding, Made};

impl Dataset<Features> {
    /// Lays sequences end to end in rows of a fixed length; see [`Packing`].
    ///
    /// For each key, a row has the tokens, `{key}_segment_ids`, which count its sequences from 1
    /// and are 0 for padding, and `{key}_positions`, which count from 0 in each sequence.
    ///
    /// A sequence goes into the first open row with room. A row is given when it is full, or when
    /// it is the oldest and another must be opened. No token is lost: a sequence that is too long,
    /// or has a feature that is no key, is an error. One with no tokens is left out.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequence = |n| Features::new().with("tokens", Dense::from_iter(1..=n));
    /// let rows = Dataset::from_iter([3_i64, 2, 1, 2]).map(sequence).pack(Packing::of("tokens", 4));
    /// let rows: Vec<_> = rows.iter().collect::<Result<_>>()?;
    /// assert_eq!(rows[0].dense::<i64>("tokens")?.as_slice(), [1, 2, 3, 1]);
    /// assert_eq!(rows[1].dense::<i32>("tokens_segment_ids")?.as_slice(), [1, 1, 2, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn pack(self, packing: Packing) -> Self {
        let (label, spec) = (format!("pack({packing})"), packing.row_spec(self.outline.element()));
        let lengths: Arc<[_]> = packing.keys().map(|(_, length)| length).collect();
        let most_open = packing.most_open_rows();
        let holder = move || Packer {
            lengths: lengths.clone(),
            most_open,
            rows: VecDeque::new(),
            full: None,
        };
        let cutting = packing.clone();
        self.unlisted(None, |input| Map::new(input, move |sequence| cutting.cut(sequence)))
            .unbatch()
            .unnamed()
            .stage(label, |input| Holding(input, holder))
            .divisible()
            .finished_by(move |segments: Vec<Segment>| packing.row(&segments))
            .giving_or_failing(spec)
    }
}

impl<T: Element> Dataset<Dense<T>> {
    /// As `pack` of [`Features`], for plain sequences. The packing's one key names the tokens.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let sequences = Dataset::range(1..3).map(|n| Dense::from_iter(1..=n));
    /// let row = sequences.pack(Packing::of("tokens", 4)).get_single_element()?;
    /// assert_eq!(row.dense::<i32>("tokens_positions")?.as_slice(), [0, 0, 1, 0]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn pack(self, packing: Packing) -> Dataset<Features> {
        let keys: Vec<_> = packing.keys().map(|(name, _)| name.to_owned()).collect();
        let key = keys[0].clone();
        let spec = match keys.len() {
            1 => Ok(ElementSpec::features().with(&key, self.outline.element().clone())),
            _ => Err(error!(InvalidArgument, "plain sequences have one key, not {keys:?}")),
        };
        let name = move |tokens| Ok(Features::new().with(key.as_str(), tokens));
        self.unlisted(None, |input| Map::new(input, name)).giving_or_failing(spec).pack(packing)
    }
}

struct Row {
    segments: Vec<Held<Segment>>,
    /// The tokens that each key still has room for.
    room: Vec<usize>,
}

impl Row {
    #[inline]
    fn fits(&self, segment: &Segment) -> bool {
        segment.lengths().zip(&self.room).all(|(length, &room)| length <= room)
    }
}

struct Packer {
    lengths: Arc<[usize]>,
    most_open: usize,
    /// Oldest first.
    rows: VecDeque<Row>,
    /// Which of them has no room left.
    full: Option<usize>,
}

impl Packer {
    /// Adds a segment to a row that it fits in, or to a new one just past the last.
    fn place(&mut self, segment: Held<Segment>, at: usize) {
        if at == self.rows.len() {
            self.rows.push_back(Row { segments: Vec::new(), room: self.lengths.to_vec() });
        }
        let Row { segments, room } = &mut self.rows[at];
        room.iter_mut().zip(segment.value.lengths()).for_each(|(room, length)| *room -= length);
        segments.push(segment);
        if room.iter().all(|&room| room == 0) {
            self.full = Some(at);
        }
    }
}

impl Holder<Segment> for Packer {
    type Output = Vec<Segment>;

    fn demand(&self, want: usize) -> usize {
        want.saturating_add(self.most_open)
    }

    fn accept(&mut self, segment: Held<Segment>) {
        let at = self.rows.iter().position(|row| row.fits(&segment.value));
        self.place(segment, at.unwrap_or(self.rows.len()));
    }

    fn make(&mut self, has_ended: bool) -> Made<Vec<Segment>> {
        let oldest = (has_ended || self.rows.len() > self.most_open).then_some(0);
        Some(Held::gather(self.rows.remove(self.full.take().or(oldest)?)?.segments))
    }

    fn weigh(segments: &Vec<Segment>, element: usize) -> usize {
        segments.len().saturating_mul(element)
    }

    /// The state is the row of each segment.
    fn save(&self) -> (Vec<u64>, Vec<u64>) {
        let rows = self.rows.iter().zip(0..);
        let placed =
            rows.flat_map(|(row, at)| row.segments.iter().map(move |held| (held.number, at)));
        let mut placed: Vec<(u64, u64)> = placed.collect();
        placed.sort_unstable();
        placed.into_iter().unzip()
    }

    fn restore(&mut self, held: Vec<Held<Segment>>, rows: &[u64]) -> Option<()> {
        (held.len() == rows.len()).then_some(())?;
        held.into_iter().zip(rows).try_for_each(|(segment, &at)| {
            let at = usize::try_from(at).ok()?;
            let fits =
                self.rows.get(at).map_or(at == self.rows.len(), |row| row.fits(&segment.value));
            fits.then(|| self.place(segment, at))
        })
    }
}
