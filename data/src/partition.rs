//! From a pool of rows to training and test samples: the split first, then windows within each side.

use crate::error::{Problem, within};
use crate::limits;
use crate::pool::Pool;
use crate::samples::{Features, Samples, matrix};
use crate::schema::Schema;
use crate::split::{self, Split};

const DEFAULT_TEST_FRACTION: f64 = 0.2;

/// The training samples, the held-out ones, and a phrase that says how they were chosen.
///
/// Rows are split before windows are cut, so no row is in both a training and a test window.
pub fn hold_out(pool: Pool, schema: &Schema) -> Result<(Samples, Samples, String), Problem> {
    let reading = &schema.reading;
    let labels = pool.labels.as_classes(&schema.classes)?;
    let (fraction, seed) =
        (reading.test_fraction.unwrap_or(DEFAULT_TEST_FRACTION), reading.split_seed);
    let at_random = |labels: &[u32]| split::stratified(labels, fraction, seed);
    let last = |labels: &[u32]| split::in_order(labels, fraction, 1);
    let (Split { train, test }, method) =
        match (&pool.groups, reading.windows(), reading.split_in_order) {
            (Some(groups), _, true) => {
                (split::by_group(&labels, groups, last), "the last groups".into())
            }
            (Some(groups), _, false) => {
                (split::by_group(&labels, groups, at_random), format!("whole groups, seed {seed}"))
            }
            (None, Some((window, _)), _) => {
                (split::in_order(&labels, fraction, window), "the last rows of each class".into())
            }
            (None, None, true) => (last(&labels), "the last of each class".into()),
            (None, None, false) => {
                (at_random(&labels), format!("at random within each class, seed {seed}"))
            }
        };
    if test.is_empty() {
        let unit = if pool.groups.is_some() { "group" } else { "sample" };
        return Err(Problem::Unsuitable(format!(
            "nothing can be held out: no class has a second {unit}; see --test-data"
        )));
    }
    if let Some(windows) = reading.windows() {
        return Ok((
            cut(&pool, &labels, train, windows)?,
            cut(&pool, &labels, test, windows)?,
            method,
        ));
    }
    let labels_of = |rows: &[usize]| rows.iter().map(|&row| labels[row]).collect();
    let test = Samples { features: pool.features.select(&test), labels: labels_of(&test) };
    Ok((
        Samples { features: pool.features.retain(&train), labels: labels_of(&train) },
        test,
        method,
    ))
}

/// All of a pool as samples.
pub fn whole(pool: Pool, schema: &Schema) -> Result<Samples, Problem> {
    let labels = pool.labels.as_classes(&schema.classes)?;
    match schema.reading.windows() {
        Some(windows) => cut(&pool, &labels, (0..labels.len()).collect(), windows),
        None => Ok(Samples { features: pool.features, labels }),
    }
}

/// All of an unlabelled pool as a model's inputs.
pub fn inputs(pool: Pool, schema: &Schema) -> Result<Features, Problem> {
    let rows = pool.features.len();
    match schema.reading.windows() {
        Some(windows) => Ok(cut(&pool, &vec![0; rows], (0..rows).collect(), windows)?.features),
        None => Ok(pool.features),
    }
}

/// Cuts windows from `rows`. None spans two groups, a change of label or a row that is not among `rows`.
fn cut(
    pool: &Pool,
    labels: &[u32],
    mut rows: Vec<usize>,
    (window, stride): (usize, usize),
) -> Result<Samples, Problem> {
    let Features::Values(values) = &pool.features else {
        return Err(Problem::Unsuitable("--window is for tables, and these are images".into()));
    };
    let width = values.ncols().saturating_mul(window);
    within(width, limits::FEATURES, "values in a window")?;

    // Groups go to one side whole, so their rows are consecutive in time even where the file interleaves them.
    let groups = pool.groups.as_ref();
    if let Some(groups) = groups {
        rows.sort_by_key(|&row| groups[row]);
    }
    let continues = |&a: &usize, &b: &usize| {
        labels[a] == labels[b] && groups.map_or(b == a + 1, |g| g[a] == g[b])
    };
    let windows: Vec<&[usize]> =
        rows.chunk_by(continues).flat_map(|run| run.windows(window).step_by(stride)).collect();
    if windows.is_empty() {
        let longest = rows.chunk_by(continues).map(<[_]>::len).max().unwrap_or(0);
        return Err(Problem::Unsuitable(format!(
            "no window of {window} rows fits: the longest run of rows with one label and group, \
             on one side of the split, has {longest}"
        )));
    }
    within(
        windows.len() as u64 * width as u64 * 4,
        limits::UNPACKED_BYTES,
        "bytes of windows; raise --stride",
    )?;
    let mut cut = Vec::new();
    cut.try_reserve_exact(windows.len() * width)?;
    windows.iter().copied().flatten().for_each(|&row| cut.extend(values.row(row)));
    Ok(Samples {
        features: Features::Values(matrix(cut, width)),
        labels: windows.iter().map(|w| labels[w[0]]).collect(),
    })
}
