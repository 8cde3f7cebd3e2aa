//! Evening out the light on a photographed page.

use image::{GrayImage, Luma};

use super::median;

/// Each edge is measured in this many stretches.
const STRETCHES: usize = 8;
/// The light is even if half of the stretches are within this many grey levels of the usual one.
const EVEN: u8 = 2;

/// The picture with the same level of paper everywhere, unless it has that already.
///
/// The light is taken to vary by a profile across plus a profile down, which the edges show. That
/// covers slopes, dark corners and upright shadows, and never mistakes a filled figure for paper.
pub fn even_out(picture: &GrayImage) -> Option<GrayImage> {
    let (width, height) = picture.dimensions();
    let across = [0, height - 1].map(|y| stretches((0..width).map(|x| picture[(x, y)][0])));
    let down = [0, width - 1].map(|x| stretches((0..height).map(|y| picture[(x, y)][0])));
    let levels = [across, down].as_flattened().concat();
    let paper = median(levels.clone());
    if median(levels.iter().map(|level| level.abs_diff(paper)).collect()) <= EVEN {
        return None;
    }
    let (across, down) = (profile(across, width), profile(down, height));
    // Along the edges the two profiles add up to the light and a constant, which this is.
    let shared = (across[0] + across[across.len() - 1] + down[0] + down[down.len() - 1]) / 4.0;
    Some(GrayImage::from_fn(width, height, |x, y| {
        let light = across[x as usize] + down[y as usize] - shared;
        Luma([(f32::from(picture[(x, y)][0]) - light + f32::from(paper)).round() as u8])
    }))
}

/// The median of each stretch of an edge.
fn stretches(edge: impl Iterator<Item = u8>) -> [u8; STRETCHES] {
    let edge: Vec<u8> = edge.collect();
    std::array::from_fn(|stretch| {
        let (start, end) =
            (stretch * edge.len() / STRETCHES, (stretch + 1) * edge.len() / STRETCHES);
        median(edge[start..end.max(start + 1)].to_vec())
    })
}

/// The mean level of two opposite edges at each of their `length` pixels.
fn profile([one, other]: [[u8; STRETCHES]; 2], length: u32) -> Vec<f32> {
    let level = |stretch: usize| f32::from(one[stretch]).midpoint(other[stretch].into());
    let at_pixel = |pixel| {
        let at = (pixel as f32 + 0.5) * STRETCHES as f32 / length as f32 - 0.5;
        let before = (at as usize).min(STRETCHES - 2);
        level(before) + (level(before + 1) - level(before)) * (at - before as f32)
    };
    (0..length).map(at_pixel).collect()
}
