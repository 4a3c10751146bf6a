//! Opens the part of a file, a pipe or an object that a rank is to read, from where it resumes.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use feedrace_io::storage::{Object, Reader, is_url};
use feedrace_io::{Address, Compression, Decoder, Files, leap_towards};
use feedrace_ops::{Error, Result, ensure, error};

use super::blocks::{Blocks, Feed, NO_SIZE, Start};
use super::extent::Extent;
use super::ranges::Ranges;
use super::supply::Supply;
use super::{Format, unread};
use crate::ranks::Part;
use crate::stage::Pass;

/// Reading through a shorter record costs less than a read, or a request, for its header alone.
const SHORTEST_LEAP: u64 = 2 << 10;
const SHORTEST_REMOTE_LEAP: u64 = 4 << 20;

pub(super) struct Opening<'a> {
    pub(super) path: &'a Path,
    pub(super) format: Format,
    /// The number of the first record that is wanted, unless ranks divide the file.
    pub(super) first: u64,
    pub(super) start: Option<Start>,
    pub(super) pass: &'a Pass,
}

impl Opening<'_> {
    /// Fails only if the file is not as `start` remembers it. Other faults come as an element.
    pub(super) fn open(&self) -> Result<Blocks> {
        let layout = self.pass.division().and_then(|share| share.layout.as_ref());
        let part = layout.and_then(|layout| layout.part(self.path)).unwrap_or(match self.first {
            0 => Part::Whole,
            first => Part::Records { numbers: first..u64::MAX, start: Address::default() },
        });
        let opened = match (&part, self.pass.object(self.path)) {
            (Part::Nothing, _) => Ok(self.ended(None)),
            (_, Some(object)) => self.open_object(object, &part),
            (_, None) => self.open_local(&part),
        };
        let blocks = opened.unwrap_or_else(|fault| self.ended(Some(fault)));
        if self.start.is_some_and(|start| start.size != blocks.size()) {
            let error =
                error!(Checkpoint, "the checkpoint does not fit: this file has changed or is gone");
            return Err(error.in_file(self.path.display()));
        }
        Ok(blocks)
    }

    fn ended(&self, fault: Option<Error>) -> Blocks {
        let mut decoder = Decoder::default();
        fault.into_iter().for_each(|fault| decoder.fail_input(fault));
        decoder.end_input();
        self.blocks(NO_SIZE, decoder, Feed::Nothing, &Part::Whole)
    }

    fn blocks(&self, size: u64, decoder: Decoder, feed: Feed, selected: &Part) -> Blocks {
        let (name, selection) = (self.path.display().to_string(), self.format.selection(selected));
        Blocks::new(name, size, self.format.framing(decoder), feed, selection, self.pass)
    }

    fn open_local(&self, part: &Part) -> Result<Blocks> {
        let Self { path, format, pass, .. } = *self;
        if path == Path::new(Files::STDIN) {
            static IS_TAKEN: AtomicBool = AtomicBool::new(false);
            ensure!(
                !IS_TAKEN.swap(true, Relaxed),
                InvalidArgument,
                "standard input can be read only once"
            );
            let supply = Supply::of_pipe(|| Ok(std::io::stdin()))?;
            return Ok(Blocks::of_stream("<stdin>", supply, format, part, pass));
        } else if !path.metadata()?.is_file() {
            // Even opening a pipe can block, so that is left to its thread.
            let (name, path) = (path.display().to_string(), path.to_owned());
            let supply = Supply::of_pipe(|| std::fs::File::open(path))?;
            return Ok(Blocks::of_stream(&name, supply, format, part, pass));
        }
        let whole = Extent::open(path, pass.take_listed_size(path).unwrap_or(0))?;
        let head = || whole.clone().split_off(Compression::HEAD_LEN).read().0;
        let compression = format.forced_compression().unwrap_or_else(|| format.detect(&head()));
        let (decoder, bytes, selected) =
            self.plan(&**whole.file(), whole.len(), compression, part)?;
        let size = whole.len();
        let feed = match compression {
            Compression::None => Feed::AnyOrder(whole.within(bytes)),
            _ => Feed::InOrder(Supply::File(whole)),
        };
        let may_leap = matches!(format, Format::Records(_)) && unread::is_wanted(pass);
        let start = decoder.address();
        let blocks = self.blocks(size, decoder, feed, selected);
        Ok(if may_leap { blocks.leaping_from(start) } else { blocks })
    }

    fn open_object(&self, object: Object, part: &Part) -> Result<Blocks> {
        let (size, mut reader) = (object.size(), Reader::from(object.clone()));
        let resumed = self.start.filter(|start| start.address.offset > 0);
        let known = self.format.forced_compression().or(resumed.map(|start| start.compression));
        let (decoder, bytes, selected) = match (known, part) {
            (Some(compression), _) => self.plan(reader, size, compression, part)?,
            // The first range tells the compression, with no request for that alone.
            (None, Part::Whole) => (Decoder::new(None), 0..size, part),
            (None, _) => {
                let mut head = Vec::new();
                reader.by_ref().take(Compression::HEAD_LEN as u64).read_to_end(&mut head)?;
                self.plan(reader, size, self.format.detect(&head), part)?
            }
        };
        let supply = Supply::Object(Box::new(Ranges::new(object, bytes, self.pass)));
        Ok(self.blocks(size, decoder, Feed::InOrder(supply), selected))
    }

    /// A decoder, the bytes to feed it, and which of the records in those to keep.
    fn plan<'p>(
        &self,
        mut file: impl Read + std::io::Seek,
        size: u64,
        compression: Compression,
        part: &'p Part,
    ) -> Result<(Decoder, Range<u64>, &'p Part)> {
        let resumed = self.start.map(|start| start.address);
        let (start, end, selected) = match part {
            Part::Fraction { stretch, of } if compression == Compression::None => {
                let mut boundary = |point| self.format.boundary(&mut file, size, (point, *of));
                let start =
                    resumed.map_or_else(|| boundary(stretch.start).map(Address::unnumbered), Ok)?;
                (start, boundary(stretch.end)?, &Part::Whole)
            }
            Part::Records { .. }
                if self.first > 0 && resumed.is_none() && compression == Compression::None =>
            {
                let shortest = if is_url(self.path) { SHORTEST_REMOTE_LEAP } else { SHORTEST_LEAP };
                (leap_towards(file, size, self.first, shortest)?, size, part)
            }
            Part::Records { start, .. } => (resumed.unwrap_or(*start), size, part),
            _ => (resumed.unwrap_or_default(), size, part),
        };
        Ok(match compression {
            Compression::None => {
                (Decoder::plain_file(start, end), start.offset.min(end)..end, selected)
            }
            _ => (Decoder::skipping_to(start, Some(compression)), 0..size, selected),
        })
    }
}
