//! One HTML page about a set of files. It has no scripts, and loads nothing.

use std::fmt::{self, Display, Write};
use std::path::PathBuf;

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use feedrace_io::{List, Unpacked, Unpacker};
use feedrace_ops::Result;

use super::{Selection, describe, preview};
use crate::stats::{HEADINGS, Plot};
use crate::target::Outputs;
use crate::words::{self, counted, grouped};
use crate::{Content, Source, Stats, Target};

const IMAGES_PER_KEY: usize = 8;
/// What all the images of a page may take, before base64.
const MOST_IMAGE_BYTES: usize = 24 << 20;
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"#;

impl Source {
    /// Writes a page with the statistics and the schema of all records, and the first `samples`.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Source, Target};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (path, page) = (folder.path().join("train"), folder.path().join("train.html"));
    /// let mut writer = RecordWriter::create(&path)?;
    /// writer.write_message(&Example::new().with("text", "<b>"))?;
    /// writer.finish()?;
    ///
    /// Source::new(&path).view(10, Target::new(&page))?;
    /// assert!(std::fs::read_to_string(page)?.contains("&lt;b&gt;"));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn view(&self, samples: u64, target: Target) -> Result<Vec<PathBuf>> {
        let (mut listed, folder) = (self.list()?, target.scratch_folder());
        let mut outputs = Outputs::new(&listed)?;
        outputs.add_file(target)?;
        listed.spool(&folder)?;

        let title = match listed.inputs.as_slice() {
            [first, _, ..] => {
                format!(
                    "{} and {}",
                    first.name,
                    counted(listed.inputs.len() as u64 - 1, "more file")
                )
            }
            only => only.iter().map(|input| &*input.name).collect(),
        };
        outputs.write_bytes(Overview { title, stats: &listed.stats()? }.to_string().as_bytes())?;

        let first = Selection { limit: Some(samples), ..Selection::default() }.of(&listed);
        let (mut number, mut image_room) = (0, MOST_IMAGE_BYTES);
        for block in listed.map_blocks(first, Ok) {
            block?.unpack(|record| {
                let mut html = String::new();
                record.sort();
                write_sample(record, number, &mut image_room, &mut html).expect("a string grows");
                number += 1;
                outputs.write_bytes(html.as_bytes())
            })?;
        }
        outputs.finish()
    }
}

/// Text that stays text, in an element or an attribute.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            _ => f.write_char(letter),
        })
    }
}

/// All of the page before its sample records.
struct Overview<'a> {
    title: String,
    stats: &'a Stats,
}

impl Display for Overview<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, stats) = (Escaped(&self.title), self.stats);
        writeln!(
            f,
            "{HEAD}\n<title>{title}</title>\n<style>\n{}</style>",
            include_str!("page.css")
        )?;
        writeln!(f, "<h1>{title}</h1>\n<p>{}</p>", stats.headline())?;
        f.write_str(r##"<nav><a href="#schema">Schema</a><a href="#records">Records</a></nav>"##)?;
        for (heading, features) in stats.groups() {
            write!(f, "<h2>{heading}</h2>\n<section><table>\n<tr>")?;
            HEADINGS.iter().try_for_each(|heading| write!(f, "<th>{heading}"))?;
            for (name, feature) in features {
                f.write_str("\n<tr>")?;
                let classes = ["long", "short", "short", "short", "long"];
                for (cell, class) in feature.cells(name, stats.records).iter().zip(classes) {
                    write!(f, r#"<td class="{class}">{}"#, Escaped(cell))?;
                }
                f.write_str("<td>")?;
                feature.plot().map_or(Ok(()), |plot| write_plot(&plot, f))?;
            }
            f.write_str("\n</table></section>\n")?;
        }
        let spec = stats.schema().spec.to_json();
        f.write_str(r#"<h2 id="schema">Schema</h2><details><summary>Spec JSON</summary>"#)?;
        writeln!(f, "<pre>{}</pre></details>", Escaped(&spec))?;
        writeln!(f, r#"<h2 id="records">First records</h2>"#)
    }
}

fn write_plot(plot: &Plot<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str("<figure>")?;
    match plot {
        Plot::Bins { histogram, ends: [low, high] } => {
            let most = histogram.counts.iter().copied().max().unwrap_or(1);
            f.write_str(r#"<div class="bars">"#)?;
            for (bin, &count) in histogram.counts.iter().enumerate() {
                let from = histogram.start + histogram.width * bin as f64;
                let (height, count) = ((100 * count).div_ceil(most), counted(count, "value"));
                write!(f, r#"<i style="height:{height}%" title="{count} from {from}"></i>"#)?;
            }
            write!(f, "</div><figcaption><span>{low}</span><span>{high}</span></figcaption>")?;
        }
        Plot::Commonest(values) => {
            for (value, count) in values {
                let (width, text) = ((80 * count).div_ceil(values[0].1), describe(value, 40));
                write!(f, r#"<div class="share"><i style="width:{width}px"></i>"#)?;
                write!(
                    f,
                    r#"<span class="faint">{}</span> {}</div>"#,
                    grouped(*count),
                    Escaped(&text)
                )?;
            }
        }
    }
    f.write_str("</figure>")
}

fn write_sample(
    record: &Unpacker,
    number: u64,
    image_room: &mut usize,
    html: &mut String,
) -> fmt::Result {
    write!(html, "<details open><summary>Record {number}</summary><section><table>")?;
    for entry in record.entries() {
        let (name, shape) = (words::key(entry.name()), preview::shape(entry));
        write!(html, "\n<tr><td>{}<td class=\"faint\">{shape}", Escaped(&name))?;
        write!(html, r#"<td class="long">{}<br>"#, Escaped(&preview::values(entry, 400)))?;
        for (media_type, image) in images(entry).take(IMAGES_PER_KEY) {
            if let Some(left) = image_room.checked_sub(image.len()) {
                *image_room = left;
                let data = Base64Display::new(image, &BASE64_STANDARD);
                write!(
                    html,
                    r#"<img alt="{}" src="data:{media_type};base64,{data}">"#,
                    Escaped(&name)
                )?;
            }
        }
    }
    html.write_str("\n</table></section></details>\n")
}

fn images(entry: Unpacked<'_>) -> impl Iterator<Item = (&'static str, &[u8])> {
    let lists = entry.lists().filter_map(|list| match list {
        List::Strings(strings) => Some(strings.iter()),
        _ => None,
    });
    lists.flatten().filter_map(|string| Some((Content::of(string).media_type()?, string)))
}
