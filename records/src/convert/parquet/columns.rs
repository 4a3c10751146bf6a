//! The columns of an Arrow batch, as the keys of records.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use feedrace_io::{List, ListBuffers, Packer};
use feedrace_ops::{Result, ensure, error};

use super::invalid;
use super::leaf::Leaf;
use crate::convert::typing::Stated;

pub(super) fn of(batch: &RecordBatch, stated: &Stated) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
        flatten(field.name(), array, None, &[], stated, &mut columns)?;
    }
    let mut seen = foldhash::HashSet::default();
    if let Some(twice) = columns.iter().find(|column| !seen.insert(&column.name)) {
        return Err(invalid("two columns have this name").in_feature(&twice.name));
    }
    Ok(columns)
}

/// Values, in up to two levels of lists.
pub(super) struct Column {
    pub(super) name: String,
    levels: Vec<Level>,
    leaf: Leaf,
    nulls: Option<NullBuffer>,
}

#[derive(Clone)]
struct Level {
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
}

impl Level {
    fn items(&self, index: usize) -> Option<Range<usize>> {
        let items = self.offsets[index] as usize..self.offsets[index + 1] as usize;
        is_valid(&self.nulls, index).then_some(items)
    }
}

fn is_valid(nulls: &Option<NullBuffer>, index: usize) -> bool {
    nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index))
}

/// Adds the columns of an array. The fields of a struct are named `struct/field`, as in TFDS.
fn flatten(
    name: &str,
    array: &ArrayRef,
    outer_nulls: Option<&NullBuffer>,
    levels: &[Level],
    stated: &Stated,
    columns: &mut Vec<Column>,
) -> Result<()> {
    let nulls = NullBuffer::union(outer_nulls, array.logical_nulls().as_ref());
    match array.data_type() {
        DataType::Struct(fields) => {
            fields.iter().zip(array.as_struct().columns()).try_for_each(|(field, child)| {
                flatten(
                    &format!("{name}/{}", field.name()),
                    child,
                    nulls.as_ref(),
                    levels,
                    stated,
                    columns,
                )
            })
        }
        DataType::List(_) if levels.len() == 2 => {
            Err(error!(WrongType, "records hold lists of lists, and nothing deeper")
                .in_feature(name))
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let levels = [levels, &[Level { offsets: lists.offsets().clone(), nulls }]].concat();
            flatten(name, lists.values(), None, &levels, stated, columns)
        }
        _ => {
            let leaf = Leaf::new(array, stated.get(name, levels.len() == 2));
            let leaf = leaf.map_err(|error| error.in_feature(name))?;
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            columns.push(Column { name: name.into(), levels: levels.into(), leaf, nulls });
            Ok(())
        }
    }
}

impl Column {
    #[inline]
    pub(super) fn pack(
        &self,
        row: usize,
        buffers: &mut ListBuffers,
        packer: &mut Packer,
    ) -> Result<()> {
        let items = match self.levels.first() {
            Some(level) => level.items(row),
            None => is_valid(&self.nulls, row).then_some(row..row + 1),
        };
        match (items, self.levels.get(1)) {
            (None, _) => {}
            (Some(values), None) => packer.feature(&self.name, self.list(values, buffers)?),
            (Some(steps), Some(inner)) => {
                for values in steps.map(|step| inner.items(step)) {
                    packer
                        .step(values.map_or(Ok(List::None), |values| self.list(values, buffers))?);
                }
                packer.feature_list(&self.name);
            }
        }
        Ok(())
    }

    #[inline]
    fn list<'a>(&self, values: Range<usize>, buffers: &'a mut ListBuffers) -> Result<List<'a>> {
        let is_whole =
            self.nulls.as_ref().is_none_or(|nulls| values.clone().all(|at| nulls.is_valid(at)));
        ensure!(is_whole, WrongType, "a list has a null in it, which records cannot hold");
        buffers.clear();
        (self.leaf.append)(values, buffers)?;
        Ok(buffers.all(self.leaf.dtype))
    }
}
