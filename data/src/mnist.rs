//! The built-in MNIST. `mnist/README.md` gives its credit and the packing.

use rayon::prelude::*;

use crate::samples::{Features, Samples, matrix};
use crate::schema::{Framing, Origin, Schema, Shape};

/// Whose work the built-in data is.
pub const MNIST_CREDIT: &str =
    "MNIST by Yann LeCun, Corinna Cortes and Christopher J. C. Burges, CC BY-SA 3.0";

const SIDE: usize = 28;
const PIXELS: usize = SIDE * SIDE;
const BLOCK_IMAGES: usize = 5000;
const LONGEST_RUN: usize = 32;

static TRAIN: &[u8] = include_bytes!("../mnist/train.runs");
static TEST: &[u8] = include_bytes!("../mnist/t10k.runs");

pub fn schema() -> Schema {
    Schema {
        origin: Origin::BuiltIn,
        framing: Framing { background: Some(0), figure: Some(20), centred_by_mass: true },
        ..Schema::numbered(Shape::Image { height: SIDE, width: SIDE }, 10)
    }
}

pub fn train() -> Samples {
    unpack(TRAIN)
}

pub fn test() -> Samples {
    unpack(TEST)
}

fn unpack(mut packed: &[u8]) -> Samples {
    let mut blocks = Vec::new();
    while !packed.is_empty() {
        blocks.push([(); 4].map(|()| {
            let (length, rest) =
                packed.split_first_chunk().expect("a section starts with its length");
            let section;
            (section, packed) = rest.split_at(u32::from_le_bytes(*length) as usize);
            section
        }));
    }
    let labels: Vec<u32> =
        blocks.iter().flat_map(|[labels, ..]| *labels).map(|&label| label.into()).collect();
    let mut pixels = vec![0; labels.len() * PIXELS];
    pixels
        .par_chunks_mut(BLOCK_IMAGES * PIXELS)
        .zip(blocks)
        .for_each(|(pixels, [_, runs, ends, middles])| paint(pixels, runs, ends, middles));
    Samples { features: Features::Pixels(matrix(pixels, PIXELS)), labels }
}

fn paint(mut pixels: &mut [u8], runs: &[u8], ends: &[u8], mut middles: &[u8]) {
    for (&[gap, length], &[first, last]) in runs.as_chunks().0.iter().zip(ends.as_chunks().0) {
        let length = usize::from(length);
        let middle = length.saturating_sub(2);
        pixels = &mut pixels[gap.into()..];
        // Copying a fixed length and wiping the excess is faster than copying a length that varies.
        if let (Some(to), Some(from)) =
            (pixels.get_mut(1..2 * LONGEST_RUN), middles.get(..LONGEST_RUN))
        {
            to[..LONGEST_RUN].copy_from_slice(from);
            to[middle..][..LONGEST_RUN].fill(0);
        } else {
            pixels[1..][..middle].copy_from_slice(&middles[..middle]);
        }
        pixels[length - 1] = last;
        pixels[0] = first;
        pixels = &mut pixels[length..];
        middles = &middles[middle..];
    }
}
