//! Decoding, resizing and augmenting images.

mod decoder;
mod frames;
mod header;
mod jpeg;
mod png;
mod sample;
mod window;

pub use decoder::{Decoder, MAX_PIXELS};
pub use header::{Format, Header};
pub use sample::Sample;
pub use window::Window;
