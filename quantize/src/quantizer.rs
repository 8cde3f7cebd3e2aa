//! From a float model to an integer one.

use mulshift_data::Samples;

use crate::calibration;
use crate::conversion::INPUT_SCALE;
use crate::error::{Error, ensure};
use crate::float::{FloatLayer, FloatModel};
use crate::model::{Layer, Model};
use crate::scales::{Arithmetic, NEGLIGIBLE, Scales};

/// Calibration looks at no more than this many samples, evenly spaced.
const CALIBRATION_SAMPLES: usize = 4096;

/// The result of [`quantize`].
#[derive(Clone, Debug)]
pub struct Quantized {
    /// The integer model.
    pub model: Model,
    /// What each layer's integers stand for.
    pub scales: Vec<Scales>,
    /// What the user should know, such as a dead layer.
    pub warnings: Vec<String>,
}

impl FloatModel {
    /// Whether [`quantize`] needs samples, because some layer has no learned range.
    pub fn needs_calibration(&self) -> bool {
        self.layers.iter().any(|layer| layer.output_range.is_none())
    }
}

/// Quantizes `float` for a target, given as `&Target` or as its [`Arithmetic`].
///
/// Layers keep the ranges that training learned. Otherwise they are measured on `calibration`,
/// which should be the training split.
pub fn quantize(
    float: &FloatModel,
    calibration: Option<&Samples>,
    target: impl Into<Arithmetic>,
) -> Result<Quantized, Error> {
    let arithmetic = target.into();
    float.validate()?;
    let ranges = output_ranges(float, calibration)?;

    let (mut layers, mut all_scales, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    if !float.needs_calibration() && float.rounding != arithmetic.rounding {
        let (trained, used) = (float.rounding, arithmetic.rounding);
        warnings
            .push(format!("the model was trained for {trained} rounding and now rounds {used}"));
    }
    let mut input_scale = INPUT_SCALE;
    for (index, (float_layer, range)) in float.layers.iter().zip(ranges).enumerate() {
        let scales = Scales::new(input_scale, float_layer.extent(range), arithmetic);
        ensure!(
            [scales.weight, scales.accumulator, scales.output].iter().all(|it| it.is_normal()),
            "layer {index}: its values are too large or too small to quantize"
        );
        let layer = quantize_layer(float_layer, &scales);
        warnings.extend(warning(&layer, range).map(|text| format!("layer {index}: {text}")));
        layers.push(layer);
        all_scales.push(scales);
        input_scale = scales.output;
    }
    let (schema, conversion) = (float.schema.clone(), float.conversion.clone());
    let model = Model::new(schema, conversion, arithmetic.rounding, layers)?;
    Ok(Quantized { model, scales: all_scales, warnings })
}

fn output_ranges(float: &FloatModel, calibration: Option<&Samples>) -> Result<Vec<f32>, Error> {
    if let Some(learned) = float.layers.iter().map(|layer| layer.output_range).collect() {
        return Ok(learned);
    }
    let Some(samples) = calibration.filter(|samples| !samples.is_empty()) else {
        return Err(Error::Invalid("the model has no learned ranges, so it needs samples".into()));
    };
    ensure!(
        float.conversion.accepts(&samples.features),
        "the model takes {}, and the calibration samples are of another shape",
        float.schema.shape
    );
    let chosen = calibration::spaced(samples.len(), CALIBRATION_SAMPLES);
    let mut values = float.inputs(&samples.features.select(&chosen));
    let mut ranges = Vec::new();
    for (index, layer) in float.layers.iter().enumerate() {
        values = layer.run(values.view());
        let is_last = index + 1 == float.layers.len();
        let measure = if is_last { calibration::class_range } else { calibration::hidden_range };
        ranges.push(layer.output_range.unwrap_or_else(|| measure(values.view())));
    }
    Ok(ranges)
}

fn quantize_layer(layer: &FloatLayer, scales: &Scales) -> Layer {
    Layer {
        weights: layer.weights.mapv(|weight| scales.weight(weight)),
        bias: layer.bias.mapv(|bias| scales.bias(bias)),
        requantize: scales.requantize,
        mask: layer.mask.clone(),
    }
}

fn warning(layer: &Layer, range: f32) -> Option<&'static str> {
    match layer.weights.iter().map(|weight| weight.unsigned_abs()).max() {
        Some(0) => Some("every weight is zero, so its outputs ignore its inputs"),
        _ if range <= NEGLIGIBLE => Some("every output was zero on the training data"),
        Some(..127) => Some("its weights use only part of int8, so that its sums fit in int32"),
        _ => None,
    }
}
