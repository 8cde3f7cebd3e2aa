//! Seeded models and samples that need no training: for property tests, directed test vectors and
//! checking a shape's fit before it is trained.
//!
//! `arithmetic` is a `&Target`, or a `Rounding` for that rule with a 16-bit multiplier.

use mulshift_data::{Features, Samples, Schema, Shape};
use mulshift_hardware::Requantize;
use ndarray::{Array1, Array2};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::conversion::Conversion;
use crate::error::Error;
use crate::mask::TileMask;
use crate::model::{Layer, Model};
use crate::scales::Arithmetic;
use crate::structure;

/// What a model is made to exercise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Like a trained model: dense weights, ReLUs between layers, outputs spread over int8.
    Random,
    /// Weights of −128 and 127, biases at the edge of overflow, any multiplier and shift, and
    /// layers with and without a ReLU.
    Extreme,
    /// A quarter or a half of the accumulators fall exactly between two outputs, with either sign.
    Ties,
}

impl Style {
    /// Every style.
    pub const ALL: [Self; 3] = [Self::Random, Self::Extreme, Self::Ties];
}

/// A model for images of 1 × `sizes[0]` pixels, with layers of `sizes[1..]` outputs.
///
/// # Panics
/// If the sizes make no valid model.
pub fn model(sizes: &[usize], style: Style, arithmetic: impl Into<Arithmetic>, seed: u64) -> Model {
    let shape = Shape::Image { height: 1, width: sizes[0] };
    numbered(shape, Conversion::pixels(1, sizes[0]), sizes, style, arithmetic.into(), seed)
}

/// Like [`model`], but for a table whose values are the inputs as they are, so they can be negative.
pub fn table_model(
    sizes: &[usize],
    style: Style,
    arithmetic: impl Into<Arithmetic>,
    seed: u64,
) -> Model {
    let columns = (0..sizes[0]).map(|column| format!("x{column}")).collect();
    let conversion = Conversion::Table { offset: vec![0.0; sizes[0]], scale: vec![1.0; sizes[0]] };
    numbered(Shape::Table { columns, window: 1 }, conversion, sizes, style, arithmetic.into(), seed)
}

fn numbered(
    shape: Shape,
    conversion: Conversion,
    sizes: &[usize],
    style: Style,
    arithmetic: Arithmetic,
    seed: u64,
) -> Model {
    let [_, hidden @ .., classes] = sizes else { panic!("a model needs inputs and outputs") };
    model_for(Schema::numbered(shape, *classes), conversion, hidden, style, arithmetic, seed)
        .expect("valid sizes")
}

/// A model for the given data and `hidden` widths. Sizes past the limits are refused at once.
pub fn model_for(
    schema: Schema,
    conversion: Conversion,
    hidden: &[usize],
    style: Style,
    arithmetic: impl Into<Arithmetic>,
    seed: u64,
) -> Result<Model, Error> {
    conversion.validate(&schema.shape)?;
    let sizes = [&[conversion.inputs()], hidden, &[schema.classes.len()]].concat();
    structure::check_sizes(&sizes)?;
    let arithmetic = arithmetic.into();
    let rng = &mut Pcg64::seed_from_u64(seed);
    let layer = |(index, pair): (usize, &[usize])| {
        let (dim, is_hidden) = ((pair[0], pair[1]), index < hidden.len());
        match style {
            Style::Random => random_layer(dim, is_hidden, arithmetic, rng),
            Style::Extreme => extreme_layer(dim, arithmetic, rng),
            Style::Ties => tied_layer(dim, is_hidden && rng.random_ratio(1, 3), arithmetic, rng),
        }
    };
    let layers = sizes.windows(2).enumerate().map(layer).collect();
    Model::new(schema, conversion, arithmetic.rounding, layers)
}

/// `model` with each of its `rows` × `columns` weight tiles removed with the probability `share`.
pub fn pruned(model: &Model, (rows, columns): (usize, usize), share: f64, seed: u64) -> Model {
    let mut rng = Pcg64::seed_from_u64(seed);
    let prune = |layer: &mut Layer| {
        let mut mask = TileMask::full(rows, columns, layer.weights.dim());
        mask.kept.fill_with(|| !rng.random_bool(share));
        let outputs = layer.outputs();
        for (index, weight) in layer.weights.indexed_iter_mut() {
            *weight *= i8::from(mask.keeps(index, outputs));
        }
        layer.mask = Some(mask);
    };
    model.with_layers(|layers| layers.iter_mut().for_each(prune)).expect("still valid")
}

/// Raw samples for `model` with random labels. Some are dense, some mostly zero, and some hold only
/// extremes; a table's values reach past the range of its conversion.
pub fn samples(model: &Model, count: usize, seed: u64) -> Samples {
    let mut rng = Pcg64::seed_from_u64(seed);
    let dim = (count, model.conversion().raw_values());
    let mut draw = |sample: usize, least: i16, greatest: i16| match sample % 4 {
        1 if rng.random_ratio(4, 5) => 0,
        2 => [least, greatest][rng.random_range(0..2)],
        _ => rng.random_range(least..=greatest),
    };
    let features = match model.conversion() {
        Conversion::Pixels { .. } => {
            Features::Pixels(Array2::from_shape_fn(dim, |(sample, _)| draw(sample, 0, 255) as u8))
        }
        Conversion::Table { offset, scale } => {
            Features::Values(Array2::from_shape_fn(dim, |(sample, i)| {
                let half_steps = f32::from(draw(sample, -270, 270));
                offset[i] + half_steps / if scale[i] > 0.0 { 2.0 * scale[i] } else { 1.0 }
            }))
        }
    };
    let labels = (0..count).map(|_| rng.random_range(0..model.outputs() as u32)).collect();
    Samples { features, labels }
}

/// The largest weight magnitude with which that many inputs fill under half of the accumulator.
fn largest_weight(inputs: usize) -> i16 {
    ((1 << 23) / inputs).min(128) as i16
}

fn random_layer(dim: (usize, usize), relu: bool, arithmetic: Arithmetic, rng: &mut Pcg64) -> Layer {
    let largest = largest_weight(dim.0).min(127) as i8;
    // About the standard deviation of a sum, for inputs of magnitude 50.
    let spread = 30.0 * f64::from(largest) * (dim.0 as f64).sqrt();
    let bias = (spread / 2.0) as i32;
    let factor = rng.random_range(40.0..70.0) / spread;
    Layer {
        weights: Array2::from_shape_simple_fn(dim, || rng.random_range(-largest..=largest)),
        bias: Array1::from_shape_simple_fn(dim.1, || rng.random_range(-bias..=bias)),
        requantize: arithmetic.requantize(factor, relu).expect("a factor in range"),
        mask: None,
    }
}

fn extreme_layer(dim: (usize, usize), arithmetic: Arithmetic, rng: &mut Pcg64) -> Layer {
    let largest = largest_weight(dim.0);
    let values = [-largest, -largest, -1, 0, 1, largest - 1, largest - 1].map(|value| value as i8);
    let mut layer = random_layer(dim, rng.random(), arithmetic, rng);
    layer.weights.map_inplace(|weight| *weight = *values.choose(rng).expect("some values"));

    let bounds = layer.accumulator_bounds();
    for (bias, (least, greatest)) in layer.bias.iter_mut().zip(bounds) {
        match rng.random_range(0..8) {
            0 => *bias = (i64::from(i32::MIN) - least) as i32 + (*bias).min(0),
            1 => *bias = (i64::from(i32::MAX) - greatest) as i32 + (*bias).max(0),
            _ => {}
        }
    }
    // Most multipliers and shifts saturate everything, which would hide the layers before.
    if rng.random_ratio(1, 3) {
        let widest = u16::MAX >> (u16::BITS - arithmetic.multiplier_bits);
        let muls = [0, 1, widest, widest, rng.random_range(0..=widest)];
        layer.requantize.mul = *muls.choose(rng).expect("some multipliers");
        layer.requantize.shift = rng.random_range(0..=31);
    }
    layer
}

fn tied_layer(dim: (usize, usize), relu: bool, arithmetic: Arithmetic, rng: &mut Pcg64) -> Layer {
    // The factor is 1/2 or 1/4, and a few weights of ±1 keep the sums from saturating.
    let power = rng.random_range(0..arithmetic.multiplier_bits as u8);
    let requantize = Requantize { mul: 1 << power, shift: power + rng.random_range(1..=2), relu };
    let mut weights = Array2::zeros(dim);
    for mut neuron in weights.columns_mut() {
        for sign in [1, -1, 1, -1] {
            neuron[rng.random_range(0..dim.0)] = sign;
        }
    }
    let bias = Array1::from_shape_simple_fn(dim.1, || rng.random_range(-40..=40));
    Layer { weights, bias, requantize, mask: None }
}
