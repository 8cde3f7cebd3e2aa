//! Columns that measure nothing, and would give the label away in training and then be missing in use.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::layout::Layout;
use super::number::{is_missing, is_number};
use crate::names::words;
use crate::schema::unnamed_column;

/// Words that tell two forms of one thing apart, as in `activity` and `activity_code`.
const FORMS: [&str; 12] = [
    "class", "code", "encoded", "id", "idx", "index", "int", "label", "name", "num", "number",
    "target",
];

/// Whether a column pairs off with the `label` column, and is text or is named as another form of it.
pub fn restates(layout: &Layout, at: usize, label: usize) -> bool {
    let stem = |at: usize| {
        words(&layout.names[at]).into_iter().filter(|word| !FORMS.contains(&&**word)).collect_vec()
    };
    let is_text = || layout.column(at).all(|cell| !is_number(cell) && !is_missing(cell));
    let pairs = || layout.column(at).zip(layout.column(label)).unique();
    // The first rows of a sorted table may have a single label, and then only a name can tell.
    let has_several_labels = || !layout.column(label).all_equal();
    (stem(at) == stem(label) || is_text() && has_several_labels())
        && pairs().map(|pair| pair.0).all_unique()
        && pairs().map(|pair| pair.1).all_unique()
}

/// The run of columns that ends with `label`, if together they are one label in one-hot form.
pub fn one_hot(layout: &Layout, label: usize) -> Option<RangeInclusive<usize>> {
    let bits = |at: usize| {
        let bit = |cell: &str| match cell.to_ascii_lowercase().as_str() {
            "0" | "0.0" | "0,0" | "false" => Some(0),
            "1" | "1.0" | "1,0" | "true" => Some(1),
            _ => None,
        };
        layout.column(at).map(bit).collect::<Option<Vec<usize>>>()
    };
    // A few rows can look like that by chance.
    let mut ones = bits(label).filter(|bits| bits.len() >= 20 && bits.contains(&0))?;
    for first in (0..label).rev() {
        ones.iter_mut().zip(bits(first)?).for_each(|(ones, bit)| *ones += bit);
        if ones.iter().all(|&ones| ones >= 1) {
            return ones.iter().all(|&ones| ones == 1).then_some(first..=label);
        }
    }
    None
}

/// Says what a column is if it keeps track of rows instead of measuring something. Tables are often sorted by class.
pub fn bookkeeping(layout: &Layout, at: usize) -> Option<&'static str> {
    let cells = layout.column(at).filter(|cell| !is_missing(cell)).collect_vec();
    if layout.column(at).all(str::is_empty) && at >= layout.least_cells {
        return Some("is empty");
    }
    let words = words(&layout.names[at]);
    let words = words.iter().map(String::as_str).collect_vec();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let names_a_source = matches!(
        words[..],
        ["subject" | "participant" | "patient" | "user" | "session" | "recording"]
    );
    if (names_a_source
        || matches!(words[..], [.., "id" | "uuid"] | ["index" | "idx"] | ["unnamed", "0"]))
        && !cells.iter().any(|cell| is_fraction(cell))
    {
        return Some("is an identifier");
    }
    if has(&["timestamp", "datetime"]) || words == ["date"] {
        return Some("is a time");
    }
    if !cells.iter().any(|cell| is_number(cell)) {
        let is_time = |cell: &&str| {
            cell.contains(|c: char| c.is_ascii_digit())
                && (cell.contains(':') || cell.matches(['-', '/', '.']).count() >= 2)
        };
        let is_measure = |cell: &&str| {
            cell.contains('%') || is_number(cell.trim_matches(|c: char| !c.is_alphanumeric()))
        };
        return match cells.len() {
            1.. if cells.iter().all(is_time) || has(&["date"]) => Some("is a time"),
            2.. if cells.iter().all_unique()
                && !cells.iter().any(|cell| is_measure(cell) || has_unit(cell)) =>
            {
                Some("is an identifier")
            }
            _ => None,
        };
    }

    let values: Vec<f64> =
        cells.iter().map(|cell| cell.replace(',', ".").parse().ok()).collect::<Option<_>>()?;
    let steps = values.iter().tuple_windows().map(|(a, b)| b - a).collect_vec();
    let nearly_all = |test: fn(&f64) -> bool| {
        steps.len() >= 4 && 10 * steps.iter().filter(|step| test(step)).count() >= 9 * steps.len()
    };
    let is_unix_time = values.iter().all(|&value| value > 1e9)
        && nearly_all(|&step| step >= 0.0)
        && !values.iter().all_equal();
    if is_unix_time
        || has(&["time", "t", "ms", "millis", "micros", "seconds", "elapsed"])
            && nearly_all(|&step| step > 0.0)
    {
        return Some("is a time");
    }
    let may_count = has(&["row", "no", "nr", "n", "number", "sample", "frame", "seq", "count"])
        || at == 0 && layout.names[0] == unnamed_column(0);
    let is_pandas_index =
        at == 0 && layout.header.is_some() && layout.names[0] == unnamed_column(0);
    (is_pandas_index || may_count && steps.len() >= 10 && nearly_all(|&step| step == 1.0))
        .then_some("counts the rows")
}

fn is_fraction(cell: &str) -> bool {
    cell.replace(',', ".").parse::<f64>().is_ok_and(|value| value.fract() != 0.0)
}

/// Whether a cell is like `12.5 kg`: a measurement that the user must mend, not an identifier.
fn has_unit(cell: &str) -> bool {
    is_number(cell.trim_end_matches(|c: char| !c.is_ascii_digit()))
}
