//! From text to the members of each record.

use std::borrow::Cow;
use std::iter::from_fn;

use feedrace_ops::{Error, Result, ensure, error};

use crate::convert::reader::Results;
use crate::convert::syntax::{self, Json, Object};
use crate::convert::text::{Text, Unread, line_ends};
use crate::convert::values::is_group;
use crate::source::{Input, Meter};
use crate::words::excerpt;

const LONGEST_RECORD: usize = 1 << 30;

/// Cuts a file between objects.
pub(in crate::convert) fn pieces(input: &Input, meter: &Meter) -> Result<Results<'static, Text>> {
    let mut unread = Unread::open(input, meter)?;
    let mut next = move || {
        while !unread.is_all {
            unread.read_more(LONGEST_RECORD)?;
            let bytes = &unread.text.bytes;
            let is_no_object = !bytes.trim_ascii_start().starts_with(b"{");
            // What is no object is a fault or blank, so there is no end to wait for.
            let end =
                if unread.is_all || is_no_object { Some(bytes.len()) } else { last_gap(bytes) };
            if let Some(end) = end {
                return Ok(Some(unread.split_to(end)));
            }
        }
        Ok(None)
    };
    Ok(Box::new(from_fn(move || next().transpose())))
}

/// The last line break between two objects. Within one, a brace follows a colon, comma or bracket.
fn last_gap(text: &[u8]) -> Option<usize> {
    let starts_line = |&at: &usize| text[..at].ends_with(b"\n");
    memchr::memrchr_iter(b'{', text).find(|at| {
        let before = text[..*at].trim_ascii_end();
        match before.last() {
            Some(b'}') => memchr::memchr2(b'\n', b'\r', &text[before.len()..*at]).is_some(),
            // This is a fault, which is better found now than at the limit.
            Some(b',') => starts_line(at) && !text[*at..].starts_with(b"{\n"),
            _ => false,
        }
    })
}

/// One key of a record, and its value as text.
pub(super) struct Member<'a> {
    pub(super) key: &'a str,
    json: Json<'a>,
    pub(super) is_feature_list: bool,
}

pub(super) enum Event<'a> {
    Member(Member<'a>),
    End { is_sequence: bool },
}

/// Visits the members and then the end of each record, with the line that it starts on.
pub(super) fn walk(text: &Text, mut visit: impl FnMut(u64, Event<'_>) -> Result<()>) -> Result<()> {
    let (mut rest, mut line) = (text.as_str()?, text.first_line);
    let mut object = Object::default();
    loop {
        let record = rest.trim_ascii_start();
        line += line_ends(&rest.as_bytes()[..rest.len() - record.len()]);
        if record.is_empty() {
            return Ok(());
        }
        let len = object.read(record).map_or_else(|| read_object(record, &mut object), Ok);
        let len = len.map_err(|error| text.locate(error, line))?;
        visit_record(&object, &mut |event| visit(line, event))
            .map_err(|error| text.locate(error, line))?;
        let passed;
        (passed, rest) = record.split_at(len);
        line += line_ends(passed.as_bytes());
    }
}

fn read_object<'a>(record: &'a str, object: &mut Object<'a>) -> Result<usize> {
    let mut objects = serde_json::Deserializer::from_str(record).into_iter();
    let first = objects.next().expect("the record is not blank");
    *object = first.map_err(|error| explain(&error, record))?;
    Ok(objects.byte_offset())
}

fn visit_record(
    Object(members): &Object<'_>,
    visit: &mut impl FnMut(Event<'_>) -> Result<()>,
) -> Result<()> {
    let mut visit_all = |members: &[(Cow<'_, str>, Json<'_>)], is_feature_list| {
        members.iter().try_for_each(|&(ref key, json)| {
            visit(Event::Member(Member { key, json, is_feature_list }))
                .map_err(|error| error.in_feature(key))
        })
    };
    let is_sequence = members.iter().all(|(key, _)| matches!(&**key, "context" | "sequence"))
        && members.iter().any(|(_, json)| is_group(json.text));
    if is_sequence {
        for (key, json) in members {
            visit_all(&syntax::parse::<Object<'_>>(json.text)?.0, key == "sequence")?;
        }
    } else {
        visit_all(members, false)?;
    }
    visit(Event::End { is_sequence })
}

#[cold]
fn explain(error: &serde_json::Error, record: &str) -> Error {
    let line = record.lines().nth(error.line().saturating_sub(1)).unwrap_or_default().as_bytes();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    match record.as_bytes() {
        [b'[', ..] => {
            error!(Malformed, "expected an object, found a list; `jq -c '.[]'` unpacks one")
        }
        [b'{', ..] if [&b"NaN"[..], b"Infinity"].iter().any(|word| rest.starts_with(word)) => {
            error!(Malformed, r#"JSON has no NaN or Infinity; write {{"float32": ["NaN"]}}"#)
        }
        [b'{', ..] if error.is_eof() => error!(Malformed, "the object that starts here never ends"),
        [b'{', ..] => {
            let message = syntax::invalid(error);
            error!(Malformed, "{}, at {}", message.message(), excerpt(rest))
        }
        _ => error!(Malformed, "expected a JSON object, found {}", excerpt(line)),
    }
}

impl Member<'_> {
    /// Visits the one list of a feature, or the steps of a feature list.
    #[inline]
    pub(super) fn for_each_list(
        &self,
        mut visit: impl FnMut(Json<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.is_feature_list {
            return visit(self.json);
        }
        ensure!(
            self.json.text.starts_with('['),
            WrongType,
            "a feature list must be a list of steps"
        );
        self.json.for_each_item(visit)
    }
}
