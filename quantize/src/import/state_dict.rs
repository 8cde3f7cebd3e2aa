//! The modules in a PyTorch state dictionary.

use std::collections::BTreeMap;

use mulshift_data::limits;
use ndarray::{Array1, Array2};

use super::chain::Affine;
use crate::error::{Error, within_limit};
use crate::tensors::TensorFile;

/// PyTorch's default. A state dictionary does not record it.
pub(super) const EPSILON: f32 = 1e-5;

#[derive(Debug)]
pub(super) struct Module {
    pub name: String,
    pub kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    /// The weights are inputs × outputs.
    Linear {
        weights: Array2<f32>,
        bias: Option<Array1<f32>>,
    },
    BatchNorm {
        affine: Affine,
        has_negative_mean: bool,
    },
}

impl Module {
    pub fn is_linear(&self) -> bool {
        matches!(self.kind, Kind::Linear { .. })
    }

    /// Inputs and outputs.
    pub fn dim(&self) -> (usize, usize) {
        match &self.kind {
            Kind::Linear { weights, .. } => weights.dim(),
            Kind::BatchNorm { affine, .. } => (affine.scale.len(), affine.scale.len()),
        }
    }

    /// The name without its numbers, which `fc1` and `fc10` share.
    pub fn family(&self) -> String {
        self.name.replace(|c: char| c.is_ascii_digit(), "")
    }

    /// The numbers in the name.
    pub fn numbers(&self) -> Vec<u64> {
        self.name.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect()
    }
}

/// The modules, each family in the order of its numbers.
pub(super) fn read(file: &TensorFile) -> Result<Vec<Module>, Error> {
    let mut keys: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
    for key in file.tensors.keys() {
        let (module, part) = key.rsplit_once('.').unwrap_or(("", key));
        keys.entry(module).or_default().insert(part, key);
    }
    within_limit("modules", keys.len(), 2 * limits::LAYERS + 1)?;
    let sizes = file.tensors.values().map(|tensor| tensor.shape().iter().product::<usize>());
    within_limit("parameters", sizes.sum(), limits::PARAMETERS)?;
    let modules = keys.iter().map(|(name, parts)| module(file, name, parts));
    let mut modules = modules.collect::<Result<Vec<_>, _>>()?;
    modules.sort_by_cached_key(|module| (module.family(), module.numbers()));
    Ok(modules)
}

fn module(file: &TensorFile, name: &str, keys: &BTreeMap<&str, &str>) -> Result<Module, Error> {
    let refuse = |what: String| {
        Err(Error::Unsupported(format!("{what}; only Linear and BatchNorm1d can be imported")))
    };
    let known = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"];
    if let Some((_, key)) = keys.iter().find(|(part, _)| !known.contains(part)) {
        return refuse(format!("the tensor {key:?} belongs to no known module"));
    }
    let vector = |part| keys.get(part).map(|key| file.vector(key)).transpose();
    let rank = keys.get("weight").map(|&key| file.tensors[key].shape().len());

    let kind = match (rank, vector("running_mean")?, vector("running_var")?) {
        (Some(2), None, None) => Kind::Linear {
            weights: file.matrix(keys["weight"])?.reversed_axes(),
            bias: vector("bias")?,
        },
        (_, Some(mean), Some(variance)) => {
            let weight = vector("weight")?.unwrap_or_else(|| Array1::ones(mean.len()));
            let bias = vector("bias")?.unwrap_or_else(|| Array1::zeros(mean.len()));
            let has_negative_mean = mean.iter().any(|&mean| mean < 0.0);
            let affine = Affine::batch_norm([weight, bias, mean, variance], EPSILON)?;
            Kind::BatchNorm { affine, has_negative_mean }
        }
        (Some(3..), ..) => return refuse(format!("{name:?} is a convolution")),
        (Some(1), ..) => return refuse(format!("{name:?} looks like a LayerNorm or a PReLU")),
        _ => return refuse(format!("{name:?} lacks some of its tensors")),
    };
    Ok(Module { name: name.to_owned(), kind })
}
