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
        for section in [labels].into_iter().chain(sections(pixels)) {
            packed.extend((section.len() as u32).to_le_bytes());
            packed.extend(section);
        }
    }
    Ok(packed)
}

fn sections(mut pixels: &[u8]) -> [Vec<u8>; 3] {
    let [mut runs, mut ends, mut middles] = [const { Vec::new() }; 3];
    while let Some(gap) = pixels.iter().position(|&pixel| pixel != 0) {
        // A gap too long for a byte is broken by a run of one zero.
        let gap = gap.min(u8::MAX.into());
        let length =
            pixels[gap..].iter().take(LONGEST_RUN).take_while(|&&pixel| pixel != 0).count().max(1);
        let run;
        (run, pixels) = pixels[gap..].split_at(length);
        runs.extend([gap as u8, length as u8]);
        ends.extend([run[0], if length > 1 { run[length - 1] } else { 0 }]);
        middles.extend(run.get(1..length - 1).unwrap_or_default());
    }
    [runs, ends, middles]
}
