//! Recognising the rows that a model was trained on, so that they are never scored as if they were new.
//!
//! Rows are known by a hash of their features alone: a row whose label was corrected has still been seen.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A filter has this many bits for each row while it is small, and thins out as the data grows.
const MOST_BITS: usize = 32;
const SMALL_BYTES: usize = 32 << 10;
const FEWEST_BITS: usize = 4;
/// How many standard deviations more matches than chance show that data holds training rows.
const DEVIATIONS: f64 = 4.0;

/// What a model remembers of the rows that it was trained and tested on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// The fingerprint of the latest training's test rows.
    tested_on: Option<u64>,
    /// One for the first training, and one for each fine-tuning on other rows.
    trained_on: Vec<Filter>,
}

impl Seen {
    /// Records one more training. It has no test split until one is recorded.
    pub(crate) fn record_training(&mut self, rows: Vec<u32>) {
        let filter = Filter::of(rows);
        if !self.trained_on.contains(&filter) {
            self.trained_on.push(filter);
        }
        self.tested_on = None;
    }

    /// Records rows that are fit to be tested on whole.
    pub(crate) fn record_test(&mut self, rows: &[u32]) {
        self.tested_on = Some(fingerprint(rows));
    }

    /// Whether these are just the rows that the model was tested on, in any order.
    pub(crate) fn is_test_split(&self, rows: &[u32]) -> bool {
        self.tested_on == Some(fingerprint(rows))
    }

    /// True of every training row, and of some new rows by chance.
    pub(crate) fn matches(&self, row: u32) -> bool {
        self.trained_on.iter().any(|filter| filter.contains(row))
    }

    /// Whether more of `rows` match training rows than new data would.
    pub(crate) fn overlaps(&self, rows: &[u32]) -> bool {
        self.trained_on.iter().any(|filter| filter.overlaps(rows))
    }
}

/// Spreads a row's hash over as many numbers as are wanted.
fn spread(row: u32) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(row.into())
}

fn fingerprint(rows: &[u32]) -> u64 {
    rows.iter().map(|&row| spread(row).next_u64()).fold(0, u64::wrapping_add)
}

/// A Bloom filter of training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    rows: usize,
    /// How many of the rows have a twin among the others. New rows repeat training rows about as often.
    repeated: usize,
    /// How many bits each row sets.
    probes: u8,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    bits: Vec<u8>,
}

impl Filter {
    fn of(mut rows: Vec<u32>) -> Self {
        rows.par_sort_unstable();
        let count = rows.len().max(1);
        let repeated = rows.iter().dedup_with_count().map(|(n, _)| n).filter(|&n| n > 1).sum();
        let bytes = (count * MOST_BITS / 8).min(SMALL_BYTES).max(count * FEWEST_BITS / 8);
        // About ln 2 probes for each bit of a row give the fewest false matches.
        let probes = (bytes * 8 * 3).div_ceil(count * 5) as u8;
        let mut filter = Self { rows: count, repeated, probes, bits: vec![0; bytes] };
        for row in rows {
            filter.places(row).for_each(|(byte, bit)| filter.bits[byte] |= bit);
        }
        filter
    }

    fn places(&self, row: u32) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (mut random, bits) = (spread(row), self.bits.len() as u64 * 8);
        (0..self.probes)
            .map(move |_| random.next_u64() % bits)
            .map(|at| ((at / 8) as usize, 1 << (at % 8)))
    }

    fn contains(&self, row: u32) -> bool {
        self.places(row).all(|(byte, bit)| self.bits[byte] & bit != 0)
    }

    fn overlaps(&self, rows: &[u32]) -> bool {
        let (count, trained) = (rows.len() as f64, self.rows as f64);
        let filled = 1.0 - (-f64::from(self.probes) * trained / (self.bits.len() * 8) as f64).exp();
        let false_match = filled.powi(self.probes.into());
        let chance = 1.0 - (1.0 - false_match) * (1.0 - self.repeated as f64 / trained);
        // The second term is the doubt in `chance` itself.
        let variance = chance * (1.0 - chance) * (count + count * count / trained);
        let matches = rows.iter().filter(|&&row| self.contains(row)).count();
        matches as f64 > count * chance + DEVIATIONS * variance.sqrt()
    }
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).ok();
    bytes
        .filter(|bytes| !bytes.is_empty())
        .ok_or_else(|| de::Error::custom("the filter of training rows is empty or not base64"))
}
