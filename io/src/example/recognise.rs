//! Telling Examples and SequenceExamples from other payloads.
//!
//! Protobuf passes over unknown fields, so almost any message decodes as an Example with nothing in
//! it. A record counts as one if it has an entry as writers make them, or nothing odd at all.

use feedrace_ops::Result;

use crate::wire::{self, Field, malformed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Payload {
    Example,
    SequenceExample,
}

#[derive(Default)]
struct Evidence {
    has_usual_entry: bool,
    has_oddity: bool,
}

pub(super) fn recognise(record: &[u8]) -> Result<Payload> {
    let (mut payload, mut evidence) = (Payload::Example, Evidence::default());
    wire::for_each_field(record, |number, field| match (number, field) {
        (1, Field::Delimited(map)) => evidence.weigh_map(map, is_usual_feature),
        (2, Field::Delimited(map)) => {
            payload = Payload::SequenceExample;
            evidence.weigh_map(map, is_usual_feature_list)
        }
        _ => {
            evidence.has_oddity = true;
            Ok(())
        }
    })?;
    match evidence.has_oddity && !evidence.has_usual_entry {
        true => Err(malformed("its fields are those of another message")),
        false => Ok(payload),
    }
}

impl Evidence {
    fn weigh_map(&mut self, mut map: &[u8], is_usual: fn(&[u8]) -> bool) -> Result<()> {
        while !map.is_empty() && !self.has_usual_entry {
            match wire::next(1, &mut map)? {
                Some(entry) => self.weigh_entry(entry, is_usual)?,
                None => self.has_oddity = true,
            }
        }
        Ok(())
    }

    fn weigh_entry(&mut self, entry: &[u8], is_usual: fn(&[u8]) -> bool) -> Result<()> {
        let (mut key, mut value) = (&entry[..0], None);
        wire::for_each_field(entry, |number, field| {
            match (number, field) {
                (1, Field::Delimited(content)) => key = content,
                (2, Field::Delimited(content)) => value = Some(content),
                _ => self.has_oddity = true,
            }
            Ok(())
        })?;
        match value {
            Some(value) if is_usual(value) => self.has_usual_entry = true,
            Some(value) => self.has_oddity |= !value.is_empty(),
            // Some writers leave out an empty value. A message in the key's place has tags in it.
            None => self.has_oddity |= key.iter().any(u8::is_ascii_control),
        }
        Ok(())
    }
}

/// Whether a Feature has a list that is empty or has values.
fn is_usual_feature(feature: &[u8]) -> bool {
    let mut is_usual = false;
    let walked = wire::for_each_field(feature, |number, field| {
        if let (1..=3, Field::Delimited(list)) = (number, field) {
            is_usual |= list.is_empty();
            let mut rest = list;
            while !is_usual && !rest.is_empty() {
                let number;
                (number, _, rest) = wire::field(rest)?;
                is_usual = number == 1;
            }
        }
        Ok(())
    });
    walked.is_ok() && is_usual
}

fn is_usual_feature_list(mut steps: &[u8]) -> bool {
    while !steps.is_empty() {
        match wire::next(1, &mut steps) {
            Ok(Some(step)) => return step.is_empty() || is_usual_feature(step),
            Ok(None) => {}
            Err(_) => break,
        }
    }
    false
}
