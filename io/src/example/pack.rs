//! Encoding records straight from their values, with no message tree.

use prost::encoding::{encode_varint, encoded_len_varint};

use super::list::List;
use crate::wire::{field_len, tag};

/// Encodes one Example or SequenceExample after another, with keys in the order given.
///
/// ```
/// use feedrace_io::{List, Packer};
/// use feedrace::prelude::*;
///
/// let (mut packer, mut record) = (Packer::default(), Vec::new());
/// packer.feature("label", List::Ints(&[7]));
/// packer.step(List::Floats(&[0.5]));
/// packer.feature_list("reward");
/// packer.finish(&mut record);
/// assert_eq!(record, SequenceExample::new().with("label", 7).with_steps("reward", [0.5]).to_bytes());
/// ```
#[derive(Debug, Default)]
pub struct Packer {
    features: Vec<u8>,
    feature_lists: Vec<u8>,
    steps: Vec<u8>,
    is_sequence: bool,
}

impl Packer {
    /// Adds a feature, which in a SequenceExample is part of the context.
    #[inline]
    pub fn feature(&mut self, key: &str, list: List<'_>) {
        let feature = Feature::of(list);
        put_entry_head(key, feature.len(), &mut self.features);
        feature.put(&mut self.features);
    }

    /// Adds a step to the feature list that the next call of `feature_list` names.
    #[inline]
    pub fn step(&mut self, list: List<'_>) {
        let feature = Feature::of(list);
        put_head(1, feature.len(), &mut self.steps);
        feature.put(&mut self.steps);
    }

    /// Adds a feature list of the steps since the last one.
    pub fn feature_list(&mut self, key: &str) {
        put_entry_head(key, self.steps.len(), &mut self.feature_lists);
        self.feature_lists.append(&mut self.steps);
        self.mark_sequence();
    }

    /// Makes the record a SequenceExample even if it gets no feature list.
    pub fn mark_sequence(&mut self) {
        self.is_sequence = true;
    }

    /// Appends the record to `out`, and starts the next.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        let is_sequence = std::mem::take(&mut self.is_sequence);
        if !is_sequence || !self.features.is_empty() {
            put_head(1, self.features.len(), out);
            out.append(&mut self.features);
        }
        if is_sequence {
            put_head(2, self.feature_lists.len(), out);
            out.append(&mut self.feature_lists);
        }
    }
}

/// A list, measured.
struct Feature<'a> {
    list: List<'a>,
    /// The length of the packed run, or of all the strings with their heads.
    values_len: usize,
    /// The length of the list's message.
    list_len: usize,
}

impl<'a> Feature<'a> {
    #[inline(always)]
    fn of(list: List<'a>) -> Self {
        let values_len = match list {
            List::None => 0,
            List::Ints(ints) => varints_len(ints),
            List::Floats(floats) => size_of_val(floats),
            List::Strings(strings) => strings.iter().map(|string| field_len(string.len())).sum(),
        };
        let is_packed = values_len > 0 && !matches!(list, List::Strings(_));
        Self {
            list,
            values_len,
            list_len: if is_packed { field_len(values_len) } else { values_len },
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        if let List::None = self.list { 0 } else { field_len(self.list_len) }
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        let mut put_packed_head = |field| {
            put_head(field, self.list_len, out);
            if self.values_len > 0 {
                put_head(1, self.values_len, out);
            }
        };
        match self.list {
            List::None => {}
            List::Ints(ints) => {
                put_packed_head(3);
                put_varints(ints, self.values_len, out);
            }
            List::Floats(floats) => {
                put_packed_head(2);
                out.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
            }
            List::Strings(strings) => {
                put_head(1, self.list_len, out);
                for string in strings.iter() {
                    put_head(1, string.len(), out);
                    out.extend_from_slice(string);
                }
            }
        }
    }
}

#[inline(always)]
fn put_entry_head(key: &str, value_len: usize, out: &mut Vec<u8>) {
    put_head(1, field_len(key.len()) + field_len(value_len), out);
    put_head(1, key.len(), out);
    out.extend_from_slice(key.as_bytes());
    put_head(2, value_len, out);
}

#[inline(always)]
fn put_head(field: u8, len: usize, out: &mut Vec<u8>) {
    if len < 0x80 {
        return out.extend_from_slice(&[tag(field), len as u8]);
    }
    out.push(tag(field));
    put_varint(len as u64, out);
}

/// Most lists have only small numbers, which are measured in SIMD.
#[inline(always)]
fn varints_len(ints: &[i64]) -> usize {
    const IN_FOUR_BYTES: u64 = 1 << 28;
    let any_len = |&int: &i64| encoded_len_varint(int as u64);
    let extra_bytes = |&int: &i64| [7, 14, 21].map(|bits| u32::from(int as i32 >= 1 << bits));
    match ints {
        [int] => any_len(int),
        _ => match ints.iter().fold(0, |bits, &int| bits | int as u64) {
            ..0x80 => ints.len(),
            ..IN_FOUR_BYTES if ints.len() < IN_FOUR_BYTES as usize => {
                let extra = ints.iter().map(extra_bytes).map(|[a, b, c]| a + b + c);
                ints.len() + extra.sum::<u32>() as usize
            }
            _ => ints.iter().map(any_len).sum(),
        },
    }
}

/// `len` is what they take.
#[inline(always)]
fn put_varints(ints: &[i64], len: usize, out: &mut Vec<u8>) {
    if let &[int] = ints {
        return put_varint(int as u64, out);
    } else if len == ints.len() {
        return out.extend(ints.iter().map(|&int| int as u8));
    }
    // The place is kept in a register, which the vector's own length would not be.
    let mut at = out.len();
    out.resize(at + len + size_of::<u64>(), 0);
    let room = out.as_mut_slice();
    for &int in ints {
        let width = encoded_len_varint(int as u64);
        match short_varint(int as u64, width) {
            Some(bytes) => room[at..at + bytes.len()].copy_from_slice(&bytes),
            None => encode_varint(int as u64, &mut &mut room[at..]),
        }
        at += width;
    }
    out.truncate(at);
}

#[inline(always)]
fn put_varint(value: u64, out: &mut Vec<u8>) {
    let width = encoded_len_varint(value);
    let Some(bytes) = short_varint(value, width) else { return encode_varint(value, out) };
    let end = out.len() + width;
    out.extend_from_slice(&bytes);
    out.truncate(end);
}

/// Takes no branch on the width up to eight bytes, which would be mispredicted.
#[inline(always)]
fn short_varint(value: u64, width: usize) -> Option<[u8; 8]> {
    let continues = 0x0080_8080_8080_8080 >> (8 * 8_usize.checked_sub(width)?);
    // Each step splits every lane in two, until a byte has seven bits.
    let halves = (value & 0x0fff_ffff) | (value >> 28) << 32;
    let quarters = (halves & 0x0000_3fff_0000_3fff) | (halves & 0x0fff_c000_0fff_c000) << 2;
    let bytes = (quarters & 0x007f_007f_007f_007f) | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
    Some((bytes | continues).to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_of_every_width_are_those_of_prost() {
        for value in
            (0..64).flat_map(|bits| [1 << bits, u64::MAX >> bits, 0x5a5a_a5a5_1234_9876 >> bits])
        {
            for ints in [&[value][..], &[value, 1, value / 2]] {
                let (mut ours, mut theirs) = (vec![9], vec![9]);
                ints.iter().for_each(|&int| encode_varint(int, &mut theirs));
                let ints = Vec::from_iter(ints.iter().map(|&int| int as i64));
                put_varints(&ints, varints_len(&ints), &mut ours);
                assert_eq!((varints_len(&ints) + 1, &ours), (theirs.len(), &theirs), "{value}");
            }
        }
    }
}
