//! From a record to a serde value.

use std::cell::Cell;

use bytes::Bytes;
use feedrace_ops::{Buffer, ByteStrings, DType, error};
use foldhash::{HashMap, HashMapExt};
use serde::de::value::SeqDeserializer;
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Expected, IntoDeserializer,
    MapAccess, SeqAccess, Unexpected, Visitor,
};

use super::Fault;
use crate::parse::{Stored, for_each_entry};

type Result<T> = std::result::Result<T, Fault>;

pub(super) fn record<T: DeserializeOwned>(record: &Bytes) -> Result<T> {
    let mut keys = Keys::with_capacity((record.len() / 16).min(100));
    for_each_entry(record, |key, stored, has_steps| {
        keys.insert(key, if has_steps { Node::Steps(stored) } else { Node::Feature(stored) });
    })?;
    T::deserialize(Node::Group(&keys))
}

type Keys<'a> = HashMap<&'a [u8], Node<'a>>;

/// The keys below `name/`, without that prefix.
fn below<'a>(keys: &Keys<'a>, name: &str) -> Keys<'a> {
    let inner = |key: &'a [u8]| key.strip_prefix(name.as_bytes())?.strip_prefix(b"/");
    keys.iter().filter_map(|(key, node)| Some((inner(key)?, *node))).collect()
}

/// A part of a record, from all of it down to one value.
#[derive(Clone, Copy)]
enum Node<'a> {
    Group(&'a Keys<'a>),
    Steps(Stored<'a>),
    Feature(Stored<'a>),
    Int(i64),
    Float(f32),
    String(&'a [u8]),
    /// The one string of a list that is read as a sequence. That may be a `Vec<String>` or a
    /// `Vec<u8>`, which shows only when its first item asks for a `u8` and sets the flag.
    OnlyString(&'a [u8], &'a Cell<bool>),
}

/// A decoded Feature.
enum List {
    Ints(Buffer<i64>),
    Floats(Buffer<f32>),
    Strings(ByteStrings),
}

impl List {
    fn decode(stored: Stored<'_>) -> Result<Self> {
        Ok(match stored.unchecked_dtype()? {
            Some(DType::Float32) => Self::Floats(stored.values::<f32>()?),
            Some(DType::Bytes) => Self::Strings(stored.values::<Bytes>()?),
            _ => Self::Ints(stored.values::<i64>()?),
        })
    }

    fn nodes(&self) -> impl ExactSizeIterator<Item = Node<'_>> {
        let len = match self {
            Self::Ints(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Strings(values) => values.len(),
        };
        (0..len).map(move |index| match self {
            Self::Ints(values) => Node::Int(values[index]),
            Self::Floats(values) => Node::Float(values[index]),
            Self::Strings(values) => Node::String(&values[index]),
        })
    }
}

impl<'a> Node<'a> {
    /// The keys of a group. A feature with no list stands for one that has `none`.
    fn group(self, none: &'a Keys<'a>, expected: &dyn Expected) -> Result<&'a Keys<'a>> {
        match self {
            Self::Group(keys) => Ok(keys),
            Self::Feature(stored) if stored.unchecked_dtype()?.is_none() => Ok(none),
            _ => Err(Fault::invalid_type(self.unexpected(), expected)),
        }
    }

    /// Calls `read` on the one value that this stands for.
    fn scalar<T>(self, read: impl FnOnce(Node<'_>) -> Result<T>) -> Result<T> {
        match self {
            Self::Feature(stored) => {
                let list = List::decode(stored)?;
                let mut nodes = list.nodes();
                match (nodes.len(), nodes.next()) {
                    (1, Some(node)) => read(node),
                    _ if stored.unchecked_dtype()?.is_none() => {
                        Err(error!(MissingFeature, "the feature has no value").into())
                    }
                    (found, _) => Err(Fault::invalid_length(found, &"one value")),
                }
            }
            Self::OnlyString(string, _) => read(Node::String(string)),
            _ => read(self),
        }
    }

    fn unexpected(&self) -> Unexpected<'_> {
        match *self {
            Self::Group(_) => Unexpected::Other("a group of features"),
            Self::Steps(_) => Unexpected::Other("a feature list"),
            Self::Feature(_) => Unexpected::Other("a list of values"),
            Self::Int(value) => Unexpected::Signed(value),
            Self::Float(value) => Unexpected::Float(value.into()),
            Self::String(_) | Self::OnlyString(..) => Unexpected::Other("a byte string"),
        }
    }
}

/// Defines methods that read one value and refuse all but the given forms.
macro_rules! scalars {
    ($visitor:ident; $($($method:ident)+: $form:pat => $visit:expr;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value> {
            self.scalar(|node| match node {
                $form => $visit,
                other => Err(Fault::invalid_type(other.unexpected(), &$visitor)),
            })
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Fault;

    scalars! { visitor;
        deserialize_bool: Node::Int(value @ (0 | 1)) => visitor.visit_bool(value == 1);
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128:
            Node::Int(value) => visitor.visit_i64(value);
        deserialize_f32 deserialize_f64: Node::Float(value) => visitor.visit_f32(value);
        deserialize_char deserialize_str deserialize_string deserialize_identifier:
            Node::String(value) => visitor.visit_str(text(value)?);
        deserialize_bytes deserialize_byte_buf: Node::String(value) => visitor.visit_bytes(value);
    }

    fn deserialize_u8<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Self::OnlyString(string, wants_bytes) = self else {
            return self.deserialize_i64(visitor);
        };
        wants_bytes.set(true);
        visitor.visit_u8(string.first().copied().unwrap_or(0))
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Group(_) => self.deserialize_map(visitor),
            Self::Feature(stored) if List::decode(stored)?.nodes().len() == 1 => {
                self.scalar(|node| node.deserialize_any(visitor))
            }
            Self::Steps(_) | Self::Feature(_) => self.deserialize_seq(visitor),
            Self::Int(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f32(value),
            Self::String(value) | Self::OnlyString(value, _) => match str::from_utf8(value) {
                Ok(text) => visitor.visit_str(text),
                Err(_) => visitor.visit_bytes(value),
            },
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Feature(stored) if stored.unchecked_dtype()?.is_none() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Steps(stored) => {
                let mut steps = Vec::new();
                stored.for_each_step(|step| {
                    steps.push(Node::Feature(step));
                    Ok(())
                })?;
                SeqDeserializer::new(steps.into_iter()).deserialize_seq(visitor)
            }
            Self::Feature(stored) => match &List::decode(stored)? {
                List::Strings(strings) if strings.len() == 1 => {
                    let mut items = StringOrBytes { string: Some(&strings[0]), bytes: [].iter() };
                    let value = visitor.visit_seq(&mut items)?;
                    items.check_all_read().map(|()| value)
                }
                list => SeqDeserializer::new(list.nodes()).deserialize_seq(visitor),
            },
            Self::String(bytes) | Self::OnlyString(bytes, _) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_seq(visitor)
            }
            other => Err(Fault::invalid_type(other.unexpected(), &visitor)),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let none = Keys::new();
        let keys = self.group(&none, &visitor)?;
        let mut names = keys.keys().map(|key| text(key)).collect::<Result<Vec<_>>>()?;
        names.sort_unstable();
        visitor.visit_map(Members { keys, names: names.iter(), next: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let none = Keys::new();
        let keys = self.group(&none, &visitor)?;
        visitor.visit_map(Members { keys, names: names.iter(), next: None })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.scalar(|node| match node {
            Node::String(name) => visitor.visit_enum(text(name)?.into_deserializer()),
            other => Err(Fault::invalid_type(other.unexpected(), &"the name of a variant")),
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

impl IntoDeserializer<'_, Fault> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| Fault::custom(format_args!("expected text: {error}")))
}

/// The items of a list with one string: that string, or its bytes. See [`Node::OnlyString`].
struct StringOrBytes<'a> {
    string: Option<&'a [u8]>,
    bytes: std::slice::Iter<'a, u8>,
}

impl StringOrBytes<'_> {
    fn check_all_read(&self) -> Result<()> {
        match self.bytes.len() + usize::from(self.string.is_some()) {
            0 => Ok(()),
            extra => {
                Err(error!(WrongLength, "the feature has {extra} more values than the field")
                    .into())
            }
        }
    }
}

impl<'de> SeqAccess<'de> for StringOrBytes<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(string) = self.string.take() else {
            return self
                .bytes
                .next()
                .map(|byte| seed.deserialize(byte.into_deserializer()))
                .transpose();
        };
        let wants_bytes = Cell::new(false);
        let first = seed.deserialize(Node::OnlyString(string, &wants_bytes))?;
        if wants_bytes.get() {
            self.bytes = string.iter();
            return Ok(self.bytes.next().map(|_| first));
        }
        Ok(Some(first))
    }
}

/// Those of `names` that the record has, as a key or as a group of keys.
struct Members<'a, 'n> {
    keys: &'a Keys<'a>,
    names: std::slice::Iter<'n, &'n str>,
    next: Option<(&'n str, Member<'a>)>,
}

enum Member<'a> {
    Key(Node<'a>),
    Group(Keys<'a>),
}

impl<'de> MapAccess<'de> for Members<'_, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next = self.names.find_map(|&name| match self.keys.get(name.as_bytes()) {
            Some(&node) => Some((name, Member::Key(node))),
            None => Some(below(self.keys, name))
                .filter(|keys| !keys.is_empty())
                .map(|keys| (name, Member::Group(keys))),
        });
        self.next.as_ref().map(|(name, _)| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (name, member) = self.next.take().ok_or_else(|| Fault::custom("a value has no key"))?;
        let value = match member {
            Member::Key(node) => seed.deserialize(node),
            Member::Group(keys) => seed.deserialize(Node::Group(&keys)),
        };
        value.map_err(|fault| fault.in_field(name))
    }
}
