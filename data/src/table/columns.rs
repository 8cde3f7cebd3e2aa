//! Choosing a table's features, label and group.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::layout::{LABEL_NAMES, Layout};
use super::number::{is_missing, is_number};
use crate::error::{Problem, listed, quoted};
use crate::names::words;
use crate::schema::{Reading, Schema, Shape, unnamed_column};

/// The indices of the columns that are used.
pub struct Columns {
    /// In the order of a sample's values.
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub group: Option<usize>,
    pub notes: Vec<String>,
}

impl Columns {
    /// Decides from the options, the names and the first rows.
    pub fn choose(layout: &Layout, reading: &Reading) -> Result<Self, Problem> {
        let names = &layout.names;
        let find = |wanted: &String| {
            let unknown = || {
                format!("it has no column {}; its columns are {}", quoted(wanted), listed(names))
            };
            position(names, wanted).ok_or_else(|| Problem::Unsuitable(unknown()))
        };
        let ignored: Vec<usize> = reading.ignore.iter().map(find).try_collect()?;
        let kept: Vec<usize> = reading.keep.iter().map(find).try_collect()?;
        let group = reading.group.as_ref().map(find).transpose()?;
        let mut features: Vec<usize> =
            (0..names.len()).filter(|&at| !ignored.contains(&at) && Some(at) != group).collect();
        let (label, reason) = match &reading.label {
            Some(wanted) => (find(wanted)?, "as --label says"),
            None => default_label(layout, &features).ok_or_else(no_features)?,
        };
        let mut notes = vec![format!("the label is {}, {reason}", quoted(&names[label]))];
        features.retain(|&at| {
            let Some(kind) = bookkeeping(layout, at).filter(|_| at != label && !kept.contains(&at))
            else {
                return at != label;
            };
            notes.push(format!(
                "left out {}, which {kind} (--keep uses it, --group splits by it)",
                quoted(&names[at])
            ));
            false
        });
        if features.is_empty() {
            return Err(no_features());
        }
        Ok(Self { features, label: Some(label), group, notes })
    }

    /// Finds a model's columns: by name if both sides have names, or else by position.
    pub fn for_model(layout: &Layout, model: &Schema, labelled: bool) -> Result<Self, Problem> {
        let width = layout.names.len();
        let (Shape::Table { columns, .. }, Some(label), false) =
            (&model.shape, &model.reading.label, model.header.is_empty())
        else {
            let values =
                model.shape.values() / model.reading.windows().map_or(1, |(window, _)| window);
            return match !labelled && width <= values {
                true => Ok(Self {
                    features: (0..width).collect(),
                    label: None,
                    group: None,
                    notes: Vec::new(),
                }),
                false => Self::choose(layout, &Reading::default())
                    .map(|chosen| Self { label: chosen.label.filter(|_| labelled), ..chosen }),
            };
        };
        let model_has_names =
            model.header.iter().enumerate().any(|(at, name)| *name != unnamed_column(at));
        let names = match layout.header.is_some() && model_has_names {
            true => layout.names.clone(),
            false => names_by_position(width, model, columns, label)?,
        };
        let exact: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let folded: HashMap<String, usize> =
            names.iter().map(|name| name.to_lowercase()).zip(0..).collect();
        let find =
            |name: &String| exact.get(name).or_else(|| folded.get(&name.to_lowercase())).copied();
        let features: Vec<usize> = columns.iter().filter_map(find).collect();
        if features.len() < columns.len() || !features.iter().all_unique() {
            let missing = listed(columns.iter().filter(|name| !exact.contains_key(name)));
            return Err(Problem::Unsuitable(format!(
                "it lacks the model's columns {missing}; it has {}",
                listed(&names)
            )));
        }
        let no_label =
            || Problem::Unsuitable(format!("it lacks the label column {}", quoted(label)));
        let label = find(label)
            .or_else(|| named_label(&names, (0..width).filter(|at| !features.contains(at))));
        let group = model.reading.group.as_ref().and_then(|group| position(&model.header, group));
        Ok(Self {
            label: labelled.then(|| label.ok_or_else(no_label)).transpose()?,
            group: group.and_then(|at| find(&model.header[at])),
            features,
            notes: Vec::new(),
        })
    }
}

fn no_features() -> Problem {
    Problem::Unsuitable("it has no column of features besides the label".into())
}

/// A column by its name, its name in another case, or its number.
fn position(names: &[String], wanted: &str) -> Option<usize> {
    let wanted = wanted.trim();
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len());
    let by_name = names.iter().position(|name| name == wanted);
    by_name
        .or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
        .or_else(by_number)
}

/// Names for rows that have all the training table's columns or only its features, with the label or without.
fn names_by_position(
    width: usize,
    model: &Schema,
    features: &[String],
    label: &String,
) -> Result<Vec<String>, Problem> {
    let those = |keep: &dyn Fn(&String) -> bool| {
        model.header.iter().filter(|name| keep(name)).cloned().collect_vec()
    };
    let features: HashSet<&String> = features.iter().collect();
    let forms = [
        those(&|_| true),
        those(&|name| features.contains(name)),
        those(&|name| name != label),
        those(&|name| features.contains(name) || name == label),
    ];
    match forms.into_iter().filter(|form| form.len() == width).unique().at_most_one() {
        Ok(Some(names)) => Ok(names),
        _ => Err(Problem::Unsuitable(format!(
            "cannot match its {width} columns to the model's by position; give its {} features alone, \
             all {} columns of its training table, or a header",
            features.len(),
            model.header.len()
        ))),
    }
}

fn named_label(names: &[String], candidates: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    LABEL_NAMES
        .iter()
        .find_map(|wanted| candidates.clone().find(|&at| names[at].eq_ignore_ascii_case(wanted)))
}

fn default_label(layout: &Layout, candidates: &[usize]) -> Option<(usize, &'static str)> {
    if let Some(named) = named_label(&layout.names, candidates.iter().copied()) {
        return Some((named, "by its name"));
    }
    let is_blank = |at| layout.column(at).all(str::is_empty);
    let marks_rows = |at| {
        bookkeeping(layout, at).is_some()
            && layout.column(at).count() > 20
            && layout.column(at).all_unique()
    };
    let last = candidates.iter().copied().rfind(|&at| !is_blank(at) && !marks_rows(at))?;
    // Images saved as rows have the label first, and end in a corner pixel that is nearly always the same.
    let is_nearly_constant = |at| {
        5 * layout.column(at).counts().into_values().max().unwrap_or(0)
            > 4 * layout.column(at).count()
    };
    if layout.header.is_none()
        && candidates.len() > 256
        && is_nearly_constant(last)
        && !is_nearly_constant(candidates[0])
    {
        return Some((
            candidates[0],
            "the first, since the last hardly varies (--label picks another)",
        ));
    }
    Some((last, "the last (--label picks another)"))
}

/// Says what a column is if it keeps track of rows instead of measuring something.
///
/// Tables are often sorted by class or by time, so such a column would give the label away and then fail in use.
fn bookkeeping(layout: &Layout, at: usize) -> Option<&'static str> {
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
