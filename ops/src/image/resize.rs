//! Sizes and kernels for resizing.

use std::f32::consts::PI;
use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, error};

/// How a new pixel is made of the old ones around it, under TensorFlow's names.
///
/// ```
/// use feedrace::image::Method;
///
/// assert_eq!("lanczos3".parse::<Method>()?, Method::Lanczos3);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// The closest pixel, as for a mask of labels. It is never antialiased.
    Nearest,
    /// A triangle over two pixels each way.
    #[default]
    Bilinear,
    /// Keys's cubic over four.
    Bicubic,
    /// A windowed sinc over six.
    Lanczos3,
}

impl Method {
    const ALL: [Self; 4] = [Self::Nearest, Self::Bilinear, Self::Bicubic, Self::Lanczos3];

    pub(super) fn radius(self) -> f32 {
        match self {
            Self::Nearest => 0.5,
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
            Self::Lanczos3 => 3.0,
        }
    }

    /// The weight of a pixel at this distance.
    pub(super) fn weight(self, x: f32) -> f32 {
        match self {
            Self::Nearest => 1.0,
            _ if x >= self.radius() => 0.0,
            Self::Bilinear => 1.0 - x,
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
            Self::Lanczos3 if x <= 1e-3 => 1.0,
            Self::Lanczos3 => 3.0 * (PI * x).sin() * (PI * x / 3.0).sin() / (PI * PI * x * x),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|method| method.to_string() == name).ok_or_else(|| {
            let names = Self::ALL.map(|method| method.to_string()).join(", ");
            error!(InvalidArgument, "no resize method is called {name:?}; there are {names}")
        })
    }
}

/// The arguments of `tf.image.resize`. A plain size converts into one: bilinear, not antialiased.
///
/// ```
/// use feedrace::image::{Draw, Method, Recipe, Resize};
/// use feedrace::prelude::*;
///
/// let halving = Resize::to([1, 2]).method(Method::Bilinear).antialias(true);
/// let row = Dense::<u8>::new([1, 4, 1], [0, 0, 70, 70])?.into();
/// let halved = Recipe::new().resize(halving).transform(&row, Draw::default)?;
/// assert_eq!(halved.dense::<u8>()?.as_slice(), [10, 60]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Resize {
    pub(super) size: [usize; 2],
    pub(super) method: Method,
    pub(super) antialias: bool,
}

impl Resize {
    /// To this height and width.
    pub fn to(size: [usize; 2]) -> Self {
        Self { size, method: Method::default(), antialias: false }
    }

    /// With this kernel.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Whether shrinking widens the kernel, so that every old pixel counts.
    pub fn antialias(self, antialias: bool) -> Self {
        Self { antialias, ..self }
    }
}

impl From<[usize; 2]> for Resize {
    fn from(size: [usize; 2]) -> Self {
        Self::to(size)
    }
}
