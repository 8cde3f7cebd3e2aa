//! Labels as files give them, and the classes that they become.

use std::collections::HashMap;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Problem, listed, within};
use crate::limits;

/// A column of names, each distinct one stored once.
#[derive(Debug, Default)]
pub struct Labels {
    /// The distinct names, in order of first appearance.
    pub names: Vec<String>,
    /// Each sample's index into `names`.
    pub indices: Vec<u32>,
    known: HashMap<String, u32>,
}

impl Labels {
    /// Adds a name as it is.
    pub fn push(&mut self, name: &str) {
        let index = self.known.get(name).copied().unwrap_or_else(|| {
            self.known.insert(name.to_owned(), self.names.len() as u32);
            self.names.push(name.to_owned());
            self.names.len() as u32 - 1
        });
        self.indices.push(index);
    }

    /// Adds a sample's class. Accents count the same whether they are composed or, as macOS writes them, apart.
    pub fn push_class(&mut self, name: &str) -> Result<(), Problem> {
        if name.is_ascii() {
            self.push(name)
        } else {
            self.push(&name.nfc().collect::<String>())
        }
        within(
            self.names.len(),
            limits::CLASSES,
            "classes (are those really the labels? see --label)",
        )
    }

    /// Refuses labels that no classifier can be trained on.
    pub fn check_trainable(&self) -> Result<(), Problem> {
        if let Some(spellings) = self.respelled() {
            let advice =
                "look like one class; spell them alike, or give them clearly different names";
            return Err(Problem::Unsuitable(format!("the labels {} {advice}", listed(spellings))));
        }
        let (classes, samples) = (self.names.len(), self.indices.len());
        let fractions = self
            .names
            .iter()
            .any(|name| name.parse::<f64>().is_ok_and(|value| value.fract() != 0.0));
        let fault = if classes < 2 {
            format!(
                "every sample has the label {}, and a classifier needs two classes",
                listed(&self.names)
            )
        } else if classes > 20 && (fractions || classes * 2 > samples) {
            format!(
                "{samples} samples have {classes} different labels ({}), so those are not classes",
                listed(&self.names)
            )
        } else {
            return Ok(());
        };
        Err(Problem::Unsuitable(format!("{fault}; --label picks a table's label column")))
    }

    /// Names that differ only in case, width or a final full stop. Short ones, such as `a` and `A`, may be meant.
    fn respelled(&self) -> Option<Vec<&String>> {
        let fold =
            |name: &&String| name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
        let words = self.names.iter().filter(|name| name.chars().count() > 2);
        words.into_group_map_by(fold).into_values().filter(|spellings| spellings.len() > 1).min()
    }

    /// Each sample's index into `classes`.
    pub fn as_classes(&self, classes: &[String]) -> Result<Vec<u32>, Problem> {
        let index_of: HashMap<&String, u32> = classes.iter().zip(0..).collect();
        let unknown: Vec<_> =
            self.names.iter().filter(|name| !index_of.contains_key(name)).collect();
        if !unknown.is_empty() {
            return Err(Problem::Unsuitable(format!(
                "it has labels that the model does not know: {}. The model's classes are {}; \
                 remove those samples, or train on data that has them",
                listed(unknown),
                listed(classes)
            )));
        }
        let classes: Vec<u32> = self.names.iter().map(|name| index_of[name]).collect();
        Ok(self.indices.iter().map(|&index| classes[index as usize]).collect())
    }
}

/// The distinct `names` in the order of a model's outputs: numbers by value, then text.
pub fn classes<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let value = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    let mut classes: Vec<String> = names.cloned().collect();
    classes.sort_by(|a, b| value(a).total_cmp(&value(b)).then_with(|| a.cmp(b)));
    classes.dedup();
    classes
}
