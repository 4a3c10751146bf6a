//! What each column holds, judged by all of its cells.

use std::collections::BTreeMap;
use std::sync::Arc;

use feedrace_ops::{DType, Error, Result, error};
use serde::de::IgnoredAny;

use super::cell::{self, Class};
use super::read::{Column, Dialect, Form, Piece, Table};
use super::{CsvOptions, usual_delimiter};
use crate::Format;
use crate::convert::numbers::NumberList;
use crate::convert::reader::map_pieces;
use crate::convert::syntax::{self, Json};
use crate::convert::typing::Stated;
use crate::convert::values::Kinds;
use crate::source::Listed;
use crate::stats::check_key_count;
use crate::words::excerpt;

const OR_KEEP: &str = "or --dtype KEY=bytes to keep the column as text";
const STRAY: &str = "is no number, as most of its column are; correct it, or pass it to --null";
const THOUSANDS: &str = "may have a decimal point or count thousands; \
                         pass --dtype KEY=float32 for the first, --decimal-comma for the second";

/// What the cells of one column have shown.
#[derive(Default)]
struct Evidence {
    /// Those of the numbers and of the lists.
    kinds: Kinds,
    numbers: u64,
    bools: u64,
    /// Lists of numbers, and numbers in a local form.
    nearly_numbers: u64,
    texts: u64,
    has_codes: bool,
    has_lists: bool,
    has_steps: bool,
    has_text: bool,
    /// The first cell that keeps the column from being numbers, and may not be meant as text.
    doubt: Option<Error>,
    /// The first cell that is text, which is a mistake if most are numbers.
    stray: Option<Error>,
    has_local_numbers: bool,
    /// The first cell such as `1.234` between semicolons, which go with a decimal comma.
    thousands: Option<Error>,
    /// Whether some other cell there, such as `1.5`, shows what the point means.
    has_fractions: bool,
}

/// Why a cell may be no number, or another than it seems.
enum Objection {
    Doubt(&'static str),
    Stray,
    Thousands,
}

impl Table {
    pub(crate) fn infer(
        listed: &Listed,
        format: Format,
        options: &CsvOptions,
        stated: &Stated,
    ) -> Result<Self> {
        let dialect =
            Dialect { usual_delimiter: usual_delimiter(format), options: options.clone() };
        let (options, mut all) = (options.clone(), BTreeMap::<String, Evidence>::new());
        for part in map_pieces(listed, dialect.opener(), move |piece| weigh(piece, &options))? {
            part?
                .into_iter()
                .for_each(|(name, evidence)| all.entry(name).or_default().merge(evidence));
            check_key_count(all.len())?;
        }
        stated.check_named(all.keys().map(String::as_str))?;
        let column = |(name, evidence): (String, Evidence)| {
            evidence.conclude(&name, stated).map(|column| (name, column))
        };
        Ok(Self { dialect, columns: all.into_iter().map(column).collect::<Result<_>>()? })
    }
}

fn weigh(mut piece: Piece, options: &CsvOptions) -> Result<Vec<(String, Evidence)>> {
    let (layout, file) = (Arc::clone(&piece.layout), piece.text.file.clone());
    let mut columns = Vec::from_iter(layout.names.iter().map(|_| Evidence::default()));
    let (mut is_first_row, mut total_line) = (piece.is_first, None);
    let may_be_local = layout.syntax.delimiter == b';' && !options.decimal_comma;
    piece.for_each_row(|line, cells| {
        let label = cells.iter().find(|cell| !cell.is_empty());
        total_line = label.is_some_and(|label| cell::is_total(label)).then_some(line);
        for ((cell, evidence), name) in cells.iter().zip(&mut columns).zip(&layout.names) {
            if let Some(name) = name.as_ref().filter(|_| !options.is_null(cell))
                && let Some(objection) = evidence
                    .add(cell, name, is_first_row, options)
                    .or_else(|| may_be_local.then(|| evidence.add_point(cell))?)
            {
                let (first, reason) = match objection {
                    Objection::Doubt(reason) => (&mut evidence.doubt, reason),
                    Objection::Stray => (&mut evidence.stray, STRAY),
                    Objection::Thousands => (&mut evidence.thousands, THOUSANDS),
                };
                first.get_or_insert_with(|| {
                    let error =
                        error!(WrongType, "{} {reason}, {OR_KEEP}", excerpt(cell.as_bytes()));
                    error.in_feature(name).in_file(&file).at_line(line)
                });
            }
        }
        is_first_row = false;
        Ok(())
    })?;
    if let Some(line) =
        total_line.filter(|_| piece.is_last && columns.iter().any(|column| column.numbers > 2))
    {
        let error = error!(
            Malformed,
            r#"this looks like a row of totals; delete it, or write its label as ["Total"]"#
        );
        return Err(piece.text.locate(error, line));
    }
    let named = layout.names.iter().zip(columns);
    Ok(named.filter_map(|(name, evidence)| Some((name.clone()?, evidence))).collect())
}

impl Evidence {
    /// Notes a cell, and says why it is no number.
    #[inline(always)]
    fn add(
        &mut self,
        cell: &str,
        name: &str,
        is_first_row: bool,
        options: &CsvOptions,
    ) -> Option<Objection> {
        let cell = &*options.as_value(cell);
        let doubt = |reason| Some(Objection::Doubt(reason));
        match Class::of(cell) {
            Class::Int => (self.kinds.ints, self.numbers) = (true, self.numbers + 1),
            Class::Float => (self.kinds.floats, self.numbers) = (true, self.numbers + 1),
            Class::Bool => {
                self.bools += 1;
                return Some(Objection::Stray);
            }
            Class::Bracketed => {
                let Ok(kinds) = self.add_list(cell) else { return self.add_text() };
                self.kinds.merge(kinds);
                self.nearly_numbers += u64::from(kinds.has_numbers());
            }
            Class::NoValue if cell.is_empty() => {}
            Class::NoValue => {
                return doubt("is among numbers; pass it to --null if it means no value");
            }
            Class::LocalNumber => {
                (self.has_local_numbers, self.nearly_numbers) = (true, self.nearly_numbers + 1);
                return doubt(match options.decimal_comma {
                    true => "is no plain number with a decimal comma; correct it",
                    false => "is no plain number; pass --decimal-comma if that explains it",
                });
            }
            Class::Text | Class::Code if cell == name => {
                return doubt("repeats the header; delete the line");
            }
            Class::Code => {
                self.has_codes = true;
                return self.add_text();
            }
            Class::Text
                if is_first_row && !cell.contains(|letter: char| letter.is_ascii_digit()) =>
            {
                self.texts += 1;
                return doubt("is above numbers; delete the line if it holds units or names");
            }
            Class::Text => return self.add_text(),
        }
        None
    }

    fn add_point(&mut self, cell: &str) -> Option<Objection> {
        if self.has_fractions || !cell.contains('.') {
            return None;
        }
        self.has_fractions = !cell::has_dotted_thousands(cell.trim_ascii());
        (!self.has_fractions).then_some(Objection::Thousands)
    }

    fn add_text(&mut self) -> Option<Objection> {
        (self.has_text, self.texts) = (true, self.texts + 1);
        Some(Objection::Stray)
    }

    /// Notes a list, and gives what it holds.
    fn add_list(&mut self, json: &str) -> Result<Kinds> {
        let mut all = Kinds::default();
        if json == cell::NO_STEPS {
            self.has_steps = true;
            return Ok(all);
        }
        let json = Json::checked(json)?;
        // Text such as `[1-2]` or `[007]` must not pass for a list, so the first is looked into.
        if !self.has_lists {
            let sample = json.numbers.and_then(NumberList::shortened);
            syntax::parse::<IgnoredAny>(sample.as_deref().unwrap_or(json.text))?;
        }
        if let Ok(kinds) = Kinds::of(json) {
            // An empty list has no values, or no steps.
            self.has_lists |= kinds != Kinds::default();
            return Ok(kinds);
        }
        self.has_steps = true;
        json.for_each_item(|step| Kinds::of(step).map(|kinds| all.merge(kinds))).map(|()| all)
    }

    fn merge(&mut self, later: Self) {
        self.kinds.merge(later.kinds);
        self.numbers += later.numbers;
        self.bools += later.bools;
        self.nearly_numbers += later.nearly_numbers;
        self.texts += later.texts;
        self.has_codes |= later.has_codes;
        self.has_lists |= later.has_lists;
        self.has_steps |= later.has_steps;
        self.has_text |= later.has_text;
        self.has_local_numbers |= later.has_local_numbers;
        self.doubt = self.doubt.take().or(later.doubt);
        self.stray = self.stray.take().or(later.stray);
        self.thousands = self.thousands.take().or(later.thousands);
        self.has_fractions |= later.has_fractions;
    }

    fn conclude(mut self, name: &str, stated: &Stated) -> Result<Column> {
        let has_json = self.has_lists || self.has_steps;
        let is_mixed = (self.kinds.strings && self.kinds.has_numbers())
            || (self.bools > 0 && (self.numbers > 0 || has_json))
            || (self.has_steps && (self.numbers > 0 || self.has_lists));
        let is_text = self.has_text || is_mixed || self.doubt.is_some();
        self.kinds.ints |= self.bools > 0;
        let found = if is_text { Some(DType::Bytes) } else { self.kinds.dtype() };
        let is_steps = match [false, true].map(|is_list| stated.get(name, is_list).is_some()) {
            [false, true] => true,
            [true, false] => false,
            _ => self.has_steps && !is_text,
        };
        let typing = stated.typing(name, is_steps, found);
        let is_numbers_otherwise =
            !self.has_text && (self.kinds.has_numbers() || self.has_local_numbers);
        if let Some(doubt) = self.doubt.filter(|_| is_numbers_otherwise && !typing.is_stated) {
            return Err(doubt);
        }
        // A few ids that start with a zero show what the other integers are.
        let is_ids = self.has_codes && !self.kinds.floats;
        let is_mostly_numbers = self.numbers + self.nearly_numbers > self.texts + self.bools;
        if let Some(stray) =
            self.stray.filter(|_| is_mostly_numbers && !is_ids && !typing.is_stated)
        {
            return Err(stray);
        }
        // A spec says that these are floats, and not how the file writes them.
        let is_settled = self.has_fractions
            || typing.dtype == Some(DType::Bytes)
            || (typing.dtype == Some(DType::Float32) && stated.names(name));
        if let Some(thousands) = self.thousands.filter(|_| !is_settled) {
            return Err(thousands);
        }
        let is_lists_of_strings = !is_text && !self.has_steps && !self.kinds.has_numbers();
        let form = match typing.dtype {
            _ if is_steps => Form::Steps,
            Some(DType::Bytes) if !is_lists_of_strings => Form::Text,
            _ => Form::Values,
        };
        Ok(Column { typing, form })
    }
}
