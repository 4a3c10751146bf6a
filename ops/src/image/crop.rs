//! Choosing the part of an image to keep.

use super::draw::between;
use super::{Draw, Window};
use crate::{Result, ensure};

/// Which part of an image to keep. A size that the image cannot fill is an error.
///
/// ```
/// use feedrace::image::{Crop, Draw, Window};
///
/// let window = Crop::CentralSquare(0.875).window([256, 320], &Draw::default())?;
/// assert_eq!(window, Window { top: 16, left: 48, height: 224, width: 224 });
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Crop {
    /// This window.
    Window(Window),
    /// This size, from the centre.
    Center([usize; 2]),
    /// This fraction of each side, from the centre, as `tf.image.central_crop`.
    Central(f64),
    /// A square of this fraction of the shorter side, from the centre.
    CentralSquare(f64),
    /// This size, from anywhere.
    Random([usize; 2]),
    /// A random shape from anywhere, to be resized. If ten shapes do not fit, it is the largest
    /// central part with an allowed ratio.
    RandomResized {
        /// The least and the most of the image's area, as fractions. The draw is uniform.
        area: [f64; 2],
        /// The least and the most width over height. The draw is uniform in its logarithm.
        ratio: [f64; 2],
    },
}

impl Crop {
    /// The usual [`RandomResized`](Self::RandomResized): 8% to 100% of the area, at 3:4 to 4:3.
    pub fn random_resized() -> Self {
        Self::RandomResized { area: [0.08, 1.0], ratio: [3.0 / 4.0, 4.0 / 3.0] }
    }

    /// The window that this keeps of an image of `size`.
    pub fn window(&self, size: [usize; 2], draw: &Draw) -> Result<Window> {
        self.check()?;
        let at = |[height, width]: [usize; 2], [top, left]: [usize; 2]| Window {
            top,
            left,
            height,
            width,
        };
        let slack = |kept: [usize; 2]| [0, 1].map(|axis| size[axis].saturating_sub(kept[axis]));
        let central = |kept| at(kept, slack(kept).map(|slack| slack / 2));
        let anywhere = |kept| {
            let slack = slack(kept);
            at(kept, [0, 1].map(|axis| (draw.corner[axis] * (slack[axis] as f64 + 1.0)) as usize))
        };
        let [rows, columns] = size.map(|side| side as f64);
        let window = match *self {
            Self::Window(window) => window,
            Self::Center(kept) => central(kept),
            Self::Central(fraction) => {
                let margin = |side: f64| ((side - side * fraction) / 2.0) as usize;
                central(size.map(|side| side - 2 * margin(side as f64)))
            }
            Self::CentralSquare(fraction) => central([pixels(rows.min(columns) * fraction); 2]),
            Self::Random(kept) => anywhere(kept),
            Self::RandomResized { area, ratio } => {
                let shape = |&[for_area, for_ratio]: &[f64; 2]| {
                    let area = rows * columns * between(area, for_area);
                    let ratio = between(ratio.map(f64::ln), for_ratio).exp();
                    [area / ratio, area * ratio].map(|square| pixels(square.sqrt()))
                };
                let fits = |&[height, width]: &[usize; 2]| height <= size[0] && width <= size[1];
                let largest = [rows.min(columns / ratio[0]), columns.min(rows * ratio[1])];
                let drawn = draw.shapes.iter().map(shape).find(fits);
                drawn.map_or_else(|| central(largest.map(pixels)), anywhere)
            }
        };
        window.inside(size)
    }

    /// The size of the window, if it is the same for every image.
    pub(super) fn size(&self) -> Option<[usize; 2]> {
        match *self {
            Self::Window(window) => Some(window.size()),
            Self::Center(size) | Self::Random(size) => Some(size),
            _ => None,
        }
    }

    pub(super) fn is_random(&self) -> bool {
        matches!(self, Self::Random(_) | Self::RandomResized { .. })
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_range = |[low, high]: [f64; 2], most| 0.0 < low && low <= high && high <= most;
        let makes_sense = match *self {
            Self::Central(fraction) | Self::CentralSquare(fraction) => is_range([fraction; 2], 1.0),
            Self::RandomResized { area, ratio } => is_range(area, 1.0) && is_range(ratio, f64::MAX),
            _ => self.size().is_some_and(|size| !size.contains(&0)),
        };
        ensure!(
            makes_sense,
            InvalidArgument,
            "a crop needs positive numbers, rising ranges and fractions of at most 1, not {self:?}"
        );
        Ok(())
    }
}

impl From<Window> for Crop {
    fn from(window: Window) -> Self {
        Self::Window(window)
    }
}

fn pixels(length: f64) -> usize {
    (length.round() as usize).max(1)
}
