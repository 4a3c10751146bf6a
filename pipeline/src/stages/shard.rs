//! `shard`.

use feedrace_ops::{Result, ensure};

use crate::Dataset;
use crate::ranks::Rank;
use crate::stage::{Chunk, InOrder, Pass, Sequential, at_most};

impl<T: Send + 'static> Dataset<T> {
    /// Keeps every `shards`-th element, from number `index` on. Errors pass through and do not count.
    ///
    /// This makes every element, and so does each shard. To divide the reading and the work among
    /// processes, use [`for_rank`](Self::for_rank).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// assert_eq!(Dataset::range(0..8).shard(3, 1).iter().collect::<Result<Vec<_>>>()?, [1, 4, 7]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn shard(self, shards: u64, index: u64) -> Self {
        let seat = Rank { index, count: shards };
        let deal = Deal { seat, deals_errors: false };
        self.selecting(format!("shard({shards}, {index})"), |input| InOrder::new(input, deal))
            .counting(move |len| seat.dealt_of(len))
            .provided(check(seat))
    }

    /// The share of a rank, where nothing better is known. Errors take a turn here: one that only
    /// some ranks meet must not move their shares.
    pub(crate) fn dealt_to(self, seat: Rank) -> Self {
        self.stage("deal", |input| InOrder::new(input, Deal { seat, deals_errors: true })).unnamed()
    }
}

fn check(Rank { index, count }: Rank) -> Result<()> {
    ensure!(index < count, InvalidArgument, "there is no shard {index} of {count}; the first is 0");
    Ok(())
}

struct Deal {
    seat: Rank,
    deals_errors: bool,
}

impl<T> Sequential<T> for Deal {
    type Output = T;
    /// The elements to pass over before the next that is kept.
    type State = [u64; 1];

    fn initial(&self) -> [u64; 1] {
        [self.seat.index]
    }

    fn demand(&self, _: &[u64; 1], want: usize) -> Option<usize> {
        Some(want.saturating_mul(at_most(self.seat.count)))
    }

    fn advance(&self, [gap]: &mut [u64; 1], input: &mut Chunk<T>, _: &Pass) -> Result<Chunk<T>> {
        let mut kept = Chunk::with_capacity(input.len().div_ceil(at_most(self.seat.count)));
        while let Some((element, origin)) = input.pop() {
            let takes_turn = element.is_ok() || self.deals_errors;
            if *gap == 0 || !takes_turn {
                kept.push(element, origin);
            }
            if takes_turn {
                *gap = gap.checked_sub(1).unwrap_or(self.seat.count - 1);
            }
        }
        Ok(kept)
    }
}
