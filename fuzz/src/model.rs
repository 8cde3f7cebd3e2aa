//! The integer model's file. An input is its description, a zero and the rest of its body.

use mulshift_hardware::Rounding;
use mulshift_quantize::Model;
use mulshift_quantize::synthetic::{self, Style};

use crate::support::{Outcome, fixture, parts, use_model};

const HEADER_BYTES: usize = 20;

pub fn seeds() -> Vec<Vec<u8>> {
    let image = synthetic::model(&[8, 4, 2], Style::Extreme, Rounding::HalfUp, 1);
    let files = [
        fixture("quantize/tests/fixtures/version-1/model.q8"),
        synthetic::pruned(&image, (4, 2), 0.5, 1).to_bytes(),
        synthetic::table_model(&[3, 2], Style::Random, Rounding::HalfUp, 1).to_bytes(),
    ];
    let unpack = |file: &Vec<u8>| {
        let (length, body) = file[HEADER_BYTES..].split_first_chunk().unwrap();
        let (description, rest) = body.split_at(u64::from_le_bytes(*length) as usize);
        [description, rest].join(&0)
    };
    files.iter().map(unpack).collect()
}

pub fn run(input: &[u8]) -> Outcome {
    let [description, rest] = parts(input);
    let body = [&(description.len() as u64).to_le_bytes(), description, rest].concat();
    let header = [1, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
    use_model(&Model::from_bytes(&[b"MULSHIFT", header.as_flattened(), &body].concat())?);
    Ok(())
}
