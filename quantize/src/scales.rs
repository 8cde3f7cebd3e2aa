//! From real numbers to integers. Training and [`quantize`](crate::quantize) both take every scale
//! from here, so that training sees exactly the arithmetic that ships.

use mulshift_hardware::{Requantize, Rounding, Target};

use crate::error::Error;

/// The products of a neuron may fill half of the accumulator's range,
const PRODUCT_BUDGET: usize = 1 << 30;
/// and its bias a quarter.
const BIAS_BUDGET: f64 = (1 << 29) as f64;

/// With a smaller factor, no accumulator could reach the output 127.
const SMALLEST_FACTOR: f64 = 1.0 / (1 << 24) as f64;

/// Weights, biases and ranges below this count as zero.
pub(crate) const NEGLIGIBLE: f32 = 1e-20;

/// What quantization needs to know about a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    /// How requantization rounds.
    pub rounding: Rounding,
    /// The width of the unsigned multiplier, 1 to 16.
    pub multiplier_bits: u32,
}

impl From<&Target> for Arithmetic {
    fn from(target: &Target) -> Self {
        Self { rounding: target.rounding, multiplier_bits: target.max_multiplier().count_ones() }
    }
}

/// That rule with the full 16-bit multiplier.
impl From<Rounding> for Arithmetic {
    fn from(rounding: Rounding) -> Self {
        Self { rounding, multiplier_bits: u16::BITS }
    }
}

impl Arithmetic {
    /// The `mul / 2^shift` closest to `factor` from below, with the largest shift that keeps `mul`
    /// within its width. Rounding down means that `mul` never carries out of its field.
    pub fn requantize(self, factor: f64, relu: bool) -> Result<Requantize, Error> {
        let field = f64::from(1 << self.multiplier_bits);
        (0..=Requantize::MAX_SHIFT)
            .rev()
            .map(|shift| (factor * f64::from(1_u32 << shift), shift))
            .find(|&(mul, _)| (1.0..field).contains(&mul))
            .map(|(mul, shift)| Requantize { mul: mul as u16, shift, relu })
            .ok_or(Error::Unrepresentable { factor, bits: self.multiplier_bits })
    }
}

/// The magnitudes that a float layer's integers must cover.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The number of inputs.
    pub inputs: usize,
    /// The largest magnitude of a weight.
    pub weight: f32,
    /// The largest magnitude of a bias.
    pub bias: f32,
    /// The output that should become 127.
    pub output: f32,
    /// Whether the layer ends in a ReLU.
    pub relu: bool,
}

/// The real value of one step of each of a layer's integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scales {
    /// One step of a weight.
    pub weight: f32,
    /// One step of the accumulator and the bias: the input's scale times the weight's.
    pub accumulator: f32,
    /// One step of an output, which is the next layer's input scale. It is derived from
    /// [`requantize`](Self::requantize), so a narrow multiplier adds no error of scale.
    pub output: f32,
    /// From the accumulator to the output.
    pub requantize: Requantize,
    /// Half an output step under a rule that rounds down, and otherwise 0. [`Scales::bias`] adds it.
    pub bias_offset: i32,
}

impl Scales {
    /// The scales of a layer whose inputs come in steps of `input_scale`.
    ///
    /// They are positive whatever the extent, and the weight's is widened as far as it takes for
    /// the accumulator not to overflow.
    pub fn new(input_scale: f32, extent: Extent, arithmetic: Arithmetic) -> Self {
        let or_one = |range: f32| if range > NEGLIGIBLE { f64::from(range) } else { 1.0 };
        let input = f64::from(input_scale);
        let output = or_one(extent.output) / 127.0;

        let levels = (PRODUCT_BUDGET / 128 / extent.inputs.max(1)).clamp(1, 127);
        let weight = (f64::from(extent.weight) / levels as f64)
            .max(f64::from(extent.bias) / BIAS_BUDGET / input)
            .max(output * SMALLEST_FACTOR / input);
        let accumulator = input * weight;

        // An output step finer than the accumulator's would add nothing.
        let factor = accumulator / output;
        let factor = if factor < 1.0 { factor.max(SMALLEST_FACTOR) } else { 1.0 };
        let requantize = arithmetic.requantize(factor, extent.relu).expect("a factor in range");
        let steps = f64::from(1_u32 << requantize.shift) / f64::from(requantize.mul);
        let rounds_down = matches!(arithmetic.rounding, Rounding::Floor | Rounding::TowardZero);
        Self {
            weight: weight as f32,
            accumulator: accumulator as f32,
            output: (accumulator * steps) as f32,
            requantize,
            bias_offset: if rounds_down { (steps / 2.0) as i32 } else { 0 },
        }
    }

    /// A weight as an integer: times the reciprocal of its scale in `f32`, rounded half to even.
    #[inline]
    pub fn weight(&self, weight: f32) -> i8 {
        (weight * self.weight.recip()).round_ties_even().clamp(-127.0, 127.0) as i8
    }

    /// A bias in steps of the accumulator.
    #[inline]
    pub fn bias(&self, bias: f32) -> i32 {
        ((bias / self.accumulator).round_ties_even() as i32).saturating_add(self.bias_offset)
    }
}

/// The largest magnitude among `values`, or 0 if there are none.
pub fn largest_magnitude<'a>(values: impl IntoIterator<Item = &'a f32>) -> f32 {
    // Magnitudes are ordered as their bits are, and an integer maximum vectorises.
    f32::from_bits(values.into_iter().fold(0, |largest, value| value.abs().to_bits().max(largest)))
}
