//! The integer model's file, whose bytes `docs/formats.md` specifies. Only this module knows bincode.

use std::path::Path;

use mulshift_data::{Schema, limits};
use mulshift_hardware::{Requantize, Rounding};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::conversion::Conversion;
use crate::error::Error;
use crate::file::{self, Format, MODEL_MAGIC};
use crate::mask::TileMask;
use crate::model::{Layer, Model};

const VERSION: u32 = 1;

/// The magic, then the version, the body's length and the body's CRC-32.
const HEADER_BYTES: usize = 20;

/// Text and weights are borrowed from the file, so a false length allocates nothing.
#[derive(Serialize, Deserialize)]
struct Body<'a> {
    /// A [`Description`] in JSON, whose fields go by name and so can grow.
    description: &'a str,
    conversion: Conversion,
    #[serde(borrow)]
    layers: Vec<StoredLayer<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    rounding: Rounding,
    schema: Schema,
}

#[derive(Serialize, Deserialize)]
struct StoredLayer<'a> {
    inputs: usize,
    weights: &'a [u8],
    bias: Vec<i32>,
    mul: u16,
    shift: u8,
    relu: bool,
    mask: Option<TileMask>,
}

fn encoding() -> impl bincode::config::Config {
    bincode::config::legacy().with_limit::<{ limits::FILE_BYTES as usize }>()
}

impl Model {
    /// Reads a model file. Errors name the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        file::load(path.as_ref(), Self::from_bytes)
    }

    /// Decodes a model file and checks it as [`Model::new`] does.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if Format::of(bytes)? != Format::Model {
            let advice = "this is a float model; make an integer one with `mulshift quantize`";
            return Err(Error::WrongKind(advice.into()));
        }
        let bytes = checked_body(bytes)?;
        let (body, used): (Body, _) =
            bincode::serde::borrow_decode_from_slice(bytes, encoding()).map_err(Error::corrupt)?;
        file::check_json(body.description.as_bytes())?;
        if used != bytes.len() {
            return Err(Error::corrupt("bytes follow the last layer"));
        }
        let Description { rounding, schema } =
            serde_json::from_str(body.description).map_err(Error::corrupt)?;
        let layers = body.layers.into_iter().map(Layer::try_from).collect::<Result<_, _>>()?;
        Self::new(schema, body.conversion, rounding, layers)
    }

    /// The model file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = self.body();
        let fields = [VERSION, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
        [MODEL_MAGIC, fields.as_flattened(), &body].concat()
    }

    /// Identifies the model in firmware and logs: the CRC-32 in its file's header. It is computed
    /// on each call.
    pub fn hash(&self) -> u32 {
        crc32fast::hash(&self.body())
    }

    fn body(&self) -> Vec<u8> {
        let description = Description { rounding: self.rounding(), schema: self.schema().clone() };
        let body = Body {
            description: &serde_json::to_string(&description).expect("plain data"),
            conversion: self.conversion().clone(),
            layers: self.layers().iter().map(StoredLayer::from).collect(),
        };
        bincode::serde::encode_to_vec(body, encoding()).expect("plain data")
    }
}

/// The body, once the header vouches for it.
fn checked_body(bytes: &[u8]) -> Result<&[u8], Error> {
    let cut_off = |expected| Error::CutOff { expected, actual: bytes.len() as u64 };
    let (header, body) =
        bytes.split_at_checked(HEADER_BYTES).ok_or(cut_off(HEADER_BYTES as u64))?;
    let [version, length, crc] = [2, 3, 4].map(|i| u32::from_le_bytes(header.as_chunks().0[i]));
    if version > VERSION {
        let found = version.into();
        Err(Error::NewerVersion { kind: "model file", found, supported: VERSION })
    } else if version == 0 {
        Err(Error::corrupt("its format version is 0"))
    } else if body.len() < length as usize {
        Err(cut_off(HEADER_BYTES as u64 + u64::from(length)))
    } else if body.len() > length as usize {
        Err(Error::corrupt(format!("{} bytes follow its end", body.len() - length as usize)))
    } else if crc32fast::hash(body) != crc {
        Err(Error::corrupt("its checksum does not match"))
    } else {
        Ok(body)
    }
}

impl<'a> From<&'a Layer> for StoredLayer<'a> {
    fn from(layer: &'a Layer) -> Self {
        let Requantize { mul, shift, relu } = layer.requantize;
        Self {
            inputs: layer.inputs(),
            weights: bytemuck::cast_slice(layer.weights.as_slice().expect("standard layout")),
            bias: layer.bias.to_vec(),
            mul,
            shift,
            relu,
            mask: layer.mask.clone(),
        }
    }
}

impl TryFrom<StoredLayer<'_>> for Layer {
    type Error = Error;

    fn try_from(stored: StoredLayer) -> Result<Self, Error> {
        let StoredLayer { inputs, weights, bias, mul, shift, relu, mask } = stored;
        let weights = bytemuck::cast_slice(weights).to_vec();
        let weights = Array2::from_shape_vec((inputs, bias.len()), weights)
            .map_err(|_| Error::corrupt("a layer's weights do not match its sizes"))?;
        Ok(Self { weights, bias: bias.into(), requantize: Requantize { mul, shift, relu }, mask })
    }
}
