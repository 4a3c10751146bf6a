//! PNG, with channels converted as TensorFlow has libpng convert them.

use std::io::Cursor;

use png::{BitDepth, ColorType, DecodingError, Info, Limits, Reader, Transformations};

use super::{Format, Header, Sample, Window};
use crate::{Buffer, Bytes, Dense, Error, Result, error};

/// What the decoder may allocate for rows and metadata.
const WORKING_BYTES: usize = 64 << 20;
/// The shares of red, green and blue in grey, of 2^15.
const GREY_WEIGHTS: [u32; 3] = [9797, 19_234, 3737];

type Png<'a> = Reader<Cursor<&'a [u8]>>;

pub(super) fn header(encoded: &[u8]) -> Result<Header> {
    let reader = open(encoded)?;
    let info = reader.info();
    let channels = match info.color_type {
        ColorType::Indexed => 3 + usize::from(info.trns.is_some()),
        direct => direct.samples(),
    };
    let (height, width) = (info.height as usize, info.width as usize);
    let bits = (info.bit_depth as u8).max(8);
    Ok(Header { format: Format::Png, height, width, channels, bits })
}

pub(super) fn decode<T: Sample>(
    encoded: &[u8],
    window: Window,
    channels: usize,
    out: &mut [T],
) -> Result<()> {
    let mut reader = open(encoded)?;
    let conversion = Conversion::new(&reader, channels);
    let out_rows = out.chunks_exact_mut(window.width * channels);
    let &Info { interlaced, width, .. } = reader.info();

    if interlaced {
        let sizes = reader.output_buffer_size().zip(reader.output_line_size(width));
        let (len, row_len) = sizes.ok_or_else(|| damaged(DecodingError::LimitsExceeded))?;
        let mut whole = Buffer::stale(len);
        reader.next_frame(&mut whole).map_err(damaged)?;
        for (out, row) in out_rows.zip(whole.chunks_exact(row_len).skip(window.top)) {
            conversion.apply(row, window, out);
        }
        return reader.finish().map_err(damaged);
    }
    let cut = || error!(BadImage, "the PNG has too few rows");
    for _ in 0..window.top {
        reader.next_row().map_err(damaged)?.ok_or_else(cut)?;
    }
    for out in out_rows {
        conversion.apply(reader.next_row().map_err(damaged)?.ok_or_else(cut)?.data(), window, out);
    }
    // Only the checksum at the end of their chunk vouches for the rows.
    reader.finish().map_err(damaged)
}

/// Encodes an image of shape `[height, width, channels]`, with up to four channels, without loss.
///
/// ```
/// use feedrace::image::{Decoder, encode_png};
///
/// let depths = feedrace::Dense::<u16>::new([1, 2, 1], [500, 40_000])?;
/// assert_eq!(Decoder::new().decode::<u16>(&encode_png(&depths)?)?, depths);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn encode_png<T: Sample>(image: &Dense<T>) -> Result<Bytes> {
    use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    const LONGEST: usize = i32::MAX as usize;
    let &[height @ 1..=LONGEST, width @ 1..=LONGEST, channels @ 1..=4] = image.shape() else {
        return Err(error!(
            WrongShape,
            "expected [height, width, 1 to 4], found {:?}",
            image.shape()
        ));
    };
    let big_endian =
        |&sample: &T| (sample.into() as u16).to_be_bytes().into_iter().skip(2 - size_of::<T>());
    let samples: Vec<u8> = image.as_slice().iter().flat_map(big_endian).collect();
    let mut encoded = Vec::new();
    let mut encoder = png::Encoder::new(&mut encoded, width as u32, height as u32);
    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
    encoder.set_depth(if size_of::<T>() == 1 { BitDepth::Eight } else { BitDepth::Sixteen });
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&samples));
    written.map_err(|fault| error!(InvalidArgument, "cannot encode a PNG: {fault}"))?;
    Ok(encoded.into())
}

fn open(encoded: &[u8]) -> Result<Png<'_>> {
    let limits = Limits { bytes: WORKING_BYTES };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(encoded), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(Transformations::EXPAND);
    let reader = decoder.read_info().map_err(damaged)?;
    // The reader would panic on this when it comes to the first row.
    let Info { color_type, palette, .. } = reader.info();
    let is_cut = palette.as_ref().is_some_and(|palette| !palette.len().is_multiple_of(3));
    if is_cut && *color_type == ColorType::Indexed {
        return Err(error!(BadImage, "damaged PNG: its palette ends within a colour"));
    }
    Ok(reader)
}

fn damaged(fault: DecodingError) -> Error {
    match fault {
        DecodingError::IoError(_) => error!(BadImage, "the PNG is cut short"),
        DecodingError::LimitsExceeded => {
            error!(Limit, "the PNG's rows and metadata need more than {WORKING_BYTES} bytes")
        }
        other => error!(BadImage, "damaged PNG: {other}"),
    }
}

/// From the rows that the reader gives to those that are wanted.
struct Conversion {
    from: usize,
    bits: usize,
    to: usize,
    gamma: Option<Gamma>,
}

impl Conversion {
    fn new(reader: &Png<'_>, to: usize) -> Self {
        let (colors, depth) = reader.output_color_type();
        let from = colors.samples();
        let is_weighed = from >= 3 && to < 3 && depth == BitDepth::Eight;
        let gamma = reader.info().gamma().filter(|_| is_weighed);
        Self {
            from,
            bits: depth as usize,
            to,
            gamma: gamma.and_then(|g| Gamma::new(g.into_value())),
        }
    }

    fn apply<T: Sample>(&self, row: &[u8], window: Window, out: &mut [T]) {
        let Self { from, bits, to, .. } = *self;
        let row = &row[window.left * from * bits / 8..][..window.width * from * bits / 8];
        match T::as_bytes(out) {
            Some(out) if bits == 8 && from == to => out.copy_from_slice(row),
            _ if bits == 8 => self.convert(row, |&byte| widen(byte), out),
            _ => self.convert(row.as_chunks().0, |&pair| u16::from_be_bytes(pair), out),
        }
    }

    fn convert<S, T: Sample>(&self, row: &[S], wide: impl Fn(&S) -> u16, out: &mut [T]) {
        let Self { from, to, .. } = *self;
        if from == to {
            return out.iter_mut().zip(row).for_each(|(out, s)| *out = T::from_u16(wide(s)));
        }
        for (out, pixel) in out.chunks_exact_mut(to).zip(row.chunks_exact(from)) {
            let rgb = [0, 1, 2].map(|channel| wide(&pixel[if from < 3 { 0 } else { channel }]));
            if to < 3 {
                out[0] = T::from_u16(self.grey(rgb));
            } else {
                out[..3].copy_from_slice(&rgb.map(T::from_u16));
            }
            if to % 2 == 0 {
                let alpha = if from % 2 == 0 { wide(&pixel[from - 1]) } else { u16::MAX };
                out[to - 1] = T::from_u16(alpha);
            }
        }
    }

    fn grey(&self, rgb @ [red, green, blue]: [u16; 3]) -> u16 {
        let weigh = |rgb: [u32; 3]| (0..3).map(|at| rgb[at] * GREY_WEIGHTS[at]).sum::<u32>();
        let round = |sum: u32| (sum + (1 << 14)) >> 15;
        let bytes = rgb.map(|wide| wide >> 8);
        match &self.gamma {
            _ if red == green && green == blue => red,
            _ if self.bits == 16 => round(weigh(rgb.map(u32::from))) as u16,
            None => widen((weigh(bytes.map(u32::from)) >> 15) as u8),
            Some(gamma) => {
                let light = weigh(bytes.map(|byte| gamma.to_light[usize::from(byte)].into()));
                widen(gamma.from_light[round(light) as usize])
            }
        }
    }
}

fn widen(byte: u8) -> u16 {
    u16::from_ne_bytes([byte; 2])
}

/// Where a file states its gamma, colours are mixed to grey as amounts of light.
struct Gamma {
    to_light: [u8; 256],
    from_light: [u8; 256],
}

impl Gamma {
    fn new(gamma: f32) -> Option<Self> {
        let table = |power: f64| {
            std::array::from_fn(|byte| (255.0 * (byte as f64 / 255.0).powf(power)).round() as u8)
        };
        let gamma = f64::from(gamma);
        (gamma > 0.0 && (gamma - 1.0).abs() > 0.05)
            .then(|| Self { to_light: table(gamma.recip()), from_light: table(gamma) })
    }
}
