//! Augmentation: random affine and elastic warps of images.
//!
//! Images are warped in groups that share one warp. Transposed, a group's pixels at one position
//! make a vector, so that bilinear sampling needs no gather.

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u8x16};
use ndarray::Array2;
use rand::{Rng, RngExt};
use serde::Serialize;

use crate::simd::{Aligned, LANES, pack, padded};

/// Images that share a warp.
const GROUP: usize = 32;

/// A warp is given by where each node of a square grid over the image takes its pixel from.
const GRID: usize = 4;

/// How far images are warped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Warp {
    /// At 1: rotation by up to 10°, stretching by 10 % and shifting by 1.5 pixels in 28.
    pub affine: f32,
    /// At 1: each node of a 4×4 grid moves by up to 1 pixel in 28.
    pub elastic: f32,
}

/// Source positions of the grid's nodes, row by row.
#[derive(Default)]
struct Nodes {
    x: [[f32; GRID]; GRID],
    y: [[f32; GRID]; GRID],
}

/// The four source pixels of each output pixel: the index of the top left, and shares of 256.
struct Taps {
    index: Vec<i32>,
    shares: [Vec<i32>; 4],
}

/// Warps images of one size, at least 2×2.
pub struct Warper {
    warp: Warp,
    height: usize,
    width: usize,
    level: Level,
    /// Each pixel's position on the grid.
    grid_x: Vec<f32>,
    grid_y: Vec<f32>,
}

impl Warper {
    pub fn new(warp: Warp, height: usize, width: usize, level: Level) -> Self {
        let pixels = 0..padded(height * width);
        let on_grid = |at: usize, side: usize| (at * (GRID - 1)) as f32 / (side - 1) as f32;
        let grid_x = pixels.clone().map(|pixel| on_grid(pixel % width, width)).collect();
        let grid_y = pixels.map(|pixel| on_grid(pixel / width, height)).collect();
        Self { warp, height, width, level, grid_x, grid_y }
    }

    /// Warped copies of the images at `rows`. Those that share a warp lie as far apart as they can,
    /// so that a batch sees many warps.
    pub fn apply(&self, images: &Array2<u8>, rows: &[usize], rng: &mut impl Rng) -> Array2<u8> {
        let (pixels, stride) = (self.height * self.width, self.grid_x.len());
        let images = images.as_slice().expect("samples have the standard layout");
        let mut out = vec![0; rows.len() * pixels];
        let mut group = Aligned::zeros(GROUP * stride);
        let mut planes = Aligned::zeros(GROUP * stride);
        let mut taps = Taps { index: vec![0; stride], shares: [(); 4].map(|()| vec![0; stride]) };
        let groups = rows.len().div_ceil(GROUP);
        for first in 0..groups {
            let members = (first..rows.len()).step_by(groups);
            for (member, image) in members.clone().zip(group.chunks_exact_mut(stride)) {
                image[..pixels].copy_from_slice(&images[rows[member] * pixels..][..pixels]);
            }
            let nodes = self.draw(rng);
            dispatch!(self.level, simd => {
                self.locate(simd, &nodes, &mut taps);
                pack::transpose::<_, u8x16<_>>(simd, &group, stride, 0, &mut planes);
                self.sample(&taps, planes.as_chunks().0, group.as_chunks_mut().0);
                pack::transpose::<_, u8x16<_>>(simd, &group, GROUP, 0, &mut planes);
            });
            for (member, image) in members.zip(planes.chunks_exact(stride)) {
                out[member * pixels..][..pixels].copy_from_slice(&image[..pixels]);
            }
        }
        Array2::from_shape_vec((rows.len(), pixels), out).expect("one row for each image")
    }

    fn draw(&self, rng: &mut impl Rng) -> Nodes {
        let Warp { affine, elastic } = self.warp;
        let mut within = |reach: f32| reach * rng.random_range(-1.0f32..1.0);
        let (centre_x, centre_y) = ((self.width - 1) as f32 / 2.0, (self.height - 1) as f32 / 2.0);
        let pixel = self.width.min(self.height) as f32 / 28.0;
        let (sin, cos) = within(10.0 * affine).to_radians().sin_cos();
        let (stretch_x, stretch_y) = (1.0 + within(0.1 * affine), 1.0 + within(0.1 * affine));
        let (shift_x, shift_y) = (within(1.5 * affine * pixel), within(1.5 * affine * pixel));
        let from_centre = |node: usize| (2 * node) as f32 / (GRID - 1) as f32 - 1.0;
        let mut nodes = Nodes::default();
        for row in 0..GRID {
            for column in 0..GRID {
                let x = from_centre(column) * centre_x * stretch_x;
                let y = from_centre(row) * centre_y * stretch_y;
                nodes.x[row][column] =
                    centre_x + cos * x - sin * y + shift_x + within(elastic * pixel);
                nodes.y[row][column] =
                    centre_y + sin * x + cos * y + shift_y + within(elastic * pixel);
            }
        }
        nodes
    }

    /// Interpolates the nodes at every pixel. Positions outside the image repeat its edge.
    #[inline(always)]
    fn locate<S: Simd>(&self, simd: S, nodes: &Nodes, taps: &mut Taps) {
        for start in (0..self.grid_x.len()).step_by(LANES) {
            let span = start..start + LANES;
            let across = node_shares(f32x16::from_slice(simd, &self.grid_x[span.clone()]));
            let down = node_shares(f32x16::from_slice(simd, &self.grid_y[span.clone()]));
            let (left, right_share) = split(interpolate(&nodes.x, across, down), self.width);
            let (top, bottom_share) = split(interpolate(&nodes.y, across, down), self.height);
            (top * self.width as i32 + left).store_slice(&mut taps.index[span.clone()]);
            let both = (right_share * bottom_share + 128) >> 8;
            let neither = both - right_share - bottom_share + 256;
            let shares = [neither, right_share - both, bottom_share - both, both];
            for (share, out) in shares.into_iter().zip(&mut taps.shares) {
                share.store_slice(&mut out[span.clone()]);
            }
        }
    }

    #[inline(always)]
    fn sample(&self, taps: &Taps, planes: &[[u8; GROUP]], out: &mut [[u8; GROUP]]) {
        for (pixel, out) in out.iter_mut().enumerate() {
            let window = &planes[taps.index[pixel] as usize..][..self.width + 2];
            let corners = [&window[0], &window[1], &window[self.width], &window[self.width + 1]];
            let mut sums = [128u16; GROUP];
            for (corner, shares) in corners.into_iter().zip(&taps.shares) {
                let share = shares[pixel] as u16;
                for (sum, &value) in sums.iter_mut().zip(corner) {
                    *sum = sum.wrapping_add(share.wrapping_mul(value.into()));
                }
            }
            for (out, sum) in out.iter_mut().zip(sums) {
                *out = (sum >> 8) as u8;
            }
        }
    }
}

/// How much each node along one side counts at these grid positions.
#[inline(always)]
fn node_shares<S: Simd>(positions: f32x16<S>) -> [f32x16<S>; GRID] {
    let mut shares = [positions; GRID];
    for (node, share) in shares.iter_mut().enumerate() {
        *share = (-(positions - node as f32).abs() + 1.0).max(0.0);
    }
    shares
}

#[inline(always)]
fn interpolate<S: Simd>(
    nodes: &[[f32; GRID]; GRID],
    across: [f32x16<S>; GRID],
    down: [f32x16<S>; GRID],
) -> f32x16<S> {
    let mut sum = f32x16::splat(across[0].simd, 0.0);
    for (row, down) in nodes.iter().zip(down) {
        let along = across[0] * row[0] + across[1] * row[1] + across[2] * row[2];
        sum = down.mul_add(along + across[3] * row[3], sum);
    }
    sum
}

/// The pixel before each position, and the share of 256 that goes to the pixel after it.
#[inline(always)]
fn split<S: Simd>(positions: f32x16<S>, side: usize) -> (i32x16<S>, i32x16<S>) {
    let fixed: i32x16<S> = (positions.clamp(0.0, (side - 1) as f32) * 256.0 + 0.5).to_int();
    let before = (fixed >> 8).min(side as i32 - 2);
    (before, fixed - (before << 8))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::simd::levels;

    fn noise(count: usize, pixels: usize) -> Array2<u8> {
        let mut rng = Pcg64Mcg::seed_from_u64(3);
        Array2::from_shape_simple_fn((count, pixels), || rng.random())
    }

    /// Bilinear interpolation of `value(row, column)`, which repeats its edges.
    fn interpolated(
        value: impl Fn(usize, usize) -> f32,
        dim: (usize, usize),
        (y, x): (f32, f32),
    ) -> f32 {
        let share = |at: f32, index: usize, side: usize| {
            (1.0 - (at.clamp(0.0, (side - 1) as f32) - index as f32).abs()).max(0.0)
        };
        let term =
            |(row, column)| value(row, column) * share(y, row, dim.0) * share(x, column, dim.1);
        ndarray::indices(dim).into_iter().map(term).sum()
    }

    #[test]
    fn no_warp_copies_the_chosen_images() {
        let (images, rows) = (noise(90, 13 * 17), (0..70).map(|row| 89 - row).collect::<Vec<_>>());
        for level in levels() {
            let warper = Warper::new(Warp { affine: 0.0, elastic: 0.0 }, 13, 17, level);
            let copies = warper.apply(&images, &rows, &mut Pcg64Mcg::seed_from_u64(0));
            assert_eq!(copies, images.select(ndarray::Axis(0), &rows));
        }
    }

    #[test]
    fn a_warp_equals_plain_bilinear_sampling() {
        let (height, width) = (14, 19);
        let images = noise(5, height * width);
        for level in levels() {
            let warper = Warper::new(Warp { affine: 2.0, elastic: 3.0 }, height, width, level);
            let nodes = warper.draw(&mut Pcg64Mcg::seed_from_u64(7));
            let warped = warper.apply(&images, &[0, 1, 2, 3, 4], &mut Pcg64Mcg::seed_from_u64(7));
            assert_ne!(warped, images);
            for ((image, pixel), &actual) in warped.indexed_iter() {
                let on_grid = (warper.grid_y[pixel], warper.grid_x[pixel]);
                let [y, x] = [nodes.y, nodes.x].map(|nodes| {
                    interpolated(|row, column| nodes[row][column], (GRID, GRID), on_grid)
                });
                let source = |row, column| f32::from(images[(image, row * width + column)]);
                let expected = interpolated(source, (height, width), (y, x));
                assert!(
                    (f32::from(actual) - expected).abs() < 2.5,
                    "{level:?}: {actual} for {expected}"
                );
            }
        }
    }
}
