//! The fast engine.

use ndarray::{Array2, ArrayView2};

use crate::model::Model;

/// The instructions that an [`Engine`] uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Plain Rust.
    Portable,
}

/// Runs a [`Model`] fast, with exactly the outputs of [`reference`](mod@crate::reference).
pub struct Engine {
    model: Model,
}

impl Engine {
    /// Prepares `model` for the best kernel that this processor has.
    pub fn new(model: &Model) -> Self {
        Self { model: model.clone() }
    }

    /// The last layer's outputs for converted `inputs`, one sample a row.
    pub fn run(&self, inputs: ArrayView2<i8>) -> Array2<i8> {
        self.trace(inputs).pop().expect("a model has a layer")
    }

    /// Every layer's outputs for converted `inputs`, one sample a row.
    pub fn trace(&self, inputs: ArrayView2<i8>) -> Vec<Array2<i8>> {
        let mut outputs: Vec<Array2<i8>> = Vec::new();
        for layer in self.model.layers() {
            let inputs = outputs.last().map_or(inputs.view(), |previous| previous.view());
            let sums = inputs.mapv(f64::from).dot(&layer.weights.mapv(f64::from));
            let sums = sums.as_standard_layout().mapv(|sum| sum as i32) + &layer.bias;
            outputs.push(sums.mapv(|sum| layer.requantize.apply(sum, self.model.rounding())));
        }
        outputs
    }
}
