//! Rebuilds the built-in MNIST from the IDX files: `pack_mnist IDX_FOLDER data/mnist`.

use std::error::Error;
use std::path::PathBuf;

use mulshift_data::{Dataset, Features, Reading, Samples};

const BLOCK_IMAGES: usize = 5000;
const LONGEST_RUN: usize = 32;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [from, to] = &arguments[..] else {
        return Err("usage: pack_mnist IDX_FOLDER OUTPUT_FOLDER".into());
    };
    let mnist = Dataset::open(Some(from), None, &Reading::default())?;
    std::fs::write(to.join("train.runs"), pack(mnist.train()?)?)?;
    std::fs::write(to.join("t10k.runs"), pack(mnist.test()?)?)?;
    Ok(())
}

fn pack(samples: &Samples) -> Result<Vec<u8>, &'static str> {
    let Features::Pixels(images) = &samples.features else { return Err("these are not images") };
    let pixels = images.as_slice().ok_or("the images are not contiguous")?;
    let mut packed = Vec::new();
    for (pixels, labels) in
        pixels.chunks(BLOCK_IMAGES * images.ncols()).zip(samples.labels.chunks(BLOCK_IMAGES))
    {
        let labels = labels.iter().map(|&label| label as u8).collect();
        let ink = pixels.iter().copied().filter(|&pixel| pixel != 0).collect();
        for section in [labels, runs(pixels), ink] {
            packed.extend((section.len() as u32).to_le_bytes());
            packed.extend(section);
        }
    }
    Ok(packed)
}

fn runs(mut pixels: &[u8]) -> Vec<u8> {
    let mut runs = Vec::new();
    while !pixels.is_empty() {
        let gap = pixels.iter().take(u8::MAX.into()).take_while(|&&pixel| pixel == 0).count();
        let length =
            pixels[gap..].iter().take(LONGEST_RUN).take_while(|&&pixel| pixel != 0).count();
        runs.extend([gap as u8, length as u8]);
        pixels = &pixels[gap + length..];
    }
    runs
}
