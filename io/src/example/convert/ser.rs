//! From a serde value to a record.

use bytes::Bytes;
use serde::ser::{self, Error as _, Impossible, Serialize, Serializer};

use super::Fault;
use crate::proto::{Example, Feature, FeatureList, SequenceExample};

type Result<T> = std::result::Result<T, Fault>;

pub(super) fn record<T: Serialize + ?Sized>(value: &T) -> Result<Bytes> {
    let fields = match value.serialize(ToDatum)? {
        Datum::Fields(fields) => fields,
        Datum::List(Feature { kind: None }) => Vec::new(),
        _ => return Err(Fault::custom("only a struct or a map can become a record")),
    };
    let mut message = SequenceExample::new();
    fields.into_iter().try_for_each(|(key, datum)| insert(&mut message, key, datum))?;
    Ok(match message.feature_lists.is_empty() {
        true => Example { features: message.context }.to_bytes(),
        false => message.to_bytes(),
    })
}

fn insert(message: &mut SequenceExample, key: String, datum: Datum) -> Result<()> {
    if message.context.contains_key(&key) || message.feature_lists.contains_key(&key) {
        return Err(Fault::custom("two fields have this key").in_field(&key));
    }
    let feature = match datum {
        Datum::Absent => return Ok(()),
        Datum::Fields(fields) => {
            let nested = |(inner, datum)| insert(message, format!("{key}/{inner}"), datum);
            return fields.into_iter().try_for_each(nested);
        }
        Datum::Steps(steps) => {
            message.feature_lists.insert(key, FeatureList { steps });
            return Ok(());
        }
        Datum::Byte(value) => i64::from(value).into(),
        Datum::Int(value) => value.into(),
        Datum::Float(value) => value.into(),
        Datum::String(value) => value.into(),
        Datum::List(feature) => feature,
    };
    message.context.insert(key, feature);
    Ok(())
}

/// A serialized value, before it has a key.
enum Datum {
    Absent,
    /// An integer alone, but a list of these is one byte string.
    Byte(u8),
    Int(i64),
    Float(f32),
    String(Bytes),
    List(Feature),
    Steps(Vec<Feature>),
    Fields(Vec<(String, Datum)>),
}

struct ToDatum;

macro_rules! as_int {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<Datum> {
            Ok(Datum::Int(value.into()))
        }
    )*};
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Fault::custom(format_args!("a record cannot hold {what}")))
}

const ENUM_WITH_DATA: &str = "an enum variant with data";

impl Serializer for ToDatum {
    type Ok = Datum;
    type Error = Fault;
    type SerializeSeq = Items;
    type SerializeTuple = Items;
    type SerializeTupleStruct = Items;
    type SerializeMap = Fields;
    type SerializeStruct = Fields;
    type SerializeTupleVariant = Impossible<Datum, Fault>;
    type SerializeStructVariant = Impossible<Datum, Fault>;

    as_int!(
        serialize_bool bool, serialize_i8 i8, serialize_i16 i16, serialize_i32 i32,
        serialize_i64 i64, serialize_u16 u16, serialize_u32 u32
    );

    fn serialize_u8(self, value: u8) -> Result<Datum> {
        Ok(Datum::Byte(value))
    }

    fn serialize_u64(self, value: u64) -> Result<Datum> {
        value
            .try_into()
            .map(Datum::Int)
            .or_else(|_| unsupported(&format!("{value}, which is beyond int64")))
    }

    fn serialize_f32(self, value: f32) -> Result<Datum> {
        Ok(Datum::Float(value))
    }

    fn serialize_f64(self, value: f64) -> Result<Datum> {
        if f64::from(value as f32) != value && !value.is_nan() {
            return unsupported(&format!("the f64 {value} exactly; make the field an f32"));
        }
        Ok(Datum::Float(value as f32))
    }

    fn serialize_char(self, value: char) -> Result<Datum> {
        self.collect_str(&value)
    }

    fn serialize_str(self, value: &str) -> Result<Datum> {
        self.serialize_bytes(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<Datum> {
        Ok(Datum::String(Bytes::copy_from_slice(value)))
    }

    fn serialize_none(self) -> Result<Datum> {
        Ok(Datum::Absent)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Datum> {
        match value.serialize(self)? {
            Datum::Absent | Datum::List(Feature { kind: None }) => {
                unsupported("`Some` of something empty, which would read back as `None`")
            }
            datum => Ok(datum),
        }
    }

    fn serialize_unit(self) -> Result<Datum> {
        Ok(Datum::List(Feature::default()))
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Datum> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Datum> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<Datum> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Result<Datum> {
        unsupported(ENUM_WITH_DATA)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<Datum, Fault>> {
        unsupported(ENUM_WITH_DATA)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Result<Impossible<Datum, Fault>> {
        unsupported(ENUM_WITH_DATA)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Items> {
        Ok(Items::Empty)
    }

    fn serialize_tuple(self, _: usize) -> Result<Items> {
        Ok(Items::Empty)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Items> {
        Ok(Items::Empty)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Fields> {
        Ok(Fields(Vec::with_capacity(len.unwrap_or(0))))
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Fields> {
        self.serialize_map(Some(len))
    }
}

/// A sequence, whose first item decides what it becomes.
enum Items {
    Empty,
    Bytes(Vec<u8>),
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Strings(Vec<Bytes>),
    Steps(Vec<Feature>),
}

impl Items {
    fn push(&mut self, item: Datum) -> Result<()> {
        let is_empty = |list: &Feature| list.kind.is_none();
        match (&mut *self, item) {
            (Self::Empty, Datum::Byte(value)) => *self = Self::Bytes(vec![value]),
            (Self::Empty, Datum::Int(value)) => *self = Self::Ints(vec![value]),
            (Self::Empty, Datum::Float(value)) => *self = Self::Floats(vec![value]),
            (Self::Empty, Datum::String(value)) => *self = Self::Strings(vec![value]),
            (Self::Empty, Datum::List(list)) => *self = Self::Steps(vec![list]),
            (Self::Bytes(values), Datum::Byte(value)) => values.push(value),
            (Self::Ints(values), Datum::Int(value)) => values.push(value),
            (Self::Floats(values), Datum::Float(value)) => values.push(value),
            (Self::Strings(values), Datum::String(value)) => values.push(value),
            (Self::Steps(steps), Datum::List(list)) => steps.push(list),
            // An empty `Vec<u8>` looks like any empty list until a neighbour has bytes.
            (Self::Strings(values), Datum::List(list)) if is_empty(&list) => {
                values.push(Bytes::new())
            }
            (Self::Steps(steps), Datum::String(value)) if steps.iter().all(is_empty) => {
                *self = Self::Strings(steps.iter().map(|_| Bytes::new()).chain([value]).collect());
            }
            (_, Datum::Absent) => return unsupported("`None` in a list"),
            (_, Datum::Fields(_)) => {
                return unsupported("a list of structs; use a struct of lists");
            }
            (_, Datum::Steps(_)) => {
                return unsupported("lists nested three deep; use `with_ragged`");
            }
            _ => return unsupported("a list of mixed types"),
        }
        Ok(())
    }

    fn finish(self) -> Datum {
        match self {
            Self::Empty => Datum::List(Feature::default()),
            Self::Bytes(bytes) => Datum::String(bytes.into()),
            Self::Ints(values) => Datum::List(values.into()),
            Self::Floats(values) => Datum::List(values.into()),
            Self::Strings(values) => Datum::List(values.into()),
            Self::Steps(steps) => Datum::Steps(steps),
        }
    }
}

macro_rules! sequences {
    ($($trait:ident $method:ident),*) => {$(
        impl ser::$trait for Items {
            type Ok = Datum;
            type Error = Fault;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                self.push(value.serialize(ToDatum)?)
            }

            fn end(self) -> Result<Datum> {
                Ok(self.finish())
            }
        }
    )*};
}

sequences!(
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field
);

struct Fields(Vec<(String, Datum)>);

impl ser::SerializeMap for Fields {
    type Ok = Datum;
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let Datum::String(key) = key.serialize(ToDatum)? else {
            return unsupported("a map whose keys are not strings");
        };
        self.0.push((String::from_utf8(key.into()).map_err(Fault::custom)?, Datum::Absent));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let (key, datum) = self.0.last_mut().ok_or_else(|| Fault::custom("a value has no key"))?;
        *datum = value.serialize(ToDatum).map_err(|fault| fault.in_field(key))?;
        Ok(())
    }

    fn end(self) -> Result<Datum> {
        // A group with nothing to store leaves a key with no list, to show that it was there.
        let is_empty = self.0.iter().all(|(_, datum)| matches!(datum, Datum::Absent));
        Ok(if is_empty { Datum::List(Feature::default()) } else { Datum::Fields(self.0) })
    }
}

impl ser::SerializeStruct for Fields {
    type Ok = Datum;
    type Error = Fault;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        key: &'static str,
        value: &T,
    ) -> Result<()> {
        self.0.push((key.into(), Datum::Absent));
        ser::SerializeMap::serialize_value(self, value)
    }

    fn end(self) -> Result<Datum> {
        ser::SerializeMap::end(self)
    }
}
