//! A data set: its schema, its two splits and what was decided on the way.

use std::path::Path;
use std::sync::OnceLock;

use crate::error::{Error, InFile, Problem, listed};
use crate::locate::{Located, locate};
use crate::picture::framing;
use crate::pool::{Pool, Request};
use crate::samples::Samples;
use crate::schema::{Origin, Reading, Schema, Shape};
use crate::source::Source;
use crate::{labels, mnist, partition};

/// Training and test samples. What only evaluates a model never reads a separate training split.
pub struct Dataset {
    schema: Schema,
    train: Train,
    test: Samples,
    notes: Vec<String>,
}

enum Train {
    Read(Samples),
    BuiltIn(OnceLock<Samples>),
    Unread(Source, OnceLock<Samples>),
    SameAsTest,
}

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
        let mut pool = main.read(Request { reading, model: None })?;
        pool.labels.check_trainable().in_file(main.path())?;
        let mut schema = describe(&pool, &main, reading).in_file(main.path())?;
        let mut notes = std::mem::take(&mut pool.notes);
        let (train, test) = match test {
            Some(test) => {
                let mut test_pool = test.read(Request::for_model(&schema))?;
                notes.append(&mut test_pool.notes);
                schema.classes =
                    labels::classes(pool.labels.names.iter().chain(&test_pool.labels.names));
                let train = partition::whole(pool, &schema).in_file(main.path())?;
                (train, partition::whole(test_pool, &schema).in_file(test.path())?)
            }
            None => {
                schema.origin = Origin::HeldOut { fingerprint: pool.fingerprint() };
                hold_out(pool, &schema, &mut notes).in_file(main.path())?
            }
        };
        notes.extend(class_notes(&schema.classes, &train, &test));
        Ok(Self { schema, train: Train::Read(train), test, notes })
    }

    /// Opens data to evaluate or calibrate a model on, with the model's columns and class order.
    ///
    /// The data that the model was trained on is split as it was then. Other data without a test split of its own is
    /// used whole: both [`train`](Self::train) and [`test`](Self::test) give all of it.
    pub fn open_for(
        model: &Schema,
        data: Option<&Path>,
        test_data: Option<&Path>,
    ) -> Result<Self, Error> {
        Self::open_with(model, data, test_data, false)
    }

    /// Opens data to train a model further: like [`open_for`](Self::open_for), but the two splits never overlap,
    /// and the schema describes the new data.
    pub fn open_like(
        model: &Schema,
        data: Option<&Path>,
        test_data: Option<&Path>,
    ) -> Result<Self, Error> {
        Self::open_with(model, data, test_data, true)
    }

    fn open_with(
        model: &Schema,
        data: Option<&Path>,
        test_data: Option<&Path>,
        training: bool,
    ) -> Result<Self, Error> {
        let mut schema = model.clone();
        let mut notes = Vec::new();
        let mut read = |source: &Source| -> Result<Pool, Error> {
            let mut pool = source.read(Request::for_model(model))?;
            notes.append(&mut pool.notes);
            Ok(pool)
        };
        let mut whole =
            |source: &Source| partition::whole(read(source)?, model).in_file(source.path());
        let (train, test, origin) =
            match (data.map(|data| locate_both(data, test_data)).transpose()?, test_data) {
                (None, None) if suits_mnist(model) => {
                    (Train::BuiltIn(OnceLock::new()), mnist::test(), Origin::BuiltIn)
                }
                (None, Some(test_data)) if suits_mnist(model) => (
                    Train::BuiltIn(OnceLock::new()),
                    whole(&locate_test(test_data)?)?,
                    Origin::BuiltIn,
                ),
                (None, Some(test_data)) if !training => {
                    (Train::SameAsTest, whole(&locate_test(test_data)?)?, model.origin)
                }
                (None, _) => return Err(Error::NeedsData),
                (Some(Located { main, test: Some(test) }), _) => {
                    (Train::Unread(main, OnceLock::new()), whole(&test)?, Origin::Presplit)
                }
                (Some(Located { main, test: None }), _) => {
                    let pool = read(&main)?;
                    let origin = Origin::HeldOut { fingerprint: pool.fingerprint() };
                    if training || origin == model.origin {
                        let (train, test) =
                            hold_out(pool, model, &mut notes).in_file(main.path())?;
                        (Train::Read(train), test, origin)
                    } else {
                        notes.push(
                            "the model held out no part of this data, so all of it is used".into(),
                        );
                        (
                            Train::SameAsTest,
                            partition::whole(pool, model).in_file(main.path())?,
                            origin,
                        )
                    }
                }
            };
        if matches!(train, Train::BuiltIn(_)) {
            notes.insert(0, format!("built-in {}", mnist::MNIST_CREDIT));
        }
        if training {
            schema.origin = origin;
        }
        Ok(Self { schema, train, test, notes })
    }

    /// What a model trained on this data must remember.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The training samples, read on first use.
    pub fn train(&self) -> Result<&Samples, Error> {
        Ok(match &self.train {
            Train::Read(samples) => samples,
            Train::SameAsTest => &self.test,
            Train::BuiltIn(samples) => read_once(samples, || Ok(mnist::train()))?,
            Train::Unread(source, samples) => read_once(samples, || {
                partition::whole(source.read(Request::for_model(&self.schema))?, &self.schema)
                    .in_file(source.path())
            })?,
        })
    }

    /// The test samples. There is at least one.
    pub fn test(&self) -> Result<&Samples, Error> {
        Ok(&self.test)
    }

    /// What was read and what was decided, a line each, for the user to check.
    pub fn notes(&self) -> &[String] {
        &self.notes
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
        origin: Origin::Presplit,
    })
}

fn hold_out(
    pool: Pool,
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<(Samples, Samples), Problem> {
    let (train, test, method) = partition::hold_out(pool, schema)?;
    if let Some((window, stride)) = schema.reading.windows() {
        notes.push(format!(
            "a sample is a window of {window} rows with one label, and one starts every {stride}"
        ));
    }
    notes.push(format!(
        "{} samples are for training and {} are held out ({method})",
        train.len(),
        test.len()
    ));
    Ok((train, test))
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
