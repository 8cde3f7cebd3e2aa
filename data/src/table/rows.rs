//! Parsing the rows of data.

use std::borrow::Cow;

use rayon::prelude::*;

use super::columns::Columns;
use super::layout::Layout;
use super::number::{Decimal, is_missing};
use super::records::{Cells, Record};
use crate::error::{Problem, quoted, within};
use crate::labels::Labels;
use crate::limits;
use crate::pool::Pool;
use crate::samples::{Features, matrix};
use crate::schema::Shape;

/// The rows that one thread takes at a time.
const CHUNK_ROWS: usize = 64;

/// Collects a table's rows.
pub struct Rows {
    parser: Parser,
    /// The header's text: files that were joined repeat it.
    header: Vec<u8>,
    values: Vec<f32>,
    labels: Labels,
    groups: Labels,
}

struct Parser {
    delimiter: u8,
    decimal: Decimal,
    names: Vec<String>,
    least_cells: usize,
    /// For each column, its place among a sample's `width` values.
    places: Vec<Option<usize>>,
    width: usize,
    label: Option<usize>,
    group: Option<usize>,
}

/// A row's cells that are not features.
#[derive(Default)]
struct Tags<'a> {
    label: Option<Cow<'a, str>>,
    group: Option<Cow<'a, str>>,
}

impl Rows {
    pub fn new(layout: &Layout, columns: &Columns, header: Option<Record>) -> Self {
        let mut places = vec![None; layout.names.len()];
        columns
            .features
            .iter()
            .enumerate()
            .for_each(|(place, &column)| places[column] = Some(place));
        let used = columns.features.iter().chain(&columns.label).chain(&columns.group);
        let parser = Parser {
            delimiter: layout.delimiter,
            decimal: layout.decimal,
            names: layout.names.clone(),
            least_cells: used.map(|column| column + 1).fold(layout.least_cells, usize::max),
            places,
            width: columns.features.len(),
            label: columns.label,
            group: columns.group,
        };
        let header = header.map(|header| header.text.to_vec()).unwrap_or_default();
        Self {
            parser,
            header,
            values: Vec::new(),
            labels: Labels::default(),
            groups: Labels::default(),
        }
    }

    pub fn extend(&mut self, records: &[Record]) -> Result<(), Problem> {
        let parser = &self.parser;
        let is_comment = |text: &[u8]| text.starts_with(b"# ") && !text.contains(&parser.delimiter);
        let records: Vec<Record> = records
            .iter()
            .copied()
            .filter(|row| row.text != self.header && !is_comment(row.text))
            .collect();
        // A row too short to hold its delimiters is reported before memory is taken for its values.
        if let Some(short) = records.iter().position(|record| record.text.len() + 1 < parser.width)
        {
            let mut values = vec![0.0; parser.width];
            records[..=short]
                .iter()
                .try_for_each(|&record| parser.parse(record, &mut values).map(drop))?;
        }
        let (start, added) = (self.values.len(), records.len() * parser.width);
        within((start + added) as u64 * 4, limits::UNPACKED_BYTES, "bytes of values")?;
        self.values.try_reserve(added).or_else(|_| self.values.try_reserve_exact(added))?;
        self.values.resize(start + added, 0.0);

        let rows = self.values[start..]
            .par_chunks_mut(parser.width)
            .zip(&records)
            .with_min_len(CHUNK_ROWS);
        let parsed: Vec<_> = rows.map(|(values, &record)| parser.parse(record, values)).collect();
        for tags in parsed {
            let Tags { label, group } = tags?;
            if let Some(label) = label {
                self.labels.push_class(&label)?;
            }
            if let Some(group) = group {
                self.groups.push(&group);
            }
        }
        Ok(())
    }

    pub fn finish(self, columns: &Columns) -> Result<Pool, Problem> {
        if self.values.is_empty() {
            return Err(Problem::Unsuitable("it has no rows of data".into()));
        }
        let Parser { names, width, label, group, .. } = self.parser;
        let shape = Shape::Table {
            columns: columns.features.iter().map(|&at| names[at].clone()).collect(),
            window: 1,
        };
        Ok(Pool {
            groups: group.map(|_| self.groups.indices),
            label_column: label.map(|at| names[at].clone()),
            header: names,
            ..Pool::new(shape, Features::Values(matrix(self.values, width)), self.labels)
        })
    }
}

impl Parser {
    fn parse<'a>(&self, record: Record<'a>, values: &mut [f32]) -> Result<Tags<'a>, Problem> {
        let fault = |at: usize, cause| Problem::Cell { line: record.line, column: at + 1, cause };
        let ragged = |at| {
            let found = Cells::new(record, self.delimiter).count();
            fault(
                at,
                format!(
                    "the row has {found} cells, and the table has {} columns",
                    self.names.len()
                ),
            )
        };
        let mut cells = Cells::new(record, self.delimiter);
        let mut tags = Tags::default();
        for (at, &place) in self.places.iter().enumerate() {
            if let Some(place) = place
                && self.decimal != Decimal::Comma
                && let Some(value) = cells.next_plain_number()
            {
                values[place] = value;
                continue;
            }
            let Some(cell) = cells.next() else {
                return if at < self.least_cells { Err(ragged(at)) } else { Ok(tags) };
            };
            if let Some(place) = place {
                values[place] = self.decimal.parse(&cell).map_err(|cause| {
                    match Cells::new(record, self.delimiter).count() {
                        found if found < self.least_cells => ragged(found),
                        _ => fault(at, self.bad_value(&cell, at, cause)),
                    }
                })?;
            } else if Some(at) == self.label {
                if cell.is_empty() || cell.eq_ignore_ascii_case("nan") {
                    return Err(fault(
                        at,
                        format!("the label {} is missing", quoted(&self.names[at])),
                    ));
                }
                if cell.contains(char::REPLACEMENT_CHARACTER) {
                    return Err(fault(
                        at,
                        format!("the label {} is not UTF-8; save the file as UTF-8", quoted(&cell)),
                    ));
                }
                tags.label = Some(self.decimal.label(cell.clone()));
            }
            if Some(at) == self.group {
                tags.group = Some(cell);
            }
        }
        match cells.position(|cell| !cell.is_empty()) {
            Some(extra) => Err(ragged(self.places.len() + extra)),
            None => Ok(tags),
        }
    }

    fn bad_value(&self, cell: &str, at: usize, cause: &str) -> String {
        let name = quoted(&self.names[at]);
        match is_missing(cell) {
            true => format!(
                "{name} has no value ({}); fill it in, remove the row or --ignore the column",
                quoted(cell)
            ),
            false => format!(
                "{} in {name} {cause} (--ignore leaves a column out, --label makes it the label)",
                quoted(cell)
            ),
        }
    }
}
