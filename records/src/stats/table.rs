//! Statistics in words, for the terminal and for the page.

use std::collections::BTreeMap;
use std::fmt;

use super::summary::Binned;
use super::{Content, FeatureStats, Histogram, Stats, Summary, range};
use crate::look::describe;
use crate::words::{self, aligned, counted, grouped, size, span};

pub(crate) const HEADINGS: [&str; 6] = ["key", "dtype", "present", "length", "values", "histogram"];

/// The picture that tells most about a key.
pub(crate) enum Plot<'a> {
    /// Numbers, or the sizes of byte strings.
    Bins {
        histogram: Histogram<'a>,
        ends: [String; 2],
    },
    Commonest(Vec<(&'a [u8], u64)>),
}

impl Stats {
    pub(crate) fn headline(&self) -> String {
        let payload = if self.sequence_examples > 0 { "SequenceExample" } else { "Example" };
        format!("{}, {}", counted(self.records, payload), size(self.bytes))
    }

    /// The groups of keys that are not empty, with their headings.
    pub(crate) fn groups(&self) -> impl Iterator<Item = (&str, &BTreeMap<String, FeatureStats>)> {
        let first = if self.sequence_examples > 0 { "Context" } else { "Features" };
        let groups = [(first, &self.features), ("Feature lists", &self.feature_lists)];
        groups.into_iter().filter(|(_, group)| !group.is_empty())
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        for (heading, group) in self.groups() {
            let mut rows = vec![HEADINGS.map(String::from)];
            for (name, stats) in group {
                let [name, dtype, present, length, values] = stats.cells(name, self.records);
                let plot = stats.plot().map(|plot| plot.to_string()).unwrap_or_default();
                rows.push([name, dtype, present, length, values, plot]);
            }
            write!(f, "\n{heading}\n{}", aligned("  ", &rows))?;
        }
        Ok(())
    }
}

impl FeatureStats {
    /// The cells under all [`HEADINGS`] but the last.
    pub(crate) fn cells(&self, name: &str, records: u64) -> [String; 5] {
        let dtype = self.dtype_names().unwrap_or_else(|| "no kind".into());
        // Rounding must not turn a few records into none, nor most into all.
        let present = match (1000 * self.present / records, self.present == records) {
            (_, true) => "100%".into(),
            (0, _) => "<0.1%".into(),
            (thousandths, _) => format!("{}.{}%", thousandths / 10, thousandths % 10),
        };
        let [lengths, steps] = [&self.lengths, &self.step_lengths].map(|lengths| {
            let (fewest, most) = range(lengths.as_ref());
            span(fewest, most)
        });
        let length = if self.step_lengths.is_some() {
            format!("{lengths} steps × {steps}")
        } else {
            lengths
        };
        let values = [
            self.ints.as_ref().map(|ints| numbers(ints, i64::to_string)),
            self.floats.as_ref().map(|floats| numbers(floats, |&float| rounded(float.into()))),
            (self.non_finite > 0).then(|| format!("{} not finite", grouped(self.non_finite))),
            self.strings_in_words(),
        ];
        let values = Vec::from_iter(values.into_iter().flatten()).join(", ");
        [words::key(name), dtype, present, length, values]
    }

    fn strings_in_words(&self) -> Option<String> {
        let sizes = self.strings.sizes.as_ref()?;
        let contents = Vec::from_iter(self.strings.contents.keys().map(Content::to_string));
        let detail = match self.strings.distinct() {
            Some(distinct) => format!("{} distinct", distinct.len()),
            None => span(size(sizes.min as u64), size(sizes.max as u64)),
        };
        Some(format!("{}, {detail}", contents.join(" and ")))
    }

    pub(crate) fn plot(&self) -> Option<Plot<'_>> {
        let commonest = self.strings.distinct().filter(|distinct| !distinct.is_empty());
        bins(&self.ints, i64::to_string)
            .or_else(|| bins(&self.floats, |&float| rounded(float.into())))
            .or_else(|| Some(Plot::Commonest(commonest?.into_iter().take(5).collect())))
            .or_else(|| bins(&self.strings.sizes, |&bytes| size(bytes as u64)))
    }
}

fn bins<T: Binned>(summary: &Option<Summary<T>>, show: fn(&T) -> String) -> Option<Plot<'_>> {
    let summary = summary.as_ref().filter(|summary| summary.min < summary.max)?;
    Some(Plot::Bins {
        histogram: summary.histogram(),
        ends: [&summary.min, &summary.max].map(show),
    })
}

fn numbers<T: Binned>(summary: &Summary<T>, show: fn(&T) -> String) -> String {
    let (min, max) = (show(&summary.min), show(&summary.max));
    match summary.min == summary.max {
        true => min,
        false => format!("{min} to {max}, mean {}", rounded(summary.mean)),
    }
}

/// Four significant digits.
fn rounded(number: f64) -> String {
    let scientific = format!("{number:.3e}");
    match scientific.parse::<f64>() {
        Ok(near) if near == 0.0 || (1e-4..1e7).contains(&near.abs()) => (near + 0.0).to_string(),
        _ => scientific,
    }
}

impl fmt::Display for Plot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        match self {
            Self::Bins { histogram: Histogram { counts, .. }, .. } => {
                let most = counts.iter().copied().max().unwrap_or(1);
                let bar = |&count: &u64| BARS[(8 * count).div_ceil(most) as usize];
                f.write_str(&String::from_iter(counts.iter().map(bar)))
            }
            Self::Commonest(values) => {
                let counted =
                    |&(value, count)| format!("{} ×{}", describe(value, 20), grouped(count));
                f.write_str(&Vec::from_iter(values.iter().take(2).map(counted)).join(", "))
            }
        }
    }
}
