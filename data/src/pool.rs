//! The samples of one file or folder, before any split.

use crate::error::Problem;
use crate::labels::Labels;
use crate::samples::Features;
use crate::schema::{Reading, Schema, Shape};

/// What a reader is asked for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub reading: &'a Reading,
    /// The model that the samples are for, if there is one yet.
    pub model: Option<&'a Schema>,
}

impl<'a> Request<'a> {
    pub fn for_model(model: &'a Schema) -> Self {
        Self { reading: &model.reading, model: Some(model) }
    }
}

/// What every reader returns. A time series is still single rows here.
pub struct Pool {
    pub shape: Shape,
    pub features: Features,
    /// Empty when the samples were read for prediction.
    pub labels: Labels,
    /// Each sample's group, if there is a group column.
    pub groups: Option<Vec<u32>>,
    /// A table's column names.
    pub header: Vec<String>,
    /// The name of a table's label column.
    pub label_column: Option<String>,
    /// What the reader decided.
    pub notes: Vec<String>,
}

impl Pool {
    pub fn new(shape: Shape, features: Features, labels: Labels) -> Self {
        Self {
            shape,
            features,
            labels,
            groups: None,
            header: Vec::new(),
            label_column: None,
            notes: Vec::new(),
        }
    }

    /// Checks the samples against what `model` takes, and turns flat rows into its pixels or the reverse.
    pub fn conform(mut self, model: &Schema) -> Result<Self, Problem> {
        let wanted = match (&model.shape, model.reading.windows()) {
            (shape, None) => shape.clone(),
            (Shape::Table { columns, window }, Some((rows, _))) if *window == rows => {
                Shape::Table { columns: columns.clone(), window: 1 }
            }
            (shape, Some((rows, _))) => {
                return Err(Problem::Unsuitable(format!(
                    "it would be cut into windows of {rows} rows, but the model takes {shape}"
                )));
            }
        };
        let misfit = |detail| {
            Problem::Unsuitable(format!(
                "it holds {}, but the model takes {}{detail}",
                self.shape, model.shape
            ))
        };
        let is_upright = |shape: &Shape| matches!(shape, Shape::Image { height: 2.., .. });
        let other_sides = is_upright(&wanted) && is_upright(&self.shape) && wanted != self.shape;
        if wanted.values() != self.shape.values() || other_sides {
            return Err(misfit(""));
        }
        self.features = match (self.features, &wanted) {
            (Features::Pixels(pixels), Shape::Table { .. }) => {
                Features::Values(pixels.mapv(f32::from))
            }
            (Features::Values(values), Shape::Image { .. }) => {
                let scale = pixel_scale(values.iter().copied())
                    .ok_or_else(|| misfit(" of 0 to 255, or of 0 to 1"))?;
                Features::Pixels(values.mapv(|value| to_pixel(value * scale)))
            }
            (features, _) => features,
        };
        self.shape = wanted;
        Ok(self)
    }
}

/// The factor that makes `values` into pixels, if they lie in 0 to 1 or are whole numbers up to 255.
pub fn pixel_scale(mut values: impl Iterator<Item = f32> + Clone) -> Option<f32> {
    if values.clone().all(|value| (0.0..=1.0).contains(&value)) {
        return Some(255.0);
    }
    values.all(|value| f32::from(value as u8) == value).then_some(1.0)
}

/// Rounds to the nearest grey level.
pub fn to_pixel(value: f32) -> u8 {
    (value + 0.5) as u8
}
