//! Where elements came from, so that a later error can say.

use feedrace_ops::Error;

use crate::sources::Unread;

/// A file or stream that a pass has opened.
pub(crate) type SourceId = u32;

/// Where an element came from. It travels beside the element; the default is unknown.
#[derive(Clone, Debug, Default)]
pub struct Origin(pub(crate) Place);

#[derive(Debug, Default)]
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
    /// A record that is empty until the parser reads it. No other stage looks at such a one.
    Unread(Box<Unread>),
    /// The origin of each member.
    Batch(Box<[Origin]>),
}

/// A derived `clone` is recursive, so it is not inlined, and each row of a batch pays for a call.
impl Clone for Place {
    #[inline(always)]
    fn clone(&self) -> Self {
        #[inline(never)]
        fn outlined<T: Clone>(boxed: &T) -> T {
            boxed.clone()
        }
        match *self {
            Self::Unknown => Self::Unknown,
            Self::Item(index) => Self::Item(index),
            Self::Record { source, record, offset } => Self::Record { source, record, offset },
            Self::Unread(ref unread) => Self::Unread(outlined(unread)),
            Self::Batch(ref members) => Self::Batch(outlined(members)),
        }
    }
}

impl Origin {
    #[inline]
    pub(crate) fn is_known(&self) -> bool {
        !matches!(self.0, Place::Unknown)
    }

    #[inline]
    pub(crate) fn unread(&self) -> Option<&Unread> {
        if let Place::Unread(unread) = &self.0 { Some(unread) } else { None }
    }

    /// Lets go of the file of an unread record.
    pub(crate) fn mark_read(&mut self) {
        if let Some(unread) = self.unread() {
            *self = unread.origin();
        }
    }

    pub(crate) fn of_batch(members: Vec<Self>) -> Self {
        if members.iter().any(Self::is_known) {
            Self(Place::Batch(members.into()))
        } else {
            Self::default()
        }
    }

    #[inline]
    pub(crate) fn members(&self) -> &[Self] {
        if let Place::Batch(members) = &self.0 { members } else { &[] }
    }

    /// That of the element of a batch whose index is the error's record, or else the batch's own.
    pub(crate) fn member_named_by(&self, error: &Error) -> &Self {
        error.record().and_then(|index| self.members().get(index as usize)).unwrap_or(self)
    }
}
