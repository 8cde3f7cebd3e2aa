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
    stratified_among(labels, &Vec::from_iter(0..labels.len()), fraction, seed)
}

/// [`stratified`], drawing only from the `candidates`, in their order.
pub fn stratified_among(labels: &[u32], candidates: &[usize], fraction: f64, seed: u64) -> Split {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    choose(
        labels,
        candidates,
        |count| share(count, fraction),
        |wanted, left| random.next_u64() % (left as u64) < wanted as u64,
    )
}

/// Holds out the last `fraction` of each class, and at least `least` samples where as many would remain.
pub fn in_order(labels: &[u32], fraction: f64, least: usize) -> Split {
    let wanted = |count| share(count, fraction).max(if count / 2 >= least { least } else { 0 });
    choose(labels, &Vec::from_iter(0..labels.len()), wanted, |wanted, left| wanted == left)
}

/// Holds out whole groups: those that `split` picks when given each group's stratum.
///
/// Groups of a single class, such as recordings, are stratified by it. Mixed groups form one more stratum.
pub fn by_group(labels: &[u32], groups: &[u32], split: impl FnOnce(&[u32]) -> Split) -> Split {
    const MIXED: u32 = 0;
    let mut strata = vec![None; distinct(groups)];
    for (&group, &label) in groups.iter().zip(labels) {
        let stratum = strata[group as usize].get_or_insert(label + 1);
        if *stratum != label + 1 {
            *stratum = MIXED;
        }
    }
    let strata: Vec<u32> = strata.iter().map(|stratum| stratum.unwrap_or(MIXED)).collect();
    let held_out = split(&strata).test;
    let (test, train) =
        (0..groups.len()).partition(|&row| held_out.binary_search(&(groups[row] as usize)).is_ok());
    Split { train, test }
}

/// Walks the candidates once. `take` sees how many of the candidate's class are still wanted and how many are left.
fn choose(
    labels: &[u32],
    candidates: &[usize],
    wanted: impl Fn(usize) -> usize,
    mut take: impl FnMut(usize, usize) -> bool,
) -> Split {
    let mut wanted: Vec<usize> = counts(labels, distinct(labels)).into_iter().map(wanted).collect();
    let mut left = vec![0; wanted.len()];
    candidates.iter().for_each(|&index| left[labels[index] as usize] += 1);
    let mut held_out = vec![false; labels.len()];
    for &index in candidates {
        let class = labels[index] as usize;
        held_out[index] = take(wanted[class], left[class]);
        wanted[class] -= usize::from(held_out[index]);
        left[class] -= 1;
    }
    let (test, train) = (0..labels.len()).partition(|&index| held_out[index]);
    Split { train, test }
}

/// How often each of `classes` labels occurs.
pub fn counts(labels: &[u32], classes: usize) -> Vec<usize> {
    let mut counts = vec![0; classes];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    counts
}

fn distinct(indices: &[u32]) -> usize {
    indices.iter().max().map_or(0, |&last| last as usize + 1)
}

/// How many of `count` to hold out: at least one and never all, so a lone sample is trained on.
fn share(count: usize, fraction: f64) -> usize {
    ((count as f64 * fraction).round() as usize).max(1).min(count.saturating_sub(1))
}
