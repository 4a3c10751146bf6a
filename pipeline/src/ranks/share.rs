//! What a pass knows of its rank.

use std::sync::Arc;

use super::Rank;
use super::census::Census;
use super::layout::Layout;
use crate::outline::{Outline, Paths};
use crate::stage::Pass;

#[derive(Clone, Debug)]
pub(crate) struct Share {
    /// The rank that the pipeline was built for, and the one whose elements it is to give.
    pub(super) declared: Rank,
    pub(crate) rank: Rank,
    /// Whether the stage comes before `for_rank`, and so must give only the rank's share.
    pub(crate) is_dividing: bool,
    /// Moves the first turn on for each dataset of an interleave, lest short ones all go to rank 0.
    pub(crate) turn: u64,
    pub(super) census: Option<Arc<Census>>,
    pub(crate) layout: Option<Arc<Layout>>,
}

impl Share {
    pub(super) fn of(rank: Rank) -> Self {
        Self { declared: rank, rank, is_dividing: false, turn: 0, census: None, layout: None }
    }
}

impl Pass {
    pub(crate) fn for_rank(self, rank: Option<Rank>) -> Self {
        rank.map(|rank| self.sharing(Share::of(rank))).unwrap_or(self)
    }

    /// The pass in which the pipeline gives the elements of another rank than its own.
    pub(super) fn standing_in_for(&self, rank: Rank) -> Self {
        self.changing_share(|share| share.rank = rank)
    }

    /// The pass for an input of which each rank needs all, but may have its own draws.
    pub(crate) fn not_dividing(&self) -> Self {
        self.changing_share(|share| share.is_dividing = false)
    }

    pub(crate) fn divides_by_records(&self) -> bool {
        self.share().is_some_and(|share| share.census.is_some())
    }

    /// The pass for the `number`-th dataset of an interleave.
    pub(crate) fn turned(self, number: u64) -> Self {
        match self.division() {
            Some(_) => self.changing_share(|share| share.turn = share.turn.wrapping_add(number)),
            None => self,
        }
    }

    /// The passes for the input of an interleave, and for the datasets that it makes.
    ///
    /// Files may be too few or too unequal to be dealt out. So every rank goes through all of them,
    /// and reads its part of each, which mostly is all or nothing.
    pub(crate) fn divide_nested(&self, input: &Outline) -> (Self, Self) {
        match (self.division(), input.stage.paths, input.whole.listings.last()) {
            (None, ..) => (self.clone(), self.clone()),
            (_, Paths::None, _) => (self.clone(), self.not_dividing()),
            (Some(share), Paths::All, Some(listing)) => {
                let layout = Some(Arc::new(Layout::new(listing.clone(), share)));
                (self.undivided(), self.sharing(Share { layout, ..share.clone() }))
            }
            _ => (self.undivided(), self.clone()),
        }
    }

    pub(super) fn changing_share(&self, change: impl FnOnce(&mut Share)) -> Self {
        let Some(mut share) = self.share().cloned() else { return self.clone() };
        change(&mut share);
        self.sharing(share)
    }
}
