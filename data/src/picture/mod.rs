//! PNG and JPEG pictures.

pub mod folder;
pub mod framing;
mod lighting;

use std::io::{Cursor, Read};

use image::imageops::{self, FilterType};
use image::{
    DynamicImage, GrayAlphaImage, GrayImage, ImageDecoder, ImageError, ImageReader, Luma, LumaA,
};

use crate::error::{Problem, within};
use crate::input::{Format, Input};
use crate::limits;

/// Decodes a picture to grey, turned as its EXIF data says.
pub fn decode(input: Input) -> Result<GrayImage, Problem> {
    if input.format() != Format::Picture {
        return Err(input.format().instead_of("a PNG or JPEG picture"));
    }
    let mut bytes = Vec::new();
    input.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    within(bytes.len(), limits::FILE_BYTES, "bytes")?;

    let damaged =
        |error: ImageError| Problem::Malformed(format!("the picture cannot be decoded ({error})"));
    let mut decoder = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()?
        .into_decoder()
        .map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    within(pixels, limits::PICTURE_PIXELS, "pixels")?;
    // The decoder would abort where memory is short, so ask first for it and the grey copies.
    Vec::<u8>::new().try_reserve_exact((decoder.total_bytes() + 3 * pixels) as usize)?;

    let orientation = decoder.orientation().map_err(damaged)?;
    let picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    let grey = if picture.color().has_alpha() {
        flatten(&picture.into_luma_alpha8())
    } else {
        picture.into_luma8()
    };
    let mut grey = DynamicImage::from(grey);
    grey.apply_orientation(orientation);
    Ok(grey.into_luma8())
}

/// Fills in what is transparent: behind a drawing with what contrasts, at the corners of a full picture with its like.
fn flatten(picture: &GrayAlphaImage) -> GrayImage {
    let (light, cover) = picture.pixels().fold((0, 0), |(light, cover), &LumaA([grey, alpha])| {
        (light + u64::from(grey) * u64::from(alpha), cover + u64::from(alpha))
    });
    let is_light = light > 127 * cover;
    let is_full = cover > 191 * picture.pixels().len() as u64;
    let behind = if is_light == is_full { 255 } else { 0 };
    GrayImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [grey, alpha] = picture[(x, y)].0.map(u32::from);
        Luma([((grey * alpha + behind * (255 - alpha) + 127) / 255) as u8])
    })
}

/// Scales to `(height, width)`, averaging the pixels that merge.
fn resize(picture: &GrayImage, (height, width): (usize, usize)) -> GrayImage {
    imageops::resize(picture, width as u32, height as u32, FilterType::Triangle)
}

fn median<T: Ord + Copy + Default>(mut values: Vec<T>) -> T {
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or_default()
}
