//! From records to the tensors that TFDS gives.
//!
//! A [`Parser`] reads the lists that the features are stored in. Each is then given its true shape
//! and dtype, or decoded from its strings.

use std::collections::HashSet;

use feedrace_ops::{Bytes, Error, Features, Result, Stacking, Tensor, Value, ensure, error};

use super::feature::{Branch, Content, Encoding, Feature, branches, unknown_count};
use super::lists::{List, lists_of, narrowed};
use super::packed::Packing;
use super::raw::raw;
use super::shapes::nested;
use crate::{Parser, Spec};

/// Decodes the records of a TFDS folder on one thread. `Tfds::split` runs one on every core.
///
/// ```
/// use feedrace::{Tfds, tfds::Decoder};
///
/// # let folder = feedrace::tfds::sample()?;
/// let reach = Tfds::open(folder.path())?;
/// let record = reach.records("train[:1]").get_single_element()?;
/// let episode = Decoder::new(reach.features())?.decode(&record)?;
/// assert_eq!(episode.group("steps")?.dense::<bool>("is_last")?.as_slice(), [false, false, true]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Decoder {
    features: Vec<Feature>,
    /// Those of each feature.
    lists: Vec<Vec<List>>,
    /// Absent if all features are raw.
    parser: Option<Parser>,
    /// Whether every record gives the same shapes, so that a batch can be parsed as one.
    is_uniform: bool,
}

impl Decoder {
    /// A decoder of these features, and no others.
    ///
    /// # Errors
    ///
    /// [`BadSpec`](feedrace_ops::ErrorKind::BadSpec) if one of them is unsupported.
    pub fn new(features: &[Feature]) -> Result<Self> {
        ensure!(!features.is_empty(), BadSpec, "no feature is left to read");
        let mut features = features.to_vec();
        features.sort_by(|one, other| one.names.cmp(&other.names));
        let lists: Vec<_> = features.iter().map(lists_of).collect::<Result<_>>()?;
        check_distinct(&features, &lists)?;
        let spec = lists.iter().flatten().fold(Spec::new(), |spec, list| list.add_to(spec));
        let parser = spec.outputs().next().map(|_| Parser::new(&spec)).transpose()?;
        let is_uniform = features.iter().all(|feature| {
            let is_fixed = |dims: &[_]| unknown_count(&feature.lengths) + unknown_count(dims) == 0;
            feature.lengths.len() < 2
                && match &feature.content {
                    Content::Tensor { dims, .. } => is_fixed(dims),
                    Content::Image { dims, .. } => is_fixed(dims),
                    _ => false,
                }
        });
        Ok(Self { features, lists, parser, is_uniform })
    }

    /// Decodes one record.
    pub fn decode(&mut self, record: &Bytes) -> Result<Features> {
        let parsed = self.parser.as_mut().map(|parser| parser.parse(record)).transpose()?;
        self.assemble(parsed.unwrap_or_default(), record)
    }

    /// Decodes records into tensors whose first dimension counts them.
    ///
    /// # Errors
    ///
    /// That of the first bad record, with its index as [`Error::record`].
    pub fn decode_batch(&mut self, records: &[Bytes]) -> Result<Features> {
        if let Some(parser) = self.parser.as_mut().filter(|_| self.is_uniform)
            && let Ok(parsed) = parser.parse_batch(records)
            && let Ok(batch) = self.assemble(parsed, &Bytes::new())
        {
            return Ok(batch);
        }
        let decode = |(index, record)| self.decode(record).map_err(|e: Error| e.at_record(index));
        let each: Vec<_> = (0..).zip(records).map(decode).collect::<Result<_>>()?;
        Features::stack(&each.iter().collect::<Vec<_>>())
    }

    fn assemble(&self, mut parsed: Features, record: &Bytes) -> Result<Features> {
        let mut lists = self.lists.iter();
        group(&self.features, 0, &mut |feature| {
            let value = match lists.next().map(Vec::as_slice).unwrap_or_default() {
                [] => raw(&feature.path(), record),
                lists => decode(feature, lists, &mut parsed).map(Value::from),
            };
            value.map_err(|error| error.in_feature(feature.path()))
        })
    }
}

/// Of two sorted features with one name or one key, the second would replace or empty the first.
fn check_distinct(features: &[Feature], lists: &[Vec<List>]) -> Result<()> {
    let mut keys = HashSet::new();
    let mut keys_of_all = lists.iter().flatten().map(|list| list.key.clone());
    let same_name = features.array_windows().find(|[one, next]| next.names.starts_with(&one.names));
    let same_key = || keys_of_all.find(|key| !keys.insert(key.clone()));
    same_name.map(|[one, _]| one.path()).or_else(same_key).map_or(Ok(()), |path| {
        Err(error!(BadSpec, "two features have this name; leave it out").in_feature(path))
    })
}

fn group(
    features: &[Feature],
    depth: usize,
    decode: &mut impl FnMut(&Feature) -> Result<Value>,
) -> Result<Features> {
    let mut decoded = Features::with_capacity(features.len());
    for (name, branch) in branches(features, depth) {
        let value = match branch {
            Branch::Leaf(feature) => decode(feature)?,
            Branch::Group(members) => group(members, depth + 1, decode)?.into(),
        };
        decoded.insert(name, value, Stacking::Equal);
    }
    Ok(decoded)
}

fn decode(feature: &Feature, lists: &[List], parsed: &mut Features) -> Result<Tensor> {
    let (flat, splits) = lists[0].take(parsed)?;
    // The parser knows the length of a sequence only where there are no others within it.
    if let (Some(&Some(length)), Some(outermost)) = (feature.lengths.first(), splits.first()) {
        let found = outermost.len() - 1;
        ensure!(found == length, WrongLength, "expected a sequence of {length}, found {found}");
    }
    let items = match &feature.content {
        Content::Tensor { dtype, encoding: Encoding::None, .. } => narrowed(flat, *dtype)?,
        Content::Tensor { dtype, dims, encoding, .. } => {
            let shapes = lists.get(1).map(|list| list.take(parsed)?.0.into_dense()).transpose()?;
            let packing = Packing { dtype: *dtype, dims, encoding: *encoding };
            packing.unpack(flat.into_dense()?, shapes.as_ref(), feature.varying_rank() > 0)?
        }
        _ => feature.decode_flat_images(flat.dense()?, false)?,
    };
    nested(items, splits)
}
