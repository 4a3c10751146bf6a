//! Decoding, resizing and augmenting images.
//!
//! [`Header`] reads an image's shape, and [`Decoder`] its pixels. A [`Recipe`] goes from encoded
//! images to a model's input in one step, which decodes no pixel that it would crop away.
//!
//! Sizes are `[height, width]`, and images are `[height, width, channels]`.
//!
//! ```
//! use feedrace::image::{Crop, Draw, Recipe, encode_png};
//! use feedrace::prelude::*;
//!
//! let photo = encode_png(&Dense::<u8>::zeros([48, 64, 3])?)?;
//! let recipe = Recipe::new().crop(Crop::random_resized()).resize([16, 16]).random_flip();
//! let mut random = feedrace::Random::new(7);
//! let input = recipe.decode(&Dense::scalar(photo), || Draw::from(&mut random))?;
//! assert_eq!(input.dense::<u8>()?.shape(), [16, 16, 3]);
//! # Result::<()>::Ok(())
//! ```

mod crop;
mod decoder;
mod draw;
mod frames;
mod header;
mod jitter;
mod jpeg;
mod output;
mod png;
mod recipe;
mod render;
mod resample;
mod resize;
mod sample;
mod window;

pub use self::crop::Crop;
pub use self::decoder::{Decoder, MAX_PIXELS};
pub use self::draw::Draw;
pub use self::header::{Format, Header};
pub use self::jitter::Jitter;
pub use self::png::encode_png;
pub use self::recipe::Recipe;
pub use self::resize::{Method, Resize};
pub use self::sample::Sample;
pub use self::window::Window;
