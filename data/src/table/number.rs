//! Numbers as spreadsheets write them.

use std::borrow::Cow;

/// A table's decimal mark. It matters only for cells such as `1,234`, which can be read both ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
    /// The table does not show which. Then `1.234` is a fraction and `1,234` is refused.
    Unknown,
}

impl Decimal {
    /// The mark shown by the cells that can be read only one way.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let (mut points, mut commas, mut any_comma) = (false, false, false);
        for cell in cells.filter(|cell| cell.contains(['.', ','])) {
            let (with_point, with_comma) = (read(cell, '.').is_some(), read(cell, ',').is_some());
            points |= with_point && !with_comma;
            commas |= with_comma && !with_point;
            any_comma |= with_comma && cell.contains(',');
        }
        match (points, commas) {
            (true, false) => Self::Point,
            (false, true) => Self::Comma,
            // Spreadsheets write semicolons where the comma is taken.
            (false, false) if any_comma && delimiter == b';' => Self::Comma,
            _ => Self::Unknown,
        }
    }

    /// The value of a cell, or the end of a sentence that says why it has none.
    pub fn parse(self, cell: &str) -> Result<f32, &'static str> {
        let value = match self {
            Self::Point => read(cell, '.').or_else(|| read(cell, ',')),
            Self::Comma => read(cell, ',').or_else(|| read(cell, '.')),
            Self::Unknown => match (read(cell, '.'), read(cell, ',')) {
                (Some(_), Some(_)) if cell.contains(',') => {
                    return Err(
                        "could have a decimal comma or a thousands separator; save it without either",
                    );
                }
                (with_point, with_comma) => with_point.or(with_comma),
            },
        };
        match value {
            Some(value) if value.is_finite() => Ok(value),
            Some(_) => Err("is not a finite number"),
            None => Err("is not a number"),
        }
    }

    /// A label's name: `1.0`, `1,0` and `1` are one class.
    pub fn label(self, cell: Cow<str>) -> Cow<str> {
        let is_decimal =
            cell.contains(['.', ',']) && cell.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        match is_decimal.then(|| self.parse(&cell)) {
            // An f32 holds every whole number up to here.
            Some(Ok(value)) if value.abs() < 16_777_216.0 => (value + 0.0).to_string().into(),
            _ => cell,
        }
    }
}

/// Whether a cell is a number with either decimal mark. NaN and infinity count.
pub fn is_number(cell: &str) -> bool {
    read(cell, '.').is_some() || read(cell, ',').is_some()
}

/// Whether a cell is one of the ways to write that a value is missing.
pub fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"]
        .iter()
        .any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// Reads a truth value, or a number with the decimal `mark` whose thousands may be set apart.
fn read(cell: &str, mark: char) -> Option<f32> {
    if let Some(truth) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)) {
        return Some(truth as f32);
    }
    let (sign, digits) = cell.strip_prefix(['-', '−']).map_or((1.0, cell), |digits| (-1.0, digits));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
    let first = groups.next()?;
    if first.len() < whole.len() && (!(1..=3).contains(&first.len()) || first.starts_with('0')) {
        return None;
    }
    let mut plain = String::with_capacity(digits.len());
    plain.push_str(first);
    for group in groups {
        plain.push_str(
            Some(group).filter(|group| {
                group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())
            })?,
        );
    }
    if whole.len() < digits.len() {
        plain.push('.');
        plain.push_str(fraction);
    }
    fast_float2::parse::<f32, _>(&plain)
        .ok()
        .filter(|_| !plain.starts_with('-'))
        .map(|value| sign * value)
}
