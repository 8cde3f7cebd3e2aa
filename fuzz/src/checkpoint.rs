//! The checkpoint. An input is its description, its tensors' table and their bytes, between zeros.

use std::collections::BTreeMap;

use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{FloatModel, quantize};
use serde_json::{Map, Value, json};

use crate::support::{Outcome, fixture, parts, use_model};

pub fn seeds() -> Vec<Vec<u8>> {
    let file = fixture("quantize/tests/fixtures/version-1/checkpoint.safetensors");
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut tensors: Map<String, Value> = serde_json::from_slice(header).unwrap();
    let metadata = tensors.remove("__metadata__").unwrap();
    let entry: Value = serde_json::from_str(metadata["mulshift"].as_str().unwrap()).unwrap();
    let (description, tensors) = (entry["model"].to_string(), json!(tensors).to_string());
    vec![[description.as_bytes(), tensors.as_bytes(), data].join(&0)]
}

pub fn run(input: &[u8]) -> Outcome {
    let float = FloatModel::from_bytes(&seal(input)?)?;
    float.to_bytes().expect("what loads can be saved");
    let (schema, conversion) = (float.schema.clone(), float.conversion.clone());
    let like = synthetic::model_for(schema, conversion, &[], Style::Random, float.rounding, 1)?;
    let samples = synthetic::samples(&like, 4, 1);
    float.accuracy(&samples);
    use_model(&quantize(&float, Some(&samples), float.rounding)?.model);
    Ok(())
}

/// The safetensors file, with the right length and checksum.
fn seal(input: &[u8]) -> Outcome<Vec<u8>> {
    let [description, tensors, data] = parts(input);
    let model: Value = serde_json::from_slice(description)?;
    let mut tensors: BTreeMap<String, Value> = serde_json::from_slice(tensors)?;
    let mut crc = crc32fast::Hasher::new();
    crc.update(model.to_string().as_bytes());
    for (name, tensor) in &tensors {
        let (start, end) = serde_json::from_value(tensor["data_offsets"].clone())?;
        crc.update(name.as_bytes());
        crc.update(data.get::<std::ops::Range<usize>>(start..end).unwrap_or_default());
    }
    let (format, crc32) = ("mulshift checkpoint", crc.finalize());
    let entry = json!({ "format": format, "version": 1, "crc32": crc32, "model": model });
    tensors.insert("__metadata__".into(), json!({ "mulshift": entry.to_string() }));
    let header = serde_json::to_vec(&tensors)?;
    Ok([&(header.len() as u64).to_le_bytes(), &header[..], data].concat())
}
