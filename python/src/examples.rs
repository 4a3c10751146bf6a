//! Making records of Python values. Keys are stored in sorted order.

use std::borrow::Cow;
use std::ops::Range;

use feedrace::{DType, Element, Result, Tensor, Typed, Values, with_typed};
use feedrace_io::{List, ListBuffers, Packer};
use feedrace_ops::{ensure, error};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::error::Failure;
use crate::{strings, tensor};

#[pyfunction]
pub(crate) fn serialize_example(features: &Bound<'_, PyDict>) -> Result<Vec<u8>, Failure> {
    let mut packer = Packer::default();
    pack_features(features, &mut packer)?;
    Ok(finished(&mut packer))
}

#[pyfunction]
pub(crate) fn serialize_sequence_example(
    context: &Bound<'_, PyDict>,
    feature_lists: &Bound<'_, PyDict>,
) -> Result<Vec<u8>, Failure> {
    let (mut packer, mut lists) = (Packer::default(), Lists::default());
    pack_features(context, &mut packer)?;
    let members = Vec::from_iter(feature_lists);
    let mut members = named(&members)?;
    members.sort_unstable_by_key(|&(name, _)| name);
    for (name, steps) in members {
        pack_steps(steps, &mut lists, &mut packer).map_err(|failure| failure.within(name))?;
        packer.feature_list(name);
    }
    packer.mark_sequence();
    Ok(finished(&mut packer))
}

fn finished(packer: &mut Packer) -> Vec<u8> {
    let mut record = Vec::new();
    packer.finish(&mut record);
    record
}

type Object<'py> = Bound<'py, PyAny>;

fn named<'a, 'py>(
    members: &'a [(Object<'py>, Object<'py>)],
) -> Result<Vec<(&'a str, &'a Object<'py>)>, Failure> {
    let member = |(key, value): &'a (Object<'py>, _)| {
        let not_text = |_| error!(WrongType, "the key {key} of a feature is no str");
        Ok((key.cast::<PyString>().map_err(not_text)?.to_str()?, value))
    };
    members.iter().map(member).collect()
}

fn pack_features(features: &Bound<'_, PyDict>, packer: &mut Packer) -> Result<(), Failure> {
    let (members, mut lists) = (Vec::from_iter(features), Lists::default());
    let mut places = Vec::with_capacity(members.len());
    for (name, value) in named(&members)? {
        let mut levels = Vec::new();
        let place = lists.add(value, &mut levels).map_err(|failure| failure.within(name))?;
        places.push((Cow::from(name), place));
        for (level, place) in levels.into_iter().enumerate() {
            places.push((format!("{name}.row_splits_{level}").into(), place));
        }
    }
    places.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    if let Some([(name, _), _]) = places.array_windows().find(|[(a, _), (b, _)]| a == b) {
        Err(error!(InvalidArgument, "a ragged tensor's splits have this key too").in_feature(name))?;
    }
    places.into_iter().for_each(|(name, place)| packer.feature(&name, lists.get(place)));
    Ok(())
}

fn pack_steps(steps: &Object<'_>, lists: &mut Lists, packer: &mut Packer) -> Result<(), Failure> {
    // A string iterates too, by letters or by bytes.
    let each = steps.try_iter().ok().filter(|_| matches!(strings::borrow(steps), Ok(None)));
    let no_steps = || error!(WrongType, "expected steps, found {}", tensor::type_name(steps));
    for step in each.ok_or_else(no_steps)? {
        let mut levels = Vec::new();
        let place = lists.add(&step?, &mut levels)?;
        if !levels.is_empty() {
            Err(error!(WrongType, "a step cannot be ragged"))?;
        }
        packer.step(lists.get(place));
        lists.0.clear();
    }
    Ok(())
}

/// The values of some lists, each in one of the three dtypes that records hold.
#[derive(Default)]
struct Lists(ListBuffers);

type Place = (Option<DType>, Range<usize>);

impl Lists {
    #[inline]
    fn get(&self, (dtype, range): Place) -> List<'_> {
        self.0.slice(dtype, range)
    }

    /// Adds a value, flat, and to `levels` the places of any row splits.
    fn add(&mut self, value: &Object<'_>, levels: &mut Vec<Place>) -> Result<Place, Failure> {
        let ListBuffers { ints, floats, strings } = &mut self.0;
        let last = |dtype, len: usize| (Some(dtype), len - 1..len);
        let is_sequence = || value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
        Ok(if value.is_instance_of::<PyInt>() {
            ints.push(tensor::integer(value)?);
            last(DType::Int64, ints.len())
        } else if let Some(string) = strings::borrow(value)? {
            strings.push(string);
            last(DType::Bytes, strings.len())
        } else if let Ok(float) = value.cast::<PyFloat>() {
            floats.push(tensor::narrow(float.value())?);
            last(DType::Float32, floats.len())
        } else if value.is_none() || is_sequence() && value.is_empty()? {
            (None, 0..0)
        } else {
            self.add_tensor(tensor::from_python(value)?, levels)?
        })
    }

    fn add_tensor(&mut self, tensor: Tensor, levels: &mut Vec<Place>) -> Result<Place> {
        let ListBuffers { ints, floats, strings } = &mut self.0;
        with_typed!(&tensor, typed => match typed {
            Typed::Dense(_) => {}
            Typed::Ragged(rows) => {
                levels.extend(rows.nested_row_splits().iter().map(|it| copy::<i64>(it, ints)));
            }
            Typed::Sparse(_) => return Err(error!(WrongType, "a record holds no sparse tensor")),
        });
        Ok(match storable(tensor)? {
            Tensor::Int64(typed) => copy::<i64>(typed.values(), ints),
            Tensor::Float32(typed) => copy::<f32>(typed.values(), floats),
            Tensor::Bytes(typed) => copy::<feedrace::Bytes>(typed.values(), strings),
            _ => unreachable!("the tensor is storable"),
        })
    }
}

fn copy<T: Element>(from: &T::Values, to: &mut T::Values) -> Place {
    let start = to.len();
    to.push_range(from, 0..from.len());
    (Some(T::DTYPE), start..to.len())
}

/// The same values in one of the three dtypes that records hold.
fn storable(tensor: Tensor) -> Result<Tensor> {
    match &tensor {
        Tensor::UInt64(typed) => {
            let fits = typed.values().iter().all(|&value| i64::try_from(value).is_ok());
            ensure!(fits, WrongType, "a uint64 value is too large for int64");
        }
        Tensor::Float64(typed) => {
            typed.values().iter().try_for_each(|&wide| tensor::narrow(wide).map(drop))?
        }
        _ => {}
    }
    match tensor.dtype() {
        DType::Int64 | DType::Float32 | DType::Bytes => Ok(tensor),
        DType::Float16 | DType::BFloat16 | DType::Float64 => tensor.cast(DType::Float32),
        _ => tensor.cast(DType::Int64),
    }
}

/// The columns of a table, each of whose rows is an Example.
pub(crate) struct Table(Vec<Column>);

struct Column {
    name: String,
    values: Lists,
    dtype: Option<DType>,
    splits: Vec<i64>,
    is_present: Vec<bool>,
}

impl Table {
    /// A column is its flat values, where each row starts and ends in them, and whether each row
    /// has the feature.
    pub(crate) fn new(mut columns: Vec<(String, [Object<'_>; 3])>) -> Result<Self, Failure> {
        columns.sort_by(|(a, _), (b, _)| a.cmp(b));
        let column = |(name, [flat, splits, is_present]): &(String, [_; 3])| {
            let mut values = Lists::default();
            let added = values.add(flat, &mut Vec::new());
            let (dtype, _) = added.map_err(|failure| failure.within(name))?;
            let splits = tensor::dense::<i64>(splits)?.into_values().into_vec();
            let is_present = tensor::dense::<bool>(is_present)?.into_values().into_vec();
            Ok(Column { name: name.clone(), values, dtype, splits, is_present })
        };
        columns.iter().map(column).collect::<Result<_, Failure>>().map(Self)
    }

    pub(crate) fn pack(&self, row: usize, packer: &mut Packer) {
        for Column { name, values, dtype, splits, .. } in
            self.0.iter().filter(|column| column.is_present[row])
        {
            packer.feature(name, values.get((*dtype, splits[row] as _..splits[row + 1] as _)));
        }
    }
}
