//! A dense layer with its fake quantization and ReLU, as one candle operation.
//!
//! Tensors hold values in steps of a scale. With quantization on those are the int8 values
//! themselves, and the forward pass is the target's integer arithmetic. The backward pass treats
//! rounding and saturation as the identity: the straight-through estimator.
//!
//! Autograd carries the gradients of the inputs and the bias. It would copy the weights' gradient
//! twice more, so that one is kept as its two [`Factors`], and the optimizer multiplies them out a
//! few rows at a time.

mod backward;
mod factors;
mod forward;
mod setup;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use candle_core::{CpuStorage, CustomOp3, Device, Layout, Result, Shape, Tensor};

pub use self::factors::Factors;
pub use self::setup::{Incoming, Setup};
use crate::storage::{Values, read};

/// One pass of some samples through a layer.
pub struct Pass {
    setup: Arc<Setup>,
    /// Floats, or int8 values stored as `u8`.
    inputs: Tensor,
    extremes: OnceLock<(f32, f32)>,
    delta: OnceLock<backward::Delta>,
}

impl Pass {
    /// Runs `inputs` through the layer whose `weights` and `bias` the setup was made for.
    pub fn run(
        setup: &Arc<Setup>,
        inputs: &Tensor,
        weights: &Tensor,
        bias: &Tensor,
    ) -> Result<(Tensor, Arc<Self>)> {
        let (extremes, delta) = Default::default();
        let pass = Arc::new(Self { setup: setup.clone(), inputs: inputs.clone(), extremes, delta });
        Ok((inputs.apply_op3(weights, bias, Dense(pass.clone()))?, pass))
    }

    /// The smallest and the largest real output, before the ReLU and saturation.
    pub fn extremes(&self) -> (f32, f32) {
        self.extremes.get().copied().unwrap_or_default()
    }
}

struct Dense(Arc<Pass>);

impl CustomOp3 for Dense {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(
        &self,
        inputs: &CpuStorage,
        layout: &Layout,
        weights: &CpuStorage,
        _: &Layout,
        bias: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let Pass { setup, extremes, .. } = &*self.0;
        let inputs = Values::of(inputs, layout)?;
        let (outputs, seen) = forward::run(setup, inputs, weights.as_slice()?, bias.as_slice()?);
        extremes.get_or_init(|| seen);
        Ok((CpuStorage::F32(outputs), (layout.dim(0)?, setup.outputs).into()))
    }

    fn bwd(
        &self,
        inputs: &Tensor,
        _: &Tensor,
        _: &Tensor,
        outputs: &Tensor,
        upstream: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let setup = &self.0.setup;
        let delta = read(outputs, |outputs| {
            read(upstream, |upstream| backward::Delta::new(setup, outputs, upstream))
        })??;
        let of_bias = Tensor::from_slice(&delta.totals, setup.outputs, &Device::Cpu)?;
        let of_inputs = inputs
            .track_op()
            .then(|| Tensor::from_vec(delta.input_gradient(setup), inputs.shape(), &Device::Cpu));
        self.0.delta.get_or_init(|| delta);
        Ok((of_inputs.transpose()?, None, Some(of_bias)))
    }
}
