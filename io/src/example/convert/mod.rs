//! Records to and from a user's own serde types.

mod de;
mod ser;

use std::fmt;

use bytes::Bytes;
use feedrace_ops::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Serializes a struct or a map as an Example.
///
/// | Field | Stored as |
/// | --- | --- |
/// | an integer or `bool` | one int64 |
/// | `f32`; `f64` only if `f32` holds it exactly | one float |
/// | `String`, `Vec<u8>`, a unit enum variant | one byte string |
/// | a `Vec`, array or tuple of those | a list; an empty `Vec` is a feature with no list |
/// | a `Vec` of lists | a feature list, which makes the record a SequenceExample |
/// | `Option` | its value, or no key; `Some` of an empty list or group is refused |
/// | a struct or a map | its fields, under `field/inner` |
///
/// ```
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Debug, PartialEq, Serialize, Deserialize)]
/// struct Ride {
///     fare: f32,
///     stops: Vec<String>,
///     tip: Option<u32>,
/// }
///
/// let ride = Ride { fare: 7.5, stops: vec!["mill".into()], tip: None };
/// let record = feedrace::to_record(&ride)?;
/// assert_eq!(feedrace::from_record::<Ride>(&record)?, ride);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn to_record<T: Serialize + ?Sized>(value: &T) -> Result<Bytes> {
    ser::record(value).map_err(|Fault(error)| error)
}

/// Deserializes an Example or a SequenceExample, by the rules of [`to_record`].
///
/// Keys that `T` does not name are passed over, and a feature with no list reads as `None` or as
/// an empty `Vec`. A `Vec` of scalars also reads a feature list with one value in each step. A map
/// reads whole keys, such as `outer/inner`, so its values cannot be structs or maps.
pub fn from_record<T: DeserializeOwned>(record: &Bytes) -> Result<T> {
    de::record(record).map_err(|Fault(error)| error)
}

/// Our error, as serde needs it.
#[derive(Debug)]
struct Fault(Error);

impl Fault {
    /// Names the field at fault, before any inner field already named.
    fn in_field(self, name: &str) -> Self {
        Self(match self.0.feature().map(|inner| format!("{name}/{inner}")) {
            _ if self.0.kind() == ErrorKind::Malformed => self.0,
            Some(path) => self.0.in_feature(path),
            None => self.0.in_feature(name),
        })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::ser::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Error::new(ErrorKind::WrongType, message))
    }
}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Error::new(ErrorKind::WrongType, message))
    }

    fn invalid_length(found: usize, expected: &dyn serde::de::Expected) -> Self {
        Self(feedrace_ops::error!(WrongLength, "expected {expected}, found {found} values"))
    }

    fn missing_field(name: &'static str) -> Self {
        Self(
            Error::new(ErrorKind::MissingFeature, "the record lacks this feature").in_feature(name),
        )
    }
}
