//! What is known of a dataset without reading it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use feedrace_ops::{ElementSpec, Error, error};

use crate::random::{fingerprint, mix};
use crate::ranks::Rank;
use crate::sources::Listing;
use crate::stage::{Input, Pass};
use crate::{Cardinality, Pool};

#[derive(Clone, Default)]
pub(crate) struct Outline {
    pub(crate) stage: Stage,
    pub(crate) whole: Whole,
}

/// Facts about the last stage. The defaults are true of any stage.
#[derive(Clone, Default)]
pub(crate) struct Stage {
    pub(crate) input: Option<Arc<dyn Upstream>>,
    /// Its kind and the arguments that a checkpoint must match, if it affects the output.
    pub(crate) label: Option<Arc<str>>,
    /// Its row in a profile. Without one, it counts as part of the next stage.
    pub(crate) name: Option<Arc<str>>,
    pub(crate) element: Option<Arc<ElementSpec>>,
    pub(crate) cardinality: Cardinality,
    pub(crate) scale: Scale,
    /// Whether it gives a rank's share, when its inputs give only theirs.
    pub(crate) is_divisible: bool,
    /// Whether it passes elements on alike, whatever they hold and whether or not they are good.
    pub(crate) is_blind: bool,
    pub(crate) paths: Paths,
    /// Whether it already runs ahead of its consumer.
    pub(crate) is_prefetched: bool,
}

/// Facts that every later stage inherits.
#[derive(Clone, Default)]
pub(crate) struct Whole {
    /// The last spec that was given, even if a closure has made it unknown since.
    pub(crate) last_known: Option<Arc<ElementSpec>>,
    /// What shows the pipeline to be wrong, so that no pass need start.
    pub(crate) fault: Option<Error>,
    pub(crate) pool: Option<Pool>,
    pub(crate) epochs: Epochs,
    pub(crate) listings: Vec<Arc<Listing>>,
    pub(crate) rank: Option<Rank>,
    pub(crate) is_even: bool,
    /// Whether it may never end.
    pub(crate) is_endless: bool,
    /// The length of a round, or zero if that is not known, once there is an endless `repeat`.
    pub(crate) round_len: Option<u64>,
}

/// The input of a stage, whatever its elements are.
pub(crate) trait Upstream: Send + Sync {
    fn outline(&self) -> &Outline;

    /// Opens it for its elements' origins alone.
    fn open_blank(&self, pass: &Pass) -> Input<()>;
}

/// How the number of a stage's elements follows from its input's.
#[derive(Clone, Default)]
pub(crate) enum Scale {
    #[default]
    Unknown,
    Same,
    /// The same, but for those that it leaves out.
    Thinned,
    By(Arc<dyn Fn(u64) -> u64 + Send + Sync>),
}

/// Whether each element stands for a file of the last listing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Paths {
    #[default]
    None,
    Some,
    All,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Epochs {
    /// No stage so far depends on the epoch.
    #[default]
    Alike,
    /// The next epoch, shared with every dataset that is built on the same random stage.
    Counted(Arc<AtomicU64>),
    Pinned(u64),
}

impl Epochs {
    pub(crate) fn next(&self) -> u64 {
        match self {
            Self::Alike => 0,
            Self::Counted(next) => next.fetch_add(1, Relaxed),
            Self::Pinned(epoch) => *epoch,
        }
    }

    pub(crate) fn continue_after(&self, epoch: u64) {
        if let Self::Counted(next) = self {
            next.store(epoch.wrapping_add(1), Relaxed);
        }
    }
}

impl Stage {
    pub(crate) fn labelled(label: impl Into<Arc<str>>) -> Self {
        let label = Some(label.into());
        Self { name: label.clone(), label, ..Self::default() }
    }
}

impl Outline {
    /// The stages that affect the output, first to last.
    pub(crate) fn labels(&self) -> Vec<String> {
        let mut labels: Vec<_> = self.labels_backwards().map(String::from).collect();
        labels.reverse();
        labels
    }

    pub(crate) fn labels_backwards(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self), |outline| outline.input())
            .filter_map(|outline| outline.stage.label.as_deref())
    }

    pub(crate) fn input(&self) -> Option<&Self> {
        self.stage.input.as_deref().map(Upstream::outline)
    }

    pub(crate) fn element(&self) -> &ElementSpec {
        self.stage.element.as_deref().unwrap_or(&ElementSpec::Unknown)
    }

    /// The key for the draws of a next stage of this `kind`. Two stages with one seed must not
    /// draw alike, whatever other stages are added.
    pub(crate) fn random_key(&self, kind: &str, seed: u64) -> u64 {
        let earlier = self.labels_backwards().filter(|label| kind_of(label) == kind).count();
        let salt = if kind == "shuffle" { 0 } else { fingerprint(kind.bytes()) };
        mix(mix(salt, seed), earlier as u64)
    }
}

impl Whole {
    /// Takes in what a further input brings. The first input's choices come first.
    pub(crate) fn join(&mut self, other: &Self) {
        let clash = self.rank.zip(other.rank).filter(|(own, other)| own != other);
        let clash = clash.map(|(own, other)| {
            error!(InvalidArgument, "one input is for {own}, and another for {other}")
        });
        self.fault = self.fault.take().or_else(|| other.fault.clone()).or(clash);
        self.pool = self.pool.take().or_else(|| other.pool.clone());
        if let (Epochs::Alike, _) | (Epochs::Counted(_), Epochs::Pinned(_)) =
            (&self.epochs, &other.epochs)
        {
            self.epochs = other.epochs.clone();
        }
        self.listings.extend_from_slice(&other.listings);
        self.rank = self.rank.or(other.rank);
        self.is_even |= other.is_even;
        self.is_endless |= other.is_endless;
        self.round_len = self.round_len.max(other.round_len);
    }
}

/// A label without its arguments.
pub(crate) fn kind_of(label: &str) -> &str {
    label.split_once('(').map_or(label, |(kind, _)| kind)
}
