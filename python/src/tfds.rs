//! TFDS folders, and the stages that go with them.

use std::ffi::OsStr;
use std::path::PathBuf;

use feedrace::{Fill, Steps};
use pyo3::prelude::*;

use crate::error::{Failure, invalid};
use crate::gil::interruptible;
use crate::plan::Plan;
use crate::structure::spec_to_python;

#[pyclass(frozen, module = "feedrace._native")]
pub(crate) struct Tfds(feedrace::Tfds);

#[pymethods]
impl Tfds {
    /// `paths` are the features to keep, to leave out and to read raw. `order` is the seed of the
    /// files, and the width and the block of the interleave.
    #[new]
    fn new(
        py: Python<'_>,
        name: String,
        data_dir: Option<PathBuf>,
        paths: (Option<Vec<String>>, Vec<String>, Vec<String>),
        decode_images: bool,
        order: (Option<u64>, Option<usize>, usize),
    ) -> Result<Self, Failure> {
        let ((kept, left_out, raw), (seed, width, block)) = (paths, order);
        let all = interruptible(py, move |_| feedrace::Tfds::resolve(&name, data_dir.as_deref()))?;
        let tfds = kept.into_iter().try_fold(all, feedrace::Tfds::select)?;
        let tfds = tfds.without(left_out)?.raw(raw)?;
        let tfds = if decode_images { tfds } else { tfds.keep_images_encoded() };
        let tfds = seed.into_iter().fold(tfds, feedrace::Tfds::shuffle_files);
        let width = width.unwrap_or(tfds.interleave_width());
        Ok(Self(tfds.interleave(width, block)))
    }

    fn facts(&self) -> (&OsStr, &str, &str, &str, &str) {
        let info = self.0.info();
        (info.folder.as_os_str(), &info.name, &info.config, &info.version, &info.description)
    }

    fn splits(&self) -> Vec<(&str, u64)> {
        self.0.info().splits.iter().map(|split| (&*split.name, split.example_count())).collect()
    }

    fn features<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let features = self.0.features().iter();
        features.map(|feature| Ok((feature.path(), spec_to_python(py, &feature.spec())?))).collect()
    }

    fn num_examples(&self, split: &str) -> Result<u64, Failure> {
        Ok(self.0.info().len(split)?)
    }

    fn class_names(&self, py: Python<'_>, path: &str) -> Result<Vec<String>, Failure> {
        Ok(py.detach(|| self.0.info().class_names(self.0.feature(path)?))?)
    }
}

#[pyfunction]
pub(crate) fn tfds_records(tfds: &Tfds, split: &str) -> Plan {
    Plan::of_records(tfds.0.records(split))
}

#[pyfunction]
pub(crate) fn parse_tfds(plan: Plan, tfds: &Tfds) -> Plan {
    Plan::of_tensors(plan.records.parse_tfds(&tfds.0))
}

#[pyfunction]
pub(crate) fn decode_tfds_images(plan: Plan, tfds: &Tfds) -> Plan {
    Plan::of_tensors(plan.tensors.decode_tfds_images(&tfds.0))
}

#[pyfunction]
pub(crate) fn write_tfds_sample(folder: PathBuf) -> Result<(), Failure> {
    Ok(feedrace::tfds::write_sample(&folder)?)
}

/// A window is a path, its first and its last offset, and its fill.
#[pyfunction]
pub(crate) fn steps(
    plan: Plan,
    group: &str,
    windows: Vec<(String, isize, isize, String)>,
    with_episode: bool,
    with_step_number: bool,
) -> Result<Plan, Failure> {
    let mut steps = Steps::within(group);
    for (path, first, last, fill) in windows {
        let fill = match fill.as_str() {
            "zeros" => Fill::Zeros,
            "edge" => Fill::Edge,
            _ => return Err(invalid(r#"a fill must be "zeros" or "edge""#)),
        };
        steps = steps.window(&path, first..=last, fill);
    }
    let steps = if with_episode { steps.with_episode() } else { steps };
    let steps = if with_step_number { steps.with_step_number() } else { steps };
    Ok(Plan::of_tensors(plan.tensors.steps(steps)))
}
