//! Named tensors: what parsing makes of a record or a batch.

use std::iter;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::error::within;
use crate::shape::copied;
use crate::{Dense, Element, Error, Ragged, Result, Sparse, Tensor, Typed, ensure, error};

/// How batching joins the dense tensors of one feature.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stacking {
    /// All must have the same shape.
    #[default]
    Equal,
    /// Their first dimension may differ, and becomes ragged.
    Ragged,
    /// Their first dimension may differ, and is padded to the longest with this scalar.
    Padded(Arc<Tensor>),
}

/// What a name in [`Features`] stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A tensor.
    Tensor(Tensor),
    /// Further features, such as the `context` of a SequenceExample.
    Group(Features),
}

impl<T: Into<Tensor>> From<T> for Value {
    #[inline]
    fn from(tensor: T) -> Self {
        Self::Tensor(tensor.into())
    }
}

impl From<Features> for Value {
    fn from(group: Features) -> Self {
        Self::Group(group)
    }
}

impl Value {
    fn tensor(&self) -> Result<&Tensor> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            Self::Group(_) => Err(not_a_tensor()),
        }
    }

    fn group(&self) -> Result<&Features> {
        match self {
            Self::Tensor(_) => Err(not_a_group()),
            Self::Group(group) => Ok(group),
        }
    }
}

fn not_a_group() -> Error {
    error!(WrongType, "expected a group, found a tensor")
}

fn not_a_tensor() -> Error {
    error!(WrongType, "expected a tensor, found a group")
}

#[derive(Clone, Debug)]
struct Entry {
    /// Short names are inline, so threads that make features share no reference count.
    name: SmolStr,
    value: Value,
    stacking: Stacking,
}

impl Entry {
    /// Compares faster than a `str` does.
    fn name(&self) -> &SmolStr {
        &self.name
    }
}

/// Tensors by name, which may nest in groups. Names are kept in sorted order.
///
/// It serializes as an object of tensor JSON, the form that `feedrace parse` prints.
///
/// ```
/// use feedrace::{Dense, Features, Ragged};
///
/// let mut features = Features::new()
///     .with("label", Dense::scalar(200_i64))
///     .with("words", Ragged::from_rows([vec![1_i64, 3], vec![5]]));
/// assert_eq!(features.dense::<i64>("label")?[0], 200);
/// assert_eq!(features.ragged::<i64>("words")?.row_count(), 2);
///
/// let label: Vec<i64> = features.take("label")?.into_dense()?.into_vec();
/// assert_eq!(label, [200]);
/// assert_eq!(features.names().collect::<Vec<_>>(), ["words"]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Default)]
pub struct Features {
    entries: Vec<Entry>,
}

impl Features {
    /// No features.
    pub fn new() -> Self {
        Self::default()
    }

    /// No features, and room for `capacity`.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity) }
    }

    /// Adds or replaces a tensor or a group.
    #[must_use]
    #[inline]
    pub fn with(mut self, name: impl Into<SmolStr>, value: impl Into<Value>) -> Self {
        self.insert(name, value, Stacking::Equal);
        self
    }

    /// Adds or replaces a tensor or a group, and says how batching joins it with others.
    #[inline]
    pub fn insert(&mut self, name: impl Into<SmolStr>, value: impl Into<Value>, how: Stacking) {
        let entry = Entry { name: name.into(), value: value.into(), stacking: how };
        if self.entries.last().is_none_or(|last| last.name < entry.name) {
            return self.entries.push(entry);
        }
        match self.search(&entry.name) {
            Ok(index) => self.entries[index] = entry,
            Err(index) => self.entries.insert(index, entry),
        }
    }

    /// As [`insert`](Self::insert), for a name that the caller knows to sort after all others.
    #[doc(hidden)]
    #[inline(always)]
    pub fn push_last(&mut self, name: SmolStr, tensor: Tensor, stacking: Stacking) {
        debug_assert!(self.entries.last().is_none_or(|last| last.name < name));
        self.entries.push(Entry { name, value: Value::Tensor(tensor), stacking });
    }

    /// As [`push_last`](Self::push_last), for a dense tensor that the caller must fill.
    ///
    /// It is made in its place, since moving a small tensor takes longer than filling it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn push_unfilled<T: Element>(&mut self, name: &SmolStr, shape: &[usize]) -> &mut T::Values {
        debug_assert!(self.entries.last().is_none_or(|last| last.name < *name));
        self.entries.extend(iter::once_with(
            #[inline(always)]
            || {
                let (name, shape) = (name.clone(), copied(shape));
                let value = Dense::<T> { shape, values: T::Values::default() }.into();
                Entry { name, value, stacking: Stacking::Equal }
            },
        ));
        if let Some(Entry { value: Value::Tensor(tensor), .. }) = self.entries.last_mut()
            && let Some(Typed::Dense(dense)) = T::downcast_mut(tensor)
        {
            return &mut dense.values;
        }
        unreachable!("a dense tensor has just been pushed")
    }

    /// The number of names at this level.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The names at this level.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter().map(|(name, _)| name)
    }

    /// The names at this level, with their values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        self.entries.iter().map(|entry| (entry.name.as_str(), &entry.value))
    }

    /// The tensor or group of that name, if any.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.search(name).ok().map(|index| &self.entries[index].value)
    }

    /// Removes and returns the tensor or group of that name, if any.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.search(name).ok().map(|index| self.entries.remove(index).value)
    }

    /// The tensor of that name.
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.view(name, Value::tensor)
    }

    /// The tensor of that name, to change in place.
    pub fn tensor_mut(&mut self, name: &str) -> Result<&mut Tensor> {
        let index = self.index(name)?;
        match &mut self.entries[index].value {
            Value::Tensor(tensor) => Ok(tensor),
            Value::Group(_) => Err(not_a_tensor().in_feature(name)),
        }
    }

    /// Removes the tensor of that name and returns it, with no copy.
    pub fn take(&mut self, name: &str) -> Result<Tensor> {
        self.tensor(name)?;
        match self.remove(name) {
            Some(Value::Tensor(tensor)) => Ok(tensor),
            _ => unreachable!("the name was just seen to hold a tensor"),
        }
    }

    /// The dense tensor of that name.
    pub fn dense<T: Element>(&self, name: &str) -> Result<&Dense<T>> {
        self.view(name, |value| value.tensor()?.dense())
    }

    /// The sparse tensor of that name.
    pub fn sparse<T: Element>(&self, name: &str) -> Result<&Sparse<T>> {
        self.view(name, |value| value.tensor()?.sparse())
    }

    /// The ragged tensor of that name.
    pub fn ragged<T: Element>(&self, name: &str) -> Result<&Ragged<T>> {
        self.view(name, |value| value.tensor()?.ragged())
    }

    /// The group of that name.
    pub fn group(&self, name: &str) -> Result<&Self> {
        self.view(name, Value::group)
    }

    /// The group of that name, to change in place.
    pub fn group_mut(&mut self, name: &str) -> Result<&mut Self> {
        let index = self.index(name)?;
        match &mut self.entries[index].value {
            Value::Group(group) => Ok(group),
            Value::Tensor(_) => Err(not_a_group().in_feature(name)),
        }
    }

    /// The first dimension of the first tensor, which in a batch is the number of records.
    pub fn batch_size(&self) -> Option<usize> {
        self.iter().find_map(|(_, value)| match value {
            Value::Tensor(tensor) => tensor.row_count(),
            Value::Group(group) => group.batch_size(),
        })
    }

    /// The bytes that all tensors take.
    pub fn byte_size(&self) -> usize {
        let size = |(_, value): (_, &Value)| match value {
            Value::Tensor(tensor) => tensor.byte_size(),
            Value::Group(group) => group.byte_size(),
        };
        self.iter().map(size).sum()
    }

    /// Stacks features with the same names into a batch, each by its [`Stacking`].
    ///
    /// ```
    /// use feedrace::{Dense, Features};
    ///
    /// let [a, b] = [1_i64, 2].map(|x| Features::new().with("x", Dense::scalar(x)));
    /// assert_eq!(Features::stack(&[&a, &b])?.dense::<i64>("x")?.as_slice(), [1, 2]);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack(items: &[&Self]) -> Result<Self> {
        Self::join_columns(items, |_, stacking, column| match column {
            Column::Tensors(tensors) => Tensor::stack(&tensors, stacking).map(Value::from),
            Column::Groups(groups) => Self::stack(&groups).map(Value::from),
        })
    }

    /// Makes one value of all that each name stands for, in features with the same names.
    pub(crate) fn join_columns<'a>(
        items: &[&'a Self],
        mut join: impl FnMut(&str, &Stacking, Column<'a>) -> Result<Value>,
    ) -> Result<Self> {
        let Some(first) = items.first() else { return Ok(Self::new()) };
        for (number, item) in items.iter().enumerate() {
            ensure!(
                item.entries.iter().map(Entry::name).eq(first.entries.iter().map(Entry::name)),
                MissingFeature,
                "cannot stack: item 0 has the features {:?}, but item {number} has {:?}",
                first.names().collect::<Vec<_>>(),
                item.names().collect::<Vec<_>>()
            );
        }
        first.remade(|index, Entry { name, value, stacking }| {
            let values = items.iter().map(|item| &item.entries[index].value);
            let column = match value {
                Value::Tensor(_) => {
                    Column::Tensors(values.map(Value::tensor).collect::<Result<_>>()?)
                }
                Value::Group(_) => Column::Groups(values.map(Value::group).collect::<Result<_>>()?),
            };
            Ok((join(name, stacking, column)?, Stacking::Equal))
        })
    }

    /// The same names, with what `map` makes of each value.
    pub(crate) fn map_values(
        &self,
        map: impl Fn(&Value) -> Result<(Value, Stacking)>,
    ) -> Result<Self> {
        self.remade(|_, entry| map(&entry.value))
    }

    #[inline]
    fn remade(
        &self,
        mut make: impl FnMut(usize, &Entry) -> Result<(Value, Stacking)>,
    ) -> Result<Self> {
        let mut entries = Vec::with_capacity(self.len());
        for (index, entry) in self.entries.iter().enumerate() {
            let (value, stacking) = make(index, entry).map_err(within(&entry.name))?;
            entries.push(Entry { name: entry.name.clone(), value, stacking });
        }
        Ok(Self { entries })
    }

    /// The entries that pass a test, in no more memory than they need.
    pub(crate) fn keeping(self, test: impl Fn(&Value, &Stacking) -> bool) -> Self {
        let is_kept = |entry: &Entry| test(&entry.value, &entry.stacking);
        let mut kept = Self::with_capacity(self.entries.iter().filter(|e| is_kept(e)).count());
        kept.entries.extend(self.entries.into_iter().filter(is_kept));
        kept
    }

    /// These and others, with which they share no name.
    pub(crate) fn beside(mut self, mut others: Self) -> Self {
        self.entries.append(&mut others.entries);
        self.entries.sort_by(|a, b| a.name.cmp(&b.name));
        self
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Value, &Stacking)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), &entry.value, &entry.stacking))
    }

    pub(crate) fn entries_mut(
        &mut self,
    ) -> impl Iterator<Item = (&str, &mut Value, &mut Stacking)> {
        self.entries
            .iter_mut()
            .map(|entry| (entry.name.as_str(), &mut entry.value, &mut entry.stacking))
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.name.as_str().cmp(name))
    }

    fn index(&self, name: &str) -> Result<usize> {
        self.search(name).map_err(|_| {
            const SHOWN: usize = 20;
            let names: Vec<_> = self.names().take(SHOWN).collect();
            let more = if self.len() > SHOWN { " and more" } else { "" };
            error!(MissingFeature, "no such feature; there are {names:?}{more}").in_feature(name)
        })
    }

    fn view<'a, V>(&'a self, name: &str, view: fn(&'a Value) -> Result<V>) -> Result<V> {
        view(&self.entries[self.index(name)?].value).map_err(|error| error.in_feature(name))
    }
}

/// What one name stands for in each of several [`Features`].
pub(crate) enum Column<'a> {
    Tensors(Vec<&'a Tensor>),
    Groups(Vec<&'a Features>),
}

/// Takes the names and their values apart, with no copy.
impl IntoIterator for Features {
    type Item = (SmolStr, Value);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + Send>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.entries.into_iter().map(|entry| (entry.name, entry.value)))
    }
}

/// Compares names and values, and not how they would be stacked.
impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
