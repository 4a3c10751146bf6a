//! JPEG.

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Format, Header, Window};
use crate::{Result, ensure, error};

pub(super) fn header(encoded: &[u8]) -> Result<Header> {
    let mut decoder = JpegDecoder::new(ZCursor::new(encoded));
    decoder.decode_headers().map_err(|fault| error!(BadImage, "damaged JPEG: {fault}"))?;
    let info = decoder.info().expect("the headers were read");
    let (height, width) = (info.height.into(), info.width.into());
    let channels = if info.components == 1 { 1 } else { 3 };
    Ok(Header { format: Format::Jpeg, height, width, channels, bits: 8 })
}

pub(super) fn decode(
    encoded: &[u8],
    window: Window,
    channels: usize,
    out: &mut [u8],
) -> Result<()> {
    ensure!(channels != 2, InvalidArgument, "a JPEG has no alpha");
    let colors = [ColorSpace::Luma, ColorSpace::LumaA, ColorSpace::RGB, ColorSpace::RGBA];
    let options = DecoderOptions::default().set_strict_mode(true);
    let options = options.jpeg_set_out_colorspace(colors[channels - 1]);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(encoded), options);
    let pixels = decoder.decode().map_err(|fault| error!(BadImage, "damaged JPEG: {fault}"))?;
    let rows = pixels.chunks(header(encoded)?.width * channels).skip(window.top);
    for (out, row) in out.chunks_mut(window.width * channels).zip(rows) {
        out.copy_from_slice(&row[window.left * channels..][..out.len()]);
    }
    Ok(())
}
