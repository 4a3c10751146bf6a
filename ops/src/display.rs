//! Prints tensors for people, as NumPy does, with long ones shortened.

use std::fmt::{self, Display, Formatter, Write};
use std::ops::Range;

use crate::{
    Buffer, Dense, Element, Features, Ragged, Sparse, Tensor, Typed, Value, Values, with_typed,
};

/// A longer list shows only its edges.
const LONGEST_WHOLE_LIST: usize = 10;
const EDGE_ITEMS: usize = 3;
const LONGEST_WHOLE_STRING: usize = 40;

/// A byte string in quotes, escaped and shortened.
pub(crate) struct Quoted<'a>(pub(crate) &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Characters, and bytes that are part of none. No character takes over four bytes.
        let head = &self.0[..self.0.len().min(4 * (LONGEST_WHOLE_STRING + 1))];
        let mut symbols = head
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().map(Err)));
        f.write_char('"')?;
        for symbol in symbols.by_ref().take(LONGEST_WHOLE_STRING) {
            match symbol {
                Ok('\'') => f.write_char('\'')?,
                Ok(character) => write!(f, "{}", character.escape_debug())?,
                Err(byte) => write!(f, "\\x{byte:02x}")?,
            }
        }
        f.write_char('"')?;
        symbols.next().map_or(Ok(()), |_| write!(f, "... ({} bytes)", self.0.len()))
    }
}

/// The places of a list that are shown, with `None` for the gap.
fn shown(list: Range<usize>) -> impl Iterator<Item = Option<usize>> {
    let (head, tail) = match list.len() {
        ..=LONGEST_WHOLE_LIST => (list, 0..0),
        _ => (list.start..list.start + EDGE_ITEMS, list.end - EDGE_ITEMS..list.end),
    };
    head.map(Some).chain((!tail.is_empty()).then_some(None)).chain(tail.map(Some))
}

fn item_text<T: Element>(item: &T::Item, precision: Option<usize>) -> String {
    let item = fmt::from_fn(|f| T::write_item(item, f));
    precision.map_or_else(|| item.to_string(), |digits| format!("{item:.digits$}"))
}

/// A dense or a ragged tensor as lists in lists.
struct Nested<'a, T: Element> {
    splits: &'a [Buffer<i64>],
    flat: &'a Dense<T>,
    precision: Option<usize>,
}

impl<T: Element> Nested<'_, T> {
    fn rank(&self) -> usize {
        self.splits.len() + self.flat.rank()
    }

    /// The items along `axis` of the list numbered `list` on the axis before.
    fn items(&self, axis: usize, list: usize) -> Range<usize> {
        match (axis.checked_sub(1).and_then(|level| self.splits.get(level)), self.splits) {
            (Some(splits), _) => splits[list] as usize..splits[list + 1] as usize,
            (None, [outermost, ..]) if axis == 0 => 0..outermost.len() - 1,
            (None, _) => {
                let size = self.flat.shape[axis - self.splits.len()];
                list * size..(list + 1) * size
            }
        }
    }

    fn text(&self, at: usize) -> String {
        item_text::<T>(self.flat.values.at(at), self.precision)
    }

    fn widest(&self, axis: usize, list: usize) -> usize {
        if axis == self.rank() {
            return self.text(list).chars().count();
        }
        let items = shown(self.items(axis, list)).flatten();
        items.map(|item| self.widest(axis + 1, item)).max().unwrap_or(0)
    }

    fn write(&self, f: &mut Formatter<'_>, axis: usize, list: usize, width: usize) -> fmt::Result {
        if axis == self.rank() {
            return write!(f, "{:>width$}", self.text(list));
        }
        f.write_char('[')?;
        for (number, item) in shown(self.items(axis, list)).enumerate() {
            match number {
                0 => {}
                _ if axis + 1 == self.rank() => f.write_str(", ")?,
                _ => write!(f, ",\n{:1$}", "", axis + 1)?,
            }
            match item {
                Some(item) => self.write(f, axis + 1, item, width)?,
                None => f.write_str("...")?,
            }
        }
        f.write_char(']')
    }
}

/// Prints the elements, with a precision if one is given.
///
/// ```
/// use feedrace::Dense;
///
/// let matrix = Dense::<f32>::new([2, 2], [1.0, -2.26, 30.0, 4.0])?;
/// assert_eq!(format!("{matrix:.1}"), "[[ 1.0, -2.3],\n [30.0,  4.0]]");
/// assert_eq!((0..100).collect::<Dense<i64>>().to_string(), "[0, 1, 2, ..., 97, 98, 99]");
/// # feedrace::Result::<()>::Ok(())
/// ```
impl<T: Element> Display for Dense<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        let nested = Nested { splits: &[], flat: self, precision: f.precision() };
        nested.write(f, 0, 0, if self.rank() > 1 { nested.widest(0, 0) } else { 0 })
    }
}

/// Prints a row on each line.
impl<T: Element> Display for Ragged<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Nested { splits: &self.splits, flat: &self.flat, precision: f.precision() }
            .write(f, 0, 0, 0)
    }
}

/// Prints each stored element after its index: `{[0, 1]: 7, [1, 2]: 9}`.
impl<T: Element> Display for Sparse<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let precision = f.precision();
        let entry =
            |at| format!("{:?}: {}", self.index(at), item_text::<T>(self.values.at(at), precision));
        let entries = shown(0..self.values.len()).map(|at| at.map_or_else(|| "...".into(), entry));
        write!(f, "{{{}}}", entries.collect::<Vec<_>>().join(", "))
    }
}

/// `value` with the precision that `f` asks for.
fn text_of(value: &impl Display, f: &Formatter<'_>) -> String {
    f.precision().map_or_else(|| value.to_string(), |digits| format!("{value:.digits$}"))
}

/// Writes `body` on the current line if it has only one, and otherwise indented below it.
fn write_body(f: &mut Formatter<'_>, body: &str, below: bool) -> fmt::Result {
    if below || body.contains('\n') {
        body.lines().try_for_each(|line| write!(f, "\n  {line}"))
    } else {
        write!(f, " {body}")
    }
}

/// Prints the dtype and the shape, with `?` for a ragged axis, and then the elements.
impl<T: Element> Display for Typed<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let body = match self {
            Self::Dense(dense) => {
                write!(f, "{} {:?} =", T::DTYPE, dense.shape())?;
                text_of(dense, f)
            }
            Self::Sparse(sparse) => {
                write!(f, "sparse {} {:?} =", T::DTYPE, sparse.dense_shape())?;
                text_of(sparse, f)
            }
            Self::Ragged(ragged) => {
                let levels = ", ?".repeat(ragged.ragged_rank());
                write!(f, "ragged {} [{}{levels}", T::DTYPE, ragged.row_count())?;
                ragged.flat.shape[1..].iter().try_for_each(|size| write!(f, ", {size}"))?;
                f.write_str("] =")?;
                text_of(ragged, f)
            }
        };
        write_body(f, &body, false)
    }
}

/// Prints as the [`Typed`] inside does.
impl Display for Tensor {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with_typed!(self, typed => Display::fmt(typed, f))
    }
}

/// Prints each tensor after its name, with groups indented.
///
/// ```
/// use feedrace::{Bytes, Dense, Features, Ragged};
///
/// let features = Features::new()
///     .with("tags", Dense::<Bytes>::vector(["mill\n"]))
///     .with("words", Ragged::from_rows([vec![1_i64, 3], vec![5]]));
/// let printed = r#"tags: bytes [1] = ["mill\n"]
/// words: ragged int64 [2, ?] =
///   [[1, 3],
///    [5]]"#;
/// assert_eq!(features.to_string(), printed);
/// ```
impl Display for Features {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, (name, value)) in self.iter().enumerate() {
            write!(f, "{}{}:", if number == 0 { "" } else { "\n" }, name.escape_debug())?;
            match value {
                Value::Tensor(tensor) => {
                    f.write_char(' ').and_then(|()| Display::fmt(tensor, f))?
                }
                Value::Group(group) => write_body(f, &text_of(group, f), true)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;

    use super::*;

    #[test]
    fn strings_are_escaped_and_shortened() {
        assert_eq!(Quoted(b"it's \"\x1b\xff\t").to_string(), r#""it's \"\u{1b}\xff\t""#);
        let long = "数".repeat(500);
        let expected = format!("\"{}\"... (1500 bytes)", "数".repeat(LONGEST_WHOLE_STRING));
        assert_eq!(format!("{:.1}", Dense::scalar(Bytes::from(long))), expected);
    }

    #[test]
    fn groups_and_every_layout_print_with_their_shapes() -> crate::Result<()> {
        let points = Ragged::from_row_lengths(Dense::<u8>::new([1, 2], [1, 2])?, [0, 1])?;
        let group =
            Features::new().with("points", points).with("none", Dense::<bool>::zeros([9, 0])?);
        let features = Features::new()
            .with("group", group)
            .with("long", Dense::<i64>::new([11, 1], (0..11).collect::<Vec<_>>())?)
            .with("sparse", Sparse::<f32>::new([0, 1], [0.5], [2, 3])?);
        let expected = "\
group:
  none: bool [9, 0] = []
  points: ragged uint8 [2, ?, 2] =
    [[],
     [[1, 2]]]
long: int64 [11, 1] =
  [[ 0],
   [ 1],
   [ 2],
   ...,
   [ 8],
   [ 9],
   [10]]
sparse: sparse float32 [2, 3] = {[0, 1]: 0.50}";
        assert_eq!(format!("{features:.2}"), expected);
        Ok(())
    }
}
