//! Choosing the held-out samples.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// Indices of the samples on each side, ascending.
#[derive(Debug, Default)]
pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

/// Holds out a random `fraction` of each class.
pub fn stratified(labels: &[u32], fraction: f64, seed: u64) -> Split {
    let mut remaining = vec![0; labels.iter().max().map_or(0, |&last| last as usize + 1)];
    labels.iter().for_each(|&label| remaining[label as usize] += 1);
    let mut wanted: Vec<usize> = remaining.iter().map(|&count| share(count, fraction)).collect();
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut split = Split::default();
    for (index, &label) in labels.iter().enumerate() {
        let class = label as usize;
        if random.next_u64() % (remaining[class] as u64) < wanted[class] as u64 {
            wanted[class] -= 1;
            split.test.push(index);
        } else {
            split.train.push(index);
        }
        remaining[class] -= 1;
    }
    split
}

/// How many of `count` to hold out: at least one and never all, so a lone sample is trained on.
fn share(count: usize, fraction: f64) -> usize {
    ((count as f64 * fraction).round() as usize).max(1).min(count.saturating_sub(1))
}
