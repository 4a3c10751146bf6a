//! Cutting an episode into steps, with windows of their neighbours.

use std::cell::Cell;
use std::fmt;
use std::ops::RangeInclusive;

use smol_str::SmolStr;

use super::step_window::{Fill, Window};
use crate::{
    Dense, ElementSpec, Features, Result, Shape, Sliceable, Stacking, Tensor, TensorSpec, Typed,
    Value, error,
};

const EPISODE: &str = "episode";
const MASKS: &str = "masks";
const NUMBER: &str = "step_number";

/// What `steps` makes of each step of an episode.
///
/// An episode has a group `steps` whose tensors all have a row for each step, as in RLDS. A path
/// names a tensor or a group within that, as `observation/image` does.
///
/// ```
/// use feedrace::prelude::*;
///
/// let rows = Dense::from_iter([1_i64, 2, 3]);
/// let steps = Features::new().with("state", rows.clone()).with("action", rows);
/// let episodes = Dataset::from_tensors(Features::new().with("steps", steps));
///
/// let windows = Steps::new().history("state", 2, Fill::Edge).future("action", 4, Fill::Zeros);
/// let first = episodes.steps(windows).take(1).get_single_element()?;
/// assert_eq!(first.dense::<i64>("state")?.as_slice(), [1, 1]);
/// assert_eq!(first.dense::<i64>("action")?.as_slice(), [1, 2, 3, 0]);
/// assert_eq!(first.group("masks")?.dense::<bool>("state")?.as_slice(), [false, true]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Steps {
    group: SmolStr,
    windows: Vec<Window>,
    has_episode: bool,
    has_number: bool,
}

/// An episode that is ready to be cut.
#[doc(hidden)]
#[derive(Debug)]
pub struct Episode {
    steps: Features,
    rest: Features,
    step_count: usize,
    /// The index of the window of each tensor of `steps`, depth first.
    windows: Vec<Option<usize>>,
}

impl Episode {
    pub fn step_count(&self) -> usize {
        self.step_count
    }
}

impl Default for Steps {
    fn default() -> Self {
        Self::within("steps")
    }
}

impl Steps {
    /// Each step by itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`new`](Self::new), for episodes whose steps are in a group of another name.
    pub fn within(group: &str) -> Self {
        Self { group: group.into(), windows: Vec::new(), has_episode: false, has_number: false }
    }

    /// Gives each step a group `episode`, with all that its episode has beside the steps.
    pub fn with_episode(self) -> Self {
        Self { has_episode: true, ..self }
    }

    /// Gives each step an int64 `step_number`, counted from zero in its episode.
    pub fn with_step_number(self) -> Self {
        Self { has_number: true, ..self }
    }

    /// A [`window`](Self::window) of `len` steps that ends with the step itself.
    pub fn history(self, path: &str, len: usize, fill: Fill) -> Self {
        self.window(path, 1 - isize::try_from(len).unwrap_or(isize::MAX)..=0, fill)
    }

    /// A [`window`](Self::window) of `len` steps that starts with the step itself.
    pub fn future(self, path: &str, len: usize, fill: Fill) -> Self {
        self.window(path, 0..=isize::try_from(len).unwrap_or(isize::MAX) - 1, fill)
    }

    /// Gives the tensors at `path` a first dimension, of the steps at `offsets` from each step.
    ///
    /// The group `masks` has a `bool` vector named `path`, which is true for the steps that are
    /// within the episode. Where paths overlap, the longer one counts.
    pub fn window(mut self, path: &str, offsets: RangeInclusive<isize>, fill: Fill) -> Self {
        self.windows.retain(|window| window.path != path);
        self.windows.push(Window { path: path.into(), offsets, fill });
        self
    }

    /// Checks the windows, and gives the spec of the steps of such episodes.
    #[doc(hidden)]
    pub fn element_spec(&self, episode: &ElementSpec) -> Result<ElementSpec> {
        self.windows.iter().try_for_each(Window::check)?;
        let ElementSpec::Features(features) = episode else { return Ok(ElementSpec::Unknown) };
        let mut rest = features.clone();
        let steps = rest.remove(&*self.group).ok_or_else(|| self.no_steps())?;
        let ElementSpec::Features(names) = &steps else { return Ok(ElementSpec::Unknown) };
        self.check_names(names.keys().map(String::as_str))?;
        let mut found = vec![false; self.windows.len()];
        let mut spec = self.spec_at("", &steps, None, &mut found);
        self.check_found(&found)?;
        if !self.windows.is_empty() {
            let add = |masks: ElementSpec, window: &Window| {
                masks.with(&*window.path, TensorSpec::dense::<bool>([window.len()]))
            };
            spec = spec.with(MASKS, self.windows.iter().fold(ElementSpec::features(), add));
        }
        if self.has_episode {
            spec = spec.with(EPISODE, ElementSpec::Features(rest));
        }
        Ok(if self.has_number { spec.with(NUMBER, ElementSpec::scalar::<i64>()) } else { spec })
    }

    fn spec_at(
        &self,
        prefix: &str,
        spec: &ElementSpec,
        window: Option<usize>,
        found: &mut [bool],
    ) -> ElementSpec {
        match (spec, window) {
            (ElementSpec::Features(members), _) => {
                members.iter().fold(ElementSpec::features(), |all, (name, member)| {
                    let path = format!("{prefix}{name}");
                    let window = self.find(&path, found).or(window);
                    all.with(name, self.spec_at(&(path + "/"), member, window, found))
                })
            }
            (ElementSpec::Tensor(rows), Some(window)) => {
                let shape = Shape::from([self.windows[window].len()]);
                TensorSpec::new(rows.dtype, rows.layout, shape.concatenate(&rows.shape.of_row()))
                    .into()
            }
            _ => spec.unbatched(),
        }
    }

    /// Whether each row of the steps is itself a sequence, as in a batch of episodes.
    #[doc(hidden)]
    pub fn are_nested_in(&self, episode: &ElementSpec) -> bool {
        fn is_nested(spec: &ElementSpec) -> bool {
            match spec {
                ElementSpec::Features(members) => members.values().all(is_nested),
                ElementSpec::Tensor(rows) => matches!(rows.shape.dims(), Some([_, None, ..])),
                _ => false,
            }
        }
        episode.get(&self.group).is_some_and(is_nested)
    }

    /// Readies an episode for [`step`](Self::step).
    #[doc(hidden)]
    pub fn prepare(&self, mut rest: Features) -> Result<Episode> {
        let Some(Value::Group(mut steps)) = rest.remove(&self.group) else {
            return Err(self.no_steps());
        };
        self.check_names(steps.names())?;
        let step_count = steps.prepare_rows().map_err(|error| error.context("in the steps"))?;
        let (mut windows, mut found) = (Vec::new(), vec![false; self.windows.len()]);
        self.assign("", &steps, None, &mut found, &mut windows);
        self.check_found(&found)?;
        if !self.has_episode {
            rest = Features::new();
        }
        [&mut steps, &mut rest].into_iter().for_each(separate_strings);
        Ok(Episode { steps, rest, step_count, windows })
    }

    fn assign(
        &self,
        prefix: &str,
        group: &Features,
        window: Option<usize>,
        found: &mut [bool],
        windows: &mut Vec<Option<usize>>,
    ) {
        for (name, value) in group.iter() {
            let path = format!("{prefix}{name}");
            let window = self.find(&path, found).or(window);
            match value {
                Value::Tensor(_) => windows.push(window),
                Value::Group(group) => self.assign(&(path + "/"), group, window, found, windows),
            }
        }
    }

    /// One of the steps of an episode.
    #[doc(hidden)]
    pub fn step(&self, episode: &Episode, step: usize) -> Result<Features> {
        let (len, tensors_cut) = (episode.step_count, Cell::new(0));
        let mut features = episode.steps.cut(&|rows| match episode.windows
            [tensors_cut.replace(tensors_cut.get() + 1)]
        {
            Some(window) => self.windows[window].cut(rows, step, len),
            None => rows.one_row(step),
        })?;
        if self.has_episode {
            features.insert(EPISODE, episode.rest.clone(), Stacking::Equal);
        }
        if !self.windows.is_empty() {
            let add = |masks: Features, window: &Window| {
                masks.with(window.path.clone(), window.mask(step, len))
            };
            let masks = self.windows.iter().fold(Features::with_capacity(self.windows.len()), add);
            features.insert(MASKS, masks, Stacking::Equal);
        }
        Ok(if self.has_number {
            features.with(NUMBER, Dense::scalar(step as i64))
        } else {
            features
        })
    }

    fn find(&self, path: &str, found: &mut [bool]) -> Option<usize> {
        let index = self.windows.iter().position(|window| window.path == path)?;
        found[index] = true;
        Some(index)
    }

    fn check_found(&self, found: &[bool]) -> Result<()> {
        match self.windows.iter().zip(found).find(|(_, is_found)| !**is_found) {
            Some((Window { path, .. }, _)) => {
                Err(error!(MissingFeature, "the steps have nothing there for a window")
                    .in_feature(path))
            }
            None => Ok(()),
        }
    }

    fn check_names<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Result<()> {
        let added = [
            (EPISODE, self.has_episode),
            (MASKS, !self.windows.is_empty()),
            (NUMBER, self.has_number),
        ];
        match names.find(|&name| added.contains(&(name, true))) {
            Some(name) => Err(error!(InvalidArgument, "the steps have a {name:?} of their own")),
            None => Ok(()),
        }
    }

    fn no_steps(&self) -> crate::Error {
        error!(MissingFeature, "an episode needs this group of steps").in_feature(&self.group)
    }
}

/// The form that checkpoints compare.
impl fmt::Display for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.group)?;
        for Window { path, offsets, fill } in &self.windows {
            write!(f, ", {path:?} {offsets:?} {fill:?}")?;
        }
        let added = [(EPISODE, self.has_episode), (NUMBER, self.has_number)];
        added.iter().filter(|(_, is_set)| *is_set).try_for_each(|(name, _)| write!(f, ", {name}"))
    }
}

/// Lets each frame live for as long as a step holds it, and no longer keep its whole episode.
fn separate_strings(features: &mut Features) {
    for (_, value, _) in features.entries_mut() {
        match value {
            Value::Group(group) => separate_strings(group),
            Value::Tensor(Tensor::Bytes(Typed::Dense(dense))) => dense.values.separate(),
            Value::Tensor(Tensor::Bytes(Typed::Ragged(ragged))) => ragged.flat.values.separate(),
            Value::Tensor(_) => {}
        }
    }
}
