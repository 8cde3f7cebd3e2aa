//! Times the fast engine on converted inputs and prints one line of JSON.
//!
//! ```sh
//! cargo run --release -p mulshift-quantize --example throughput -- 784-64-32-32-32-10 32 1 mnist
//! ```
//!
//! The weights are random. Successive calls take successive batches of 10,000 samples, so the
//! processor cannot learn one batch's zeros by heart. Dense samples have none, so a few serve.
//! They are from 0 to 127 like pixels, or `signed` like a table's.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use mulshift_data::{Dataset, Reading};
use mulshift_hardware::Rounding;
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{Engine, reference};
use ndarray::{Array2, Axis, s};
use rand::{RngExt, SeedableRng};

const USAGE: &str = "usage: throughput SIZES BATCH THREADS mnist|dense|signed [SECONDS]";

/// Calls are timed in windows of at least this many seconds.
const WINDOW: f64 = 0.01;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [sizes, batch, threads, kind, rest @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let sizes: Vec<usize> = sizes.split('-').map(str::parse).collect::<Result<_, _>>()?;
    let (batch, threads): (usize, usize) = (batch.parse()?, threads.parse()?);
    let seconds = rest.first().map_or(Ok(0.5), |seconds| seconds.parse())?;

    let model = synthetic::model(&sizes, Style::Random, Rounding::HalfUp, 0);
    let samples = batch.max(if kind == "mnist" { 10_000 } else { 64 });
    let inputs = match (kind.as_str(), sizes[0]) {
        ("mnist", 784) => {
            let mnist = Dataset::open(None, None, &Reading::default())?;
            let images = model.conversion().convert(&mnist.test()?.features);
            images.select(Axis(0), &Vec::from_iter((0..samples).map(|i| i % images.nrows())))
        }
        ("dense" | "signed", width) => {
            let least = if kind == "dense" { 0 } else { i8::MIN };
            let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
            Array2::from_shape_simple_fn((samples, width), || rng.random_range(least..=127))
        }
        _ => return Err(USAGE.into()),
    };

    let engine = Engine::new(&model);
    let head = inputs.slice(s![..64, ..]);
    assert_eq!(engine.run(head), reference::run(&model, head));

    let mut batches =
        inputs.as_slice().ok_or("not contiguous")?.chunks_exact(batch * sizes[0]).cycle();
    let mut outputs = vec![0; batch * model.outputs()];
    let call = || engine.run_into(batches.next().expect("a batch"), black_box(&mut outputs));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let times = pool.install(|| seconds_per_call(call, seconds));

    let rate = |seconds: f64| (batch as f64 / seconds).round() as u64;
    let row = serde_json::json!({
        "engine": "mulshift", "kernel": engine.kernel().name(), "inputs": kind,
        "sizes": sizes, "batch": batch, "threads": threads,
        "best_images_per_s": rate(times[0]),
        "median_images_per_s": rate(times[times.len() / 2]),
    });
    println!("{row}");
    Ok(())
}

/// The mean time of a call in each window, shortest first.
fn seconds_per_call(mut call: impl FnMut(), budget: f64) -> Vec<f64> {
    let (begun, mut calls, mut times) = (Instant::now(), 1, Vec::new());
    while times.len() < 3 || begun.elapsed().as_secs_f64() < budget {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        match start.elapsed().as_secs_f64() {
            ..WINDOW => calls *= 2,
            elapsed => times.push(elapsed / f64::from(calls)),
        }
    }
    times.sort_by(f64::total_cmp);
    times
}
