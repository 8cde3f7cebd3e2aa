//! Choosing a table's features, label and group.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::bookkeeping::{bookkeeping, one_hot, restates};
use super::layout::{LABEL_NAMES, Layout};
use crate::error::{Problem, listed, quoted};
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
        let is_guess = reading.label.is_none() && named_label(names, label..=label).is_none();
        if let Some(run) = one_hot(layout, label).filter(|_| is_guess) {
            return Err(Problem::Unsuitable(format!(
                "its columns {} look like one label in one-hot form, and each gives the others \
                 away; merge them into one column of class names, or choose one with --label and \
                 --ignore the rest",
                listed(&names[run])
            )));
        }
        let mut notes = vec![format!("the label is {}, {reason}", quoted(&names[label]))];
        features.retain(|&at| {
            if at == label || kept.contains(&at) {
                return at != label;
            }
            let reason = if restates(layout, at, label) {
                "is the label under other names (--keep uses it)".into()
            } else if let Some(kind) = bookkeeping(layout, at) {
                format!("{kind} (--keep uses it, --group splits by it)")
            } else {
                return true;
            };
            notes.push(format!("left out {}, which {reason}", quoted(&names[at])));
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
            .or_else(|| position(&names, label))
            .or_else(|| named_label(&names, (0..width).filter(|at| !features.contains(at))));
        if let Some(label) = label.filter(|at| features.contains(at)) {
            let name = quoted(&names[label]);
            return Err(Problem::Unsuitable(format!(
                "{name} cannot be the label, since the model takes it as a feature"
            )));
        }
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
