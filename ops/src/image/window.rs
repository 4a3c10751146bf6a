//! Rectangles of pixels.

use std::ops::Range;

use crate::{Result, ensure};

/// A rectangle of pixels, in the order of TensorFlow's `crop_window`.
///
/// ```
/// use feedrace::image::Window;
///
/// assert_eq!(Window::from([1, 2, 3, 4]), Window { top: 1, left: 2, height: 3, width: 4 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The first row.
    pub top: usize,
    /// The first column.
    pub left: usize,
    /// The number of rows.
    pub height: usize,
    /// The number of columns.
    pub width: usize,
}

impl Window {
    pub(super) fn whole([height, width]: [usize; 2]) -> Self {
        Self { top: 0, left: 0, height, width }
    }

    pub(super) fn size(self) -> [usize; 2] {
        [self.height, self.width]
    }

    pub(super) fn rows(self) -> Range<usize> {
        self.top..self.top + self.height
    }

    pub(super) fn columns(self) -> Range<usize> {
        self.left..self.left + self.width
    }

    /// Checks that this holds a pixel, and lies within an image of that size.
    pub(super) fn inside(self, [rows, columns]: [usize; 2]) -> Result<Self> {
        let Self { top, left, height, width } = self;
        let fits = |start: usize, len, size| len > 0 && start.saturating_add(len) <= size;
        ensure!(
            fits(top, height, rows) && fits(left, width, columns),
            WrongShape,
            "a window of {height}x{width} at row {top}, column {left} does not fit an image of \
             {rows}x{columns}"
        );
        Ok(self)
    }
}

impl From<[usize; 4]> for Window {
    fn from([top, left, height, width]: [usize; 4]) -> Self {
        Self { top, left, height, width }
    }
}
