//! Lines of CSV into named, typed columns.

use std::fmt;

use feedrace_ops::{
    Buffer, ByteStrings, Bytes, Dense, Element, ElementSpec, Error, Features, Numeric, Result,
    Stacking, Tensor, Values, bf16, ensure, error, f16,
};
use memchr::{memchr, memchr3};
use smol_str::SmolStr;

const QUOTE: u8 = b'"';
const SHOWN_BYTES: usize = 40;

/// The columns of a CSV line, from left to right, and how it is written.
///
/// ```
/// use feedrace::prelude::*;
///
/// let csv = Csv::new().column::<Bytes>("name").skip(1).column_or("age", -1_i64).na_value("NA");
/// let lines = Dataset::from_iter([r#""Lovelace, Ada",f,36"#, "Anon,m,NA"].map(Bytes::from));
/// let people = lines.decode_csv(csv).batch(2).get_single_element()?;
/// assert_eq!(&people.dense::<Bytes>("name")?[0], b"Lovelace, Ada");
/// assert_eq!(people.dense::<i64>("age")?.as_slice(), [36, -1]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Csv {
    columns: Vec<Column>,
    /// The cells of a line, those that are skipped too.
    width: usize,
    ignores_rest: bool,
    delimiter: u8,
    has_quoting: bool,
    na_value: Bytes,
    refuses_header: bool,
}

#[derive(Clone, Debug)]
struct Column {
    name: SmolStr,
    /// Its place in a line.
    index: usize,
    /// A scalar of the column's dtype. It means nothing unless `has_default`.
    default: Tensor,
    has_default: bool,
}

impl Default for Csv {
    fn default() -> Self {
        Self::new()
    }
}

impl Csv {
    /// No columns yet, between commas, with quoting.
    pub fn new() -> Self {
        Self {
            columns: Vec::new(),
            width: 0,
            ignores_rest: false,
            delimiter: b',',
            has_quoting: true,
            na_value: Bytes::new(),
            refuses_header: true,
        }
    }

    /// Adds a column of numbers or of [`Bytes`], in which an empty cell is an error.
    pub fn column<T: Element>(self, name: &str) -> Self {
        self.with(name, T::default(), false)
    }

    /// Adds a column in which an empty cell stands for `default`.
    pub fn column_or<T: Element>(self, name: &str, default: T) -> Self {
        self.with(name, default, true)
    }

    fn with<T: Element>(mut self, name: &str, default: T, has_default: bool) -> Self {
        let (name, default) = (name.into(), Dense::scalar(default).into());
        self.columns.push(Column { name, index: self.width, default, has_default });
        self.skip(1)
    }

    /// Passes over `count` columns.
    pub fn skip(self, count: usize) -> Self {
        Self { width: self.width.saturating_add(count), ..self }
    }

    /// Lets lines have more cells than there are columns.
    pub fn ignore_rest(self) -> Self {
        Self { ignores_rest: true, ..self }
    }

    /// Separates cells by this byte.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter, ..self }
    }

    /// Takes `"` for a character like any other.
    pub fn without_quoting(self) -> Self {
        Self { has_quoting: false, ..self }
    }

    /// Takes a cell with this text for an empty one.
    pub fn na_value(self, text: impl AsRef<[u8]>) -> Self {
        Self { na_value: Bytes::copy_from_slice(text.as_ref()), ..self }
    }

    /// Takes a line whose cells are the columns' names for data, and not for a stray header.
    pub fn allow_names_as_cells(self) -> Self {
        Self { refuses_header: false, ..self }
    }

    /// Appends the content of the quoted cell that `text` starts with, and gives what follows its
    /// closing quote, if it has one. The command's reader shares this.
    #[doc(hidden)]
    #[inline]
    pub fn unquote<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
        let mut rest = text.strip_prefix(&[QUOTE])?;
        loop {
            let (part, after) = split_plain(rest, QUOTE);
            out.extend_from_slice(part);
            let Some(more) = after?.strip_prefix(&[QUOTE]) else { return after };
            out.push(QUOTE);
            rest = more;
        }
    }

    /// What one line becomes: a scalar for each column.
    pub fn element_spec(&self) -> ElementSpec {
        self.columns.iter().fold(ElementSpec::features(), |spec, column| {
            spec.with(column.name.as_str(), feedrace_ops::Sliceable::own_spec(&column.default))
        })
    }
}

/// All that was set, as checkpoints record it.
impl fmt::Display for Csv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Column { name, index, default, has_default } in &self.columns {
            write!(f, "{index} {name:?} {} {has_default} {default}, ", default.dtype())?;
        }
        let Self { width, ignores_rest, delimiter, has_quoting, refuses_header, .. } = self;
        let na_value = self.na_value.escape_ascii();
        write!(f, "{width} {ignores_rest} {delimiter} {has_quoting} {refuses_header} {na_value}")
    }
}

/// The cells of one column that have been read.
trait Cells: Send {
    /// Says whether the text is a value of the column's type.
    fn push(&mut self, text: &[u8]) -> bool;
    fn push_default(&mut self);
    /// Starts again, with room for `count` cells.
    fn reset(&mut self, count: usize);
    fn take(&mut self, shape: &[usize]) -> Result<Tensor>;
}

struct CellsOf<T: Element, F> {
    values: T::Values,
    default: T,
    push: F,
}

impl<T: Element, F: Fn(&mut T::Values, &[u8]) -> bool + Send> Cells for CellsOf<T, F> {
    fn push(&mut self, text: &[u8]) -> bool {
        (self.push)(&mut self.values, text)
    }

    fn push_default(&mut self) {
        self.values.push_item(self.default.item());
    }

    fn reset(&mut self, count: usize) {
        self.values = T::Values::with_capacity(count);
    }

    fn take(&mut self, shape: &[usize]) -> Result<Tensor> {
        Dense::<T>::new(shape, std::mem::take(&mut self.values)).map(Tensor::from)
    }
}

fn cells_of<T: Element>(
    default: &Tensor,
    push: impl Fn(&mut T::Values, &[u8]) -> bool + Send + 'static,
) -> Option<Box<dyn Cells>> {
    let default = T::from_item(&default.dense::<T>().ok()?[0]);
    Some(Box::new(CellsOf { values: T::Values::default(), default, push }))
}

fn push_number<T: Numeric>(values: &mut Buffer<T>, text: &[u8]) -> bool {
    let number = T::from_numeral(text).or_else(|| T::from_numeral(text.trim_ascii()));
    number.map(|number| values.push_item(&number)).is_some()
}

fn push_string(values: &mut ByteStrings, text: &[u8]) -> bool {
    values.push(text);
    true
}

impl Column {
    fn cells(&self) -> Result<Box<dyn Cells>> {
        macro_rules! first_of {
            ($($number:ty),*) => {
                cells_of::<Bytes>(&self.default, push_string)
                    $(.or_else(|| cells_of::<$number>(&self.default, push_number::<$number>)))*
            };
        }
        first_of!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64).ok_or_else(|| {
            error!(BadSpec, "a column holds numbers or bytes").in_feature(&self.name)
        })
    }

    fn is_named(&self, cell: &[u8]) -> bool {
        cell.trim_ascii().eq_ignore_ascii_case(self.name.as_bytes())
    }

    #[cold]
    fn refusal(&self, cell: Option<&[u8]>) -> Error {
        let (number, dtype) = (self.index + 1, self.default.dtype());
        match cell {
            None => error!(MissingFeature, "column {number} is empty, and has no default"),
            Some(cell) => {
                let shown = String::from_utf8_lossy(&cell[..cell.len().min(SHOWN_BYTES)]);
                let hint = if self.is_named(cell) { HEADER_HINT } else { "" };
                error!(WrongType, "column {number}, {shown:?}, is not a valid {dtype}{hint}")
            }
        }
        .in_feature(&self.name)
    }
}

const HEADER_HINT: &str = "; `text_lines_after` skips a header";

/// Decodes lines by a [`Csv`]. `Dataset::decode_csv` runs one on each thread.
///
/// ```
/// use feedrace::{Csv, CsvDecoder};
///
/// let mut decoder = CsvDecoder::new(&Csv::new().column::<f32>("x").column::<u8>("label"))?;
/// assert_eq!(decoder.decode_batch(&["0.5,1", "1.5,0"])?.dense::<f32>("x")?.as_slice(), [0.5, 1.5]);
/// assert_eq!(decoder.decode(b"0.5,256").unwrap_err().feature(), Some("label"));
/// # feedrace::Result::<()>::Ok(())
/// ```
pub struct CsvDecoder {
    csv: Csv,
    cells: Vec<Box<dyn Cells>>,
    /// The numbers of the columns, in the order of their names.
    by_name: Vec<usize>,
    unquoted: Vec<u8>,
}

impl CsvDecoder {
    /// A decoder, unless the columns or the delimiter make no sense.
    pub fn new(csv: &Csv) -> Result<Self> {
        let Csv { columns, delimiter, .. } = csv;
        ensure!(!columns.is_empty(), BadSpec, "there must be a column");
        ensure!(
            delimiter.is_ascii() && !b"\"\r\n".contains(delimiter),
            BadSpec,
            "the delimiter must be ASCII, and neither a quote nor a line end"
        );
        let mut by_name: Vec<_> = (0..columns.len()).collect();
        by_name.sort_by_key(|&at| &columns[at].name);
        for &[one, next] in by_name.array_windows() {
            let name = &columns[one].name;
            ensure!(*name != columns[next].name, BadSpec, "two columns are named {name:?}");
        }
        let cells = columns.iter().map(Column::cells).collect::<Result<_>>()?;
        Ok(Self { csv: csv.clone(), cells, by_name, unquoted: Vec::new() })
    }

    /// A scalar for each column of one line.
    pub fn decode(&mut self, line: &[u8]) -> Result<Features> {
        self.cells.iter_mut().for_each(|cells| cells.reset(1));
        self.read(line)?;
        self.finish(&[])
    }

    /// A vector for each column. An error has the index of its line as its record.
    pub fn decode_batch(&mut self, lines: &[impl AsRef<[u8]>]) -> Result<Features> {
        self.cells.iter_mut().for_each(|cells| cells.reset(lines.len()));
        for (line, index) in lines.iter().zip(0..) {
            self.read(line.as_ref()).map_err(|error| error.at_record(index))?;
        }
        self.finish(&[lines.len()])
    }

    fn finish(&mut self, shape: &[usize]) -> Result<Features> {
        let mut features = Features::with_capacity(self.cells.len());
        for &at in &self.by_name {
            let name = self.csv.columns[at].name.clone();
            features.push_last(name, self.cells[at].take(shape)?, Stacking::Equal);
        }
        Ok(features)
    }

    fn read(&mut self, line: &[u8]) -> Result<()> {
        let Self { csv, cells, unquoted, .. } = self;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        ensure!(
            !line.trim_ascii().is_empty() || line.contains(&csv.delimiter),
            WrongLength,
            "the line is blank"
        );
        let is_plain = memchr3(QUOTE, b'\r', b'\n', line).is_none();
        let mut columns = csv.columns.iter().zip(cells).peekable();
        let (mut rest, mut count, mut is_header) = (Some(line), 0, csv.refuses_header);
        // A wrong number of cells explains a bad cell, so it is told first.
        let mut refusal = None;
        while let Some(text) = rest {
            let cell;
            (cell, rest) = match is_plain {
                true => split_plain(text, csv.delimiter),
                false => split_strictly(text, csv, unquoted)
                    .map_err(|why| error!(Malformed, "column {} {why}", count + 1))?,
            };
            if let Some((column, cells)) = columns.next_if(|(column, _)| column.index == count) {
                is_header = is_header && column.is_named(cell);
                let cell = Some(cell).filter(|cell| !cell.is_empty() && **cell != csv.na_value);
                match cell {
                    Some(cell) if cells.push(cell) => {}
                    None if column.has_default => cells.push_default(),
                    _ => _ = refusal.get_or_insert_with(|| column.refusal(cell)),
                }
            }
            count += 1;
        }
        let (width, least) = (csv.width, if csv.ignores_rest { "at least " } else { "" });
        ensure!(
            count == width || (csv.ignores_rest && count > width),
            WrongLength,
            "expected {least}{width} cells with {:?} between them, found {count}",
            char::from(csv.delimiter)
        );
        ensure!(!is_header, Malformed, "the line has the names of the columns{HEADER_HINT}");
        refusal.map_or(Ok(()), Err)
    }
}

impl fmt::Debug for CsvDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CsvDecoder").field(&self.csv).finish()
    }
}

/// The first cell, and what follows its delimiter if it has one.
#[inline]
fn split_plain(text: &[u8], delimiter: u8) -> (&[u8], Option<&[u8]>) {
    // Most cells end before a vectorised search has paid for its call.
    let (head, tail) = text.split_at(text.len().min(16));
    let end = head.iter().position(|&byte| byte == delimiter);
    match end.or_else(|| Some(head.len() + memchr(delimiter, tail)?)) {
        Some(end) => (&text[..end], Some(&text[end + 1..])),
        None => (text, None),
    }
}

/// As [`split_plain`] for a cell that may be quoted, or else what is wrong with it.
fn split_strictly<'own, 'line: 'own>(
    text: &'line [u8],
    csv: &Csv,
    unquoted: &'own mut Vec<u8>,
) -> Result<(&'own [u8], Option<&'line [u8]>), &'static str> {
    if !csv.has_quoting || text.first() != Some(&QUOTE) {
        let (cell, rest) = split_plain(text, csv.delimiter);
        return match cell {
            _ if cell.contains(&b'\r') || cell.contains(&b'\n') => Err("has a line end in it"),
            _ if csv.has_quoting && cell.contains(&QUOTE) => {
                Err("has a quote, but does not start with one")
            }
            _ => Ok((cell, rest)),
        };
    }
    unquoted.clear();
    match Csv::unquote(text, unquoted) {
        Some([]) => Ok((unquoted, None)),
        Some([delimiter, rest @ ..]) if *delimiter == csv.delimiter => Ok((unquoted, Some(rest))),
        _ => Err("does not end with its closing quote; a cell cannot span lines"),
    }
}
