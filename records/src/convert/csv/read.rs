//! From rows to records.

use std::iter::from_fn;
use std::sync::Arc;

use feedrace_io::{List, ListBuffers, Packer};
use feedrace_ops::{DType, Error, Result, error};
use foldhash::HashMap;

use super::header::Layout;
use super::rows::Rows;
use super::{CsvOptions, cell};
use crate::convert::reader::Results;
use crate::convert::syntax::Json;
use crate::convert::text::{Text, Unread};
use crate::convert::typing::{Typing, read_float, read_int};
use crate::convert::values::read_list;
use crate::source::{Block, BlockBuilder, Input, Meter, has_changed};
use crate::words::{counted, excerpt};

pub(super) const LONGEST_ROW: usize = 64 << 20;

/// All that is known of the columns of a set of files.
pub(crate) struct Table {
    pub(crate) dialect: Dialect,
    pub(super) columns: HashMap<String, Column>,
}

#[derive(Clone)]
pub(crate) struct Dialect {
    pub(super) usual_delimiter: u8,
    pub(super) options: CsvOptions,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) typing: Typing,
    pub(super) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    /// Numbers, or lists in JSON.
    Values,
    /// Lists of steps in JSON.
    Steps,
}

/// Whole rows of one file.
pub(crate) struct Piece {
    pub(super) text: Text,
    pub(super) layout: Arc<Layout>,
    /// Whether the piece has the file's first row, and its last.
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    /// Rows with quotes must be read to find where they end. Others are left to the pool.
    rows: Option<Rows>,
}

impl Dialect {
    pub(crate) fn opener(
        &self,
    ) -> impl Fn(&Input, &Meter) -> Result<Results<'static, Piece>> + use<> {
        let Self { usual_delimiter, options } = self.clone();
        move |input, meter| {
            let mut unread = Unread::open(input, meter)?;
            let layout = Arc::new(Layout::read(&mut unread, usual_delimiter, &options)?);
            let mut is_first = true;
            Ok(Box::new(from_fn(move || {
                let is_first = std::mem::take(&mut is_first);
                (!unread.text.bytes.is_empty() || !unread.is_all)
                    .then(|| Piece::cut(&mut unread, &layout, is_first))
            })))
        }
    }
}

impl Piece {
    fn cut(unread: &mut Unread, layout: &Arc<Layout>, is_first: bool) -> Result<Self> {
        loop {
            if !unread.is_all {
                unread.read_more(LONGEST_ROW)?;
            }
            let Unread { text, is_all, .. } = &*unread;
            let has_quotes =
                layout.syntax.has_quotes && memchr::memchr(b'"', &text.bytes).is_some();
            let (len, rows) = match memchr::memrchr(b'\n', &text.bytes) {
                _ if *is_all => (text.bytes.len(), None),
                Some(last) if !has_quotes => (last + 1, None),
                _ => {
                    let rows = Rows::read_all(text, layout.syntax, false)?;
                    (rows.len, Some(rows))
                }
            };
            if len > 0 || *is_all {
                let (is_last, layout) = (*is_all, layout.clone());
                return Ok(Self { text: unread.split_to(len), layout, is_first, is_last, rows });
            }
        }
    }

    /// Visits each row's line and its cells under the header, having checked that they match.
    pub(super) fn for_each_row(
        &mut self,
        mut visit: impl FnMut(u64, &[&str]) -> Result<()>,
    ) -> Result<()> {
        let (text, Layout { syntax, names, line: header }) = (&self.text, &*self.layout);
        let rows = match self.rows.take() {
            Some(rows) => rows,
            None => Rows::read_all(text, *syntax, true)?,
        };
        let named = names.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let unnamed = Vec::from_iter((0..named).filter(|&column| names[column].is_none()));
        let mut cells = Vec::new();
        rows.iter(text.as_str()?).try_for_each(|(place, row)| {
            cells.clear();
            cells.extend(row);
            let mut strays = unnamed.iter().copied().chain(named..cells.len());
            let outcome =
                match cells.len() < named || strays.any(|column| !cells[column].is_empty()) {
                    true => Err(misshapen(&cells, names, *header)),
                    false if is_header(&cells, &names[..named]) => {
                        Err(error!(Malformed, "this repeats the header; delete the line"))
                    }
                    false => visit(place.line, &cells[..named]),
                };
            outcome.map_err(|error| text.locate(error, place.line))
        })
    }
}

/// Files that were joined have one in each part, perhaps after a byte-order mark.
#[inline]
fn is_header(cells: &[&str], names: &[Option<String>]) -> bool {
    let ([first, cells @ ..], [first_name, names @ ..]) = (cells, names) else { return false };
    let is_name = |cell: &str, name: &Option<String>| cell == name.as_deref().unwrap_or_default();
    !names.is_empty()
        && cells.iter().zip(names).all(|(cell, name)| is_name(cell, name))
        && is_name(first.trim_start_matches('\u{feff}'), first_name)
}

#[cold]
fn misshapen(cells: &[&str], names: &[Option<String>], header: Option<u64>) -> Error {
    let is_stray = |(cell, name): (&&str, &Option<String>)| name.is_none() && !cell.is_empty();
    let fault = match cells.iter().zip(names).position(is_stray) {
        Some(column) => format!("column {} has a value but no name", column + 1),
        None => {
            let [found, expected] =
                [cells.len(), names.len()].map(|len| counted(len as u64, "cell"));
            format!("expected {expected}, found {found}")
        }
    };
    match header {
        Some(line) => {
            error!(Malformed, "{fault}; if the header is not on line {line}, pass --start-line")
        }
        None => error!(Malformed, "{fault}"),
    }
}

impl Table {
    pub(crate) fn encode(&self, mut piece: Piece) -> Result<Block> {
        let (layout, options) = (piece.layout.clone(), &self.dialect.options);
        let column = |name: &Option<String>| {
            name.as_ref()
                .map(|name| self.columns.get_key_value(name).ok_or_else(has_changed))
                .transpose()
        };
        let columns = layout.names.iter().map(column).collect::<Result<Vec<_>>>()?;
        let (mut block, mut buffers) = (BlockBuilder::default(), ListBuffers::default());
        piece.for_each_row(|line, cells| {
            for (cell, column) in cells.iter().zip(&columns) {
                if let Some((name, column)) = column.filter(|_| !options.is_null(cell)) {
                    let packed = column.pack(name, cell, options, &mut buffers, &mut block.packer);
                    packed.map_err(|error| error.in_feature(name))?;
                }
            }
            block.end_record(line);
            Ok(())
        })?;
        Ok(block.build(piece.text.file, Error::at_line))
    }
}

impl Column {
    #[inline(always)]
    fn pack(
        self,
        name: &str,
        cell: &str,
        options: &CsvOptions,
        buffers: &mut ListBuffers,
        packer: &mut Packer,
    ) -> Result<()> {
        let Self { typing, form } = self;
        if form == Form::Text {
            buffers.clear();
            buffers.strings.push(cell::read_text(cell, Some(name)));
            packer.feature(name, buffers.all(typing.dtype));
            return Ok(());
        }
        let value = options.as_value(cell);
        let numeral = || match cell::read_bool(&value) {
            Some(truth) => [&b"0"[..], b"1"][usize::from(truth)],
            None => value.as_bytes(),
        };
        match (value.as_bytes(), form, typing.dtype) {
            ([], ..) => {}
            (_, Form::Steps, _) if value == cell::NO_STEPS => packer.feature_list(name),
            ([b'[', ..], Form::Steps, _) => {
                Json::checked(&value)?.for_each_item(|step| {
                    read_list(step, typing, buffers).map(|list| packer.step(list))
                })?;
                packer.feature_list(name);
            }
            ([b'[' | b'{', ..], Form::Values, _) => {
                packer.feature(name, read_list(Json::checked(&value)?, typing, buffers)?);
            }
            (_, Form::Values, Some(DType::Int64)) => {
                packer.feature(name, List::Ints(&[read_int(numeral())?]))
            }
            (_, Form::Values, Some(DType::Float32)) => {
                packer.feature(name, List::Floats(&[read_float(numeral(), typing.is_stated)?]));
            }
            (other, ..) => {
                return Err(error!(WrongType, "expected a list, found {}", excerpt(other)));
            }
        }
        Ok(())
    }
}
