//! A JPEG decoder that does only the work that a window needs.
//!
//! Entropy-coded data must be walked from its start, but the walk stops after the window's last
//! row, and no block outside the window is stored, transformed or coloured. The Rust libraries
//! that promise memory safety cannot do that.
//!
//! The arithmetic is that of libjpeg-turbo as TensorFlow calls it, so the pixels are the same: the
//! fast integer transform, and triangle filters for subsampled colour.

mod bits;
mod color;
mod huffman;
mod idct;
mod pairs;
mod plane;
mod progressive;
mod scan;
mod segments;
mod sequential;
mod upsample;

use self::color::Colors;
use self::plane::Plane;
use self::progressive::Coefficients;
use self::segments::Segments;
use super::{Format, Header, Window};
use crate::{Error, Result, ensure, error};

/// Encoders write about ten. Each may visit every block, at next to no cost in bytes.
const MOST_SCANS: usize = 100;

pub(super) fn header(encoded: &[u8]) -> Result<Header> {
    let frame = Segments::new(encoded).frame()?;
    let [height, width] = frame.size;
    let channels = if frame.components.len() == 1 { 1 } else { 3 };
    Ok(Header { format: Format::Jpeg, height, width, channels, bits: 8 })
}

pub(super) fn decode(
    encoded: &[u8],
    window: Window,
    channels: usize,
    out: &mut [u8],
) -> Result<()> {
    let mut segments = Segments::new(encoded);
    let frame = segments.frame()?;
    let mut next = segments.scan(&frame)?;
    let colors = Colors::of(&frame, segments.hints, channels);
    let plane = |(index, component)| {
        Plane::new(component, (index < colors.planes()).then_some(window), frame.is_progressive)
    };
    let mut planes: Vec<_> = frame.components.iter().enumerate().map(plane).collect();
    let mut coefficients = frame.is_progressive.then(|| Coefficients::new(&frame, &planes));

    let mut scans = 0;
    while let Some(scan) = next {
        scans += 1;
        ensure!(scans <= MOST_SCANS, Limit, "the JPEG has more than {MOST_SCANS} scans");
        for part in scan.parts.iter().filter(|_| scan.has_first_bits()) {
            let table = frame.components[part.component].quantizer;
            planes[part.component].begin(segments.quantizer(table)?);
        }
        match &mut coefficients {
            Some(coefficients) => coefficients.read(&frame, &scan, &planes)?,
            None => sequential::read(&frame, &scan, &mut planes)?,
        }
        next = segments.scan(&frame)?;
    }
    if !planes.iter().all(Plane::has_begun) {
        return Err(damaged("a component has no data"));
    }
    if let Some(coefficients) = coefficients {
        coefficients.transform(&mut planes);
    }
    colors.write(&planes, window, channels, out);
    Ok(())
}

#[cold]
fn damaged(fault: &str) -> Error {
    error!(BadImage, "damaged JPEG: {fault}")
}

#[cold]
fn cut_short() -> Error {
    error!(BadImage, "the JPEG is cut short")
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(fault)) }
}
