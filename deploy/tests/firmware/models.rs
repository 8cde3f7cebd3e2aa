//! Models and programs that several tests use.

use mulshift_data::{Features, Schema, Shape};
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::{
    Conversion, Model,
    synthetic::{self, Style},
};
use ndarray::Array2;

/// The presets with a simulator and a kernel of their own.
pub const MACHINES: [&str; 4] = ["systolic", "systolic-queued", "scalar", "zvt"];

pub fn target(name: &str) -> Target {
    Target::load(name).unwrap()
}

pub fn program(model: &Model, target_name: &str) -> Program {
    compile(model, &target(target_name), &Options::default()).unwrap()
}

/// A partial batch on the blocking array, whose inputs lie in slices.
pub fn sliced() -> Program {
    let options = Options { batch: Some(5), ..Options::default() };
    let program = compile(&ragged_image(), &target("systolic"), &options).unwrap();
    assert!(program.plan().inputs.slices.is_some());
    program
}

pub fn named(name: &str) -> Options {
    Options { name: name.into(), ..Options::default() }
}

pub fn samples(model: &Model, count: usize) -> Features {
    synthetic::samples(model, count, 1).features
}

pub fn default_network() -> Model {
    image(28, 28, 1, None, &[64, 32, 32, 32], 10)
}

pub fn image(
    height: usize,
    width: usize,
    pool: usize,
    kept: Option<Vec<u32>>,
    hidden: &[usize],
    classes: usize,
) -> Model {
    let schema = Schema::numbered(Shape::Image { height, width }, classes);
    let conversion = Conversion::Pixels { height, width, pool, kept };
    synthetic::model_for(schema, conversion, hidden, Style::Random, Rounding::HalfUp, 1).unwrap()
}

/// Ragged in every way: pooled, with groups dropped and tiles pruned.
pub fn ragged_image() -> Model {
    let model =
        image(18, 20, 2, Some((0..23).filter(|group| group % 5 != 1).collect()), &[67, 33], 7);
    synthetic::pruned(&model, (32, 32), 0.25, 3)
}

/// A table whose columns differ in range by many orders, and one of which is constant.
pub fn table() -> Model {
    let (offset, scale) =
        (vec![0.0, 1013.25, -3e-5, 7.0, 1e20], vec![1.0, 0.37, 2.5e6, 0.0, 1e-18]);
    let columns = ["plain", "hPa */ \"x\"", "温度", "??/", "{{ name }}"].map(String::from).into();
    let schema = Schema::numbered(Shape::Table { columns, window: 1 }, 3);
    let conversion = Conversion::Table { offset, scale };
    synthetic::model_for(schema, conversion, &[9], Style::Random, Rounding::HalfUp, 2).unwrap()
}

/// Rows for [`table`]: each tie with the floats beside it, far out of range, and not finite.
pub fn awkward_rows(model: &Model) -> Features {
    let Conversion::Table { offset, scale } = model.conversion() else { panic!("not a table") };
    let ties = (-130..130).map(|step| step as f32 + 0.5);
    let steps: Vec<_> = ties.flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).collect();
    let odd = [0.0, 1e-45, 1e-38, 1e10, f32::MAX, f32::INFINITY, f32::NAN];
    let value = |(row, column): (usize, usize)| match row.checked_sub(steps.len()) {
        None => steps[row] / scale[column] + offset[column],
        Some(index) => odd[index / 2] * [1.0, -1.0][index % 2],
    };
    Features::Values(Array2::from_shape_fn((steps.len() + 2 * odd.len(), offset.len()), value))
}

/// Every output of every sample is the same, so the class is 0.
pub fn all_tied() -> Model {
    let flatten = |layers: &mut Vec<mulshift_quantize::Layer>| {
        layers[0].weights.fill(0);
        layers[0].bias.fill(1000);
    };
    image(2, 3, 1, None, &[], 5).with_layers(flatten).unwrap()
}
