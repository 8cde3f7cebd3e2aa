//! A data set: its schema, its two splits and what was decided on the way.

use std::path::Path;

use crate::error::{Error, InFile, Problem};
use crate::locate::{Located, locate};
use crate::opening::{Opened, Opening, Train};
use crate::picture::framing;
use crate::pool::{Pool, Request};
use crate::samples::Samples;
use crate::schema::{Origin, Reading, Schema, Shape};
use crate::source::Source;
use crate::{labels, mnist};

/// Training and test samples. What only evaluates a model never reads a separate training split.
pub struct Dataset(Opened);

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
        opening.for_training(main, test).map(Self)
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
        let (source, test) = match (data, test_data) {
            (Some(data), _) => match locate_both(data, test_data)? {
                Located { main, test: None } => return opening.for_evaluation(main).map(Self),
                Located { main, test: Some(test) } => (Some(main), opening.read_test(&test)?),
            },
            (None, Some(test_data)) => {
                let source = locate_test(test_data)?;
                let test = opening.read_test(&source)?;
                ((!suits_mnist(model)).then_some(source), test)
            }
            (None, None) if suits_mnist(model) => (None, Ok(mnist::test())),
            (None, None) => return Err(Error::NeedsData),
        };
        let train = source.map_or_else(Train::built_in, Train::unread);
        Ok(Self(opening.finish(train, test)))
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
        opening.for_training(main, test).map(Self)
    }

    /// What a model trained on this data must remember.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// The training samples, read on first use.
    pub fn train(&self) -> Result<&Samples, Error> {
        self.0.train.samples(&self.0.schema)
    }

    /// The test samples. There is at least one, or else the error is [`Error::NothingUnseen`].
    pub fn test(&self) -> Result<&Samples, Error> {
        self.0.test.as_ref().map_err(|path| Error::NothingUnseen(path.clone()))
    }

    /// Samples for uses that score nothing, such as timing: the test samples if there are any.
    pub fn examples(&self) -> Result<&Samples, Error> {
        self.test().or_else(|_| self.train())
    }

    /// What was read and what was decided, a line each, for the user to check.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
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
        origin: Origin::Unknown,
    })
}
