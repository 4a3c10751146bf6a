//! Builds messages from plain Rust values and from tensors.

use bytes::Bytes;
use feedrace_ops::{Dense, Element, Ragged};
use prost::Message;

use super::proto::{
    BytesList, Example, Feature, FeatureList, FloatList, Int64List, Kind, Map, SequenceExample,
};

/// A value that a [`Feature`] can hold without loss.
///
/// One value, a vector, a slice or an array of them converts into a `Feature`.
///
/// ```
/// use feedrace::Feature;
///
/// assert_eq!(Feature::from(true).ints(), Some(&[1][..]));
/// assert_eq!(Feature::from([0.5, 1.5]).floats(), Some(&[0.5, 1.5][..]));
/// assert_eq!(Feature::from(vec![0xff_u8, 0xd8]).strings().unwrap().len(), 1);
/// ```
pub trait FeatureValue: Sized {
    /// A list of these values.
    fn list(values: Vec<Self>) -> Kind;
}

macro_rules! feature_values {
    ($list:ident: $($type:ty => $convert:expr),* $(,)?) => {$(
        impl FeatureValue for $type {
            fn list(values: Vec<Self>) -> Kind {
                Kind::$list($list { value: values.into_iter().map($convert).collect() })
            }
        }
    )*};
}

feature_values!(Int64List:
    i64 => i64::from, i32 => i64::from, u32 => i64::from, i16 => i64::from, u16 => i64::from,
    bool => i64::from,
);
feature_values!(FloatList: f32 => f32::from);
feature_values!(BytesList:
    Bytes => Bytes::from, String => Bytes::from, Vec<u8> => Bytes::from,
    &[u8] => Bytes::copy_from_slice,
    &str => |text| Bytes::copy_from_slice(text.as_bytes()),
);

impl<V: FeatureValue> From<Vec<V>> for Feature {
    fn from(values: Vec<V>) -> Self {
        Self { kind: Some(V::list(values)) }
    }
}

impl<V: FeatureValue> From<V> for Feature {
    fn from(value: V) -> Self {
        vec![value].into()
    }
}

impl<V: FeatureValue, const N: usize> From<[V; N]> for Feature {
    fn from(values: [V; N]) -> Self {
        Vec::from(values).into()
    }
}

impl<V: FeatureValue + Clone> From<&[V]> for Feature {
    fn from(values: &[V]) -> Self {
        values.to_vec().into()
    }
}

/// The elements, flat. The shape is not stored.
impl<T: Element + FeatureValue> From<&Dense<T>> for Feature {
    fn from(tensor: &Dense<T>) -> Self {
        (0..tensor.len()).map(|index| T::from_item(&tensor[index])).collect::<Vec<_>>().into()
    }
}

impl Feature {
    /// The values, if they are integers.
    pub fn ints(&self) -> Option<&[i64]> {
        if let Some(Kind::Int64List(list)) = &self.kind { Some(&list.value) } else { None }
    }

    /// The values, if they are floats.
    pub fn floats(&self) -> Option<&[f32]> {
        if let Some(Kind::FloatList(list)) = &self.kind { Some(&list.value) } else { None }
    }

    /// The values, if they are byte strings.
    pub fn strings(&self) -> Option<&[Bytes]> {
        if let Some(Kind::BytesList(list)) = &self.kind { Some(&list.value) } else { None }
    }
}

/// The key of a ragged tensor's row splits at one level, counted from the outermost.
pub(crate) fn row_splits_key(name: &str, level: usize) -> String {
    format!("{name}.row_splits_{level}")
}

impl Map<Feature> {
    fn insert_ragged<T: Element + FeatureValue>(&mut self, name: String, tensor: &Ragged<T>) {
        for (level, splits) in tensor.nested_row_splits().iter().enumerate() {
            self.insert(row_splits_key(&name, level), splits.as_slice().into());
        }
        self.insert(name, tensor.flat_values().into());
    }
}

impl Example {
    /// An Example with no features.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a feature.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, feature: impl Into<Feature>) -> Self {
        self.features.insert(key.into(), feature.into());
        self
    }

    /// Adds a ragged tensor: its flat values under `name`, and its row splits under
    /// `name.row_splits_0`, `name.row_splits_1` and so on, outermost first.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let rows = Ragged::from_rows([vec![], vec![1_i64, 3], vec![5]]);
    /// let record = Example::new().with_ragged("rows", &rows).with("label", 200).to_bytes();
    ///
    /// let spec = Spec::new().ragged_levels::<i64>("rows", 1, []);
    /// assert_eq!(Parser::new(&spec)?.parse(&record)?.ragged::<i64>("rows")?, &rows);
    /// # Result::<()>::Ok(())
    /// ```
    #[must_use]
    pub fn with_ragged<T>(mut self, name: impl Into<String>, tensor: &Ragged<T>) -> Self
    where
        T: Element + FeatureValue,
    {
        self.features.insert_ragged(name.into(), tensor);
        self
    }

    /// The serialized record, with its keys in sorted order.
    pub fn to_bytes(&self) -> Bytes {
        self.encode_to_vec().into()
    }
}

impl SequenceExample {
    /// A SequenceExample with no features.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a context feature.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, feature: impl Into<Feature>) -> Self {
        self.context.insert(key.into(), feature.into());
        self
    }

    /// Adds a ragged tensor to the context, as [`Example::with_ragged`] does.
    #[must_use]
    pub fn with_ragged<T>(mut self, name: impl Into<String>, tensor: &Ragged<T>) -> Self
    where
        T: Element + FeatureValue,
    {
        self.context.insert_ragged(name.into(), tensor);
        self
    }

    /// Adds or replaces a feature list.
    #[must_use]
    pub fn with_steps(
        mut self,
        key: impl Into<String>,
        steps: impl IntoIterator<Item: Into<Feature>>,
    ) -> Self {
        let steps = steps.into_iter().map(Into::into).collect();
        self.feature_lists.insert(key.into(), FeatureList { steps });
        self
    }

    /// The serialized record, with its keys in sorted order.
    pub fn to_bytes(&self) -> Bytes {
        self.encode_to_vec().into()
    }
}
