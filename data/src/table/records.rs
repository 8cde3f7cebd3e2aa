//! Text into rows, and rows into cells.
//!
//! Rows are found before the delimiter is known and without looking at each cell, which a CSV library cannot do.
//! That lets the delimiter be chosen afterwards and the cells be parsed in parallel.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr3};

use crate::error::{Problem, within};
use crate::limits;

/// The delimiters in order of preference. A space stands for any run of spaces.
pub const DELIMITERS: [u8; 5] = *b"\t;|, ";

const BLOCK_BYTES: u64 = 1 << 20;

/// A row that is not blank.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The line on which it starts, from 1.
    pub line: u64,
    pub text: &'a [u8],
}

/// Reads rows a block at a time.
pub struct Records<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The rows found in `buffer`, and where and on which line the next starts.
    found: Vec<(u64, Range<usize>)>,
    next: usize,
    line: u64,
}

impl<R: Read> Records<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), found: Vec::new(), next: 0, line: 1 }
    }

    /// The next rows: at least `wanted` unless they are very long or the text ends. None are left if it is empty.
    pub fn next_block(&mut self, wanted: usize) -> Result<Vec<Record<'_>>, Problem> {
        self.found.clear();
        loop {
            if self.found.is_empty() {
                self.buffer.drain(..std::mem::take(&mut self.next));
            }
            let ended = self.reader.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.buffer)? == 0;
            self.scan(ended);
            within(self.line - 1, limits::SAMPLES, "lines")?;
            within(
                self.buffer.len() - self.next,
                limits::ROW_BYTES,
                "bytes in a row (is a quote left open?)",
            )?;
            if ended && self.next < self.buffer.len() {
                return Err(Problem::Malformed(format!(
                    "line {}: a quote is never closed",
                    self.line
                )));
            }
            if ended || self.found.len() >= wanted || self.next > limits::ROW_BYTES {
                return Ok(self
                    .found
                    .iter()
                    .map(|(line, at)| Record { line: *line, text: &self.buffer[at.clone()] })
                    .collect());
            }
        }
    }

    fn scan(&mut self, ended: bool) {
        while let Some((length, lines)) = row_length(&self.buffer[self.next..], ended) {
            let end = self.next + length;
            let is_blank = |byte| DELIMITERS.contains(byte) || *byte == b'"';
            if !self.buffer[self.next..end].iter().all(is_blank) {
                self.found.push((self.line, self.next..end));
            }
            self.line += lines;
            self.next = self
                .buffer
                .len()
                .min(end + if self.buffer[end..].starts_with(b"\r\n") { 2 } else { 1 });
        }
    }
}

/// The bytes and lines of the first row of `text`, if all of it is there.
fn row_length(text: &[u8], ended: bool) -> Option<(usize, u64)> {
    let (mut at, mut lines) = (0, 1);
    while let Some(offset) = memchr3(b'\n', b'\r', b'"', &text[at..]) {
        at += offset;
        match text[at] {
            b'"' if at == 0 || DELIMITERS.contains(&text[at - 1]) => {
                let length = quoted_length(&text[at..])?;
                lines +=
                    text[at..at + length].iter().map(|&byte| u64::from(byte == b'\n')).sum::<u64>();
                at += length;
            }
            b'"' => at += 1,
            // The line feed of a CR LF may be in the next block.
            b'\r' if at + 1 == text.len() && !ended => return None,
            _ => return Some((at, lines)),
        }
    }
    (ended && !text.is_empty()).then_some((text.len(), lines))
}

/// The length of the quoted text that `text` starts with, both quotes included. Inside, a quote is doubled.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    while text.get(at) == Some(&b'"') {
        at += 2 + memchr(b'"', &text[at + 1..])?;
    }
    Some(at)
}

/// The cells of a row, without their quotes and the spaces around them.
pub struct Cells<'a> {
    rest: Option<&'a [u8]>,
    delimiter: u8,
}

impl<'a> Cells<'a> {
    pub fn new(record: Record<'a>, delimiter: u8) -> Self {
        Self {
            rest: Some(if delimiter == b' ' { record.text.trim_ascii() } else { record.text }),
            delimiter,
        }
    }

    /// Takes the next cell only if it is a plain finite number. Nearly all the time of a large table is spent here.
    #[inline]
    pub fn next_plain_number(&mut self) -> Option<f32> {
        let text = self.rest?;
        let (value, length) = fast_float2::parse_partial::<f32, _>(text)
            .ok()
            .filter(|(value, _)| value.is_finite())?;
        self.rest = match &text[length..] {
            [] => None,
            [delimiter, rest @ ..] if *delimiter == self.delimiter => Some(rest),
            _ => return None,
        };
        Some(value)
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.rest?;
        let text = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
        let quoted = quoted_length(text).unwrap_or(0);
        let end =
            memchr(self.delimiter, &text[quoted..]).map_or(text.len(), |offset| quoted + offset);
        self.rest = text.get(end + 1..);
        let cell = match text[..end].trim_ascii_end() {
            [b'"', inner @ .., b'"'] if inner.len() + 2 == quoted => inner,
            cell => cell,
        };
        Some(match String::from_utf8_lossy(cell) {
            Cow::Borrowed(cell) if quoted == 0 || !cell.contains('"') => cell.trim().into(),
            cell => cell.trim().replace("\"\"", "\"").into(),
        })
    }
}
