//! Examples as columns, with no spec: what a table needs.

use std::collections::BTreeMap;

use feedrace::{Bytes, Dense, Element, Example, Feature, Features, Ragged, Result, Tensor, Values};

/// A group for each key, with its `values` as ragged rows, and whether each record `has` the key.
///
/// A key that has no value in any record has no `values`.
pub(crate) fn of(examples: &[Example]) -> Result<Features> {
    let mut columns = BTreeMap::<&str, Vec<Option<&Feature>>>::new();
    for (row, example) in examples.iter().enumerate() {
        for (name, feature) in example.features.iter() {
            let column = columns.entry(name).or_insert_with(|| vec![None; examples.len()]);
            column[row] = Some(feature);
        }
    }
    columns.into_iter().try_fold(Features::new(), |table, (name, rows)| {
        let has: Dense<bool> = rows.iter().map(Option::is_some).collect();
        let values = values(&rows).map_err(|error| error.in_feature(name))?;
        let column = values.into_iter().fold(Features::new(), |column, v| column.with("values", v));
        Ok(table.with(name, column.with("has", has)))
    })
}

fn values(rows: &[Option<&Feature>]) -> Result<Option<Tensor>> {
    // An empty list does not show its writer's intent, so one with values decides the dtype.
    let Some(first) = rows.iter().flatten().find(|list| len(list) > 0) else { return Ok(None) };
    Ok(Some(match (first.ints(), first.floats()) {
        (Some(_), _) => ragged(rows, Feature::ints)?,
        (_, Some(_)) => ragged(rows, Feature::floats)?,
        _ => ragged::<Bytes>(rows, Feature::strings)?,
    }))
}

fn len(list: &Feature) -> usize {
    let lens = [
        list.ints().map(<[_]>::len),
        list.floats().map(<[_]>::len),
        list.strings().map(<[_]>::len),
    ];
    lens.into_iter().flatten().sum()
}

fn ragged<T: Element>(
    rows: &[Option<&Feature>],
    read: fn(&Feature) -> Option<&[T]>,
) -> Result<Tensor> {
    let (mut values, mut splits) = (T::Values::default(), vec![0]);
    for row in rows {
        if let Some(list) = row.filter(|list| len(list) > 0) {
            let other = || {
                feedrace::error!(
                    WrongType,
                    "some records have {} values, and some others",
                    T::DTYPE
                )
            };
            values.push_elements(read(list).ok_or_else(other)?);
        }
        splits.push(values.len() as i64);
    }
    Ok(Ragged::from_row_splits(Dense::<T>::vector(values), splits)?.into())
}
