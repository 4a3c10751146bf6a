//! What an encoded image says of itself.

use std::fmt;

use super::{jpeg, png};
use crate::{Result, error};

/// A file format for images.
///
/// ```
/// use feedrace::image::Format;
///
/// assert_eq!(Format::of(b"\x89PNG\r\n\x1a\n"), Some(Format::Png));
/// assert_eq!(Format::of(b"mill race"), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// JPEG, baseline or progressive.
    Jpeg,
    /// PNG.
    Png,
}

impl Format {
    /// The format that the first bytes of `encoded` announce.
    pub fn of(encoded: &[u8]) -> Option<Self> {
        match encoded {
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some(Self::Png),
            _ => None,
        }
    }

    /// What no valid file can exceed.
    pub(super) fn most_pixels_per_byte(self) -> usize {
        match self {
            // A bit for each block, of which a unit of 32x32 pixels has four or more.
            Self::Jpeg => 8 * 256,
            // A bit for each pixel, at deflate's best ratio.
            Self::Png => 8 * 1032,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
        })
    }
}

/// The format and shape of an encoded image, read without decoding a pixel.
///
/// ```
/// use feedrace::image::{Format, Header, encode_png};
///
/// let header = Header::read(&encode_png(&feedrace::Dense::<u16>::zeros([4, 6, 1])?)?)?;
/// assert_eq!((header.format, header.shape(), header.bits), (Format::Png, [4, 6, 1], 16));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The file format.
    pub format: Format,
    /// The number of rows.
    pub height: usize,
    /// The number of columns.
    pub width: usize,
    /// The channels that decoding gives, unless it is asked for others. CMYK gives three.
    pub channels: usize,
    /// The bits of one channel: 8 or 16.
    pub bits: u8,
}

impl Header {
    /// Reads the start of `encoded`.
    ///
    /// # Errors
    ///
    /// [`BadImage`](crate::ErrorKind::BadImage) if that is damaged, or neither JPEG nor PNG.
    pub fn read(encoded: &[u8]) -> Result<Self> {
        match Format::of(encoded) {
            Some(Format::Jpeg) => jpeg::header(encoded),
            Some(Format::Png) => png::header(encoded),
            None => Err(error!(BadImage, "expected a JPEG or PNG, found {}", describe(encoded))),
        }
    }

    /// The shape of the decoded image: height, width and channels.
    pub fn shape(&self) -> [usize; 3] {
        [self.height, self.width, self.channels]
    }

    pub(super) fn size(&self) -> [usize; 2] {
        [self.height, self.width]
    }
}

fn describe(bytes: &[u8]) -> String {
    match bytes {
        [] => "no bytes".into(),
        [b'G', b'I', b'F', b'8', ..] => "a GIF".into(),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "a WebP".into(),
        _ => format!("bytes that start \"{}\"", bytes[..bytes.len().min(12)].escape_ascii()),
    }
}
