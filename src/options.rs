//! Groups of options that several commands take.

use std::{borrow::Cow, path::PathBuf};

use anyhow::Result;
use mulshift_data::{Dataset, Origin, Reading, Samples, Schema};
use mulshift_export::Options;
use mulshift_hardware::parse_size;
use mulshift_quantize::{Model, synthetic};

use crate::ui::shell_word;

/// Where the samples are.
#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
pub struct DataArgs {
    /// A table, a NumPy file, or a folder of IDX files or of images [default: the built-in MNIST]
    #[arg(long, value_name = "PATH")]
    pub data: Option<PathBuf>,
    /// Test on this data instead of holding some out
    #[arg(long, value_name = "PATH")]
    pub test_data: Option<PathBuf>,
    /// A table's label column, by name or number [default: label, class, target, or the last]
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
}

impl DataArgs {
    /// The data, read and split as it was for a model with this schema.
    pub fn open_for(&self, model: &Schema) -> Result<Dataset> {
        Ok(Dataset::open_for(
            &self.relabelled(model),
            self.data.as_deref(),
            self.test_data.as_deref(),
        )?)
    }

    /// The data for training a model with this schema further.
    pub fn open_like(&self, model: &Schema) -> Result<Dataset> {
        Ok(Dataset::open_like(
            &self.relabelled(model),
            self.data.as_deref(),
            self.test_data.as_deref(),
        )?)
    }

    /// The data for a new model.
    pub fn open(&self, reading: &ReadingArgs) -> Result<Dataset> {
        let reading = Reading { label: self.label.clone(), ..reading.to_reading() };
        Ok(Dataset::open(self.data.as_deref(), self.test_data.as_deref(), &reading)?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().chain(&self.test_data)
    }

    /// Whether these options, or their absence, name data that a model with this schema takes.
    pub fn are_given_for(&self, model: &Schema) -> bool {
        self.data.is_some() || self.test_data.is_some() || model.origin == Origin::BuiltIn
    }

    /// Up to `count` samples for measuring cycles, and what kind they are. Real ones matter only to
    /// the scalar kernel, which skips zeros.
    pub fn samples_to_time(&self, model: &Model, count: usize) -> Result<(Samples, &'static str)> {
        if !self.are_given_for(model.schema()) {
            return Ok((
                synthetic::samples(model, count, 0),
                "random samples (--data gives real ones)",
            ));
        }
        Ok((self.open_for(model.schema())?.examples()?.head(count), "samples of the data"))
    }

    fn relabelled(&self, model: &Schema) -> Schema {
        let mut schema = model.clone();
        schema.reading.label = self.label.clone().or(schema.reading.label);
        schema
    }

    /// The options that name the same data in a suggested command, each led by a space.
    pub fn repeated(&self) -> String {
        let paths = [("--data", &self.data), ("--test-data", &self.test_data)];
        paths
            .iter()
            .filter_map(|(flag, path)| Some(format!(" {flag} {}", shell_word(path.as_ref()?))))
            .collect()
    }
}

/// How new data is read and split. A model remembers these.
#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
pub struct ReadingArgs {
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to use although they look like an identifier or a timestamp
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    keep: Vec<String>,
    /// Whether a table's first row names its columns [default: decided from the table]
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// For time series: consecutive rows in a sample
    #[arg(long, value_name = "ROWS")]
    window: Option<usize>,
    /// Rows from one window to the next [default: half a window]
    #[arg(long, value_name = "ROWS", requires = "window")]
    stride: Option<usize>,
    /// A column, such as a subject, whose rows stay on one side of the split
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Hold out the last rows instead of random ones
    #[arg(long)]
    split_in_order: bool,
    /// The share held out of data that has no test split [default: 0.2]
    #[arg(long, value_name = "SHARE")]
    test_fraction: Option<f64>,
    /// Seeds the choice of held-out samples
    #[arg(long, value_name = "N", default_value_t = 0)]
    split_seed: u64,
    /// Swap the rows and columns of stored images [default: only EMNIST's]
    #[arg(long, value_name = "BOOL")]
    transpose: Option<bool>,
    /// The size that a folder's pictures are scaled to, such as 28x28
    #[arg(long, value_name = "HxW", value_parser = parse_dimensions)]
    image_size: Option<(usize, usize)>,
}

impl ReadingArgs {
    pub fn to_reading(&self) -> Reading {
        Reading {
            label: None,
            ignore: self.ignore.clone(),
            keep: self.keep.clone(),
            header: self.header,
            window: self.window,
            stride: self.stride,
            group: self.group.clone(),
            split_in_order: self.split_in_order,
            test_fraction: self.test_fraction,
            split_seed: self.split_seed,
            transpose: self.transpose,
            image_size: self.image_size,
        }
    }
}

/// Reads `8x16`, or `16` for a square.
pub fn parse_dimensions(text: &str) -> Result<(usize, usize), String> {
    let (first, second) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let sizes = first.trim().parse().ok().zip(second.trim().parse().ok());
    sizes.ok_or_else(|| "write two sizes, such as 16x32, or one for a square".into())
}

/// What decides a program's memory plan.
#[derive(clap::Args)]
#[command(next_help_heading = "Firmware")]
pub struct PlanArgs {
    /// Samples in one pass [default: the target's full batch, or the most that fit]
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
    /// The DTCM's size, such as 64K [default: the target's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    dtcm: Option<u32>,
    /// DTCM to leave to the application
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value_t = 0)]
    reserve: u32,
}

impl PlanArgs {
    pub fn to_options(&self) -> Options {
        Options { batch: self.batch, dtcm: self.dtcm, reserve: self.reserve, ..Options::default() }
    }
}

/// The samples that `--limit` leaves.
pub fn first(samples: &Samples, limit: Option<u32>) -> Cow<'_, Samples> {
    limit.map_or(Cow::Borrowed(samples), |limit| Cow::Owned(samples.head(limit as usize)))
}
