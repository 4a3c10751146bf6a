//! Reading JSON Lines, or any run of JSON objects such as `jq` prints.

use std::borrow::Cow;
use std::iter::from_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use feedrace_io::ListBuffers;
use feedrace_ops::{Error, Result, ensure, error};
use foldhash::HashMap;

use super::reader::{Results, map_pieces};
use super::text::{Text, Unread, line_ends};
use super::typing::{Stated, Typing};
use super::values::{self, Kinds, Object, for_each_item, is_group, read_list};
use crate::source::{Block, BlockBuilder, Input, Listed, Meter};
use crate::stats::check_key_count;
use crate::words::excerpt;

const LONGEST_RECORD: usize = 1 << 30;

/// Cuts a file between objects.
pub(super) fn pieces(input: &Input, meter: &Meter) -> Result<Results<'static, Text>> {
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
struct Member<'a> {
    key: &'a str,
    json: &'a str,
    is_feature_list: bool,
}

enum Event<'a> {
    Member(Member<'a>),
    End { is_sequence: bool },
}

/// Visits the members and then the end of each record, with the line that it starts on.
fn walk(text: &Text, mut visit: impl FnMut(u64, Event<'_>) -> Result<()>) -> Result<()> {
    let (mut rest, mut line) = (text.as_str()?, text.first_line);
    loop {
        let record = rest.trim_ascii_start();
        line += line_ends(&rest.as_bytes()[..rest.len() - record.len()]);
        if record.is_empty() {
            return Ok(());
        }
        let read = Object::starting(record).map_or_else(|| read_object(record), Ok);
        let (object, len) = read.map_err(|error| text.locate(error, line))?;
        visit_record(&object, &mut |event| visit(line, event))
            .map_err(|error| text.locate(error, line))?;
        let passed;
        (passed, rest) = record.split_at(len);
        line += line_ends(passed.as_bytes());
    }
}

fn read_object(record: &str) -> Result<(Object<'_>, usize)> {
    let mut objects = serde_json::Deserializer::from_str(record).into_iter();
    let object = objects.next().expect("the record is not blank");
    Ok((object.map_err(|error| explain(&error, record))?, objects.byte_offset()))
}

fn visit_record(
    Object(members): &Object<'_>,
    visit: &mut impl FnMut(Event<'_>) -> Result<()>,
) -> Result<()> {
    let mut visit_all = |members: &[(Cow<'_, str>, &str)], is_feature_list| {
        members.iter().try_for_each(|(key, json)| {
            visit(Event::Member(Member { key, json, is_feature_list }))
                .map_err(|error| error.in_feature(key))
        })
    };
    let is_sequence = members.iter().all(|(key, _)| matches!(&**key, "context" | "sequence"))
        && members.iter().any(|(_, json)| is_group(json));
    if is_sequence {
        for (key, json) in members {
            visit_all(&values::parse::<Object<'_>>(json)?.0, key == "sequence")?;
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
            let message = values::invalid(error);
            error!(Malformed, "{}, at {}", message.message(), excerpt(rest))
        }
        _ => error!(Malformed, "expected a JSON object, found {}", excerpt(line)),
    }
}

impl Member<'_> {
    /// Visits the one list of a feature, or the steps of a feature list.
    #[inline]
    fn for_each_list(&self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        if !self.is_feature_list {
            return visit(self.json);
        }
        ensure!(self.json.starts_with('['), WrongType, "a feature list must be a list of steps");
        for_each_item(self.json, visit)
    }
}

/// The features, and the feature lists.
#[derive(Default)]
pub(super) struct Keys([HashMap<Box<str>, Key>; 2]);

struct Key {
    number: usize,
    typing: Typing,
    is_found: AtomicBool,
}

/// What has been seen under one key, and where numbers and strings first were.
#[derive(Default)]
struct Seen {
    kinds: Kinds,
    first_number: Option<Place>,
    first_string: Option<Place>,
}

type Place = (Arc<str>, u64);
type Sightings = [HashMap<Box<str>, Seen>; 2];

impl Keys {
    pub(super) fn stated(stated: &Stated) -> Self {
        let mut keys = Self::default();
        for (key, is_feature_list) in stated.dtypes.keys() {
            keys.insert(key, *is_feature_list, stated.typing(key, *is_feature_list, None));
        }
        keys
    }

    pub(super) fn infer(listed: &Listed, stated: &Stated) -> Result<Self> {
        let mut all = Sightings::default();
        for sightings in map_pieces(listed, pieces, |text| sight(&text))? {
            for ((all, seen), is_feature_list) in all.iter_mut().zip(sightings?).zip([false, true])
            {
                for (key, seen) in seen {
                    let all = all.entry(key.clone()).or_default();
                    all.merge(seen);
                    if let Some(conflict) =
                        all.conflict().filter(|_| stated.get(&key, is_feature_list).is_none())
                    {
                        return Err(conflict.in_feature(key));
                    }
                }
            }
            check_key_count(all[0].len() + all[1].len())?;
        }
        stated.check_named(all[0].keys().chain(all[1].keys()).map(|key| &**key))?;
        let mut keys = Self::default();
        for (seen, is_feature_list) in all.into_iter().zip([false, true]) {
            for (key, Seen { kinds, .. }) in seen {
                keys.insert(
                    &key,
                    is_feature_list,
                    stated.typing(&key, is_feature_list, kinds.dtype()),
                );
            }
        }
        Ok(keys)
    }

    fn len(&self) -> usize {
        self.0[0].len() + self.0[1].len()
    }

    fn insert(&mut self, key: &str, is_feature_list: bool, typing: Typing) {
        let entry = Key { number: self.len(), typing, is_found: false.into() };
        self.0[usize::from(is_feature_list)].insert(key.into(), entry);
    }

    /// Those that some encoded record had.
    pub(super) fn found(&self) -> impl Iterator<Item = &str> + Clone {
        let all = self.0.iter().flatten();
        all.filter_map(|(name, key)| key.is_found.load(Relaxed).then_some(&**name))
    }

    pub(super) fn encode(&self, text: &Text) -> Result<Block> {
        let (mut block, mut buffers) = (BlockBuilder::default(), ListBuffers::default());
        // For each key, the last record that had it.
        let (mut last_seen, mut record) = (vec![0_u32; self.len()], 1);
        walk(text, |line, event| {
            let member = match event {
                Event::Member(member) => member,
                Event::End { is_sequence } => {
                    if is_sequence {
                        block.packer.mark_sequence();
                    }
                    block.end_record(line);
                    record += 1;
                    return Ok(());
                }
            };
            let known = self.0[usize::from(member.is_feature_list)].get(member.key);
            let &Key { number, typing, ref is_found } = known.ok_or_else(|| {
                error!(
                    WrongType,
                    "the spec has no such key; add it there, or with --dtype KEY=DTYPE"
                )
            })?;
            let last = std::mem::replace(&mut last_seen[number], record);
            ensure!(last != record, Malformed, "the record has this key twice");
            if last == 0 {
                is_found.store(true, Relaxed);
            }
            member.for_each_list(|json| {
                let list = read_list(json, typing, &mut buffers)?;
                match member.is_feature_list {
                    true => block.packer.step(list),
                    false => block.packer.feature(member.key, list),
                }
                Ok(())
            })?;
            if member.is_feature_list {
                block.packer.feature_list(member.key);
            }
            Ok(())
        })?;
        Ok(block.build(text.file.clone(), Error::at_line))
    }
}

fn sight(text: &Text) -> Result<Sightings> {
    let mut sightings = Sightings::default();
    walk(text, |line, event| {
        let Event::Member(member) = event else { return Ok(()) };
        let group = &mut sightings[usize::from(member.is_feature_list)];
        let seen = match group.get_mut(member.key) {
            Some(seen) => seen,
            None => group.entry(member.key.into()).or_default(),
        };
        member.for_each_list(|json| {
            let kinds = Kinds::of(json)?;
            seen.kinds.merge(kinds);
            let firsts = [
                (kinds.has_numbers(), &mut seen.first_number),
                (kinds.strings, &mut seen.first_string),
            ];
            for (_, first) in firsts.into_iter().filter(|&(is_found, _)| is_found) {
                first.get_or_insert_with(|| (text.file.clone(), line));
            }
            Ok(())
        })
    })?;
    Ok(sightings)
}

impl Seen {
    fn merge(&mut self, later: Self) {
        self.kinds.merge(later.kinds);
        self.first_number = self.first_number.take().or(later.first_number);
        self.first_string = self.first_string.take().or(later.first_string);
    }

    fn conflict(&self) -> Option<Error> {
        let mut firsts =
            [(self.first_number.as_ref()?, "number"), (self.first_string.as_ref()?, "string")];
        firsts.sort();
        let [((other_file, other_line), other), ((file, line), found)] = firsts;
        let elsewhere =
            if other_file == file { String::new() } else { format!(" of {other_file}") };
        let error =
            error!(WrongType, "here is a {found}, but line {other_line}{elsewhere} has a {other}");
        Some(error.in_file(file).at_line(*line))
    }
}
