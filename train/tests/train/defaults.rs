//! Default options suit the data.

use mulshift_data::{Features, Shape};
use mulshift_hardware::Rounding;
use mulshift_train::{DEFAULT_HIDDEN, Options, Recipe, Start, Trainer};
use ndarray::Array2;

use crate::fixtures::{Data, finished};

fn recipe(data: &Data, options: Options) -> Recipe {
    Recipe::new(&options, &Start::New(data.network(&DEFAULT_HIDDEN)), &data.schema, &data.train)
}

#[test]
fn a_table_of_150_rows_needs_no_tuning() {
    let data = Data::clouds(&[50; 3], &[1.0; 4], 0.2);
    for seed in 0..5 {
        let model = finished(data.trainer(&DEFAULT_HIDDEN, Options { seed, ..Options::default() }));
        assert!(data.int8_accuracy(&model, Rounding::HalfUp) > 0.93, "seed {seed}");
    }
}

#[test]
fn columns_that_differ_in_range_by_10000_come_within_a_point_of_float() {
    let data = Data::clouds(&[1500; 4], &[0.01, 100.0, 1.0, 0.01, 100.0, 10.0], 0.5);
    let float =
        finished(data.trainer(&DEFAULT_HIDDEN, Options { qat: false, ..Options::default() }));
    let int8 = finished(data.trainer(&DEFAULT_HIDDEN, Options::default()));
    let (float, int8) = (float.accuracy(&data.test), data.int8_accuracy(&int8, Rounding::HalfUp));
    assert!(float > 0.8 && int8 > float - 0.01, "float {float}, int8 {int8}");
}

#[test]
fn a_million_rows_take_a_few_epochs() {
    let data =
        Data::table(Array2::zeros((1_250_000, 1)), (0..1_250_000).map(|row| row % 2).collect());
    assert!((2..=8).contains(&recipe(&data, Options::default()).epochs));
}

#[test]
fn weighting_finds_more_of_a_rare_class() {
    let data = Data::clouds(&[8000, 200], &[1.0; 4], 0.8);
    let rare: Vec<_> = (0..data.test.len()).filter(|&row| data.test.labels[row] == 1).collect();
    let default = recipe(&data, Options::default());
    let [weighted, plain] = [default, Recipe { weight_classes: false, ..default }].map(|recipe| {
        let start = Start::New(data.network(&DEFAULT_HIDDEN));
        let trainer =
            Trainer::with_recipe(start, &data.schema, &data.train, recipe, Rounding::HalfUp);
        finished(trainer.unwrap()).accuracy(&data.test.select(&rare))
    });
    assert!(weighted > plain + 0.15, "recall {weighted} with weights and {plain} without");
}

#[test]
fn only_strokes_are_warped() {
    let is_warped = |data: &Data| recipe(data, Options::default()).warp.is_some();
    let bars = Data::bars(500);
    assert!(is_warped(&bars));
    assert_eq!(recipe(&bars, Options { augment: false, ..Options::default() }).warp, None);

    let Features::Pixels(pixels) = &bars.train.features else { unreachable!() };
    let labels = || bars.train.labels.clone();
    let images = |pixels| Data::new(bars.schema.shape.clone(), Features::Pixels(pixels), labels());
    assert!(is_warped(&images(255 - pixels)), "dark on light");
    assert!(!is_warped(&Data::table(pixels.mapv(f32::from), labels())), "a table");
    let flat = Shape::Image { height: 1, width: pixels.ncols() };
    assert!(!is_warped(&Data::new(flat, bars.train.features.clone(), labels())), "one row");

    let textured = Array2::from_shape_fn(pixels.dim(), |at| pixels[at].max((at.1 * 37 % 99) as u8));
    assert!(!is_warped(&images(textured)), "no plain background");
    let dot = |(row, pixel): (usize, usize)| {
        255 * u8::from(pixel == 100 + bars.train.labels[row] as usize)
    };
    assert!(
        !is_warped(&images(Array2::from_shape_fn(pixels.dim(), dot))),
        "a shift changes the class"
    );
}
