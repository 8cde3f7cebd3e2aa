//! A data set: its schema, its two splits and what was decided on the way.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::{Error, InFile, Problem, listed};
use crate::locate::{Located, locate};
use crate::partition::{Rows, Selection};
use crate::picture::framing;
use crate::pool::{Pool, Request};
use crate::samples::Samples;
use crate::schema::{Origin, Reading, Schema, Shape};
use crate::seen::{self, Seen};
use crate::source::Source;
use crate::{labels, mnist};

/// Training and test samples. What only evaluates a model never reads a separate training split.
pub struct Dataset {
    schema: Schema,
    train: OnceLock<Samples>,
    /// Where the training samples are while they are unread: in the built-in MNIST unless here.
    train_source: Option<Source>,
    test: Test,
    notes: Vec<String>,
}

/// Test samples, or the path of data that has only samples that the model was trained on.
type Test = Result<Samples, PathBuf>;

const INFLATED: &str =
    "the test data holds samples that are trained on, so its accuracy is too high";

impl Dataset {
    /// Opens data to train a new model on. No `data` means the built-in MNIST.
    ///
    /// The test split is `test_data`, else the one that comes with the data, else a held-out part.
    pub fn open(
        data: Option<&Path>,
        test_data: Option<&Path>,
        reading: &Reading,
    ) -> Result<Self, Error> {
        check(reading)?;
        let Some(data) = data else {
            if *reading != (Reading { split_seed: reading.split_seed, ..Reading::default() }) {
                return Err(Error::Options("options for reading and splitting data need --data"));
            }
            return Self::open_for(&mnist::schema(), None, test_data);
        };
        let Located { main, test } = locate_both(data, test_data)?;
        let pool = main.read(Request { reading, model: None })?;
        pool.labels.check_trainable().in_file(main.path())?;
        let mut schema = describe(&pool, &main, reading).in_file(main.path())?;
        let read_test = |test: &Source| test.read(Request::for_model(&schema));
        let test_pool = test.as_ref().map(read_test).transpose()?;
        let test_labels = test_pool.iter().flat_map(|pool| &pool.labels.names);
        schema.classes = labels::classes(pool.labels.names.iter().chain(test_labels));

        let mut opening = Opening::new(schema, test_data);
        let main = opening.part(pool, &main)?;
        let test = test_pool.zip(test).map(|(pool, test)| opening.part(pool, &test)).transpose()?;
        opening.for_training(main, test)
    }

    /// Opens data to evaluate or calibrate a model on, with the model's columns and class order.
    ///
    /// The data that the model was trained on is split as it was then. Other data without a test split of its own is
    /// all for calibration, and all for testing but the samples that the model was trained on. Only `test_data` is
    /// used whole whatever it holds.
    pub fn open_for(
        model: &Schema,
        data: Option<&Path>,
        test_data: Option<&Path>,
    ) -> Result<Self, Error> {
        let mut opening = Opening::new(model.clone(), test_data);
        let (train, test) = match (data, test_data) {
            (Some(data), _) => match locate_both(data, test_data)? {
                Located { main, test: Some(test) } => (Some(main), Some(opening.read(&test)?)),
                Located { main, test: None } => return opening.for_evaluation(main),
            },
            (None, Some(test_data)) => {
                let test = locate_test(test_data)?;
                let part = opening.read(&test)?;
                ((!suits_mnist(model)).then_some(test), Some(part))
            }
            (None, None) if suits_mnist(model) => (None, None),
            (None, None) => return Err(Error::NeedsData),
        };
        if train.is_none() {
            opening.notes.insert(0, format!("built-in {}", mnist::MNIST_CREDIT));
        }
        let test = match test {
            Some(test) => opening.all_unseen(test)?,
            None => Ok(mnist::test()),
        };
        Ok(opening.finish(OnceLock::new(), train, test))
    }

    /// Opens data to train a model further: like [`open_for`](Self::open_for), but the two splits never overlap,
    /// and the schema describes the new data.
    pub fn open_like(
        model: &Schema,
        data: Option<&Path>,
        test_data: Option<&Path>,
    ) -> Result<Self, Error> {
        let Some(data) = data else {
            let model = Some(model).filter(|model| suits_mnist(model)).ok_or(Error::NeedsData)?;
            let schema = Schema { origin: Origin::BuiltIn, ..model.clone() };
            return Self::open_for(&schema, None, test_data);
        };
        check(&model.reading)?;
        let Located { main, test } = locate_both(data, test_data)?;
        let mut opening = Opening::new(model.clone(), test_data);
        opening.recall_built_in();
        let main = opening.read(&main)?;
        let test = test.map(|test| opening.read(&test)).transpose()?;
        opening.for_training(main, test)
    }

    /// What a model trained on this data must remember.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The training samples, read on first use.
    pub fn train(&self) -> Result<&Samples, Error> {
        if let Some(samples) = self.train.get() {
            return Ok(samples);
        }
        // Outside the cell's lock: reading uses the thread pool, whose threads may ask for the same cell.
        let samples = match &self.train_source {
            Some(source) => {
                let rows = Rows::new(source.read(Request::for_model(&self.schema))?, &self.schema);
                rows.and_then(Rows::into_all_samples).in_file(source.path())?
            }
            None => mnist::train(),
        };
        Ok(self.train.get_or_init(|| samples))
    }

    /// The test samples. There is at least one, or else the error is [`Error::NothingUnseen`].
    pub fn test(&self) -> Result<&Samples, Error> {
        self.test.as_ref().map_err(|path| Error::NothingUnseen(path.clone()))
    }

    /// What was read and what was decided, a line each, for the user to check.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// The rows of one file or folder.
struct Part {
    rows: Rows,
    path: PathBuf,
}

/// A data set while its splits are decided.
struct Opening {
    schema: Schema,
    seen: Seen,
    /// Whether the user named the test split, which is then used whole.
    is_test_named: bool,
    notes: Vec<String>,
}

impl Opening {
    fn new(schema: Schema, test_data: Option<&Path>) -> Self {
        let seen = match &schema.origin {
            Origin::Own(seen) => seen.clone(),
            Origin::BuiltIn | Origin::Unknown => Seen::default(),
        };
        Self { schema, seen, is_test_named: test_data.is_some(), notes: Vec::new() }
    }

    /// A model of the built-in MNIST stores no record of its rows, since they are at hand.
    fn recall_built_in(&mut self) {
        if self.schema.origin == Origin::BuiltIn {
            let [train, test] =
                [mnist::train(), mnist::test()].map(|it| seen::hashes(&it.features));
            self.seen.record(train, &test);
        }
    }

    fn read(&mut self, source: &Source) -> Result<Part, Error> {
        let pool = source.read(Request::for_model(&self.schema))?;
        self.part(pool, source)
    }

    fn part(&mut self, mut pool: Pool, source: &Source) -> Result<Part, Error> {
        self.notes.append(&mut pool.notes);
        let path = source.path().to_owned();
        Ok(Part { rows: Rows::new(pool, &self.schema).in_file(&path)?, path })
    }

    fn for_training(mut self, main: Part, test: Option<Part>) -> Result<Dataset, Error> {
        let Part { rows, path } = main;
        let (train_rows, test_hashes, test, method) = match test {
            Some(test) => {
                let hashes = test.rows.hashes(&test.rows.all());
                (rows.all(), hashes, self.all_unseen(test)?, None)
            }
            None => {
                let (mut split, mut method) = rows.split(&Seen::default());
                rows.check(&split).in_file(&path)?;
                if self.has_training_rows(&rows.hashes(&split.test)) {
                    (split, method) = rows.split(&self.seen);
                    method += "; none that the model was trained on before";
                }
                let hashes = rows.hashes(&split.test);
                let selection = self.unseen(&rows, split.test).in_file(&path)?;
                let test = rows.samples(&selection).in_file(&path)?;
                (split.train, hashes, unless_empty(test, &path), Some(method))
            }
        };
        let test = test.map_err(Error::NothingUnseen)?;
        self.seen.record(rows.hashes(&train_rows), &test_hashes);
        let train = rows.select(train_rows).and_then(|it| rows.into_samples(&it)).in_file(&path)?;
        match method {
            Some(method) => self.note_split(train.len(), test.len(), &method),
            None if self.seen.overlaps(&test_hashes) => self.notes.push(INFLATED.into()),
            None => {}
        }
        self.notes.extend(class_notes(&self.schema.classes, &train, &test));
        self.schema.origin = Origin::Own(std::mem::take(&mut self.seen));
        Ok(self.finish(train.into(), None, Ok(test)))
    }

    /// For data that has no test split of its own.
    fn for_evaluation(mut self, source: Source) -> Result<Dataset, Error> {
        self.recall_built_in();
        let part = self.read(&source)?;
        let (split, method) = part.rows.split(&Seen::default());
        if !self.seen.is_test_split(&part.rows.hashes(&split.test)) {
            self.notes.push("the model held out no part of this data, so it is not split".into());
            let test = self.all_unseen(part)?;
            return Ok(self.finish(OnceLock::new(), Some(source), test));
        }
        let Part { rows, path } = part;
        let test = rows.select(split.test).and_then(|it| rows.samples(&it)).in_file(&path)?;
        let train =
            rows.select(split.train).and_then(|it| rows.into_samples(&it)).in_file(&path)?;
        self.note_split(train.len(), test.len(), &method);
        Ok(self.finish(train.into(), None, Ok(test)))
    }

    fn has_training_rows(&self, rows: &[u32]) -> bool {
        !self.seen.is_test_split(rows) && self.seen.overlaps(rows)
    }

    /// The samples of `chosen` rows that the model can be tested on.
    fn unseen(&mut self, rows: &Rows, chosen: Vec<usize>) -> Result<Selection, Problem> {
        let has_training_rows = self.has_training_rows(&rows.hashes(&chosen));
        let mut selection = rows.select(chosen)?;
        if has_training_rows && self.is_test_named {
            self.notes.push(INFLATED.into());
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

    fn finish(self, train: OnceLock<Samples>, train_source: Option<Source>, test: Test) -> Dataset {
        Dataset { schema: self.schema, train, train_source, test, notes: self.notes }
    }
}

fn unless_empty(samples: Samples, path: &Path) -> Test {
    if samples.is_empty() { Err(path.to_owned()) } else { Ok(samples) }
}

fn check(reading: &Reading) -> Result<(), Error> {
    let fault = if reading.test_fraction.is_some_and(|fraction| !(fraction > 0.0 && fraction < 1.0))
    {
        "--test-fraction must lie between 0 and 1"
    } else if reading.window == Some(0) || reading.stride == Some(0) {
        "--window and --stride must be at least 1"
    } else if reading.stride.is_some() && reading.windows().is_none() {
        "--stride needs a --window of at least 2"
    } else if reading.image_size.is_some_and(|(height, width)| height == 0 || width == 0) {
        "--image-size must be at least 1×1"
    } else {
        return Ok(());
    };
    Err(Error::Options(fault))
}

fn locate_both(data: &Path, test_data: Option<&Path>) -> Result<Located, Error> {
    let Located { main, test } = locate(data)?;
    Ok(Located { main, test: test_data.map(locate_test).transpose()?.or(test) })
}

fn locate_test(test_data: &Path) -> Result<Source, Error> {
    locate(test_data).map(|Located { main, test }| test.unwrap_or(main))
}

fn suits_mnist(model: &Schema) -> bool {
    let mnist = mnist::schema();
    matches!(model.origin, Origin::BuiltIn | Origin::Unknown)
        && model.shape == mnist.shape
        && model.classes == mnist.classes
}

/// The schema of the samples that `pool` will give.
fn describe(pool: &Pool, source: &Source, reading: &Reading) -> Result<Schema, Problem> {
    let mut reading =
        Reading { label: pool.label_column.clone().or(reading.label.clone()), ..reading.clone() };
    let shape = match (pool.shape.clone(), reading.windows()) {
        (shape, None) => shape,
        (Shape::Table { columns, window: 1 }, Some((window, _))) => {
            Shape::Table { columns, window }
        }
        (shape, Some(_)) => {
            return Err(Problem::Unsuitable(format!("--window is for rows, and it holds {shape}")));
        }
    };
    reading.image_size = match (source, &shape) {
        (Source::Pictures(_), &Shape::Image { height, width }) => Some((height, width)),
        _ if reading.image_size.is_some() => {
            return Err(Problem::Unsuitable("--image-size is for folders of pictures".into()));
        }
        _ => None,
    };
    Ok(Schema {
        framing: framing::measure(&pool.features, &shape),
        shape,
        classes: labels::classes(pool.labels.names.iter()),
        reading,
        header: pool.header.clone(),
        origin: Origin::Unknown,
    })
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
