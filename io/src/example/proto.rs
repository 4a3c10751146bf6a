//! The messages of TensorFlow's `example.proto` and `feature.proto`, as [`prost`] types.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use bytes::{Buf, BufMut, Bytes};
use prost::encoding::{self, DecodeContext, WireType};
use prost::{DecodeError, Message, Oneof};

use crate::wire::field_len;

/// Named lists of values: the usual payload of a record.
///
/// ```
/// use feedrace::prelude::*;
///
/// let example = Example::new()
///     .with("label", 200)
///     .with("box", [0.1, 0.2, 0.7, 0.9])
///     .with("tags", ["mill", "wheel"]);
/// assert_eq!(Example::decode(example.to_bytes()).unwrap(), example);
/// assert_eq!(example.features["label"].ints(), Some(&[200][..]));
/// ```
#[derive(Clone, PartialEq, Message)]
pub struct Example {
    /// The features by key.
    #[prost(message, required, tag = 1)]
    pub features: Map<Feature>,
}

/// Features for a whole sequence, and lists with a feature for each step.
///
/// ```
/// use feedrace::prelude::*;
///
/// let episode = SequenceExample::new()
///     .with("robot", "arm-3")
///     .with_steps("position", [[0.0, 0.5], [0.1, 0.6]]);
/// assert_eq!(episode.feature_lists["position"].steps.len(), 2);
/// ```
#[derive(Clone, PartialEq, Message)]
pub struct SequenceExample {
    /// The features of the whole sequence.
    #[prost(message, required, tag = 1)]
    pub context: Map<Feature>,
    /// The features of the steps.
    #[prost(message, required, tag = 2)]
    pub feature_lists: Map<FeatureList>,
}

/// A list of one type, or no list at all. Anything made of a [`FeatureValue`](crate::FeatureValue)
/// converts into one.
#[derive(Clone, PartialEq, Message)]
pub struct Feature {
    /// The list, if there is one.
    #[prost(oneof = "Kind", tags = "1, 2, 3")]
    pub kind: Option<Kind>,
}

/// The list in a [`Feature`].
#[derive(Clone, PartialEq, Oneof)]
pub enum Kind {
    /// Byte strings.
    #[prost(message, tag = 1)]
    BytesList(BytesList),
    /// Floats.
    #[prost(message, tag = 2)]
    FloatList(FloatList),
    /// Integers.
    #[prost(message, tag = 3)]
    Int64List(Int64List),
}

/// Byte strings.
#[derive(Clone, PartialEq, Message)]
pub struct BytesList {
    /// The values.
    #[prost(bytes = "bytes", repeated, tag = 1)]
    pub value: Vec<Bytes>,
}

/// Floats.
#[derive(Clone, PartialEq, Message)]
pub struct FloatList {
    /// The values.
    #[prost(float, repeated, tag = 1)]
    pub value: Vec<f32>,
}

/// Integers.
#[derive(Clone, PartialEq, Message)]
pub struct Int64List {
    /// The values.
    #[prost(int64, repeated, tag = 1)]
    pub value: Vec<i64>,
}

/// A [`Feature`] for each step of a sequence.
#[derive(Clone, PartialEq, Message)]
pub struct FeatureList {
    /// The steps in order.
    #[prost(message, repeated, tag = 1)]
    pub steps: Vec<Feature>,
}

/// TensorFlow's `Features` or `FeatureLists` message. It dereferences to a [`BTreeMap`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map<V>(pub BTreeMap<String, V>);

impl<V> Deref for Map<V> {
    type Target = BTreeMap<String, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<V> DerefMut for Map<V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Not derived, because prost leaves out an empty key or value and TensorFlow refuses such entries.
impl<V: Message + Default> Message for Map<V> {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        for (key, value) in self.iter() {
            let value_len = value.encoded_len();
            encode_header(1, entry_len(key, value_len), buffer);
            encoding::string::encode(1, key, buffer);
            encode_header(2, value_len, buffer);
            value.encode_raw(buffer);
        }
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        if (tag, wire_type) != (1, WireType::LengthDelimited) {
            return encoding::skip_field(wire_type, tag, buffer, context);
        }
        let (key, value) = (encoding::string::merge, encoding::message::merge);
        encoding::btree_map::merge(key, value, &mut self.0, buffer, context)
    }

    fn encoded_len(&self) -> usize {
        self.iter().map(|(key, value)| field_len(entry_len(key, value.encoded_len()))).sum()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

fn encode_header(tag: u32, len: usize, buffer: &mut impl BufMut) {
    encoding::encode_key(tag, WireType::LengthDelimited, buffer);
    encoding::encode_varint(len as u64, buffer);
}

fn entry_len(key: &str, value_len: usize) -> usize {
    field_len(key.len()) + field_len(value_len)
}
