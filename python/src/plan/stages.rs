//! The stages that choose and order elements, whatever they hold.

use feedrace::{Dataset, ElementSpec, Pool, WhenEmpty};
use pyo3::prelude::*;

use super::sources::integers;
use super::{Plan, amount, in_every_form, spec_of};
use crate::error::{Failure, invalid};
use crate::item::Item;
use crate::structure;

/// Defines a function for each stage that keeps the type of its one input.
macro_rules! stages {
    ($($name:ident($($argument:ident: $type:ty),*) => |$dataset:ident| $stage:expr;)*) => {$(
        #[pyfunction]
        pub(crate) fn $name(plan: Plan, $($argument: $type),*) -> Plan {
            in_every_form!(plan, |$dataset| $stage)
        }
    )*};
}

stages! {
    shuffle(size: usize, seed: u64) => |input| input.shuffle(size, seed);
    shuffle_once(size: usize, seed: u64) => |input| input.shuffle_once(size, seed);
    repeat(count: Option<u64>) => |input| input.repeat(count);
    take(count: u64) => |input| input.take(count);
    skip(count: u64) => |input| input.skip(count);
    shard(shards: u64, index: u64) => |input| input.shard(shards, index);
    prefetch(count: Option<usize>) => |input| input.prefetch(amount(count));
    ignore_errors(budget: Option<u64>) => |input| input.ignore_errors(budget);
    for_rank(rank: usize, ranks: usize) => |input| input.for_rank(rank, ranks);
    even(steps: Option<usize>) => |input| input.even(amount(steps));
    epoch(number: u64) => |input| input.epoch(number);
}

#[pyfunction]
pub(crate) fn with_pool(plan: Plan, threads: Option<usize>, memory: Option<usize>) -> Plan {
    let pool = Pool::new(threads.unwrap_or_else(|| Pool::shared().threads()));
    let pool = memory.into_iter().fold(pool, Pool::with_memory_budget);
    in_every_form!(plan, |input| input.with_pool(pool.clone()))
}

#[pyfunction]
pub(crate) fn default_threads() -> usize {
    Pool::shared().threads()
}

#[pyfunction]
pub(crate) fn concatenate(plan: Plan, other: Plan) -> Plan {
    in_every_form!(plan, |input, of| input.concatenate(of(&other)))
}

fn when_empty(stops: bool) -> WhenEmpty {
    if stops { WhenEmpty::Stop } else { WhenEmpty::Drain }
}

fn first(plans: &[Plan]) -> Result<Plan, Failure> {
    plans.first().cloned().ok_or_else(|| invalid("the list of datasets is empty"))
}

#[pyfunction]
pub(crate) fn sample_from_datasets(
    plans: Vec<Plan>,
    weights: Vec<f64>,
    seed: u64,
    stops: bool,
) -> Result<Plan, Failure> {
    if plans.len() != weights.len() {
        return Err(invalid(format_args!("{} datasets need as many weights", plans.len())));
    }
    Ok(in_every_form!(first(&plans)?, |_first, of| {
        let inputs = plans.iter().map(of).zip(weights.iter().copied());
        Dataset::sample_from_datasets(inputs, seed, when_empty(stops))
    }))
}

#[pyfunction]
pub(crate) fn choose_from_datasets(
    plans: Vec<Plan>,
    choices: Plan,
    stops: bool,
) -> Result<Plan, Failure> {
    let choices = integers(choices);
    Ok(in_every_form!(first(&plans)?, |_first, of| {
        Dataset::choose_from_datasets(plans.iter().map(of), choices.clone(), when_empty(stops))
    }))
}

#[pyfunction]
pub(crate) fn zip(plans: Vec<Plan>) -> Result<Plan, Failure> {
    let tuples = |form: fn(&Plan) -> Dataset<Item>, first: &Plan| {
        let start = form(first).convert(ElementSpec::Unknown, |item| Ok(vec![item]));
        let lists = plans[1..].iter().fold(start, |lists, plan| {
            lists.zip(form(plan)).convert(ElementSpec::Unknown, |(mut list, item)| {
                list.push(item);
                Ok(list)
            })
        });
        lists.convert(ElementSpec::Unknown, |list| Ok(Item::Tuple(list)))
    };
    let spec = ElementSpec::Tuple(plans.iter().map(|plan| spec_of(&plan.tensors)).collect());
    let first = first(&plans)?;
    Ok(Plan::of_items(tuples(|plan| plan.items.clone(), &first), tuples(plain, &first), &spec))
}

#[pyfunction]
pub(crate) fn enumerate(plan: Plan, start: i64) -> Plan {
    let spec = ElementSpec::Tuple(vec![ElementSpec::scalar::<i64>(), spec_of(&plan.tensors)]);
    let pair = |(number, item)| Ok(Item::Tuple(vec![Item::Integer(number), item]));
    let numbered =
        |items: Dataset<Item>| items.enumerate(start).convert(ElementSpec::Unknown, pair);
    Plan::of_items(numbered(plan.items.clone()), numbered(plain(&plan)), &spec)
}

#[pyfunction]
pub(crate) fn unique(plan: Plan) -> Plan {
    Plan::of_tensors(plan.tensors.unique_by(|element| serde_json::to_vec(element).ok()))
}

#[pyfunction]
pub(crate) fn ensure_spec(plan: Plan, spec: &Bound<'_, PyAny>) -> Result<Plan, Failure> {
    let spec = structure::wrap_spec(&structure::spec_from_python(spec)?);
    Ok(Plan::of_tensors(plan.tensors.ensure_spec(spec)))
}

/// The elements as items, none of which is a Python object.
pub(super) fn plain(plan: &Plan) -> Dataset<Item> {
    plan.tensors.clone().convert(ElementSpec::Unknown, |element| Ok(Item::Tensors(element)))
}
