//! Learning how the training images are framed, and framing a new picture the same way.

use std::ops::Range;

use image::{GrayImage, imageops};

use super::{lighting, median, resize};
use crate::pool::to_pixel;
use crate::samples::Features;
use crate::schema::{Framing, Shape};

/// How many images are measured.
const SAMPLE: usize = 500;
/// How far a grey level may be from the background's and still count as background.
const PLAIN: u8 = 24;
/// How far a centred figure may be from the centre, in pixels.
const CENTRED: f32 = 1.5;
/// The mean of MNIST's non-zero pixels. Fainter figures are strengthened to it.
const USUAL_INK: f32 = 174.0;

/// Finds what nine images in ten have in common.
pub fn measure(features: &Features, shape: &Shape) -> Framing {
    let (Features::Pixels(pixels), &Shape::Image { height, width }) = (features, shape) else {
        return Framing::default();
    };
    let rows = pixels.rows().into_iter().step_by(pixels.nrows().div_ceil(SAMPLE));
    let images: Vec<_> = rows
        .filter_map(|row| GrayImage::from_raw(width as u32, height as u32, row.to_vec()))
        .collect();
    let most = |count: usize| count * 10 >= images.len() * 9;

    let background = median(images.iter().map(border).collect());
    let plain = images.iter().filter(|image| border(image).abs_diff(background) <= PLAIN).count();
    if !most(plain) || (64..192).contains(&background) {
        return Framing::default();
    }
    let figures: Vec<_> = images
        .iter()
        .filter_map(|image| Figure::of(&ink(image, background, background > 127, PLAIN)))
        .collect();
    let side = median(figures.iter().map(Figure::side).collect());
    let framed = |by_mass| {
        figures.iter().filter(|figure| figure.is_framed((height, width), side, by_mass)).count()
    };
    let centred_by_mass = framed(true) > framed(false);
    Framing {
        background: Some(background),
        figure: most(framed(centred_by_mass)).then_some(side),
        centred_by_mass,
    }
}

/// Scales a picture to `size`, with the polarity, figure size and centring of the training images.
pub fn frame(picture: &GrayImage, size: (usize, usize), framing: Framing) -> Vec<u8> {
    let scaled = resize(picture, size);
    let Some(background) = framing.background else { return scaled.into_raw() };
    let paper = border(picture);
    // A figure that fills the frame hides the border's level, but its corners still show the background.
    let as_trained = paper.abs_diff(background) <= PLAIN
        || corners(picture).iter().all(|&corner| corner == background);
    let inverted = (255 - paper).abs_diff(background) <= PLAIN;

    let is_framed = |ink: &GrayImage| {
        let fits = |side| {
            Figure::of(ink)
                .is_none_or(|figure| figure.is_framed(size, side, framing.centred_by_mass))
        };
        framing.figure.is_none_or(fits)
    };
    // What already looks like the training data is left exactly as it is.
    if as_trained || inverted {
        let mut candidate = scaled;
        if !as_trained {
            imageops::invert(&mut candidate);
        }
        if is_framed(&ink(&candidate, background, background > 127, PLAIN)) {
            return candidate.into_raw();
        }
    }

    let evenly_lit = if as_trained { None } else { lighting::even_out(picture) };
    let picture = evenly_lit.as_ref().unwrap_or(picture);
    let paper = if as_trained { background } else { border(picture) };
    let dark_ink = if as_trained { background > 127 } else { has_dark_ink(picture, paper) };
    let contrast = ink(picture, paper, dark_ink, 0).iter().copied().max().unwrap_or(0);
    let ink = ink(picture, paper, dark_ink, contrast / 3);
    let placed = match framing.figure.zip(Figure::of(&ink)) {
        Some((side, figure)) => place(&ink, &figure, size, side, framing.centred_by_mass),
        None => resize(&ink, size),
    };
    let (from, to) = (f32::from(background), if background > 127 { 0.0 } else { 255.0 });
    let gain = gain(&placed);
    placed
        .iter()
        .map(|&ink| to_pixel(from + (to - from) * (f32::from(ink) * gain / 255.0).min(1.0)))
        .collect()
}

/// Cubing lets a thin stroke outweigh faint shading over the whole page.
fn has_dark_ink(picture: &GrayImage, paper: u8) -> bool {
    picture.iter().map(|&pixel| (i64::from(pixel) - i64::from(paper)).pow(3)).sum::<i64>() < 0
}

/// Crops the figure, scales its longer side to `side` and centres it.
fn place(
    ink: &GrayImage,
    figure: &Figure,
    (height, width): (usize, usize),
    side: usize,
    by_mass: bool,
) -> GrayImage {
    let [columns, rows] = &figure.extent;
    let cropped = imageops::crop_imm(
        ink,
        columns.start as u32,
        rows.start as u32,
        columns.len() as u32,
        rows.len() as u32,
    );
    let side = side.min(height.max(width));
    let scaled = |length: usize| ((length * side + figure.side() / 2) / figure.side()).max(1);
    let small = resize(&cropped.to_image(), (scaled(rows.len()), scaled(columns.len())));
    let mut canvas = GrayImage::new(width as u32, height as u32);
    if let Some(figure) = Figure::of(&small) {
        let [x, y] = figure.offset((height, width), by_mass).map(|offset| -offset.round() as i64);
        imageops::replace(&mut canvas, &small, x, y);
    }
    canvas
}

/// The factor that gives strokes full strength. Scaling down leaves thin ones faint.
fn gain(ink: &GrayImage) -> f32 {
    let strokes: Vec<f32> = ink.iter().filter(|&&ink| ink > 0).map(|&ink| f32::from(ink)).collect();
    let peak = strokes.iter().copied().fold(1.0, f32::max);
    (255.0 / peak).max(USUAL_INK * strokes.len() as f32 / strokes.iter().sum::<f32>().max(1.0))
}

/// How far each pixel is from the `paper` in the ink's direction; 0 up to the level of `noise`.
fn ink(picture: &GrayImage, paper: u8, dark_ink: bool, noise: u8) -> GrayImage {
    let mut ink = picture.clone();
    for pixel in ink.iter_mut() {
        let depth =
            if dark_ink { paper.saturating_sub(*pixel) } else { pixel.saturating_sub(paper) };
        *pixel = if depth > noise { depth } else { 0 };
    }
    ink
}

/// The median grey level along the edges.
fn border(picture: &GrayImage) -> u8 {
    let (width, height) = picture.dimensions();
    let across = (0..width).flat_map(|x| [(x, 0), (x, height - 1)]);
    let down = (0..height).flat_map(|y| [(0, y), (width - 1, y)]);
    median(across.chain(down).map(|at| picture[at][0]).collect())
}

fn corners(picture: &GrayImage) -> [u8; 4] {
    let (right, bottom) = (picture.width() - 1, picture.height() - 1);
    [(0, 0), (right, 0), (0, bottom), (right, bottom)].map(|at| picture[at][0])
}

/// Where the ink is, along x and then y.
struct Figure {
    extent: [Range<usize>; 2],
    mass_centre: [f32; 2],
}

impl Figure {
    fn of(ink: &GrayImage) -> Option<Self> {
        let mut profiles = [vec![0; ink.width() as usize], vec![0; ink.height() as usize]];
        for (x, y, pixel) in ink.enumerate_pixels() {
            profiles[0][x as usize] += u64::from(pixel[0]);
            profiles[1][y as usize] += u64::from(pixel[0]);
        }
        let mass: u64 = profiles[0].iter().sum();
        // The outermost thousandth of the ink is dust.
        let dust = |profile: &mut dyn Iterator<Item = &u64>| {
            let mut sum = 0;
            profile
                .take_while(|&ink| {
                    sum += ink;
                    sum <= mass / 1000
                })
                .count()
        };
        let moment = |profile: &Vec<u64>| {
            profile.iter().enumerate().map(|(at, &ink)| at as f64 * ink as f64).sum::<f64>()
        };
        (mass > 0).then(|| Self {
            extent: profiles
                .each_ref()
                .map(|p| dust(&mut p.iter())..p.len() - dust(&mut p.iter().rev())),
            mass_centre: profiles.each_ref().map(|profile| (moment(profile) / mass as f64) as f32),
        })
    }

    fn side(&self) -> usize {
        self.extent[0].len().max(self.extent[1].len())
    }

    /// How far right of and below its place in an image of `(height, width)` the figure is.
    fn offset(&self, (height, width): (usize, usize), by_mass: bool) -> [f32; 2] {
        let box_centre =
            self.extent.each_ref().map(|extent| (extent.start + extent.end) as f32 / 2.0);
        let [x, y] = if by_mass { self.mass_centre } else { box_centre };
        [x - width as f32 / 2.0, y - height as f32 / 2.0]
    }

    fn is_framed(&self, size: (usize, usize), side: usize, by_mass: bool) -> bool {
        self.side().abs_diff(side) <= side / 6
            && self.offset(size, by_mass).iter().all(|offset| offset.abs() <= CENTRED)
    }
}
