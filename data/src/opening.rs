//! Deciding which samples are for training and which for testing, given what a model has seen.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::{Error, InFile, Problem, listed};
use crate::mnist;
use crate::partition::{Rows, Selection};
use crate::pool::{Pool, Request};
use crate::samples::Samples;
use crate::schema::{Origin, Schema};
use crate::seen::Seen;
use crate::source::Source;

const FLATTERED: &str = "the test data holds training samples, which flatter the accuracy";

/// A data set whose splits are decided.
pub struct Opened {
    pub schema: Schema,
    pub train: Train,
    pub test: Test,
    pub notes: Vec<String>,
}

/// Test samples, or the path of data that has only samples that the model was trained on.
type Test = Result<Samples, PathBuf>;

/// Training samples, or where to read them when they are first wanted.
pub enum Train {
    Read(Samples),
    BuiltIn(OnceLock<Samples>),
    Unread(Source, OnceLock<Samples>),
}

impl Train {
    pub fn built_in() -> Self {
        Self::BuiltIn(OnceLock::new())
    }

    pub fn unread(source: Source) -> Self {
        Self::Unread(source, OnceLock::new())
    }

    pub fn samples(&self, schema: &Schema) -> Result<&Samples, Error> {
        match self {
            Self::Read(samples) => Ok(samples),
            Self::BuiltIn(cell) => read_once(cell, || Ok(mnist::train())),
            Self::Unread(source, cell) => read_once(cell, || {
                let rows = Rows::new(source.read(Request::for_model(schema))?, schema);
                rows.and_then(Rows::into_all_samples).in_file(source.path())
            }),
        }
    }
}

/// Reads outside the cell's lock: reading uses the thread pool, whose threads may ask for the same cell.
fn read_once(
    cell: &OnceLock<Samples>,
    read: impl FnOnce() -> Result<Samples, Error>,
) -> Result<&Samples, Error> {
    match cell.get() {
        Some(samples) => Ok(samples),
        None => read().map(|samples| cell.get_or_init(|| samples)),
    }
}

/// The rows of one file or folder.
pub struct Part {
    rows: Rows,
    path: PathBuf,
}

/// A data set while its splits are decided.
pub struct Opening {
    schema: Schema,
    seen: Seen,
    /// Whether the user named the test split, which is then used whole.
    is_test_named: bool,
    notes: Vec<String>,
}

impl Opening {
    pub fn new(schema: Schema, test_data: Option<&Path>) -> Self {
        let seen = match &schema.origin {
            Origin::Own(seen) => seen.clone(),
            Origin::BuiltIn | Origin::Unknown => Seen::default(),
        };
        Self { schema, seen, is_test_named: test_data.is_some(), notes: Vec::new() }
    }

    /// A model of the built-in MNIST stores no record of its rows, since they are at hand.
    pub fn recall_built_in(&mut self) {
        if self.schema.origin == Origin::BuiltIn {
            self.seen.record_training(mnist::train().features.hashes());
            self.seen.record_test(&mnist::test().features.hashes());
        }
    }

    pub fn read(&mut self, source: &Source) -> Result<Part, Error> {
        let pool = source.read(Request::for_model(&self.schema))?;
        self.part(pool, source)
    }

    pub fn part(&mut self, mut pool: Pool, source: &Source) -> Result<Part, Error> {
        self.notes.append(&mut pool.notes);
        let path = source.path().to_owned();
        Ok(Part { rows: Rows::new(pool, &self.schema).in_file(&path)?, path })
    }

    /// Reads a test split that lies apart from the training samples.
    pub fn read_test(&mut self, source: &Source) -> Result<Test, Error> {
        let part = self.read(source)?;
        self.all_unseen(part)
    }

    pub fn for_training(mut self, main: Part, test: Option<Part>) -> Result<Opened, Error> {
        let Part { rows, path } = main;
        let (train_rows, test_rows, test, method) = match test {
            Some(test) => {
                let test_rows = test.rows.hashes(&test.rows.all());
                (rows.all(), test_rows, self.all_unseen(test)?, None)
            }
            None => {
                let (mut split, mut method) = rows.split(&Seen::default());
                rows.check(&split).in_file(&path)?;
                if self.has_training_rows(&rows.hashes(&split.test)) {
                    (split, method) = rows.split(&self.seen);
                    method += "; none that the model was trained on before";
                }
                let test_rows = rows.hashes(&split.test);
                let test = self.unseen(&rows, split.test).and_then(|it| rows.samples(&it));
                (split.train, test_rows, unless_empty(test.in_file(&path)?, &path), Some(method))
            }
        };
        let test = test.map_err(Error::NothingUnseen)?;
        let is_test_clean = !self.is_test_named && !self.has_training_rows(&test_rows);
        self.seen.record_training(rows.hashes(&train_rows));
        if is_test_clean {
            self.seen.record_test(&test_rows);
        }
        let train = rows.select(train_rows).and_then(|it| rows.into_samples(&it)).in_file(&path)?;
        match method {
            Some(method) => self.note_split(train.len(), test.len(), &method),
            None if self.seen.overlaps(&test_rows) => self.notes.push(FLATTERED.into()),
            None => {}
        }
        self.notes.dedup();
        self.notes.extend(class_notes(&self.schema.classes, &train, &test));
        self.schema.origin = Origin::Own(std::mem::take(&mut self.seen));
        Ok(self.finish(Train::Read(train), Ok(test)))
    }

    /// For data that has no test split of its own.
    pub fn for_evaluation(mut self, source: Source) -> Result<Opened, Error> {
        self.recall_built_in();
        let part = self.read(&source)?;
        let (split, method) = part.rows.split(&Seen::default());
        if !self.seen.is_test_split(&part.rows.hashes(&split.test)) {
            self.notes
                .push("the model was not trained on just this data, so it is not split".into());
            let test = self.all_unseen(part)?;
            return Ok(self.finish(Train::unread(source), test));
        }
        let Part { rows, path } = part;
        let test = rows.select(split.test).and_then(|it| rows.samples(&it)).in_file(&path)?;
        let train =
            rows.select(split.train).and_then(|it| rows.into_samples(&it)).in_file(&path)?;
        self.note_split(train.len(), test.len(), &method);
        Ok(self.finish(Train::Read(train), Ok(test)))
    }

    fn has_training_rows(&self, rows: &[u32]) -> bool {
        !self.seen.is_test_split(rows) && self.seen.overlaps(rows)
    }

    /// The samples of `chosen` rows that the model can be tested on.
    fn unseen(&mut self, rows: &Rows, chosen: Vec<usize>) -> Result<Selection, Problem> {
        let has_training_rows = self.has_training_rows(&rows.hashes(&chosen));
        let mut selection = rows.select(chosen)?;
        if has_training_rows && self.is_test_named {
            self.notes.push(FLATTERED.into());
        } else if has_training_rows {
            let all = selection.len();
            rows.leave_out(&mut selection, &self.seen);
            self.notes.push(format!(
                "{} of {all} samples match ones that the model was trained on, and are left out of the test \
                 (--test-data uses a file whole)",
                all - selection.len()
            ));
        }
        Ok(selection)
    }

    fn all_unseen(&mut self, Part { rows, path }: Part) -> Result<Test, Error> {
        let selection = self.unseen(&rows, rows.all()).in_file(&path)?;
        Ok(unless_empty(rows.into_samples(&selection).in_file(&path)?, &path))
    }

    fn note_split(&mut self, train: usize, test: usize, method: &str) {
        if let Some((window, stride)) = self.schema.reading.windows() {
            self.notes.push(format!(
                "a sample is a window of {window} rows with one label, and one starts every {stride}"
            ));
        }
        self.notes
            .push(format!("{train} samples are for training and {test} are held out ({method})"));
    }

    pub fn finish(self, train: Train, test: Test) -> Opened {
        let Self { schema, mut notes, .. } = self;
        if matches!(train, Train::BuiltIn(_)) {
            notes.insert(0, format!("built-in {}", mnist::MNIST_CREDIT));
        }
        Opened { schema, train, test, notes }
    }
}

fn unless_empty(samples: Samples, path: &Path) -> Test {
    if samples.is_empty() { Err(path.to_owned()) } else { Ok(samples) }
}

fn class_notes(classes: &[String], train: &Samples, test: &Samples) -> Vec<String> {
    let mut notes = vec![format!("{} classes: {}", classes.len(), listed(classes))];
    for (samples, consequence) in
        [(train, "no training samples, so never learned"), (test, "no test samples")]
    {
        let counts = samples.class_counts(classes.len());
        let absent: Vec<_> = classes
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count == 0)
            .map(|(name, _)| name)
            .collect();
        if !absent.is_empty() {
            notes.push(format!("{consequence}: {}", listed(absent)));
        }
    }
    notes
}
