//! The fused operations against the same network in stock candle operations.

use candle_core::{D, DType, Var};
use mulshift_hardware::Rounding;
use mulshift_quantize::{Arithmetic, FloatLayer, INPUT_SCALE, Scales};
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;
use crate::loss::Objective;
use crate::simd::levels;

const SAMPLES: usize = 24;
const SIZES: [usize; 4] = [48, 80, 32, 16];
const CLASSES: usize = 11;
const SMOOTHING: f32 = 0.1;

struct Case {
    inputs: Vec<i8>,
    signed: bool,
    labels: Vec<u32>,
    class_weights: Vec<f32>,
    layers: Vec<FloatLayer>,
    arithmetic: Option<Arithmetic>,
}

/// The loss, and each layer's gradients for its weights and its bias.
type Gradients = (f32, Vec<[Vec<f32>; 2]>);

impl Case {
    fn new(signed: bool, arithmetic: Option<Arithmetic>) -> Self {
        let rng = &mut Pcg64Mcg::seed_from_u64(5);
        let mut layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| FloatLayer {
            // Narrow enough that some outputs saturate.
            output_range: Some(3.0),
            ..FloatLayer::new(
                Array2::from_shape_simple_fn((inputs, outputs), || rng.random_range(-0.4..0.4)),
                Array1::from_shape_simple_fn(outputs, || rng.random_range(-0.2..0.2)),
                index == 0 || (index == 1 && !signed),
            )
        };
        let layers = SIZES.array_windows().enumerate().map(&mut layer).collect();
        let lowest = if signed { -128 } else { 0 };
        Self {
            inputs: (0..SAMPLES * SIZES[0]).map(|_| rng.random_range(lowest..=127)).collect(),
            signed,
            labels: (0..SAMPLES).map(|_| rng.random_range(0..CLASSES as u32)).collect(),
            class_weights: (0..CLASSES).map(|_| rng.random_range(0.02..0.06)).collect(),
            layers,
            arithmetic,
        }
    }

    fn variables(&self) -> Result<Vec<(Var, Var)>> {
        let pair = |layer: &FloatLayer| {
            let weights = layer.weights.iter().copied().collect();
            let weights = Var::from_vec(weights, layer.weights.dim(), &Device::Cpu)?;
            Ok((weights, Var::new(layer.bias.to_vec(), &Device::Cpu)?))
        };
        self.layers.iter().map(pair).collect()
    }

    fn fused(&self, level: fearless_simd::Level) -> Result<Gradients> {
        let variables = self.variables()?;
        let bytes: &[u8] = bytemuck::cast_slice(&self.inputs);
        let mut values = Tensor::from_slice(bytes, (SAMPLES, SIZES[0]), &Device::Cpu)?;
        let mut incoming = Incoming { scale: INPUT_SCALE, signed: self.signed, learns: false };
        let mut passes = Vec::new();
        for (layer, (weights, bias)) in self.layers.iter().zip(&variables) {
            let mut setup = Setup::new(level, layer.weights.dim(), layer.relu);
            read(weights, |all| setup.refresh(all, layer.extent(3.0), incoming, self.arithmetic))?;
            incoming = setup.outgoing();
            let pass;
            (values, pass) = Pass::run(&Arc::new(setup), &values, weights, bias)?;
            passes.push(pass);
        }
        let objective =
            Objective { smoothing: SMOOTHING, class_weights: self.class_weights.clone() };
        let loss = objective.loss(&values, incoming.scale, &self.labels)?;
        let store = loss.backward()?;
        let gradients = |(pass, (weights, bias)): (&Arc<Pass>, &(Var, Var))| {
            let (mut factors, mut of_weights) =
                (Factors::default(), vec![0.0; weights.elem_count()]);
            factors.gather(&pass.setup, &[pass])?;
            factors.multiply(&pass.setup, 0, &mut of_weights);
            Ok([of_weights, store.get(bias).unwrap().to_vec1()?])
        };
        Ok((
            loss.to_scalar()?,
            passes.iter().zip(&variables).map(gradients).collect::<Result<_>>()?,
        ))
    }

    fn stock(&self) -> Result<Gradients> {
        let variables = self.variables()?;
        let inputs = self.inputs.iter().map(|&input| f64::from(input) * f64::from(INPUT_SCALE));
        let mut values = Tensor::from_iter(inputs, &Device::Cpu)?.reshape((SAMPLES, SIZES[0]))?;
        let mut scale = INPUT_SCALE;
        for (layer, (weights, bias)) in self.layers.iter().zip(&variables) {
            let (weights, bias) = (weights.to_dtype(DType::F64)?, bias.to_dtype(DType::F64)?);
            values = match self.arithmetic {
                None => values.matmul(&weights)?.broadcast_add(&bias)?,
                Some(arithmetic) => {
                    let scales = Scales::new(scale, layer.extent(3.0), arithmetic);
                    scale = scales.output;
                    let weights = fake_quantize(&weights, scales.weight, 127.0)?;
                    let bias = fake_quantize(&bias, scales.accumulator, 1e9)?;
                    fake_quantize(&values.matmul(&weights)?.broadcast_add(&bias)?, scale, 127.0)?
                }
            };
            if layer.relu {
                values = (&values * values.gt(1e-9)?.to_dtype(DType::F64)?)?;
            }
        }
        let log_odds = candle_nn::ops::log_softmax(&values.narrow(1, 0, CLASSES)?, D::Minus1)?;
        let targets = self.labels.iter().flat_map(|&label| {
            let share = move |class| {
                SMOOTHING / CLASSES as f32 + f32::from(class == label) * (1.0 - SMOOTHING)
            };
            (0..CLASSES as u32)
                .map(move |class| f64::from(share(class) * self.class_weights[label as usize]))
        });
        let targets = Tensor::from_iter(targets, &Device::Cpu)?.reshape((SAMPLES, CLASSES))?;
        let loss = (log_odds * targets)?.sum_all()?.neg()?;
        let store = loss.backward()?;
        let flat = |variable: &Var| store.get(variable).unwrap().flatten_all()?.to_vec1();
        let gradients = variables.iter().map(|(weights, bias)| Ok([flat(weights)?, flat(bias)?]));
        Ok((loss.to_scalar::<f64>()? as f32, gradients.collect::<Result<_>>()?))
    }
}

/// Rounds and saturates on the way forward, and does nothing on the way back.
fn fake_quantize(values: &Tensor, step: f32, largest: f64) -> Result<Tensor> {
    let steps = (values / f64::from(step))?.round()?.clamp(-largest - 1.0, largest)?;
    values + ((steps * f64::from(step))? - values)?.detach()
}

fn relative_error(actual: &[f32], expected: &[f32]) -> f32 {
    let (actual, expected) = (ndarray::aview1(actual), ndarray::aview1(expected));
    ((&actual - &expected).pow2().sum() / expected.pow2().sum()).sqrt()
}

fn check(case: &Case, weight_tolerance: f32) {
    let (expected_loss, expected) = case.stock().unwrap();
    for level in levels() {
        let (loss, actual) = case.fused(level).unwrap();
        assert!((loss / expected_loss - 1.0).abs() < 1e-5, "{level:?}: {loss} for {expected_loss}");
        for (layer, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            let [weights, bias] = [0, 1].map(|part| relative_error(&actual[part], &expected[part]));
            assert!(
                weights < weight_tolerance,
                "{level:?}, layer {layer}: weights off by {weights}"
            );
            assert!(bias < 1e-5, "{level:?}, layer {layer}: bias off by {bias}");
        }
    }
}

#[test]
fn float_gradients_equal_those_of_stock_operations() {
    check(&Case::new(false, None), 1e-5);
    check(&Case::new(true, None), 1e-5);
}

/// The weights' gradient may come from a delta that was rounded to eight bits.
#[test]
fn quantized_gradients_match_a_straight_through_estimator_of_stock_operations() {
    check(&Case::new(false, Some(Rounding::HalfUp.into())), 0.01);
    check(&Case::new(true, Some(Rounding::HalfUp.into())), 0.01);
}
