//! The stages that call Python functions.

use std::sync::Arc;
use std::task::{Context, ready};

use feedrace::stage::{self, Chunk, Cursor, Input, Pass, Polled, Position};
use feedrace::{Dataset, ElementSpec, Result};
use feedrace_ops::error;
use pyo3::prelude::*;

use super::{Plan, amount, spec_of};
use crate::item::Item;
use crate::worker::{Function, Results};

/// Builds a stage twice: for those who take Python's objects, and for those who need copies.
fn in_both_ways(spec: &ElementSpec, stage: impl Fn(Results) -> Dataset<Item>) -> Plan {
    Plan::of_items(stage(Results::Kept), stage(Results::Copied), spec)
}

pub(super) fn every(results: Dataset<Option<Item>>) -> Dataset<Item> {
    let missing = || error!(InvalidArgument, "the function gave no result");
    results.convert(ElementSpec::Unknown, move |result| result.ok_or_else(missing))
}

#[pyfunction]
pub(crate) fn map(plan: Plan, function: Function) -> Plan {
    in_both_ways(&ElementSpec::Unknown, |way| every(function.over("map", plan.items.clone(), way)))
}

/// As [`map`], over pairs of an element and its own seed.
#[pyfunction]
pub(crate) fn map_seeded(plan: Plan, function: Function, seed: u64) -> Plan {
    let items = plan.items.map_seeded(seed, |item, random| {
        Item::Tuple(vec![item, Item::Integer((random.bits() >> 1) as i64)])
    });
    map(Plan { items, ..plan }, function)
}

#[pyfunction]
pub(crate) fn filter(plan: Plan, function: Function) -> Plan {
    plan.tested(|items, way| function.over("filter", items, way).flatten())
}

#[pyfunction]
pub(crate) fn take_while(plan: Plan, function: Function) -> Plan {
    plan.tested(|items, way| function.over("test", items, way).until_none("take_while"))
}

impl Plan {
    /// Adds a stage that keeps some elements as they are.
    fn tested(&self, stage: impl Fn(Dataset<Item>, Results) -> Dataset<Item>) -> Self {
        in_both_ways(&spec_of(&self.tensors), |way| stage(self.items.clone(), way))
    }
}

/// As [`map`], for a function with a state.
#[pyfunction]
pub(crate) fn scan(plan: Plan, function: Function) -> Plan {
    in_both_ways(&ElementSpec::Unknown, |way| {
        every(function.over("scan", plan.items.clone(), way).then("in_order", Replayed))
    })
}

#[pyfunction]
pub(crate) fn from_generator(function: Function) -> Plan {
    let ticks = Dataset::counter(0, 1).convert(ElementSpec::Unknown, |_| Ok(Item::Integer(0)));
    in_both_ways(&ElementSpec::Unknown, |way| {
        function.over("generator", ticks.clone(), way).then("in_order", Replayed).until_none("end")
    })
}

#[pyfunction]
pub(crate) fn interleave(
    plan: Plan,
    function: Function,
    width: Option<usize>,
    block: usize,
) -> Plan {
    fn form<T: Send + 'static>(
        datasets: Dataset<Item>,
        (width, block): (Option<usize>, usize),
        of: fn(&Plan) -> &Dataset<T>,
    ) -> Dataset<T> {
        datasets.interleave_blocks(amount(width), block, move |item| {
            let Item::Dataset(inner) = item else { unreachable!("the function gives datasets") };
            let dataset = of(&inner.1).clone();
            // Only the Python half of a dataset keeps its functions alive.
            dataset.convert(ElementSpec::Unknown, move |element| {
                let _: &Arc<_> = &inner;
                Ok(element)
            })
        })
    }
    let (datasets, turns) =
        (every(function.over("open", plan.items, Results::Kept)), (width, block));
    Plan {
        items: form(datasets.clone(), turns, |plan| &plan.items),
        tensors: form(datasets.clone(), turns, |plan| &plan.tensors),
        records: form(datasets, turns, |plan| &plan.records),
        batches: None,
    }
}

/// Resumes from the start of its pass, since a checkpoint cannot hold a Python function's state.
struct Replayed<I>(I);

impl<T: Send + 'static> stage::Plan<T> for Replayed<Dataset<T>> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        Ok(Box::new(Replayed(self.0.open(pass, Position::default()))))
    }
}

impl<T: Send> Cursor<T> for Replayed<Input<T>> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let has_more = ready!(self.0.poll_ready(cx, want))?;
        let unmarked: Option<Chunk<T>> = has_more.then(|| self.0.take(usize::MAX));
        Ok(unmarked).into()
    }
}
