//! Random changes of colour.

use super::Draw;
use super::draw::between;
use crate::simd::vectorized;
use crate::{Result, ensure};

/// How far colours may change. The changes are those of `tf.image`, in the order of the fields.
///
/// Each is drawn uniformly, and its result is kept between black and white. Alpha is left alone.
///
/// ```
/// use feedrace::image::{Draw, Jitter, Recipe};
/// use feedrace::prelude::*;
///
/// let recipe = Recipe::new().jitter(Jitter { brightness: 0.2, ..Jitter::default() });
/// let grey = Dense::<u8>::new([1, 1, 1], [100])?.into();
/// let darkest = recipe.transform(&grey, || Draw::new(|| 0.0))?;
/// assert_eq!(darkest.dense::<u8>()?.as_slice(), [49]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Jitter {
    /// The most that is added or taken away, as a fraction of white.
    pub brightness: f64,
    /// The distance from each channel's mean is scaled by 1 ± this, and by no less than 0.
    pub contrast: f64,
    /// The saturation is scaled by 1 ± this, and by no less than 0.
    pub saturation: f64,
    /// The most that the hue turns either way, as a fraction of the circle, up to 0.5.
    pub hue: f64,
}

impl Jitter {
    pub(super) fn check(&self) -> Result<()> {
        let Self { brightness, contrast, saturation, hue } = *self;
        let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
        ensure!(
            [brightness, contrast, saturation, hue].into_iter().all(is_amount) && hue <= 0.5,
            InvalidArgument,
            "jitter needs amounts of at least 0, and a hue of at most 0.5, not {self:?}"
        );
        Ok(())
    }

    /// Changes an image whose channels come one after the other, with values up to `white`.
    pub(super) fn apply(&self, planes: &mut [f32], channels: usize, white: f32, draw: &Draw) {
        let offset = |most: f64, share| between([-most, most], share) as f32;
        let factor = |most: f64, share| between([(1.0 - most).max(0.0), 1.0 + most], share) as f32;
        let brightness = offset(self.brightness, draw.jitter[0]) * white;
        let contrast = factor(self.contrast, draw.jitter[1]);
        let saturation = factor(self.saturation, draw.jitter[2]);
        let sixths = 6.0 * offset(self.hue, draw.jitter[3]);

        let len = planes.len() / channels;
        let colors = &mut planes[..if channels < 3 { len } else { 3 * len }];
        vectorized(
            #[inline(always)]
            || {
                for plane in colors.chunks_exact_mut(len) {
                    for value in plane.iter_mut() {
                        *value = (*value + brightness).clamp(0.0, white);
                    }
                    if contrast != 1.0 {
                        let mean = mean(plane);
                        for value in plane {
                            *value = ((*value - mean) * contrast + mean).clamp(0.0, white);
                        }
                    }
                }
                if channels >= 3 && (saturation != 1.0 || sixths != 0.0) {
                    let (reds, rest) = colors.split_at_mut(len);
                    let (greens, blues) = rest.split_at_mut(len);
                    for ((red, green), blue) in reds.iter_mut().zip(greens).zip(blues) {
                        [*red, *green, *blue] = recolor([*red, *green, *blue], saturation, sixths);
                    }
                }
            },
        );
    }
}

/// Sums in a fixed number of lanes, so that every processor rounds alike.
#[inline(always)]
fn mean(values: &[f32]) -> f32 {
    let mut sums = [0.0; 32];
    for chunk in values.chunks(sums.len()) {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += f64::from(value);
        }
    }
    (sums.iter().sum::<f64>() / values.len() as f64) as f32
}

/// Scales the saturation and turns the hue of HSV, which keeps the brightest channel's value.
#[inline(always)]
fn recolor([red, green, blue]: [f32; 3], saturation: f32, sixths: f32) -> [f32; 3] {
    let most = red.max(green).max(blue);
    let range = most - red.min(green).min(blue);
    let (sector, lean) = match most {
        _ if most == red => (0.0, green - blue),
        _ if most == green => (2.0, blue - red),
        _ => (4.0, red - green),
    };
    let hue = sector + lean / range.max(f32::MIN_POSITIVE) + sixths;
    let range = (range * saturation).min(most);
    let channel = |start: f32| {
        let place = hue + start - 6.0 * ((hue + start) * (1.0 / 6.0)).floor();
        most - range * place.min(4.0 - place).clamp(0.0, 1.0)
    };
    [channel(5.0), channel(3.0), channel(1.0)]
}
