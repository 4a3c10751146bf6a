//! `group_by_window`: finds keys on the pool, and sorts elements into groups on the serial path.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use feedrace_ops::Result;

use super::Map;
use crate::amount::positive;
use crate::stage::{Held, Holder, Holding, Made};
use crate::{Cardinality, Dataset};

const GROUP_SIZE: &str = "a group's size";

impl<T: Send + 'static> Dataset<T> {
    /// Gathers elements by their key, and gives each group once it has `size`. At the end the
    /// groups that are not full follow, by rising key.
    ///
    /// It holds fewer than `size` elements of each key, so the keys should be few.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let groups = Dataset::range(0..5).group_by_window(2, |n| Ok(n % 2));
    /// let groups: Vec<_> = groups.iter().collect::<Result<_>>()?;
    /// assert_eq!(groups, [(0, vec![0, 2]), (1, vec![1, 3]), (0, vec![4])]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn group_by_window<K: Ord + Send + 'static>(
        self,
        size: usize,
        key: impl Fn(&T) -> Result<K> + Send + Sync + 'static,
    ) -> Dataset<(K, Vec<T>)> {
        let sort = move |element: &T| Ok((key(element)?, size));
        self.group_by(format!("group_by_window({size})"), sort, |_| true)
            .provided(positive(GROUP_SIZE, size))
    }

    /// As [`group_by_window`](Self::group_by_window), where `sort` gives an element's key and the
    /// size at which it completes its group.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let groups = Dataset::range(0..4).group_by_window_with(|n| Ok((n % 2, 1 + *n as usize % 2)));
    /// let groups: Vec<_> = groups.iter().collect::<Result<_>>()?;
    /// assert_eq!(groups, [(0, vec![0]), (0, vec![2]), (1, vec![1, 3])]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn group_by_window_with<K: Ord + Send + 'static>(
        self,
        sort: impl Fn(&T) -> Result<(K, usize)> + Send + Sync + 'static,
    ) -> Dataset<(K, Vec<T>)> {
        self.group_by("group_by_window()".into(), sort, |_| true)
    }

    /// `keeps_rest` says of a key whether its last group is given even if it is not full.
    pub(super) fn group_by<K: Ord + Send + 'static>(
        self,
        label: String,
        sort: impl Fn(&T) -> Result<(K, usize)> + Send + Sync + 'static,
        keeps_rest: impl Fn(&K) -> bool + Copy + Send + Sync + 'static,
    ) -> Dataset<(K, Vec<T>)> {
        let address = move |value| {
            let (key, size) = sort(&value)?;
            Ok(Addressed { key, size: positive(GROUP_SIZE, size)?, value })
        };
        let holder = move || Sorter { open: BTreeMap::new(), full: None, size: 1, keeps_rest };
        let is_infinite = self.cardinality() == Cardinality::Infinite;
        self.unlisted(None, |input| Map::new(input, address))
            .stage(label, |input| Holding(input, holder))
            .divisible()
            .having(if is_infinite { Cardinality::Infinite } else { Cardinality::Unknown })
    }
}

struct Addressed<K, T> {
    key: K,
    size: usize,
    value: T,
}

struct Sorter<K, T, F> {
    open: BTreeMap<K, Vec<Held<T>>>,
    full: Option<(K, Vec<Held<T>>)>,
    /// That of the last element's group.
    size: usize,
    keeps_rest: F,
}

impl<K, T, F> Holder<Addressed<K, T>> for Sorter<K, T, F>
where
    K: Ord + Send + 'static,
    T: Send + 'static,
    F: Fn(&K) -> bool + Send + 'static,
{
    type Output = (K, Vec<T>);

    fn demand(&self, want: usize) -> usize {
        want.saturating_mul(self.size)
    }

    #[inline]
    fn accept(&mut self, element: Held<Addressed<K, T>>) {
        let Held { value: Addressed { key, size, value }, origin, number } = element;
        let mut group = match self.open.entry(key) {
            Entry::Occupied(group) => group,
            Entry::Vacant(place) => place.insert_entry(Vec::new()),
        };
        group.get_mut().push(Held { value, origin, number });
        self.size = size;
        if group.get().len() >= size {
            self.full = Some(group.remove_entry());
        }
    }

    #[inline]
    fn make(&mut self, has_ended: bool) -> Made<Self::Output> {
        let mut rests = std::iter::from_fn(|| has_ended.then(|| self.open.pop_first())?);
        let (key, members) =
            self.full.take().or_else(|| rests.find(|rest| (self.keeps_rest)(&rest.0)))?;
        let (values, origin) = Held::gather(members);
        Some(((key, values), origin))
    }

    fn weigh((_, values): &Self::Output, element: usize) -> usize {
        values.len().saturating_mul(element)
    }

    fn save(&self) -> (Vec<u64>, Vec<u64>) {
        let held = self.open.values().chain(self.full.iter().map(|(_, members)| members)).flatten();
        (held.map(|held| held.number).collect(), Vec::new())
    }

    fn restore(&mut self, held: Vec<Held<Addressed<K, T>>>, _: &[u64]) -> Option<()> {
        held.into_iter().try_for_each(|element| self.full.is_none().then(|| self.accept(element)))
    }
}
