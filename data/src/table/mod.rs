//! CSV and TSV tables, streamed: the first rows decide the layout, then blocks of rows are parsed in parallel.

mod bookkeeping;
mod columns;
mod layout;
mod number;
mod records;
mod rows;

use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::columns::Columns;
use self::layout::{Layout, SAMPLE_ROWS};
use self::records::Records;
use self::rows::Rows;
use crate::error::Problem;
use crate::input::{Format, Input};
use crate::pool::{Pool, Request};

/// Reads a table, and its labels if it is to be `labelled`.
pub fn read(input: Input, request: Request, labelled: bool) -> Result<Pool, Problem> {
    if input.format() != Format::Text {
        return Err(input.format().instead_of("a table"));
    }
    let mut records = Records::new(as_utf8(input));
    let first = records.next_block(SAMPLE_ROWS)?;
    let layout = Layout::of(&first, request)?;
    let mut columns = match request.model {
        Some(model) => Columns::for_model(&layout, model, labelled)?,
        None => Columns::choose(&layout, request.reading)?,
    };
    columns.notes.insert(0, layout.describe(&first));

    let mut rows = Rows::new(&layout, &columns, layout.header.map(|at| first[at]));
    rows.extend(&first[layout.body..])?;
    loop {
        match &records.next_block(1)?[..] {
            [] => return Ok(Pool { notes: columns.notes.clone(), ..rows.finish(&columns)? }),
            block => rows.extend(block)?,
        }
    }
}

fn as_utf8(input: Input) -> impl Read {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(input.head(), false);
    // UTF-8 passes through untouched, and a byte-order mark overrides the guess.
    let encoding = Some(detector.guess(None, Utf8Detection::Allow))
        .filter(|&guess| guess != encoding_rs::UTF_8);
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}
