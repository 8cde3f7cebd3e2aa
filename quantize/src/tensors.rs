//! Float tensors out of a safetensors file.

use std::collections::{BTreeMap, HashMap};

use half::{bf16, f16};
use mulshift_data::limits;
use ndarray::{Array, Array1, Array2, ArrayD, Dimension};
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, within_limit};
use crate::file;

/// A parsed safetensors file.
pub(crate) struct TensorFile<'a> {
    pub metadata: HashMap<String, String>,
    pub tensors: BTreeMap<String, TensorView<'a>>,
}

impl<'a> TensorFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = header(bytes).unwrap_or_default();
        file::check_json(header)?;
        let tensors = header.split(|&byte| byte == b'"').filter(|word| word == b"data_offsets");
        within_limit("tensors", tensors.count(), limits::GRAPH_PARTS)?;

        let explain = |error| match expected_length(bytes) {
            Some(expected) if expected > bytes.len() as u64 => {
                Error::CutOff { expected, actual: bytes.len() as u64 }
            }
            _ => Error::corrupt(error),
        };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(explain)?;
        let tensors = SafeTensors::deserialize(bytes).map_err(explain)?.tensors();
        Ok(Self {
            metadata: header.metadata().clone().unwrap_or_default(),
            tensors: tensors.into_iter().collect(),
        })
    }

    pub fn matrix(&self, name: &str) -> Result<Array2<f32>, Error> {
        self.array(name)
    }

    pub fn vector(&self, name: &str) -> Result<Array1<f32>, Error> {
        self.array(name)
    }

    fn array<D: Dimension>(&self, name: &str) -> Result<Array<f32, D>, Error> {
        let tensor = self.tensors.get(name);
        let tensor =
            tensor.ok_or_else(|| Error::Invalid(format!("there is no tensor {name:?}")))?;
        let (dtype, shape) = (tensor.dtype(), tensor.shape());
        let values = floats(dtype, tensor.data()).ok_or_else(|| {
            Error::Unsupported(format!("the tensor {name:?} holds {dtype}, and floats are needed"))
        })?;
        ArrayD::from_shape_vec(shape, values).and_then(Array::into_dimensionality).map_err(|_| {
            Error::Invalid(format!("the tensor {name:?} has the unexpected shape {shape:?}"))
        })
    }
}

/// Little-endian floats of any usual width as `f32`, or `None` for another type.
pub(crate) fn floats(dtype: Dtype, bytes: &[u8]) -> Option<Vec<f32>> {
    fn each<const N: usize>(bytes: &[u8], decode: impl Fn([u8; N]) -> f32) -> Option<Vec<f32>> {
        Some(bytes.as_chunks().0.iter().copied().map(decode).collect())
    }
    match dtype {
        Dtype::F16 => each(bytes, |value| f16::from_le_bytes(value).into()),
        Dtype::BF16 => each(bytes, |value| bf16::from_le_bytes(value).into()),
        Dtype::F32 => each(bytes, f32::from_le_bytes),
        Dtype::F64 => each(bytes, |value| f64::from_le_bytes(value) as f32),
        _ => None,
    }
}

/// The JSON that describes the tensors, if it is whole.
fn header(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)
}

/// The file's length according to as much of its header as there is.
fn expected_length(bytes: &[u8]) -> Option<u64> {
    let length = u64::from_le_bytes(*bytes.first_chunk()?);
    let data = match header(bytes) {
        Some(header) => serde_json::from_slice::<Metadata>(header).ok()?.data_len(),
        None => 0,
    };
    length.checked_add(8)?.checked_add(data as u64)
}
