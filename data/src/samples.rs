//! Samples in memory.

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::schema::Schema;
use crate::split;

/// Raw values, one sample a row, in standard layout.
#[derive(Clone, Debug, PartialEq)]
pub enum Features {
    /// The pixels of images.
    Pixels(Array2<u8>),
    /// The values of a table, all finite.
    Values(Array2<f32>),
}

impl Features {
    /// The number of samples.
    pub fn len(&self) -> usize {
        self.dim().0
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Raw values in a sample.
    pub fn values(&self) -> usize {
        self.dim().1
    }

    /// The first `count` samples, or all if there are fewer.
    pub fn head(&self, count: usize) -> Self {
        let count = count.min(self.len());
        match self {
            Self::Pixels(pixels) => Self::Pixels(pixels.slice(s![..count, ..]).to_owned()),
            Self::Values(values) => Self::Values(values.slice(s![..count, ..]).to_owned()),
        }
    }

    /// The samples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        match self {
            Self::Pixels(pixels) => Self::Pixels(pixels.select(Axis(0), indices)),
            Self::Values(values) => Self::Values(values.select(Axis(0), indices)),
        }
    }

    /// Each sample's hash, whatever text or file it came in. Saved models depend on it.
    pub(crate) fn hashes(&self) -> Vec<u32> {
        const LAYOUT: &str = "features are in standard layout";
        let width = self.values();
        match self {
            Self::Pixels(pixels) => {
                pixels.as_slice().expect(LAYOUT).par_chunks(width).map(crc32fast::hash).collect()
            }
            Self::Values(values) => {
                let hash = |bytes: &mut Vec<[u8; 4]>, row: &[f32]| {
                    bytes.clear();
                    // Adding zero turns -0 into 0, as a spreadsheet does.
                    bytes.extend(row.iter().map(|value| (value + 0.0).to_le_bytes()));
                    crc32fast::hash(bytes.as_flattened())
                };
                values
                    .as_slice()
                    .expect(LAYOUT)
                    .par_chunks(width)
                    .map_init(Vec::new, hash)
                    .collect()
            }
        }
    }

    /// Keeps the samples at the ascending `indices`, without a second copy in memory.
    pub(crate) fn retain(self, indices: &[usize]) -> Self {
        match self {
            Self::Pixels(pixels) => Self::Pixels(retain_rows(pixels, indices)),
            Self::Values(values) => Self::Values(retain_rows(values, indices)),
        }
    }

    fn dim(&self) -> (usize, usize) {
        match self {
            Self::Pixels(pixels) => pixels.dim(),
            Self::Values(values) => values.dim(),
        }
    }
}

/// Arranges `values` in rows of `columns`, which must not be zero and must divide their number.
pub fn matrix<T>(values: Vec<T>, columns: usize) -> Array2<T> {
    Array2::from_shape_vec((values.len() / columns, columns), values)
        .expect("the values fill whole rows")
}

fn retain_rows<T: Copy>(rows: Array2<T>, indices: &[usize]) -> Array2<T> {
    let columns = rows.ncols();
    let (mut values, _) = rows.into_raw_vec_and_offset();
    for (to, from) in indices.iter().enumerate() {
        values.copy_within(from * columns..(from + 1) * columns, to * columns);
    }
    values.truncate(indices.len() * columns);
    values.shrink_to_fit();
    matrix(values, columns)
}

/// Labelled samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// The raw values.
    pub features: Features,
    /// Each sample's index into [`Schema::classes`](crate::Schema::classes).
    pub labels: Vec<u32>,
}

impl Samples {
    /// The number of samples.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The first `count` samples, or all if there are fewer.
    pub fn head(&self, count: usize) -> Self {
        Self {
            features: self.features.head(count),
            labels: self.labels.iter().copied().take(count).collect(),
        }
    }

    /// The samples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            features: self.features.select(indices),
            labels: indices.iter().map(|&i| self.labels[i]).collect(),
        }
    }

    /// Sets a random `fraction` of each class aside for validation. Returns the rest, then that part.
    pub fn hold_out(&self, fraction: f64, seed: u64) -> (Self, Self) {
        let split = split::stratified(&self.labels, fraction, seed);
        (self.select(&split.train), self.select(&split.test))
    }

    /// [`hold_out`](Self::hold_out) for the data of `schema`. Windows overlap, so the last of each class are set
    /// aside instead, and those before them that could share a row with them are dropped.
    pub fn validation_split(&self, schema: &Schema, fraction: f64, seed: u64) -> (Self, Self) {
        let Some((window, stride)) = schema.reading.windows() else {
            return self.hold_out(fraction, seed);
        };
        let split::Split { mut train, test } = split::in_order(&self.labels, fraction, 1);
        let overlaps = |index: usize| {
            let next = test.get(test.partition_point(|&held_out| held_out < index));
            next.is_some_and(|&next| {
                self.labels[next] == self.labels[index] && next - index < window.div_ceil(stride)
            })
        };
        train.retain(|&index| !overlaps(index));
        (self.select(&train), self.select(&test))
    }

    /// The number of samples in each of `classes` classes.
    pub fn class_counts(&self, classes: usize) -> Vec<usize> {
        split::counts(&self.labels, classes)
    }

    /// A loss weight for each class, under which all classes count alike. The mean over the samples is 1.
    pub fn class_weights(&self, classes: usize) -> Vec<f32> {
        let counts = self.class_counts(classes);
        let even_share =
            self.len() as f32 / counts.iter().filter(|&&count| count > 0).count() as f32;
        counts
            .iter()
            .map(|&count| if count == 0 { 0.0 } else { even_share / count as f32 })
            .collect()
    }

    /// Whether some class has under a third of the largest one's samples, so that training should weight them.
    pub fn has_rare_classes(&self, classes: usize) -> bool {
        let counts = self.class_counts(classes);
        let largest = counts.iter().copied().max().unwrap_or(0);
        counts.iter().any(|&count| count > 0 && count * 3 < largest)
    }
}
