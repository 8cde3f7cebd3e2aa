//! Working out from a table's first rows how it was saved.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::number::{Decimal, is_missing, is_number};
use super::records::{Cells, DELIMITERS, Record};
use crate::error::{Problem, within};
use crate::limits;
use crate::pool::Request;
use crate::schema::unnamed_column;

/// The rows that decisions are made on, unless they are so long that fewer fill [`SAMPLE_BYTES`].
pub const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 18;
/// The rows that the delimiter is chosen on. Long rows get more room, so that there are as many.
const FEW_ROWS: usize = 32;

/// The usual names of a label column, in order of preference.
pub const LABEL_NAMES: [&str; 3] = ["label", "class", "target"];

type Row<'a> = Vec<Cow<'a, str>>;

pub struct Layout<'a> {
    pub delimiter: u8,
    pub decimal: Decimal,
    /// The index of the header among the records.
    pub header: Option<usize>,
    /// The index of the first record of data.
    pub body: usize,
    /// A distinct name for each column.
    pub names: Vec<String>,
    /// How many cells a row must have.
    pub least_cells: usize,
    /// The first rows of data.
    sample: Vec<Row<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(records: &[Record<'a>], request: Request) -> Result<Self, Problem> {
        let mut bytes = 0;
        let count = records.iter().take(SAMPLE_ROWS).enumerate().take_while(|(index, record)| {
            bytes += record.text.len();
            bytes <= SAMPLE_BYTES || *index < FEW_ROWS && bytes <= 8 * SAMPLE_BYTES || *index < 3
        });
        let records = &records[..count.count()];
        let delimiter = delimiter(records);
        for &record in records.iter().filter(|record| record.text.len() > limits::FEATURES) {
            within(
                Cells::new(record, delimiter).take(limits::FEATURES + 1).count(),
                limits::FEATURES,
                "columns",
            )?;
        }
        let mut rows: Vec<Row> =
            records.iter().map(|&record| Cells::new(record, delimiter).collect()).collect();
        let (header, body) = Top::of(&rows).find_header(request);
        if body == rows.len() {
            return Err(Problem::Unsuitable("it has no rows of data".into()));
        }
        let sample = rows.split_off(body);
        let (least_cells, header_cells) =
            (usual_span(&sample), header.map_or(&[][..], |at| &rows[at]));
        Ok(Self {
            delimiter,
            decimal: Decimal::of(sample.iter().flatten().map(|cell| &**cell), delimiter),
            header,
            body,
            names: names(header_cells, least_cells.max(span(header_cells))),
            least_cells,
            sample,
        })
    }

    /// A column's cells in the first rows of data.
    pub fn column(&self, index: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample.iter().map(move |row| cell(row, index))
    }

    /// What was decided, for the user.
    pub fn describe(&self, records: &[Record]) -> String {
        let delimiter = match self.delimiter {
            b'\t' => "tabs",
            b';' => "semicolons",
            b'|' => "bars",
            b',' => "commas",
            _ => "spaces",
        };
        let decimal = if self.decimal == Decimal::Comma { ", with decimal commas" } else { "" };
        let header = self.header.map_or("there is no header".into(), |at| {
            format!("the header is line {}", records[at].line)
        });
        format!(
            "cells are separated by {delimiter}{decimal}; {header} and the data starts on line {}",
            records[self.body].line
        )
    }
}

/// The delimiter that leaves the most cells as numbers.
fn delimiter(records: &[Record]) -> u8 {
    let last = &records[records.len().saturating_sub(FEW_ROWS)..];
    let score = |&delimiter: &u8| {
        let cells = |&record| Cells::new(record, delimiter).take(100);
        let numbers = last.iter().flat_map(cells).filter(|cell| is_number(cell)).count();
        // Commas cut decimal commas in two, so what is on every line besides them must be the delimiter.
        let on_every_line = delimiter != b','
            && delimiter != b' '
            && last.iter().all(|record| cells(record).nth(1).is_some());
        (
            on_every_line && numbers > 0,
            numbers,
            last.iter().filter(|record| cells(record).nth(1).is_some()).count(),
        )
    };
    DELIMITERS.into_iter().min_by_key(|delimiter| Reverse(score(delimiter))).unwrap_or(b',')
}

/// Tells the titles and the header at the top of a table from its data.
struct Top<'r, 'a> {
    rows: &'r [Row<'a>],
    span: usize,
    /// The columns that mostly hold numbers, and the others.
    numeric: Vec<usize>,
    textual: Vec<usize>,
}

impl<'r, 'a> Top<'r, 'a> {
    fn of(rows: &'r [Row<'a>]) -> Self {
        let lower_half = &rows[rows.len() / 2..];
        let span = usual_span(lower_half);
        let lower_half = &lower_half[..lower_half.len().min(FEW_ROWS)];
        let numbers = |column| lower_half.iter().filter(|row| is_number(cell(row, column))).count();
        let (numeric, textual) =
            (0..span).partition(|&column| 2 * numbers(column) >= lower_half.len());
        Self { rows, span, numeric, textual }
    }

    /// The indices of the header and of the first row of data.
    fn find_header(&self, request: Request) -> (Option<usize>, usize) {
        let all = 0..self.rows.len();
        let first_data = all.clone().find(|&at| self.is_data(at)).unwrap_or(all.end);
        let full = |&at: &usize| span(&self.rows[at]) >= self.span;
        let filled = |&at: &usize| self.rows[at].iter().filter(|cell| !cell.is_empty()).count();
        let fullest = (0..first_data)
            .filter(full)
            .min_by_key(|at| (Reverse(filled(at)), !self.names_a_label(*at)));
        let header = match (request.reading.header, request.model) {
            (Some(false), _) => None,
            (Some(true), None) => fullest.or_else(|| all.clone().find(full)),
            (_, None) => fullest,
            (_, Some(model)) => {
                let is_the_models = |&at: &usize| {
                    let row = &self.rows[at];
                    span(row) > 0 && names(row, span(row).max(model.header.len())) == model.header
                };
                all.clone().take(FEW_ROWS).find(is_the_models).or(fullest)
            }
        };
        // A title or a row of units has no number in it. Anything else is data, and is reported if it is bad.
        let has_data =
            |&at: &usize| self.is_data(at) || self.rows[at].iter().any(|cell| is_number(cell));
        (header, (header.map_or(0, |at| at + 1)..all.end).find(has_data).unwrap_or(all.end))
    }

    fn is_data(&self, at: usize) -> bool {
        let row = &self.rows[at];
        if span(row) < self.span || self.names_a_label(at) || self.counts_columns(at) {
            return false;
        }
        let is_value = |cell: &str| is_number(cell) || !cell.is_empty() && is_missing(cell);
        let values = self.numeric.iter().filter(|&&column| is_value(cell(row, column))).count();
        2 * values >= self.numeric.len().max(1)
            || self.textual.iter().any(|&column| self.recurs(at, column))
    }

    fn names_a_label(&self, at: usize) -> bool {
        let is_label_name =
            |cell: &str| LABEL_NAMES.iter().any(|name| cell.eq_ignore_ascii_case(name));
        self.rows[at]
            .iter()
            .enumerate()
            .any(|(column, cell)| is_label_name(cell) && !self.recurs(at, column))
    }

    /// Whether a row is the `0,1,2,…` that pandas writes for columns without names.
    fn counts_columns(&self, at: usize) -> bool {
        let numbers: Vec<_> = self.rows[at].iter().filter(|cell| is_number(cell)).collect();
        let fractions_follow = || {
            self.rows
                .get(at + 1)
                .is_some_and(|row| row.iter().any(|cell| cell.contains(['.', ','])))
        };
        at == 0
            && numbers.iter().enumerate().all(|(index, cell)| cell.parse() == Ok(index))
            && (numbers.len() >= 8 || numbers.len() >= 3 && fractions_follow())
            && !self.textual.iter().any(|&column| self.recurs(at, column))
    }

    /// Whether a cell's text comes again beside numbers, as a class does and a column's name does not.
    fn recurs(&self, at: usize, column: usize) -> bool {
        let (row, text) = (&self.rows[at], cell(&self.rows[at], column));
        !text.is_empty()
            && self.rows[at + 1..].iter().any(|later| cell(later, column) == text && later != row)
    }
}

fn cell<'r>(row: &'r [Cow<str>], column: usize) -> &'r str {
    row.get(column).map_or("", |cell| cell)
}

/// The cells of a row up to the last that is not empty.
fn span(row: &[Cow<str>]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// The commonest span. Rows of nothing but odd white space have no say, so rows with data have columns.
fn usual_span(rows: &[Row]) -> usize {
    rows.iter()
        .map(|row| span(row))
        .filter(|&span| span > 0)
        .counts()
        .into_iter()
        .max_by_key(|&(span, count)| (count, span))
        .map_or(0, |(span, _)| span)
}

fn names(header: &[Cow<str>], width: usize) -> Vec<String> {
    let mut uses = HashMap::new();
    let name = |column| {
        // `numpy.savetxt` writes the header as a comment.
        let name = cell(header, column).trim_start_matches("# ").split_whitespace().join(" ");
        match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            _ if name.is_empty() => unnamed_column(column),
            1 => name,
            count => format!("{name} ({count})"),
        }
    };
    (0..width).map(name).collect()
}
