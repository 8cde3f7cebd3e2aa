//! From a pool of rows to training and test samples: the split first, then windows within each side.

use itertools::Itertools;

use crate::error::{Problem, within};
use crate::limits;
use crate::pool::Pool;
use crate::samples::{Features, Samples, matrix};
use crate::schema::{Reading, Schema};
use crate::seen::Seen;
use crate::split::{self, Split};

const DEFAULT_TEST_FRACTION: f64 = 0.2;

/// A pool with each row's class and hash. A row is a sample, unless the reading asks for windows.
pub struct Rows {
    pool: Pool,
    labels: Vec<u32>,
    hashes: Vec<u32>,
    reading: Reading,
}

/// The samples that some rows give.
pub struct Selection {
    rows: Vec<usize>,
    /// Where in `rows` each sample starts.
    starts: Vec<usize>,
    window: usize,
}

impl Selection {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// The rows of each sample.
    fn samples(&self) -> impl Iterator<Item = &[usize]> {
        self.starts.iter().map(|&start| &self.rows[start..][..self.window])
    }
}

impl Rows {
    pub fn new(pool: Pool, schema: &Schema) -> Result<Self, Problem> {
        let labels = pool.labels.as_classes(&schema.classes)?;
        let hashes = pool.features.hashes();
        Ok(Self { pool, labels, hashes, reading: schema.reading.clone() })
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.labels.len()).collect()
    }

    pub fn hashes(&self, rows: &[usize]) -> Vec<u32> {
        rows.iter().map(|&row| self.hashes[row]).collect()
    }

    /// The rows on each side, and a phrase that says how they were chosen. A random choice is made among the rows
    /// that are not `seen`.
    ///
    /// Rows are split before windows are cut, so no row is in both a training and a test window.
    pub fn split(&self, seen: &Seen) -> (Split, String) {
        let Self { labels, reading, .. } = self;
        let (fraction, seed) =
            (reading.test_fraction.unwrap_or(DEFAULT_TEST_FRACTION), reading.split_seed);
        let at_random = |labels: &[u32]| split::stratified(labels, fraction, seed);
        let last = |labels: &[u32]| split::in_order(labels, fraction, 1);
        match (&self.pool.groups, reading.windows(), reading.split_in_order) {
            (Some(groups), _, true) => {
                (split::by_group(labels, groups, last), "the last groups".into())
            }
            (Some(groups), _, false) => {
                (split::by_group(labels, groups, at_random), format!("whole groups, seed {seed}"))
            }
            (None, Some((window, _)), _) => {
                (split::in_order(labels, fraction, window), "the last rows of each class".into())
            }
            (None, None, true) => (last(labels), "the last of each class".into()),
            (None, None, false) => {
                // In the order of their contents, so that the file's order does not matter.
                let rows = self.hashes.iter().zip(labels).zip(0..).sorted_unstable();
                let rows = rows.filter(|((hash, _), _)| !seen.matches(**hash));
                let candidates = rows.map(|(_, row)| row).collect_vec();
                let split = split::stratified_among(labels, &candidates, fraction, seed);
                (split, format!("at random within each class, seed {seed}"))
            }
        }
    }

    /// Refuses a split that holds nothing out.
    pub fn check(&self, split: &Split) -> Result<(), Problem> {
        if !split.test.is_empty() {
            return Ok(());
        }
        let unit = if self.pool.groups.is_some() { "group" } else { "sample" };
        Err(Problem::Unsuitable(format!(
            "nothing can be held out: no class has a second {unit}; see --test-data"
        )))
    }

    /// The samples of the ascending `rows`.
    pub fn select(&self, rows: Vec<usize>) -> Result<Selection, Problem> {
        select(&self.pool, &self.labels, rows, &self.reading)
    }

    /// Leaves out the samples that are training samples, or share rows with them.
    pub fn leave_out(&self, selection: &mut Selection, seen: &Seen) {
        selection.starts.retain(|&start| {
            let hashes = self.hashes(&selection.rows[start..][..selection.window]);
            // One match among the many rows of a window can be chance.
            !hashes.iter().all(|&hash| seen.matches(hash)) && !seen.overlaps(&hashes)
        });
    }

    pub fn samples(&self, selection: &Selection) -> Result<Samples, Problem> {
        let labels = selection.samples().map(|rows| self.labels[rows[0]]).collect();
        Ok(Samples { features: gather(&self.pool.features, selection)?, labels })
    }

    pub fn into_all_samples(self) -> Result<Samples, Problem> {
        let all = self.select(self.all())?;
        self.into_samples(&all)
    }

    /// [`samples`](Self::samples), without a second copy in memory where there are no windows.
    pub fn into_samples(self, selection: &Selection) -> Result<Samples, Problem> {
        if selection.window > 1 {
            return self.samples(selection);
        }
        let rows = selection.samples().flatten().copied().collect_vec();
        let labels = rows.iter().map(|&row| self.labels[row]).collect();
        Ok(Samples { features: self.pool.features.retain(&rows), labels })
    }
}

/// All of an unlabelled pool as a model's inputs.
pub fn inputs(pool: Pool, schema: &Schema) -> Result<Features, Problem> {
    let rows = pool.features.len();
    if let Some((window, _)) = schema.reading.windows().filter(|&(window, _)| rows < window) {
        return Err(Problem::Unsuitable(format!(
            "it has {rows} rows, and the model takes windows of {window}"
        )));
    }
    let selection = select(&pool, &vec![0; rows], (0..rows).collect(), &schema.reading)?;
    if selection.window > 1 { gather(&pool.features, &selection) } else { Ok(pool.features) }
}

/// Finds the windows in `rows`. None spans two groups, a change of label or a row that is not among `rows`.
fn select(
    pool: &Pool,
    labels: &[u32],
    mut rows: Vec<usize>,
    reading: &Reading,
) -> Result<Selection, Problem> {
    let Some((window, stride)) = reading.windows() else {
        return Ok(Selection { starts: (0..rows.len()).collect(), rows, window: 1 });
    };
    if matches!(pool.features, Features::Pixels(_)) {
        return Err(Problem::Unsuitable("--window is for tables, and these are images".into()));
    }
    let width = pool.features.values().saturating_mul(window);
    within(width, limits::FEATURES, "values in a window")?;

    // Groups go to one side whole, so their rows are consecutive in time even where the file interleaves them.
    let groups = pool.groups.as_ref();
    if let Some(groups) = groups {
        rows.sort_by_key(|&row| groups[row]);
    }
    let continues = |&a: &usize, &b: &usize| {
        labels[a] == labels[b] && groups.map_or(b == a + 1, |g| g[a] == g[b])
    };
    let (mut starts, mut run_start) = (Vec::new(), 0);
    for run in rows.chunk_by(continues) {
        starts.extend((run_start..).take(run.windows(window).len()).step_by(stride));
        run_start += run.len();
    }
    if starts.is_empty() {
        let longest = rows.chunk_by(continues).map(<[_]>::len).max().unwrap_or(0);
        return Err(Problem::Unsuitable(format!(
            "no window of {window} rows fits: the longest run of rows with one label and group, \
             on one side of the split, has {longest}"
        )));
    }
    within(
        starts.len() as u64 * width as u64 * 4,
        limits::UNPACKED_BYTES,
        "bytes of windows; raise --stride",
    )?;
    Ok(Selection { rows, starts, window })
}

fn gather(features: &Features, selection: &Selection) -> Result<Features, Problem> {
    let rows = selection.samples().flatten().copied();
    let Features::Values(values) = features else {
        return Ok(features.select(&rows.collect_vec()));
    };
    let (mut gathered, width) = (Vec::new(), values.ncols() * selection.window);
    gathered.try_reserve_exact(selection.len() * width)?;
    rows.for_each(|row| gathered.extend(values.row(row)));
    Ok(Features::Values(matrix(gathered, width)))
}
