//! The one error type of every feedrace crate.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::without_credentials;

/// A result whose error defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error that a user's closure may return.
pub type BoxError = Box<dyn StdError + Send + Sync>;

/// What went wrong, for callers that handle faults differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system could not open, read or write a file.
    Io,
    /// A glob or a folder holds no files.
    NoFiles,
    /// A file or a compressed stream ends too early.
    Truncated,
    /// A record's header fails its checksum, or the file is no TFRecord at all.
    BadLengthCrc,
    /// A record's payload fails its checksum.
    BadDataCrc,
    /// A gzip or zlib stream is damaged.
    BadCompression,
    /// A record is not a valid protobuf message.
    Malformed,
    /// An image is damaged or cut short, or is not of a kind that can be decoded.
    BadImage,
    /// A required feature is absent.
    MissingFeature,
    /// A feature or tensor has another dtype or layout than the one asked for.
    WrongType,
    /// A feature has a number of values that does not fit its shape.
    WrongLength,
    /// A row partition does not fit the values that it divides.
    BadPartition,
    /// An index is out of range.
    BadIndex,
    /// Shapes that must agree do not.
    WrongShape,
    /// The spec is at fault, whatever the records hold.
    BadSpec,
    /// The metadata of a dataset cannot be read, or disagrees with its files.
    BadMetadata,
    /// An argument makes no sense, such as a batch size of zero.
    InvalidArgument,
    /// A stated limit of size or nesting was passed.
    Limit,
    /// A checkpoint cannot be taken, or does not fit this pipeline.
    Checkpoint,
    /// A user's closure returned an error, which [`Error::cause`] gives back.
    User,
    /// A loop was stopped, because its stream was dropped.
    Cancelled,
    /// A closure or a stage panicked.
    Panic,
}

/// Why an [`Error`] is no fault, but news for the report of a pass.
///
/// A notice travels down a pipeline in its place among the elements, so that the report tells of
/// exactly what the consumer has passed. Stages see notices; consumers never do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    /// This error was skipped.
    Skipped,
    /// An element was left out.
    Dropped,
    /// The next element has been given before.
    Repeated,
}

/// A fault, with the place where it was found.
///
/// ```
/// use feedrace::{Error, ErrorKind};
///
/// let error = Error::new(ErrorKind::WrongLength, "expected 2 values, found 3")
///     .in_feature("label")
///     .at_record(7)
///     .in_file("train.tfrecord");
/// assert_eq!(error.kind(), ErrorKind::WrongLength);
/// assert_eq!(
///     error.to_string(),
///     r#"train.tfrecord, record 7, feature "label": expected 2 values, found 3"#
/// );
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    line: Option<u64>,
    record: Option<u64>,
    offset: Option<u64>,
    feature: Option<String>,
    cause: Option<Arc<dyn StdError + Send + Sync>>,
    notice: Option<Notice>,
}

impl Error {
    /// An error that has no place yet.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            file: None,
            line: None,
            record: None,
            offset: None,
            feature: None,
            cause: None,
            notice: None,
        }))
    }

    /// Wraps an error or a message of the user's. A feedrace error passes through unchanged.
    #[cold]
    pub fn user(error: impl Into<BoxError>) -> Self {
        match error.into().downcast::<Self>() {
            Ok(own) => *own,
            Err(other) => Self::caused_by(ErrorKind::User, other),
        }
    }

    /// The error for a panic that has been caught.
    #[cold]
    #[doc(hidden)]
    pub fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let formatted = || payload.downcast_ref::<String>().map(String::as_str);
        let message = payload.downcast_ref::<&str>().copied().or_else(formatted);
        let message = message.unwrap_or("with a value that is not text");
        Self::new(ErrorKind::Panic, format_args!("panicked: {message}"))
    }

    #[doc(hidden)]
    pub fn caused_by(kind: ErrorKind, cause: BoxError) -> Self {
        let mut error = Self::new(kind, &cause);
        error.0.cause = Some(cause.into());
        error
    }

    /// Sets the file or stream. A URL loses its credentials.
    #[must_use]
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file = Some(without_credentials(&file.to_string()));
        self
    }

    /// Sets the line of a text file.
    #[must_use]
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Sets the record's number.
    #[must_use]
    pub fn at_record(mut self, record: u64) -> Self {
        self.0.record = Some(record);
        self
    }

    /// Takes away the record's number.
    #[must_use]
    #[doc(hidden)]
    pub fn without_record(mut self) -> Self {
        self.0.record = None;
        self
    }

    /// Sets the byte offset of the record.
    #[must_use]
    pub fn at_offset(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Sets the feature's name.
    #[must_use]
    pub fn in_feature(mut self, feature: impl fmt::Display) -> Self {
        self.0.feature = Some(feature.to_string());
        self
    }

    /// Puts `context` and a colon before the message.
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Makes this a notice, or a fault again.
    #[must_use]
    pub fn with_notice(mut self, notice: impl Into<Option<Notice>>) -> Self {
        self.0.notice = notice.into();
        self
    }

    /// What this is a notice of, if it is one.
    #[inline]
    pub fn notice(&self) -> Option<Notice> {
        self.0.notice
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file or stream at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault in a text file, counted from one.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The record at fault, counted from zero in its file or, with no file, in its batch.
    pub fn record(&self) -> Option<u64> {
        self.0.record
    }

    /// Where the record's header starts. In a compressed file, this counts inflated bytes.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The feature at fault, under its name in the spec.
    pub fn feature(&self) -> Option<&str> {
        self.0.feature.as_deref()
    }

    /// The I/O error or the user's error that this one wraps, ready for `downcast_ref`.
    pub fn cause(&self) -> Option<&(dyn StdError + Send + Sync + 'static)> {
        self.0.cause.as_deref()
    }
}

/// Names the feature at fault, unless a more deeply nested one has been.
pub(crate) fn within(name: &str) -> impl FnOnce(Error) -> Error {
    move |error| if error.feature().is_some() { error } else { error.in_feature(name) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.file().map(str::to_owned),
            self.line().map(|line| format!("line {line}")),
            self.record().map(|record| format!("record {record}")),
            self.offset().map(|offset| format!("offset {offset}")),
            self.feature().map(|feature| format!("feature {feature:?}")),
        ];
        match place.into_iter().flatten().collect::<Vec<_>>().as_slice() {
            [] => f.write_str(self.message()),
            place => write!(f, "{}: {}", place.join(", "), self.message()),
        }
    }
}

/// Reads well too, since `unwrap` and an error returned from `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind())
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        // The message already holds the cause's own text.
        self.cause()?.source()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::caused_by(ErrorKind::Io, error.into())
    }
}

/// Returns early with an [`Error`] of the named kind unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!($kind, $($message)+));
        }
    };
}

/// Builds an [`Error`] of the named kind from a format string.
#[doc(hidden)]
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}
