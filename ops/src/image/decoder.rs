//! Encoded images to tensors.

use super::{Draw, Format, Header, Recipe, Sample, Window, jpeg, png};
use crate::{Buffer, Bytes, Dense, Result, element_count, ensure};

/// The most pixels that an image may have, unless [`Decoder::max_pixels`] allows more.
pub const MAX_PIXELS: usize = 1 << 27;

/// Decodes JPEG and PNG to tensors of shape `[height, width, channels]`.
///
/// ```
/// use feedrace::image::{Decoder, encode_png};
/// use feedrace::prelude::*;
///
/// let png = encode_png(&Dense::<u8>::new([2, 2, 1], [1, 2, 3, 4])?)?;
/// assert_eq!(Decoder::new().channels(3).decode::<u8>(&png)?.shape(), [2, 2, 3]);
/// assert_eq!(Decoder::new().decode_window::<u8>(&png, [1, 0, 1, 2])?.as_slice(), [3, 4]);
///
/// let frames = Dense::<Bytes>::vector([&png[..], b"", &png[..]]);
/// let frames = Decoder::new().empty_as_zeros().decode_all::<u8>(&frames)?;
/// assert_eq!(frames.as_slice(), [1, 2, 3, 4, 0, 0, 0, 0, 1, 2, 3, 4]);
/// assert_eq!(Decoder::new().max_pixels(3).decode::<u8>(&png).unwrap_err().kind(), ErrorKind::Limit);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Decoder {
    pub(super) channels: Option<usize>,
    pub(super) size: Option<[usize; 2]>,
    max_pixels: usize,
    empty_as_zeros: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { channels: None, size: None, max_pixels: MAX_PIXELS, empty_as_zeros: false }
    }
}

impl Decoder {
    /// A decoder that gives each image's own channels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Converts to 1 channel (grey), 2 (with alpha), 3 (RGB) or 4 (RGBA). 0 keeps the image's own.
    pub fn channels(self, channels: usize) -> Self {
        Self { channels: (channels > 0).then_some(channels), ..self }
    }

    /// Refuses images of any other height and width.
    pub fn expect_size(self, size: [usize; 2]) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Refuses images of more pixels than this, before allocating. The default is [`MAX_PIXELS`].
    pub fn max_pixels(self, max_pixels: usize) -> Self {
        Self { max_pixels, ..self }
    }

    /// Among several images, takes an empty string for padding, and gives zeros for it.
    pub fn empty_as_zeros(self) -> Self {
        Self { empty_as_zeros: true, ..self }
    }

    /// Decodes one image, to `u8` or `u16` whatever its own depth.
    ///
    /// # Errors
    ///
    /// [`BadImage`](crate::ErrorKind::BadImage) if it is damaged or cut short, and
    /// [`Limit`](crate::ErrorKind::Limit) if it has too many pixels.
    pub fn decode<T: Sample>(&self, encoded: &[u8]) -> Result<Dense<T>> {
        let image = self.open(encoded)?;
        image.decode(Window::whole(image.header.size()))
    }

    /// Gives the same pixels as [`decode`](Self::decode) has in `window`, for less work.
    ///
    /// Damage below the window's last row may go unnoticed.
    pub fn decode_window<T: Sample>(
        &self,
        encoded: &[u8],
        window: impl Into<Window>,
    ) -> Result<Dense<T>> {
        let image = self.open(encoded)?;
        image.decode(window.into().inside(image.header.size())?)
    }

    /// Decodes a tensor of images of one shape, whose three dimensions follow the tensor's own.
    ///
    /// An image that appears several times is decoded once.
    pub fn decode_all<T: Sample>(&self, encoded: &Dense<Bytes>) -> Result<Dense<T>> {
        Recipe::from(*self).dtype(T::DTYPE).decode(encoded, Draw::default)?.into_dense()
    }

    pub(super) fn check(&self) -> Result<()> {
        let channels = self.channels.unwrap_or_default();
        ensure!(channels <= 4, InvalidArgument, "an image has up to 4 channels, not {channels}");
        Ok(())
    }

    pub(super) fn is_padding(&self, frame: &[u8]) -> bool {
        self.empty_as_zeros && frame.is_empty()
    }

    /// Reads and checks the header.
    pub(super) fn open<'a>(&self, encoded: &'a [u8]) -> Result<Opened<'a>> {
        self.check()?;
        let mut header = Header::read(encoded)?;
        let Header { format, height, width, .. } = header;
        header.channels = self.channels.unwrap_or(header.channels);
        ensure!(
            height.saturating_mul(width) <= self.max_pixels,
            Limit,
            "a {format} of {height}x{width} has more than the {} pixels allowed",
            self.max_pixels
        );
        if let Some([rows, columns]) = self.size {
            ensure!(
                header.size() == [rows, columns],
                WrongShape,
                "expected an image of {rows}x{columns}, found {height}x{width}"
            );
        }
        ensure!(
            height * width / format.most_pixels_per_byte() <= encoded.len(),
            BadImage,
            "{} bytes are too few for a {format} of {height}x{width}",
            encoded.len()
        );
        Ok(Opened { encoded, header })
    }
}

/// An image within the limits, whose header has the channels that are wanted.
pub(super) struct Opened<'a> {
    encoded: &'a [u8],
    pub(super) header: Header,
}

impl Opened<'_> {
    pub(super) fn decode<T: Sample>(&self, window: Window) -> Result<Dense<T>> {
        let shape = [window.height, window.width, self.header.channels];
        let mut samples = Buffer::stale(element_count(&shape)?);
        self.decode_into(window, &mut samples)?;
        Dense::new(shape, samples)
    }

    pub(super) fn decode_into<T: Sample>(&self, window: Window, out: &mut [T]) -> Result<()> {
        let Header { format, channels, .. } = self.header;
        if format == Format::Png {
            return png::decode(self.encoded, window, channels, out);
        }
        if let Some(bytes) = T::as_bytes(out) {
            return jpeg::decode(self.encoded, window, channels, bytes);
        }
        let mut bytes = Buffer::stale(out.len());
        jpeg::decode(self.encoded, window, channels, &mut bytes)?;
        for (wide, &byte) in out.iter_mut().zip(&bytes) {
            *wide = T::from_u16(u16::from_ne_bytes([byte; 2]));
        }
        Ok(())
    }
}
