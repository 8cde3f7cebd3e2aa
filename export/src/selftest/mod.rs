//! What the self-test firmware and the host say to each other.
//!
//! The firmware writes a [`Log`] of text lines: to UART0 on the E203, to standard output on a
//! portable target, and into the array `NAME_results` on Coral, so a memory dump is a log too.
//! Except on Coral it then answers each [`request`] with a [`Reply`]. `docs/firmware.md` gives the
//! lines and the bytes.

mod budget;
mod log;

use mulshift_data::Features;
use mulshift_quantize::{Engine, Model, argmax, synthetic};

pub(crate) use budget::Budget;
pub use log::{Cost, Log, LogError, Pass, Reply, Run, SampleResult};

use crate::Program;

/// The UART's speed, with 8 data bits, no parity and one stop bit.
pub const BAUD: u32 = 115_200;

/// The bytes that start a request.
pub const SYNC: [u8; 4] = [0xa5, b'm', b's', 0x5a];

/// Asks the firmware to run `samples`, which must be no more than its last `ready` line allows.
/// With none, it runs the self-test again.
pub fn request(samples: &Features) -> Vec<u8> {
    let count = u16::try_from(samples.len()).expect("a request is at most a batch");
    let body = [&count.to_le_bytes()[..], &raw_bytes(samples)].concat();
    [&SYNC[..], &body, &crc32fast::hash(&body).to_le_bytes()].concat()
}

/// The CRC by which a [`Run`] names its samples.
pub fn samples_crc(samples: &Features) -> u32 {
    crc32fast::hash(&raw_bytes(samples))
}

/// The CRC that a [`Log`] has when the weights in memory are right.
pub fn weights_crc(program: &Program) -> u32 {
    crc32fast::hash(program.weights())
}

/// The samples of a self-test whose program was given none by [`Program::with_samples`].
pub fn patterns(model: &Model, count: usize) -> Features {
    synthetic::samples(model, count, 0).features
}

/// What correct firmware logs for `samples`.
pub fn expected(model: &Model, samples: &Features) -> Vec<SampleResult> {
    let inputs = model.conversion().convert(samples);
    let mut stages = Engine::new(model).trace(inputs.view());
    stages.insert(0, inputs);
    let result = |sample| {
        let crc = |stage: &ndarray::Array2<i8>| {
            crc32fast::hash(&stage.row(sample).iter().map(|&value| value as u8).collect::<Vec<_>>())
        };
        let outputs = stages[model.layers().len()].row(sample).to_vec();
        SampleResult { class: argmax(&outputs), crcs: stages.iter().map(crc).collect(), outputs }
    };
    (0..samples.len()).map(result).collect()
}

/// The one CRC of all results, from which the firmware reaches its own verdict.
pub(crate) fn results_crc(results: &[SampleResult]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for result in results {
        result.crcs.iter().for_each(|crc| hasher.update(&crc.to_le_bytes()));
        hasher.update(&(result.class as u16).to_le_bytes());
    }
    hasher.finalize()
}

/// The samples that a program's self-test stores.
pub(crate) fn stored_samples(program: &Program) -> Features {
    let count = Budget::new(program).stored_samples;
    program.samples.as_ref().map_or_else(|| patterns(program.model(), count), |it| it.head(count))
}

fn raw_bytes(samples: &Features) -> Vec<u8> {
    match samples {
        Features::Pixels(pixels) => pixels.iter().copied().collect(),
        Features::Values(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
    }
}
