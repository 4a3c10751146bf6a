//! Origins that outlive their pass, whose numbers for files mean nothing to another.

use std::collections::HashMap;

use feedrace_ops::without_credentials;

use crate::stage::{Origin, Pass, Place, SourceId};

/// Numbers the files of a pass in the order in which its elements name them.
#[derive(Default)]
pub(super) struct Names {
    pub(super) names: Vec<String>,
    numbers: HashMap<SourceId, SourceId, foldhash::fast::RandomState>,
}

impl Names {
    /// `origin`, with its files as indices into `names`.
    pub(super) fn detach(&mut self, origin: &Origin, pass: &Pass) -> Origin {
        renumbered(origin, &mut |source| {
            Some(*self.numbers.entry(source).or_insert_with(|| {
                self.names.push(without_credentials(&pass.source_name(source)));
                (self.names.len() - 1) as SourceId
            }))
        })
    }
}

/// The numbers that a later pass has for the same files.
pub(super) struct Sources(Vec<SourceId>);

impl Sources {
    pub(super) fn new(names: &[String], pass: &Pass) -> Self {
        Self(names.iter().map(|name| pass.source_id(name)).collect())
    }

    #[inline]
    pub(super) fn attach(&self, origin: &Origin) -> Origin {
        renumbered(origin, &mut |index| self.0.get(index as usize).copied())
    }
}

fn renumbered(origin: &Origin, number: &mut impl FnMut(SourceId) -> Option<SourceId>) -> Origin {
    Origin(match origin.0 {
        Place::Record { source, record, offset } => {
            number(source).map_or(Place::Unknown, |source| Place::Record { source, record, offset })
        }
        Place::Batch(ref members) => {
            Place::Batch(members.iter().map(|member| renumbered(member, number)).collect())
        }
        ref other => other.clone(),
    })
}
