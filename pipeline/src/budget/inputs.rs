//! The input conversions worth trying: with and without pooling, and with ever fewer pixels.

use mulshift_data::{Samples, Shape};
use mulshift_quantize::{Conversion, GROUP};
use ndarray::Axis;

/// Each candidate keeps the groups of pixels that hold this share of the variance.
const VARIANCE_SHARES: [f32; 6] = [0.999, 0.99, 0.96, 0.9, 0.75, 0.4];

/// The most candidates.
pub const MOST: usize = 2 * VARIANCE_SHARES.len();

/// An image with a shorter side has no detail to spare for pooling.
const SMALLEST_POOLED_SIDE: usize = 8;

/// The variance is taken from at most this many samples, evenly spaced.
const EXAMINED: usize = 2000;

/// The conversions for `samples`, with inputs that fill whole tiles of `tile_rows`. A table has one.
pub fn candidates(samples: &Samples, shape: &Shape, tile_rows: usize) -> Vec<Conversion> {
    let &Shape::Image { height, width } = shape else {
        return vec![Conversion::fit(samples, shape)];
    };
    let rows: Vec<_> =
        (0..samples.len()).step_by(samples.len().div_ceil(EXAMINED).max(1)).collect();
    let images = samples.features.select(&rows);
    let pools = if height.min(width) >= SMALLEST_POOLED_SIDE { 1..=2 } else { 1..=1 };
    let mut conversions = Vec::new();
    for pool in pools {
        let keeping = |kept| Conversion::Pixels { height, width, pool, kept };
        let variances =
            keeping(None).convert(&images).mapv(f32::from).var_axis(Axis(0), 0.0).to_vec();
        let groups: Vec<f32> = variances.chunks(GROUP).map(|group| group.iter().sum()).collect();
        let per_tile = tile_rows.div_ceil(GROUP);
        conversions
            .extend(VARIANCE_SHARES.map(|share| keeping(liveliest(&groups, share, per_tile))));
    }
    conversions.dedup();
    conversions
}

/// About as few groups as hold `share` of the `variances`, in a multiple of `per_tile`; or `None` for all.
fn liveliest(variances: &[f32], share: f32, per_tile: usize) -> Option<Vec<u32>> {
    let mut order: Vec<u32> = (0..variances.len() as u32).collect();
    order.sort_by(|&a, &b| variances[b as usize].total_cmp(&variances[a as usize]));
    let mut missing = share * variances.iter().sum::<f32>();
    let needed = order.iter().take_while(|&&group| {
        let is_needed = missing > 0.0;
        missing -= variances[group as usize];
        is_needed
    });
    let count = ((needed.count() + per_tile / 2) / per_tile).max(1) * per_tile;
    (count < order.len()).then(|| {
        order.truncate(count);
        order.sort_unstable();
        order
    })
}
