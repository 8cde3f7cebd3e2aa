//! What a model remembers about its data.

use serde::{Deserialize, Serialize};

use crate::seen::Seen;

/// The layout of one sample's raw values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// 8-bit grey pixels, row by row.
    Image {
        /// Rows of pixels.
        height: usize,
        /// Pixels in a row.
        width: usize,
    },
    /// Consecutive rows of a table, oldest first, each with one value per column.
    Table {
        /// The feature columns' names.
        columns: Vec<String>,
        /// Rows in a sample: 1 unless the table is a time series.
        window: usize,
    },
}

impl Shape {
    /// A table whose columns have no names.
    pub fn unnamed(columns: usize, window: usize) -> Self {
        Shape::Table { columns: (0..columns).map(unnamed_column).collect(), window }
    }

    /// Raw values in a sample. Saturates, because shapes also come from files.
    pub fn values(&self) -> usize {
        match self {
            Shape::Image { height, width } => height.saturating_mul(*width),
            Shape::Table { columns, window } => columns.len().saturating_mul(*window),
        }
    }
}

/// The name of a column that has none, from its index.
pub fn unnamed_column(index: usize) -> String {
    format!("column {}", index + 1)
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Shape::Image { height, width } => write!(f, "{height}×{width} images"),
            Shape::Table { columns, window: 1 } => write!(f, "rows of {} values", columns.len()),
            Shape::Table { columns, window } => {
                write!(f, "windows of {window} rows of {} values", columns.len())
            }
        }
    }
}

/// The user's choices on how to read and split data. What is left unset is decided from the data.
///
/// A column is given by its name or by its number, counting from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// `--label`: the label column.
    pub label: Option<String>,
    /// `--ignore`: columns to leave out.
    pub ignore: Vec<String>,
    /// `--keep`: columns to use although they look like an identifier or a timestamp.
    pub keep: Vec<String>,
    /// `--header true|false`: whether a table's first row names its columns.
    pub header: Option<bool>,
    /// `--window`: consecutive rows in a sample.
    pub window: Option<usize>,
    /// `--stride`: rows from one window to the next; half a window by default.
    pub stride: Option<usize>,
    /// `--group`: a column, such as a subject, whose rows stay on one side of the split.
    pub group: Option<String>,
    /// `--split-in-order`: hold out the last rows instead of random ones.
    pub split_in_order: bool,
    /// `--test-fraction`: the share held out of data that has no test split; 0.2 by default.
    pub test_fraction: Option<f64>,
    /// `--split-seed`: seeds the choice of held-out samples.
    pub split_seed: u64,
    /// `--transpose true|false`: swap the rows and columns of stored images; by default only EMNIST's.
    pub transpose: Option<bool>,
    /// `--image-size`: the height and width that a folder's pictures are scaled to.
    pub image_size: Option<(usize, usize)>,
}

impl Reading {
    /// The rows in a window and the rows between windows, if windows are asked for.
    pub(crate) fn windows(&self) -> Option<(usize, usize)> {
        let window = self.window.filter(|&window| window > 1)?;
        Some((window, self.stride.unwrap_or(window / 2).max(1)))
    }
}

/// Which data a model was trained on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// Not recorded, as for a generated model.
    #[default]
    Unknown,
    /// The built-in MNIST.
    BuiltIn,
    /// The user's data.
    Own(Seen),
}

/// How the training images are framed, so that a new picture can be brought into line with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Framing {
    /// The grey level of the plain background, if the images have one.
    pub background: Option<u8>,
    /// The longer side of the figure in pixels, if figures have one size and are centred.
    pub figure: Option<usize>,
    /// Whether figures are centred by their mass, as MNIST's are, or by their bounding box.
    pub centred_by_mass: bool,
}

/// A data set's description, stored in every model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The layout of a sample.
    pub shape: Shape,
    /// The label of each class, in the order of the model's outputs.
    pub classes: Vec<String>,
    /// The options that read and split the data again in the same way.
    pub reading: Reading,
    /// The names of all columns of the table, features or not. Empty for other data.
    pub header: Vec<String>,
    /// Which data it was.
    pub origin: Origin,
    /// How images are framed.
    pub framing: Framing,
}

impl Schema {
    /// Describes data of unknown origin.
    pub fn new(shape: Shape, classes: Vec<String>) -> Self {
        Self {
            shape,
            classes,
            reading: Reading::default(),
            header: Vec::new(),
            origin: Origin::Unknown,
            framing: Framing::default(),
        }
    }

    /// Describes data of unknown origin whose labels are 0, 1, 2 and so on.
    pub fn numbered(shape: Shape, classes: usize) -> Self {
        Self::new(shape, (0..classes).map(|class| class.to_string()).collect())
    }
}
