//! From a raw sample to the first layer's int8 inputs.

use mulshift_data::{Features, Samples, Shape};
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ensure};

/// The real value of one step of a converted input: a float model sees `input × INPUT_SCALE`.
pub const INPUT_SCALE: f32 = 1.0 / 127.0;

/// Pixel values are kept or dropped in aligned groups of this many, which fill a 32-bit word.
pub const GROUP: usize = 4;

/// With a larger scale, a device that flushes subnormal numbers could disagree with the host.
const LARGEST_SCALE: f32 = 1e30;

/// A column's range is learned from at most this many samples, evenly spaced.
const FITTED_SAMPLES: usize = 1 << 16;

/// How a raw sample becomes int8 inputs. It is part of the model and is exported with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Conversion {
    /// 8-bit images, giving values of 0 to 127 row by row.
    Pixels {
        /// Rows of raw pixels.
        height: usize,
        /// Raw pixels in a row.
        width: usize,
        /// 1 for `pixel >> 1`, or 2 for `(sum of a 2×2 block) >> 3`. Pooling ignores an odd last
        /// row or column.
        pool: usize,
        /// The ascending indices of the groups of [`GROUP`] pooled values that are kept, or `None`
        /// for all. The last group is short if the values do not fill it.
        kept: Option<Vec<u32>>,
    },
    /// Tables: `(raw − offset) × scale` in `f32`, rounded half away from zero and clamped to
    /// −128..=127. NaN gives 0. See [`Conversion::table_value`].
    Table {
        /// For each raw value of a sample, the one that becomes 0.
        offset: Vec<f32>,
        /// For each raw value of a sample, steps per unit. It is 0 for a constant column.
        scale: Vec<f32>,
    },
}

impl Conversion {
    /// `pixel >> 1` for every pixel.
    pub fn pixels(height: usize, width: usize) -> Self {
        Self::Pixels { height, width, pool: 1, kept: None }
    }

    /// The default conversion for `shape`. A table's scaling is learned from the `training` split:
    /// each column is centred on its median, and outliers saturate instead of squeezing the rest.
    pub fn fit(training: &Samples, shape: &Shape) -> Self {
        match (shape, &training.features) {
            (&Shape::Image { height, width }, _) => Self::pixels(height, width),
            (Shape::Table { columns, window }, Features::Values(values)) => {
                let fitted = fit_columns(values.view(), columns.len());
                let (offset, scale) = fitted.repeat(*window).into_iter().unzip();
                Self::Table { offset, scale }
            }
            (Shape::Table { .. }, Features::Pixels(_)) => panic!("a table's samples hold pixels"),
        }
    }

    /// Raw values in a sample.
    pub fn raw_values(&self) -> usize {
        match self {
            Self::Pixels { height, width, .. } => height * width,
            Self::Table { offset, .. } => offset.len(),
        }
    }

    /// Values in a sample after pooling, before any are dropped.
    pub fn pooled_values(&self) -> usize {
        match self {
            Self::Pixels { height, width, pool, .. } => (height / pool) * (width / pool),
            Self::Table { offset, .. } => offset.len(),
        }
    }

    /// Converted values in a sample: the first layer's inputs.
    pub fn inputs(&self) -> usize {
        match self {
            Self::Pixels { kept: Some(_), .. } => self.sources().len(),
            _ => self.pooled_values(),
        }
    }

    /// For each input, its index among the pooled values.
    pub fn sources(&self) -> Vec<usize> {
        let values = self.pooled_values();
        match self {
            Self::Pixels { kept: Some(groups), .. } => groups
                .iter()
                .flat_map(|&group| group as usize * GROUP..values.min((group as usize + 1) * GROUP))
                .collect(),
            _ => (0..values).collect(),
        }
    }

    /// Whether `features` are of the kind and size that [`convert`](Self::convert) takes.
    pub fn accepts(&self, features: &Features) -> bool {
        matches!(self, Self::Pixels { .. }) == matches!(features, Features::Pixels(_))
            && features.values() == self.raw_values()
    }

    /// Converts samples, one a row.
    ///
    /// # Panics
    /// Unless the conversion [`accepts`](Self::accepts) the features.
    pub fn convert(&self, features: &Features) -> Array2<i8> {
        assert!(self.accepts(features), "the samples are not of the model's shape");
        let mut inputs = Array2::zeros((features.len(), self.inputs()));
        let flat = inputs.as_slice_mut().expect("a new array");
        match (self, features) {
            (Self::Table { offset, scale }, Features::Values(values)) => {
                let rows = values.rows().into_iter().zip(flat.chunks_exact_mut(offset.len()));
                for (raw, inputs) in rows {
                    let columns = raw.iter().zip(offset.iter().zip(scale));
                    for (input, (&raw, (&offset, &scale))) in inputs.iter_mut().zip(columns) {
                        *input = Self::table_value(raw, offset, scale);
                    }
                }
            }
            (_, Features::Pixels(pixels)) => {
                let pixels = pixels.as_standard_layout();
                self.convert_pixels(pixels.as_slice().expect("standard layout"), flat);
            }
            (_, Features::Values(_)) => unreachable!("checked above"),
        }
        inputs
    }

    /// Converts whole images that lie end to end, without allocating for each.
    ///
    /// # Panics
    /// If this is a table's conversion, or the lengths are not those of the same number of samples.
    pub fn convert_pixels(&self, pixels: &[u8], inputs: &mut [i8]) {
        let Self::Pixels { width, pool, kept, .. } = self else {
            panic!("a table's conversion was given pixels");
        };
        let (raw_values, converted) = (self.raw_values(), self.inputs());
        assert_eq!(pixels.len() * converted, inputs.len() * raw_values);
        let samples = pixels.chunks_exact(raw_values).zip(inputs.chunks_exact_mut(converted));
        let Some(groups) = kept else {
            return samples.for_each(|(image, inputs)| pool_image(image, *width, *pool, inputs));
        };
        let mut pooled = vec![[0; GROUP]; self.pooled_values().div_ceil(GROUP)];
        for (image, inputs) in samples {
            pool_image(image, *width, *pool, pooled.as_flattened_mut());
            // Whole groups are moved as words, which is several times faster than copying slices.
            let (whole, short) = inputs.as_chunks_mut();
            whole.iter_mut().zip(groups).for_each(|(to, &group)| *to = pooled[group as usize]);
            short.copy_from_slice(&pooled[pooled.len() - 1][..short.len()]);
        }
    }

    /// Converts one value of a table. Device code must give the same result.
    ///
    /// The product is only compared and truncated, never added to, so no compiler can fuse it into
    /// a multiply-add that rounds differently.
    #[inline]
    pub fn table_value(raw: f32, offset: f32, scale: f32) -> i8 {
        let steps = (raw - offset) * scale;
        let steps = if steps.is_nan() { 0.0 } else { steps.clamp(-128.0, 127.0) };
        let whole = steps as i32;
        let up = steps >= whole as f32 + 0.5;
        let down = steps <= whole as f32 - 0.5;
        (whole + i32::from(up) - i32::from(down)) as i8
    }

    /// Checks a conversion that may come from a file. `shape` is already within the limits.
    pub(crate) fn validate(&self, shape: &Shape) -> Result<(), Error> {
        match (self, shape) {
            (&Self::Pixels { height, width, pool, ref kept }, Shape::Image { .. }) => {
                ensure!(
                    *shape == Shape::Image { height, width },
                    "the input conversion takes {height}×{width} images, but the data has {shape}"
                );
                ensure!(pool == 1 || pool == 2, "pooling must be 1 or 2, not {pool}");
                let groups = self.pooled_values().div_ceil(GROUP);
                let kept = kept.as_deref().unwrap_or_default();
                ensure!(
                    kept.is_sorted_by(|a, b| a < b) && kept.iter().all(|&g| (g as usize) < groups),
                    "the kept pixel groups must ascend and lie below {groups}"
                );
            }
            (Self::Table { offset, scale }, Shape::Table { .. }) => {
                ensure!(
                    offset.len() == shape.values() && scale.len() == shape.values(),
                    "the input conversion has {} offsets and {} scales for {shape}",
                    offset.len(),
                    scale.len()
                );
                ensure!(
                    offset.iter().all(|offset| offset.is_finite())
                        && scale.iter().all(|scale| (0.0..=LARGEST_SCALE).contains(scale)),
                    "the input conversion has an offset or a scale that is out of range"
                );
            }
            _ => return Err(Error::Invalid(format!("the input conversion is not for {shape}"))),
        }
        ensure!(self.inputs() > 0, "the input conversion leaves no values");
        Ok(())
    }
}

fn pool_image(image: &[u8], width: usize, pool: usize, values: &mut [i8]) {
    if pool == 1 {
        values.iter_mut().zip(image).for_each(|(value, pixel)| *value = (pixel >> 1) as i8);
        return;
    }
    let sum = |pair: &[u8; 2]| u16::from(pair[0]) + u16::from(pair[1]);
    for (rows, values) in image.chunks_exact(2 * width).zip(values.chunks_exact_mut(width / 2)) {
        let (upper, lower) = rows.split_at(width);
        let blocks = upper.as_chunks().0.iter().zip(lower.as_chunks().0);
        for (value, (upper, lower)) in values.iter_mut().zip(blocks) {
            *value = ((sum(upper) + sum(lower)) >> 3) as i8;
        }
    }
}

/// Each column's offset and scale. The rows of a window share them.
fn fit_columns(values: ArrayView2<f32>, columns: usize) -> Vec<(f32, f32)> {
    let step = values.nrows().div_ceil(FITTED_SAMPLES).max(1);
    (0..columns)
        .into_par_iter()
        .map(|column| {
            let cells = |step: usize| values.slice(s![..;step, column..;columns]);
            match fit_column(cells(step).iter().copied().collect()) {
                // A rare event may lie between the samples that were looked at.
                (_, 0.0) if step > 1 => fit_column(cells(1).iter().copied().collect()),
                fitted => fitted,
            }
        })
        .collect()
}

fn fit_column(mut cells: Vec<f32>) -> (f32, f32) {
    let median = quantile(&mut cells, 0.5);
    // Cells at the median say nothing of the spread, and in a sparse column they are nearly all.
    cells.retain(|&cell| cell != median);
    if cells.is_empty() {
        return (median, 0.0);
    }
    cells.iter_mut().for_each(|cell| *cell = (*cell - median).abs().min(f32::MAX));
    let [usual, rare, largest] = [0.9, 0.99, 1.0].map(|share| quantile(&mut cells, share));
    let reach = rare.clamp(4.0 * usual, 16.0 * usual).min(largest);
    (median, (127.0 / reach).min(LARGEST_SCALE))
}

/// The value that `share` of the `values` lie at or below, or 0 if there are none.
fn quantile(values: &mut [f32], share: f64) -> f32 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f64 * share) as usize, f32::total_cmp).1
}
