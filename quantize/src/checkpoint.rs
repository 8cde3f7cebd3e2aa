//! The float model's file: safetensors that PyTorch can load, as `docs/formats.md` specifies.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use mulshift_data::Schema;
use mulshift_hardware::Rounding;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conversion::Conversion;
use crate::error::Error;
use crate::file::{self, Format};
use crate::float::{Epoch, FloatLayer, FloatModel, Resume};
use crate::mask::TileMask;
use crate::tensors::TensorFile;

const VERSION: u32 = 1;

/// The only metadata key. With several, their order in the file would vary from run to run.
const KEY: &str = "mulshift";
const FORMAT: &str = "mulshift checkpoint";
const RESUME_PREFIX: &str = "resume.";

/// Everything but the tensors.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    schema: Schema,
    conversion: Conversion,
    rounding: Rounding,
    imported: bool,
    layers: Vec<LayerDescription>,
    history: Vec<Epoch>,
    resume: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LayerDescription {
    relu: bool,
    output_range: Option<f32>,
    mask: Option<TileMask>,
}

impl FloatModel {
    /// Reads a checkpoint. Errors name the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        file::load(path.as_ref(), Self::from_bytes)
    }

    /// Decodes and validates a checkpoint.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let found = match Format::of(bytes)? {
            Format::Safetensors => match decode(&TensorFile::parse(bytes)?)? {
                Some(model) => return Ok(model),
                None => "a safetensors file from another program",
            },
            Format::Model => "an integer model",
            Format::Onnx => "an ONNX model",
        };
        Err(Error::WrongKind(format!("this is {found}, not a checkpoint from `mulshift train`")))
    }

    /// The checkpoint, unless the model is invalid. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.validate()?;
        let mut tensors = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let [weight, bias] = tensor_names(index);
            let (inputs, outputs) = layer.weights.dim();
            tensors.push((weight, vec![outputs, inputs], little_endian(layer.weights.t())));
            tensors.push((bias, vec![outputs], little_endian(&layer.bias)));
        }
        for (name, values) in &self.resume.tensors {
            let name = format!("{RESUME_PREFIX}{name}");
            tensors.push((name, vec![values.len()], little_endian(values)));
        }
        let views: BTreeMap<_, _> = tensors
            .iter()
            .map(|(name, shape, data)| {
                (name.clone(), TensorView::new(Dtype::F32, shape.clone(), data).expect("its size"))
            })
            .collect();

        let model = json!(self.description());
        let crc32 = checksum(&model, &views);
        let entry = json!({ "format": FORMAT, "version": VERSION, "crc32": crc32, "model": model });
        let metadata = HashMap::from([(KEY.to_owned(), entry.to_string())]);
        safetensors::serialize(views, Some(metadata)).map_err(|it| Error::Invalid(it.to_string()))
    }

    fn description(&self) -> Description {
        let describe = |layer: &FloatLayer| LayerDescription {
            relu: layer.relu,
            output_range: layer.output_range,
            mask: layer.mask.clone(),
        };
        Description {
            schema: self.schema.clone(),
            conversion: self.conversion.clone(),
            rounding: self.rounding,
            imported: self.imported,
            layers: self.layers.iter().map(describe).collect(),
            history: self.history.clone(),
            resume: self.resume.metadata.clone(),
        }
    }
}

/// The model in a checkpoint, or `None` if another program wrote the file.
pub(crate) fn decode(file: &TensorFile) -> Result<Option<FloatModel>, Error> {
    let Some(entry) = file.metadata.get(KEY) else {
        // Damage to the key must not make a checkpoint pass for a foreign model.
        let is_ours = file.metadata.values().any(|value| value.contains(FORMAT));
        return if is_ours { Err(Error::corrupt("its metadata is damaged")) } else { Ok(None) };
    };
    let Description { schema, conversion, rounding, imported, layers, history, resume } =
        checked_description(entry, file)?;

    let read_layer = |(index, LayerDescription { relu, output_range, mask })| {
        let [weight, bias] = tensor_names(index);
        let weights = file.matrix(&weight)?.t().as_standard_layout().into_owned();
        Ok(FloatLayer { weights, bias: file.vector(&bias)?, relu, output_range, mask })
    };
    let layers = layers.into_iter().enumerate().map(read_layer).collect::<Result<_, Error>>()?;

    let mut resume = Resume { tensors: BTreeMap::new(), metadata: resume };
    for key in file.tensors.keys() {
        if let Some(name) = key.strip_prefix(RESUME_PREFIX) {
            resume.tensors.insert(name.to_owned(), file.vector(key)?.to_vec());
        }
    }
    let model = FloatModel { schema, conversion, rounding, layers, history, imported, resume };
    model.validate()?;
    Ok(Some(model))
}

fn checked_description(entry: &str, file: &TensorFile) -> Result<Description, Error> {
    let entry: Value = serde_json::from_str(entry).map_err(Error::corrupt)?;
    match entry["version"].as_u64() {
        Some(found) if found > VERSION.into() => {
            Err(Error::NewerVersion { kind: "checkpoint", found, supported: VERSION })
        }
        Some(1..) if entry["format"] == FORMAT => {
            if entry["crc32"] != checksum(&entry["model"], &file.tensors) {
                return Err(Error::corrupt("its checksum does not match"));
            }
            Description::deserialize(&entry["model"]).map_err(Error::corrupt)
        }
        _ => Err(Error::corrupt("its metadata is damaged")),
    }
}

/// The keys of a layer in `nn.Sequential(Linear, ReLU, Linear, …)`.
fn tensor_names(layer: usize) -> [String; 2] {
    ["weight", "bias"].map(|part| format!("{}.{part}", 2 * layer))
}

fn little_endian<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn checksum(description: &Value, tensors: &BTreeMap<String, TensorView>) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(description.to_string().as_bytes());
    for (name, tensor) in tensors {
        crc.update(name.as_bytes());
        crc.update(tensor.data());
    }
    crc.finalize()
}
