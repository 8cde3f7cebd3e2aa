//! Any model's file as it is, and above all PyTorch's safetensors and ONNX.

use mulshift_hardware::Rounding;
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{AnyModel, ImportOptions, quantize};

use crate::support::{Outcome, fixture};

/// The inputs and classes of the PyTorch fixtures.
const SIZES: [usize; 2] = [12, 3];

pub fn seeds() -> Vec<Vec<u8>> {
    let names = [
        "pytorch/named.safetensors",
        "pytorch/named-f16.safetensors",
        "pytorch/named-bf16.safetensors",
        "pytorch/torchscript.onnx",
        "version-1/checkpoint.safetensors",
        "version-1/model.q8",
    ];
    names.map(|name| fixture(&format!("quantize/tests/fixtures/{name}"))).into()
}

pub fn run(input: &[u8]) -> Outcome {
    let AnyModel::Foreign(foreign) = AnyModel::from_bytes(input)? else { return Ok(()) };
    for model in [synthetic::model, synthetic::table_model] {
        let like = model(&SIZES, Style::Random, Rounding::HalfUp, 1);
        let samples = synthetic::samples(&like, 4, 1);
        let imported = foreign.import(like.schema(), &samples, &ImportOptions::default())?;
        quantize(&imported.model, Some(&samples), Rounding::HalfUp)?;
    }
    Ok(())
}
