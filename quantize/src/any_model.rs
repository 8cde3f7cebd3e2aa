//! One loader for every kind of model.

use std::path::Path;

use crate::checkpoint;
use crate::error::Error;
use crate::file::{self, Format};
use crate::float::FloatModel;
use crate::import::Foreign;
use crate::model::Model;
use crate::tensors::TensorFile;

/// Whatever model a file holds, told by its content and not by its name.
#[derive(Debug)]
pub enum AnyModel {
    /// An integer model from `quantize`.
    Integer(Model),
    /// A checkpoint from `train`, which knows its data.
    Checkpoint(FloatModel),
    /// A PyTorch or ONNX model, which [`Foreign::import`] ties to data.
    Foreign(Foreign),
}

impl AnyModel {
    /// Reads a model, and an ONNX model's external weights from its folder. Errors name the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        file::load(path, |bytes| Self::decode(bytes, path.parent()))
    }

    /// Decodes a model that needs no other file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::decode(bytes, None)
    }

    fn decode(bytes: &[u8], folder: Option<&Path>) -> Result<Self, Error> {
        Ok(match Format::of(bytes)? {
            Format::Model => Self::Integer(Model::from_bytes(bytes)?),
            Format::Onnx => Self::Foreign(Foreign::from_onnx(bytes, folder)?),
            Format::Safetensors => {
                let file = TensorFile::parse(bytes)?;
                match checkpoint::decode(&file)? {
                    Some(model) => Self::Checkpoint(model),
                    None => Self::Foreign(Foreign::from_state_dict(&file)?),
                }
            }
        })
    }
}
