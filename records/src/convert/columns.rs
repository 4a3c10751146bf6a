//! The columns that a table needs to hold a set of records.

use std::collections::BTreeMap;

use feedrace_io::{List, Unpacked};
use feedrace_ops::{DType, Result, ensure, error};

use super::reader::Reader;
use crate::source::{Block, has_changed};
use crate::stats::check_key_count;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) is_feature_list: bool,
    pub(super) dtype: Option<DType>,
    /// Whether every list has one value, so that cells need not be lists.
    pub(super) is_scalar: bool,
    pub(super) has_values: bool,
    /// How many of its strings pass the test that the survey was given, and how many fail it.
    pub(super) passed: u64,
    pub(super) failed: u64,
}

/// Reads all records, and gives their columns sorted by name. `test` gets a key and a string.
pub(super) fn survey(reader: &Reader, test: fn(&str, &[u8]) -> bool) -> Result<Vec<Column>> {
    let (mut all, mut has_records) = (BTreeMap::<String, Column>::new(), false);
    for part in reader.map_blocks(move |block| Ok((survey_block(&block, test)?, block)))? {
        let (columns, block) = part?;
        has_records |= !block.records.is_empty();
        for (column, record) in columns {
            match all.get_mut(&column.name) {
                Some(known) => known.merge(&column).map_err(|error| block.locate(error, record))?,
                None => _ = all.insert(column.name.clone(), column),
            }
        }
        check_key_count(all.len())?;
    }
    ensure!(
        !has_records || !all.is_empty(),
        WrongType,
        "the records have no keys to make columns of"
    );
    Ok(all.into_values().collect())
}

/// Each column comes with the first record that shows its dtype.
fn survey_block(block: &Block, test: fn(&str, &[u8]) -> bool) -> Result<Vec<(Column, usize)>> {
    let (mut columns, mut index) = (Vec::new(), 0);
    block.unpack(|record| {
        for entry in record.entries() {
            if entry.number() == columns.len() {
                columns.push((Column::new(entry), index));
            }
            let (column, first) = &mut columns[entry.number()];
            if column.dtype.is_none() {
                *first = index;
            }
            entry.lists().try_for_each(|list| column.add(list, test))?;
        }
        index += 1;
        Ok(())
    })?;
    Ok(columns)
}

impl Column {
    fn new(entry: Unpacked<'_>) -> Self {
        let (name, is_feature_list) = (entry.name().into(), entry.is_feature_list());
        let is_scalar = !is_feature_list;
        Self {
            name,
            is_feature_list,
            dtype: None,
            is_scalar,
            has_values: false,
            passed: 0,
            failed: 0,
        }
    }

    #[inline]
    fn add(&mut self, list: List<'_>, test: fn(&str, &[u8]) -> bool) -> Result<()> {
        self.is_scalar &= list.dtype().is_none() || list.len() == 1;
        self.has_values |= !list.is_empty();
        if let List::Strings(strings) = list {
            let passed = strings.iter().filter(|string| test(&self.name, string)).count();
            self.passed += passed as u64;
            self.failed += (list.len() - passed) as u64;
        }
        self.add_dtype(list.dtype())
    }

    #[inline]
    fn add_dtype(&mut self, dtype: Option<DType>) -> Result<()> {
        let Some(found) = dtype else { return Ok(()) };
        match *self.dtype.get_or_insert(found) {
            earlier if earlier == found => Ok(()),
            earlier => {
                let error =
                    error!(WrongType, "a column has one dtype, but here {found} follows {earlier}");
                Err(error.in_feature(&self.name))
            }
        }
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        if self.is_feature_list != later.is_feature_list {
            let error = error!(WrongType, "a feature and a feature list cannot share a column");
            return Err(error.in_feature(&self.name));
        }
        self.is_scalar &= later.is_scalar;
        self.has_values |= later.has_values;
        self.passed += later.passed;
        self.failed += later.failed;
        self.add_dtype(later.dtype)
    }
}

/// Finds the columns of the entries of one unpacker.
#[derive(Default)]
pub(super) struct Places(Vec<usize>);

impl Places {
    #[inline]
    pub(super) fn of(&mut self, entry: Unpacked<'_>, columns: &[Column]) -> Result<usize> {
        if entry.number() == self.0.len() {
            let place = columns.binary_search_by(|column| column.name.as_str().cmp(entry.name()));
            self.0.push(place.map_err(|_| has_changed())?);
        }
        Ok(self.0[entry.number()])
    }
}
