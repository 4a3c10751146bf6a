//! One stored element: its origin, and then its value or its error.

use bytes::Buf;
use feedrace_ops::{Bytes, Error, ErrorKind, Notice, Result, Savable, error};
use serde::{Deserialize, Serialize};

use crate::stage::{Origin, Place};

const VALUE: u8 = 0;
const FAILURE: u8 = 1;

const UNKNOWN: u8 = 0;
const ITEM: u8 = 1;
const RECORD: u8 = 2;
const BATCH: u8 = 3;
const DEEPEST_BATCH: usize = 100;

/// An [`Error`], but for its cause.
#[derive(Serialize, Deserialize)]
struct Failure {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    record: Option<u64>,
    offset: Option<u64>,
    feature: Option<String>,
    notice: Option<Notice>,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self {
            kind: error.kind(),
            message: error.message().into(),
            file: error.file().map(String::from),
            record: error.record(),
            offset: error.offset(),
            feature: error.feature().map(String::from),
            notice: error.notice(),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let Failure { kind, message, file, record, offset, feature, notice } = failure;
        let error = file.into_iter().fold(Self::new(kind, message), Self::in_file);
        let error = record.into_iter().fold(error, Self::at_record);
        let error = offset.into_iter().fold(error, Self::at_offset);
        feature.into_iter().fold(error, Self::in_feature).with_notice(notice)
    }
}

fn malformed() -> Error {
    error!(Malformed, "this is not a saved element")
}

pub(super) fn encode(value: &impl Savable) -> Vec<u8> {
    // Most elements are small, and growing would cost more than writing them.
    let mut bytes = Vec::with_capacity(128);
    value.write_to(&mut bytes);
    bytes
}

/// Appends the record of an [encoded](encode) element.
pub(super) fn write(element: Result<&[u8], &Error>, origin: &Origin, out: &mut Vec<u8>) {
    write_origin(origin, out);
    match element {
        Ok(value) => {
            out.push(VALUE);
            out.extend_from_slice(value);
        }
        Err(error) => {
            out.push(FAILURE);
            serde_json::to_writer(out, &Failure::from(error)).expect("a failure serializes");
        }
    }
}

fn write_origin(origin: &Origin, out: &mut Vec<u8>) {
    match origin.0 {
        Place::Unknown => out.push(UNKNOWN),
        Place::Item(index) => (ITEM, index).write_to(out),
        Place::Record { source, record, offset } => (RECORD, source, record, offset).write_to(out),
        Place::Unread(ref unread) => write_origin(&unread.origin(), out),
        Place::Batch(ref members) => {
            (BATCH, members.len() as u64).write_to(out);
            members.iter().for_each(|member| write_origin(member, out));
        }
    }
}

/// Takes the origin from the front of a record.
pub(super) fn read_origin(record: &mut impl Buf) -> Result<Origin> {
    fn read(record: &mut impl Buf, depth: usize) -> Option<Origin> {
        Some(Origin(match record.try_get_u8().ok()? {
            UNKNOWN => Place::Unknown,
            ITEM => Place::Item(record.try_get_u64_le().ok()?),
            RECORD => Place::Record {
                source: record.try_get_u32_le().ok()?,
                record: record.try_get_u64_le().ok()?,
                offset: record.try_get_u64_le().ok()?,
            },
            BATCH if depth < DEEPEST_BATCH => {
                let members = 0..record.try_get_u64_le().ok()?;
                Origin::of_batch(members.map(|_| read(record, depth + 1)).collect::<Option<_>>()?).0
            }
            _ => return None,
        }))
    }
    read(record, 0).ok_or_else(malformed)
}

/// The element that was stored, good or failed, unless the record is none.
pub(super) fn read<T: Savable>(mut record: Bytes) -> Result<Result<T>> {
    read_origin(&mut record)?;
    match u8::read_from(&mut record)? {
        VALUE => {
            let value = T::read_from(&mut record)?;
            record.is_empty().then_some(Ok(value)).ok_or_else(malformed)
        }
        FAILURE => {
            let failure: Failure = serde_json::from_slice(&record).map_err(|_| malformed())?;
            Ok(Err(failure.into()))
        }
        _ => Err(malformed()),
    }
}
