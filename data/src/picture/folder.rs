//! A folder with a subfolder of pictures for each class.

use std::path::{Path, PathBuf};

use image::GrayImage;
use itertools::Itertools;
use rayon::prelude::*;

use super::{decode, framing, resize};
use crate::error::{Error, InFile, Problem, within};
use crate::input::Input;
use crate::labels::Labels;
use crate::limits;
use crate::names::{entries, file_name};
use crate::pool::{Pool, Request};
use crate::samples::{Features, matrix};
use crate::schema::Shape;

/// Pictures of up to this many pixels keep their size.
const SMALL_AREA: usize = 40 * 40;
/// Larger ones are scaled to about this many, so that a first layer fits a microcontroller.
const SCALED_AREA: usize = 32 * 32;
/// How many pictures are opened to find the usual size.
const SIZE_SAMPLE: usize = 15;

pub fn has_pictures(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| is_picture(&entry.path())))
}

fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["png", "jpg", "jpeg"].iter().any(|wanted| found.eq_ignore_ascii_case(wanted))
    })
}

pub fn read(folder: &Path, request: Request) -> Result<Pool, Error> {
    let (mut paths, mut labels, mut skipped) = (Vec::new(), Labels::default(), 0);
    for class in entries(folder).in_file(folder)?.iter().filter(|path| path.is_dir()) {
        for path in entries(class).in_file(class)? {
            if is_picture(&path) {
                labels.push_class(&file_name(class)).in_file(folder)?;
                paths.push(path);
            } else {
                skipped += 1;
            }
        }
    }
    if paths.is_empty() {
        return Err(Problem::Unsuitable("its subfolders hold no pictures".into())).in_file(folder);
    }
    let size = match (request.model.map(|model| &model.shape), request.reading.image_size) {
        (Some(&Shape::Image { height, width }), _) => (height, width),
        (Some(shape), _) => {
            return Err(Problem::Unsuitable(format!(
                "it holds pictures, but the model takes {shape}"
            )))
            .in_file(folder);
        }
        (None, Some(size)) => size,
        (None, None) => usual_size(&paths)?,
    };
    let area = size.0.saturating_mul(size.1);
    within(area, limits::FEATURES, "pixels in a sample").in_file(folder)?;
    within(area as u64 * paths.len() as u64, limits::UNPACKED_BYTES, "bytes of pixels")
        .in_file(folder)?;

    // A model that was trained on pictures saw them merely scaled. Any other needs them framed like its images.
    let framed_for = request.model.filter(|model| model.reading.image_size.is_none());
    let mut pixels = Vec::new();
    pixels.try_reserve_exact(area * paths.len()).in_file(folder)?;
    pixels.resize(area * paths.len(), 0);
    let first_error = pixels.par_chunks_mut(area).zip(&paths).find_map_first(|(sample, path)| {
        let fill = |picture| match framed_for {
            Some(model) => sample.copy_from_slice(&framing::frame(&picture, size, model.framing)),
            None => sample.copy_from_slice(&resize(&picture, size)),
        };
        open(path).map(fill).err()
    });
    first_error.map_or(Ok(()), Err)?;

    let mut pool = Pool::new(
        Shape::Image { height: size.0, width: size.1 },
        Features::Pixels(matrix(pixels, area)),
        labels,
    );
    pool.notes.push(
        "each subfolder is a class; pictures are turned to grey and scaled to that size".into(),
    );
    if skipped > 0 {
        pool.notes.push(format!("skipped {skipped} entries that are not PNG or JPEG files"));
    }
    Ok(pool)
}

fn open(path: &Path) -> Result<GrayImage, Error> {
    Input::open(path).and_then(decode).in_file(path)
}

/// The median size of a few pictures, scaled down if it is large.
fn usual_size(paths: &[PathBuf]) -> Result<(usize, usize), Error> {
    let sample = paths.iter().step_by(paths.len().div_ceil(SIZE_SAMPLE));
    let mut sizes: Vec<_> =
        sample.map(|path| open(path).map(|picture| picture.dimensions())).try_collect()?;
    sizes.sort_by_key(|&(width, height)| (width * height, width));
    let (width, height) = sizes[sizes.len() / 2];
    let area = (width * height) as usize;
    let scale = if area <= SMALL_AREA { 1.0 } else { (SCALED_AREA as f64 / area as f64).sqrt() };
    let scaled = |side| ((f64::from(side) * scale).round() as usize).max(1);
    Ok((scaled(height), scaled(width)))
}
