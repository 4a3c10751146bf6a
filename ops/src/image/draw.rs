//! The random numbers for one image.

/// How often a random resized crop looks for a shape that fits.
const ATTEMPTS: usize = 10;

/// Every random choice that a [`Recipe`](super::Recipe) can make about one image.
///
/// Each choice has numbers of its own, so adding a step to a recipe changes no other step. The
/// default is the middle of every range: a central crop, no flip and no jitter.
///
/// ```
/// use feedrace::Random;
/// use feedrace::image::Draw;
///
/// let mut random = Random::new(7);
/// assert_eq!(Draw::new(|| random.uniform()), Draw::from(&mut Random::new(7)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub(super) flip: f64,
    pub(super) corner: [f64; 2],
    pub(super) jitter: [f64; 4],
    /// Areas and aspect ratios.
    pub(super) shapes: [[f64; 2]; ATTEMPTS],
}

impl Draw {
    /// Takes the numbers from a source that is uniform over `0.0..1.0`.
    pub fn new(mut uniform: impl FnMut() -> f64) -> Self {
        Self {
            flip: uniform(),
            corner: std::array::from_fn(|_| uniform()),
            jitter: std::array::from_fn(|_| uniform()),
            shapes: std::array::from_fn(|_| [uniform(), uniform()]),
        }
    }
}

impl Default for Draw {
    fn default() -> Self {
        Self::new(|| 0.5)
    }
}

/// The number that is `share` of the way through a range.
pub(super) fn between([low, high]: [f64; 2], share: f64) -> f64 {
    low + (high - low) * share
}
