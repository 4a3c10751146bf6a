//! Datasets whose element type is known only when they are read.
//!
//! What a Python function returns may be parsed next, batched, or handed to the consumer as it is.
//! So a plan holds the pipeline once for each form that its elements can be asked for in, and the
//! next stage takes the one that it needs. Only the one at the end of the chain is ever opened, so
//! a pipeline of built-in stages is the very one that Rust would build, with the same fusion.

pub(crate) mod batching;
pub(crate) mod functions;
pub(crate) mod grouping;
pub(crate) mod sources;
pub(crate) mod stages;
pub(crate) mod storing;

use feedrace::{Amount, Bytes, Cardinality, Compression, Dataset, ElementSpec, Features};
use pyo3::prelude::*;

use crate::error::Failure;
use crate::item::Item;
use crate::structure;

#[pyclass(frozen, from_py_object, module = "feedrace._native")]
#[derive(Clone)]
pub(crate) struct Plan {
    /// For Python: the consumer, or a function.
    pub(crate) items: Dataset<Item>,
    pub(crate) tensors: Dataset<Features>,
    pub(crate) records: Dataset<Bytes>,
    /// Present if the last stage that changed the elements was `batch`.
    batches: Option<Dataset<Vec<Bytes>>>,
}

impl Plan {
    /// `plain` gives the same elements as `items`, without Python objects.
    fn of_items(items: Dataset<Item>, plain: Dataset<Item>, spec: &ElementSpec) -> Self {
        let tensors = plain.clone().convert(structure::wrap_spec(spec), Item::into_tensors);
        let records = plain.convert(ElementSpec::scalar::<Bytes>(), Item::into_record);
        Self { items, tensors, records, batches: None }
    }

    fn of<T: Send + 'static>(
        dataset: Dataset<T>,
        item: impl Fn(T) -> Item + Send + Sync + 'static,
    ) -> Self {
        let spec = spec_of(&dataset);
        let items = dataset.convert(ElementSpec::Unknown, move |element| Ok(item(element)));
        Self::of_items(items.clone(), items, &spec)
    }

    pub(crate) fn of_records(records: Dataset<Bytes>) -> Self {
        Self { records: records.clone(), ..Self::of(records, Item::Record) }
    }

    pub(crate) fn of_tensors(tensors: Dataset<Features>) -> Self {
        Self { tensors: tensors.clone(), ..Self::of(tensors, Item::Tensors) }
    }
}

fn spec_of<T: Send + 'static>(dataset: &Dataset<T>) -> ElementSpec {
    dataset.element_spec().cloned().unwrap_or_default()
}

/// Adds a stage that works on elements of any type, and leaves them as they are.
///
/// `$of` gives the same form of another plan.
macro_rules! in_every_form {
    ($plan:expr, |$dataset:ident $(, $of:ident)?| $stage:expr) => {{
        macro_rules! form {
            ($input:expr, $get:expr) => {{
                $(let $of = $get;)?
                let $dataset = $input;
                $stage
            }};
        }
        let Plan { items, tensors, records, batches } = $plan;
        Plan {
            items: form!(items, |plan: &Plan| plan.items.clone()),
            tensors: form!(tensors, |plan: &Plan| plan.tensors.clone()),
            records: form!(records, |plan: &Plan| plan.records.clone()),
            batches: batches.map(|batches| form!(batches, Plan::record_batches)),
        }
    }};
}
pub(crate) use in_every_form;

impl Plan {
    fn record_batches(&self) -> Dataset<Vec<Bytes>> {
        let mixed = |_| Err(feedrace_ops::error!(WrongType, "expected a batch of records"));
        self.batches
            .clone()
            .unwrap_or_else(|| self.items.clone().convert(ElementSpec::Unknown, mixed))
    }
}

#[pymethods]
impl Plan {
    /// Raises what shows the pipeline to be wrong before it is read.
    fn check(&self) -> Result<(), Failure> {
        Ok(self.tensors.element_spec().map(drop)?)
    }

    fn element_spec<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        structure::spec_to_python(py, &spec_of(&self.tensors))
    }

    /// In tf.data's code: -1 is infinite, and -2 unknown.
    fn cardinality(&self) -> i128 {
        match self.items.cardinality() {
            Cardinality::Finite(len) => len.into(),
            Cardinality::Infinite => -1,
            Cardinality::Unknown => -2,
        }
    }

    fn is_endless(&self) -> bool {
        self.items.is_endless()
    }

    fn rank(&self) -> Option<(usize, usize)> {
        self.items.rank()
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.items)
    }
}

pub(crate) fn amount(count: Option<usize>) -> Amount {
    count.map_or(Amount::Auto, Amount::Fixed)
}

/// `None` leaves it to the content or the suffix, and `""` is TensorFlow's word for plain.
pub(crate) fn compression(name: Option<&str>) -> feedrace::Result<Option<Compression>> {
    name.map(|name| if name.is_empty() { Ok(Compression::None) } else { name.parse() }).transpose()
}
