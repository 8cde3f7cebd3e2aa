//! Models trained elsewhere: PyTorch state dictionaries in safetensors, and ONNX graphs.

mod chain;
mod normalization;
mod onnx;
mod onnx_census;
mod onnx_file;
mod order;
mod outputs;
mod state_dict;

use std::path::Path;

use mulshift_data::{Samples, Schema, Shape};

use crate::error::{Error, ensure};
use crate::float::{FloatLayer, FloatModel};
use crate::tensors::TensorFile;

/// What a foreign file does not say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImportOptions {
    /// `--mean`: what training subtracted from pixels divided by 255, or from a table's raw values.
    /// One value, or one for each column. If this and `std` are empty, the usual ones are tried.
    pub mean: Vec<f32>,
    /// `--std`: what training then divided by.
    pub std: Vec<f32>,
    /// `--order`: a state dictionary's modules from input to output, and optionally each `relu`.
    pub order: Vec<String>,
}

/// The result of [`Foreign::import`].
#[derive(Clone, Debug)]
pub struct Imported {
    /// The model, ready to be quantized or fine-tuned.
    pub model: FloatModel,
    /// What was assumed, for the user to check.
    pub notes: Vec<String>,
}

/// A model from another program, not yet tied to data. [`AnyModel`](crate::AnyModel) loads it.
#[derive(Debug)]
pub struct Foreign(Source);

#[derive(Debug)]
enum Source {
    Graph { layers: Vec<FloatLayer>, notes: Vec<String> },
    StateDict(Vec<state_dict::Module>),
}

impl Foreign {
    pub(crate) fn from_onnx(bytes: &[u8], folder: Option<&Path>) -> Result<Self, Error> {
        let (layers, notes) = onnx::read(bytes, folder)?;
        Ok(Self(Source::Graph { layers, notes }))
    }

    pub(crate) fn from_state_dict(file: &TensorFile) -> Result<Self, Error> {
        Ok(Self(Source::StateDict(state_dict::read(file)?)))
    }

    /// Ties the model to the data of `schema`, with input normalisation folded into its first layer.
    pub fn import(
        &self,
        schema: &Schema,
        training: &Samples,
        options: &ImportOptions,
    ) -> Result<Imported, Error> {
        let (mut layers, mut notes) = match &self.0 {
            Source::Graph { layers, notes } => {
                ensure!(
                    options.order.is_empty(),
                    "--order is not for ONNX, which has its own order"
                );
                (layers.clone(), notes.clone())
            }
            Source::StateDict(modules) => {
                order::assemble(modules, &options.order, schema.shape.values())?
            }
        };
        check_inputs(layers[0].weights.nrows(), &schema.shape)?;
        let last = layers.last_mut().expect("a chain has a layer");
        notes.extend(outputs::match_number(last, &schema.classes));
        let model = normalization::fold(layers, schema, training, options, &mut notes)?;
        Ok(Imported { model, notes })
    }
}

fn check_inputs(inputs: usize, shape: &Shape) -> Result<(), Error> {
    let advice = match shape {
        Shape::Image { .. } => "give its data with --data",
        Shape::Table { .. } => "give its columns alone, or choose them with --ignore and --keep",
    };
    ensure!(
        inputs == shape.values(),
        "the model takes {inputs} values, but the data has {shape}; {advice}"
    );
    Ok(())
}
