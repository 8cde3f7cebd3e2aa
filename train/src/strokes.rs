//! Decides from the images themselves whether warping them helps.
//!
//! Warps imitate how handwriting varies. On figures that fill a fixed frame, such as photographs of
//! clothes, they only blur an alignment that a dense network relies on.

use mulshift_data::{Features, Samples, Shape};
use ndarray::{Array3, ArrayView2, Axis, s};

/// At most this many images are looked at, evenly spaced.
const EXAMINED: usize = 2000;

/// A smaller image has no detail to spare for resampling.
const SMALLEST_SIDE: usize = 12;

/// Strokes leave at least this share of the pixels near the commonest grey. MNIST's digits leave
/// 0.82 and Fashion-MNIST's clothes 0.54.
const BLANK_SHARE: f64 = 0.62;

/// What sets a class apart must correlate this well with itself one pixel further on.
const SMOOTHNESS: f32 = 0.6;

/// Whether the samples are strokes on a plain background, whose classes survive a small shift.
pub fn are_strokes(samples: &Samples, shape: &Shape, classes: usize) -> bool {
    let (Features::Pixels(images), &Shape::Image { height, width }) = (&samples.features, shape)
    else {
        return false;
    };
    let step = samples.len().div_ceil(EXAMINED).max(1);
    let (images, labels) = (images.slice(s![..;step, ..]), samples.labels.iter().step_by(step));
    height.min(width) >= SMALLEST_SIDE
        && blank_share(images) >= BLANK_SHARE
        && smoothness(&class_contrasts(images, labels, (classes, height, width))) >= SMOOTHNESS
}

fn blank_share(images: ArrayView2<u8>) -> f64 {
    let mut counts = [0; 256];
    images.for_each(|&pixel| counts[usize::from(pixel)] += 1);
    let commonest = (0..256).max_by_key(|&grey| counts[grey]).unwrap_or(0);
    let near: usize =
        counts[commonest.saturating_sub(15)..].iter().take(16 + commonest.min(15)).sum();
    near as f64 / images.len() as f64
}

/// For each class, the sum of its images' differences from the mean image.
fn class_contrasts<'a>(
    images: ArrayView2<u8>,
    labels: impl Iterator<Item = &'a u32>,
    dim: (usize, usize, usize),
) -> Array3<f32> {
    let mut sums = ndarray::Array2::<f32>::zeros((dim.0, dim.1 * dim.2));
    let mut shares = vec![0.0; dim.0];
    for (image, &label) in images.rows().into_iter().zip(labels) {
        sums.row_mut(label as usize).zip_mut_with(&image, |sum, &pixel| *sum += f32::from(pixel));
        shares[label as usize] += 1.0 / images.nrows() as f32;
    }
    let total = sums.sum_axis(Axis(0));
    for (mut sum, share) in sums.rows_mut().into_iter().zip(shares) {
        sum.scaled_add(-share, &total);
    }
    sums.into_shape_with_order(dim).expect("one value for each pixel")
}

/// The correlation between neighbouring pixels, across or down, whichever is lower.
fn smoothness(images: &Array3<f32>) -> f32 {
    let across = &images.slice(s![.., .., 1..]) * &images.slice(s![.., .., ..-1]);
    let down = &images.slice(s![.., 1.., ..]) * &images.slice(s![.., ..-1, ..]);
    across.sum().min(down.sum()) / images.pow2().sum()
}
