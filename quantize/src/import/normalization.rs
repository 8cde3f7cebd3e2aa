//! Folds a foreign model's input normalisation into its first layer.

use mulshift_data::{Features, Samples, Schema, Shape};
use mulshift_hardware::Rounding;
use ndarray::{Array1, Array2, Axis, aview1};

use super::chain::Affine;
use super::{ImportOptions, outputs};
use crate::conversion::{Conversion, INPUT_SCALE};
use crate::error::{Error, ensure};
use crate::float::{FloatLayer, FloatModel};

/// Normalisations are compared on at most this many training samples.
const TRIAL_SAMPLES: usize = 2048;

/// A table of bytes with this many columns holds images.
const IMAGE_COLUMNS: usize = 256;

/// `(x − mean) / std`, where `x` is a pixel divided by 255 or a table's raw value.
struct Normalization {
    mean: Vec<f32>,
    std: Vec<f32>,
    /// For the user.
    name: String,
}

impl Normalization {
    fn new(mean: Vec<f32>, std: Vec<f32>) -> Self {
        Self { name: format!("normalised with mean {mean:?} and std {std:?}"), mean, std }
    }

    fn named(name: &str, mean: Vec<f32>, std: Vec<f32>) -> Self {
        Self { name: name.into(), mean, std }
    }

    /// From what a [`FloatModel`] is given to what the foreign model expects.
    fn affine(&self, conversion: &Conversion) -> Affine {
        let step = |i: usize| {
            let (unit, origin) = match conversion {
                Conversion::Pixels { .. } => (1.0, 0.0),
                Conversion::Table { offset, scale } if scale[i] == 0.0 => (0.0, offset[i]),
                Conversion::Table { offset, scale } => (1.0 / (scale[i] * INPUT_SCALE), offset[i]),
            };
            let (mean, std) = (self.mean[i % self.mean.len()], self.std[i % self.std.len()]);
            (unit / std, (origin - mean) / std)
        };
        let (scale, shift): (Vec<_>, Vec<_>) = (0..conversion.inputs()).map(step).unzip();
        Affine { scale: scale.into(), shift: shift.into() }
    }
}

/// A model under one normalisation.
struct Attempt {
    model: FloatModel,
    name: String,
    /// The share of the trial samples that it gets wrong.
    errors: f64,
    /// What was done to its outputs.
    reordered: Option<String>,
}

/// The model. Adds notes on the inputs that it was taken to expect.
///
/// Neither file format records normalisation, and the wrong one quietly costs accuracy. So if the
/// user gives none, the usual ones are tried on training samples, and one is taken only if it is
/// clearly better than none.
pub(super) fn fold(
    layers: Vec<FloatLayer>,
    schema: &Schema,
    training: &Samples,
    options: &ImportOptions,
    notes: &mut Vec<String>,
) -> Result<FloatModel, Error> {
    ensure!(!training.is_empty(), "importing a model needs training samples");
    let conversion = Conversion::fit(training, &schema.shape);
    let mut plain = FloatModel::new(schema.clone(), conversion, Rounding::default(), layers);
    plain.imported = true;
    plain.validate()?;

    let trial = training.select(&crate::calibration::spaced(training.len(), TRIAL_SAMPLES));
    let attempt = |normalization: Normalization| -> Result<_, Error> {
        let mut model = plain.clone();
        normalization.affine(&model.conversion).fold_before(&mut model.layers[0])?;
        model.validate()?;
        let (errors, reordered) = outputs::match_order(&mut model, &trial);
        Ok(Attempt { model, name: normalization.name, errors, reordered })
    };
    let raw = match schema.shape {
        Shape::Image { .. } => "pixels divided by 255",
        Shape::Table { .. } => "raw values",
    };
    let chosen = if let Some(given) = given(options, &schema.shape)? {
        let chosen = attempt(given)?;
        notes.push(format!("the model takes {raw}, {}", chosen.name));
        chosen
    } else {
        let (default, others) = usual(&trial, training);
        let chosen =
            choose(attempt(default)?, others.into_iter().filter_map(|it| attempt(it).ok()));
        let name = &chosen.name;
        notes.push(format!(
            "assumed that the model takes {raw}, {name}; if not, give --mean and --std"
        ));
        chosen
    };
    notes.extend(chosen.reordered);
    let commonest = trial.class_counts(schema.classes.len()).into_iter().max().unwrap_or(0);
    if chosen.errors > 0.8 * (1.0 - commonest as f64 / trial.len() as f64) {
        notes.push(format!(
            "the model gets {:.1} % of training samples right, which is hardly better than guessing; \
             check that this is its data, and that its only activation is ReLU",
            100.0 * (1.0 - chosen.errors)
        ));
    }
    Ok(chosen.model)
}

fn choose(default: Attempt, others: impl Iterator<Item = Attempt>) -> Attempt {
    match others.min_by(|a, b| a.errors.total_cmp(&b.errors)) {
        Some(best) if best.errors < (0.8 * default.errors).min(default.errors - 0.01) => {
            let [with, without] = [&best, &default].map(|it| 100.0 * (1.0 - it.errors));
            let name =
                format!("{} ({with:.1} % right in training, {without:.1} % without)", best.name);
            Attempt { name, ..best }
        }
        _ => default,
    }
}

fn given(options: &ImportOptions, shape: &Shape) -> Result<Option<Normalization>, Error> {
    let ImportOptions { mean, std, .. } = options;
    if mean.is_empty() && std.is_empty() {
        return Ok(None);
    }
    let columns = if let Shape::Table { columns, .. } = shape { columns.len() } else { 1 };
    for (flag, values) in [("--mean", mean), ("--std", std)] {
        ensure!(
            [0, 1, columns, shape.values()].contains(&values.len()),
            "{flag} has {} values for {shape}; give one, or one for each column",
            values.len()
        );
        ensure!(values.iter().all(|value| value.is_finite()), "{flag} must be finite");
    }
    ensure!(std.iter().all(|&std| std > 0.0), "--std must be above 0");
    let or = |values: &Vec<f32>, one| if values.is_empty() { vec![one] } else { values.clone() };
    Ok(Some(Normalization::new(or(mean, 0.0), or(std, 1.0))))
}

/// The likeliest normalisation, and the others that tutorials and libraries use.
fn usual(trial: &Samples, training: &Samples) -> (Normalization, Vec<Normalization>) {
    let unchanged = Normalization::named("as they are", vec![0.0], vec![1.0]);
    let is_pixel = |value: &f32| f32::from(*value as u8) == *value;
    match (&trial.features, &training.features) {
        (Features::Pixels(pixels), _) => {
            let mut others = centred(pixels.mapv(|pixel| f64::from(pixel) / 255.0), 1.0);
            others.push(Normalization::named("times 255 again", vec![0.0], vec![1.0 / 255.0]));
            (unchanged, others)
        }
        // Images saved as rows. The wrong scale costs too few samples to be noticed, so it matters which comes first.
        (Features::Values(values), _)
            if values.ncols() >= IMAGE_COLUMNS
                && values.iter().all(is_pixel)
                && values.iter().any(|&value| value > 127.0) =>
        {
            let mut others = centred(values.mapv(f64::from), 255.0);
            others.push(unchanged);
            (Normalization::named("divided by 255", vec![0.0], vec![255.0]), others)
        }
        (_, Features::Values(values)) => {
            let or_one =
                |it: Array1<f32>| it.iter().map(|&x| if x > 0.0 { x } else { 1.0 }).collect();
            let least = values.fold_axis(Axis(0), f32::MAX, |a, b| a.min(*b)).to_vec();
            let greatest = values.fold_axis(Axis(0), f32::MIN, |a, b| a.max(*b));
            let span = or_one(greatest - aview1(&least));
            let mean = values.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
            let mean = mean.iter().map(|sum| (sum / training.len() as f64) as f32).collect();
            let others = vec![
                Normalization::named("standardised", mean, or_one(values.std_axis(Axis(0), 0.0))),
                Normalization::named("scaled to between 0 and 1", least, span),
            ];
            (unchanged, others)
        }
        _ => unreachable!("the trial samples are training samples"),
    }
}

/// The two usual ways to centre `pixels`, whose brightest level is `white`.
fn centred(pixels: Array2<f64>, white: f32) -> Vec<Normalization> {
    let rounded = |value: f64| vec![((value * 1e3).round() / 1e3) as f32];
    vec![
        Normalization::new(rounded(pixels.mean().unwrap_or(0.0)), rounded(pixels.std(0.0))),
        Normalization::new(vec![white / 2.0], vec![white / 2.0]),
    ]
}
