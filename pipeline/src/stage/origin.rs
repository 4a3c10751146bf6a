//! Where elements came from, so that a later error can say.

use feedrace_ops::Error;

/// A file or stream that a pass has opened.
pub(crate) type SourceId = u32;

/// Where an element came from. It travels beside the element; the default is unknown.
#[derive(Clone, Debug, Default)]
pub struct Origin(pub(crate) Place);

#[derive(Clone, Debug, Default)]
pub(crate) enum Place {
    #[default]
    Unknown,
    /// An index into a collection.
    Item(u64),
    Record {
        source: SourceId,
        record: u64,
        offset: u64,
    },
    /// The origin of each member.
    Batch(Box<[Origin]>),
}

impl Origin {
    #[inline]
    pub(crate) fn is_known(&self) -> bool {
        !matches!(self.0, Place::Unknown)
    }

    pub(crate) fn of_batch(members: Vec<Self>) -> Self {
        if members.iter().any(Self::is_known) {
            Self(Place::Batch(members.into()))
        } else {
            Self::default()
        }
    }

    pub(crate) fn members(&self) -> &[Self] {
        if let Place::Batch(members) = &self.0 { members } else { &[] }
    }

    /// That of the element of a batch whose index is the error's record, or else the batch's own.
    pub(crate) fn member_named_by(&self, error: &Error) -> &Self {
        error.record().and_then(|index| self.members().get(index as usize)).unwrap_or(self)
    }
}
