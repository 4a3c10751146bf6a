//! Finding the header in the first rows, as people save them.

use feedrace_ops::{Result, ensure, error};

use super::cell::{self, Class};
use super::read::LONGEST_ROW;
use super::rows::{Place, Rows, Syntax};
use super::{CsvOptions, delimiter};
use crate::convert::text::{Text, Unread, line_ends};
use crate::stats::check_key_count;
use crate::words::excerpt;

const SAMPLE_ROWS: usize = 50;
/// The name of a first column that has none, as pandas writes it.
const INDEX: &str = "index";

/// How the rows of one file are laid out.
pub(super) struct Layout {
    pub(super) syntax: Syntax,
    /// `None` for a column with no name, which must stay empty.
    pub(super) names: Vec<Option<String>>,
    /// The line of the header, if there is one.
    pub(super) line: Option<u64>,
}

pub(super) struct Row {
    pub(super) place: Place,
    pub(super) cells: Vec<String>,
}

impl Layout {
    /// Reads up to the first row of data.
    pub(super) fn read(unread: &mut Unread, usual: u8, options: &CsvOptions) -> Result<Self> {
        let is_usable = |byte: u8| byte.is_ascii() && !matches!(byte, b'"' | b'\r' | b'\n');
        ensure!(
            options.delimiter.is_none_or(is_usable),
            InvalidArgument,
            "that cannot be a delimiter"
        );
        unread.read_more(LONGEST_ROW)?;
        let hinted = pass_preamble(unread, options)?;
        let syntax = |delimiter| Syntax { delimiter, has_quotes: !options.no_quotes };
        while !unread.is_all && sample(unread, syntax(usual)).is_ok_and(|rows| rows.len() < 2) {
            unread.read_more(LONGEST_ROW)?;
        }
        let is_placed = options.start_line.is_some() || !options.columns.is_empty();
        let header_index = |rows: &[Row]| if is_placed { 0 } else { header_index(rows) };
        let table = |delimiter| {
            let mut rows = sample(unread, syntax(delimiter)).unwrap_or_default();
            rows.split_off(header_index(&rows))
        };
        let guess = || delimiter::guess(usual, table).map_err(|it| it.in_file(&unread.text.file));
        let syntax = syntax(options.delimiter.or(hinted).map_or_else(guess, Ok)?);
        if !options.columns.is_empty() {
            let names = check_names(options.columns.iter().cloned().map(Some).collect())?;
            return Ok(Self { syntax, names, line: None });
        }
        let rows = sample(unread, syntax)?;
        let (above, table) = rows.split_at(header_index(&rows));
        let Some(header) = table.first() else {
            return Ok(Self { syntax, names: Vec::new(), line: None });
        };
        let names = if is_placed { Ok(()) } else { check_is_header(above, table, &rows) };
        let names = names.and_then(|()| check_names(header.names()));
        let names = names.map_err(|error| unread.text.locate(error, header.place.line))?;
        unread.split_to(header.place.end);
        Ok(Self { syntax, names, line: Some(header.place.line) })
    }
}

/// Passes the lines before the stated start, or a line such as `sep=;` whose delimiter it gives.
fn pass_preamble(unread: &mut Unread, options: &CsvOptions) -> Result<Option<u8>> {
    let hinted = match *unread.text.bytes {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..]
            if b",;|:\t".contains(&delimiter) =>
        {
            Some(delimiter)
        }
        _ => None,
    };
    let start = options.start_line.map_or(1 + u64::from(hinted.is_some()), u64::from);
    while unread.text.first_line < start {
        let bytes = &unread.text.bytes;
        let mut ends = (0..bytes.len())
            .filter(|&at| matches!(bytes[at..], [b'\n', ..] | [b'\r', ..=9 | 11.., ..]));
        let wanted = (start - unread.text.first_line) as usize;
        match ends.by_ref().take(wanted).last() {
            Some(end) => _ = unread.split_to(end + 1),
            None if unread.is_all => {
                return Err(
                    error!(Malformed, "there is no line {start}").in_file(&unread.text.file)
                );
            }
            None => {}
        }
        if !unread.is_all {
            unread.read_more(LONGEST_ROW)?;
        }
    }
    Ok(hinted)
}

/// The first rows, up to any fault after the first.
fn sample(Unread { text, is_all, .. }: &Unread, syntax: Syntax) -> Result<Vec<Row>> {
    let (rows, outcome) = Rows::read(text, syntax, *is_all, SAMPLE_ROWS);
    let whole = Text { bytes: text.bytes[..rows.len].into(), file: text.file.clone(), ..*text };
    let row = |(place, cells): (&Place, _)| Row {
        place: place.clone(),
        cells: Iterator::map(cells, String::from).collect(),
    };
    let rows = Vec::from_iter(rows.iter(whole.as_str()?).map(row));
    if rows.is_empty() { outcome.map(|()| rows) } else { Ok(rows) }
}

/// Passes over a title, comments and notes on the export, where it is plain that they are such.
fn header_index(rows: &[Row]) -> usize {
    let most_filled =
        rows.iter().filter(|row| !row.is_comment()).map(Row::filled).max().unwrap_or(0);
    let is_full = |row: &Row| row.names().iter().flatten().count() >= most_filled;
    let Some(index @ 1..) =
        rows.iter().position(|row| is_full(row) && (!row.is_comment() || row.cells.len() > 1))
    else {
        return 0;
    };
    let (above, header) = (&rows[..index], &rows[index]);
    let is_set_apart = header.place.line > above[index - 1].next_line();
    let is_note = |row: &Row| row.is_comment() || row.filled() <= 1 + usize::from(is_set_apart);
    let heads_numbers = rows.get(index + 1).is_some_and(|row| row.first_number().is_some());
    let is_evident = is_set_apart || heads_numbers || above.iter().all(Row::is_comment);
    if is_evident && above.iter().all(is_note) && header.first_number().is_none() {
        index
    } else {
        0
    }
}

/// `rows` are those `above` the `table`, which is not empty, and its own.
fn check_is_header(above: &[Row], table: &[Row], rows: &[Row]) -> Result<()> {
    const OR_SAY: &str = "pass --start-line with the line of the header";
    let header = &table[0];
    ensure!(!header.cells.concat().contains('\0'), Malformed, "this is not UTF-8 text");
    if let Some(number) = header.first_number() {
        let number = excerpt(number.as_bytes());
        return Err(error!(
            Malformed,
            "{number} is an odd name for a column; {OR_SAY}, or --columns if there is none"
        ));
    }
    let heads_numbers =
        table.len() > 1 && table[1..].iter().all(|row| row.first_number().is_some());
    if let Some(comment) = above.last().filter(|row| row.is_comment() && !heads_numbers)
        && table.iter().all(|row| row.filled() == 1)
    {
        let line = comment.place.line;
        return Err(error!(Malformed, "the header may be this or line {line}; {OR_SAY}"));
    }
    if let [_, next, ..] = table
        && header.is_comment()
        && header.cells.iter().any(|cell| cell.contains(' '))
        && next.first_number().is_none()
    {
        return Err(error!(Malformed, "this may be a comment or the header; {OR_SAY}"));
    }
    if let [title, names, first, ..] = rows
        && rows.iter().all(|row| row.filled() == 1)
        && names.first_number().is_none()
        && names.place.line > title.next_line()
        && first.place.line == names.place.line + 1
    {
        return Err(error!(Malformed, "this may be a title or the header; {OR_SAY}"));
    }
    Ok(())
}

fn check_names(names: Vec<Option<String>>) -> Result<Vec<Option<String>>> {
    check_key_count(names.len())?;
    let mut seen = foldhash::HashSet::default();
    if let Some(name) = names.iter().flatten().find(|&name| !seen.insert(name)) {
        return Err(error!(Malformed, "two columns have this name").in_feature(name));
    }
    Ok(names)
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The line after the row, whose cells may span several.
    fn next_line(&self) -> u64 {
        self.place.line + 1 + self.cells.iter().map(|cell| line_ends(cell.as_bytes())).sum::<u64>()
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    fn first_number(&self) -> Option<&String> {
        self.cells.iter().find(|cell| matches!(Class::of(cell), Class::Int | Class::Float))
    }

    fn names(&self) -> Vec<Option<String>> {
        let name = |cell: &String| {
            let name = cell::read_text(cell, None);
            (!cell.is_empty()).then(|| String::from_utf8_lossy(&name).into_owned())
        };
        let mut names = Vec::from_iter(self.cells.iter().map(name));
        if self.cells[0].is_empty() && self.filled() + 1 == names.len() {
            names[0] = Some(INDEX.into());
        }
        names
    }
}
