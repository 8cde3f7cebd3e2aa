//! Raw samples to int8 inputs.

use mulshift_data::{Features, Shape};
use mulshift_quantize::Conversion;
use ndarray::{Array2, array};

use crate::{table_schema, unlabelled};

#[test]
fn pixels_are_halved_or_pooled_and_then_selected() {
    let image = Features::Pixels(Array2::from_shape_fn((1, 33), |(_, i)| 255 - 7 * i as u8));
    let convert =
        |pool, kept| Conversion::Pixels { height: 3, width: 11, pool, kept }.convert(&image);
    assert_eq!(convert(1, Some(vec![0, 8])), array![[127, 124, 120, 117, 15]]);
    assert_eq!(convert(2, None), array![[106, 99, 92, 85, 78]]);
    assert_eq!(convert(2, Some(vec![1])), array![[78]]);
}

#[test]
fn table_values_round_half_away_and_saturate() {
    let convert = |raw| Conversion::table_value(raw, 0.0, 1.0);
    assert_eq!([0.5, -0.5, 2.5, 0.499_999_97, -0.499_999_97].map(convert), [1, -1, 3, 0, 0]);
    assert_eq!([126.5, 1e30, -127.5, -1e30].map(convert), [127, 127, -128, -128]);
    assert_eq!([f32::INFINITY, f32::NEG_INFINITY, f32::NAN].map(convert), [127, -128, 0]);
    assert_eq!(Conversion::table_value(f32::INFINITY, 3.0, 0.0), 0);
    assert_eq!(Conversion::table_value(11.0, 1.0, 0.25), 3);
}

#[test]
fn scaling_suits_wide_narrow_constant_sparse_and_spoiled_columns() {
    let samples = unlabelled(Array2::from_shape_fn((201, 5), |(row, column)| {
        let ramp = row as f32 - 100.0;
        let spoiled = if row > 196 { 1e9 } else { ramp };
        [5e4 + 100.0 * ramp, 0.01 * ramp, 7.0, f32::from(row == 200), spoiled][column]
    }));
    let conversion = Conversion::fit(&samples, &table_schema(5, 2).shape);
    let inputs = conversion.convert(&samples.features);
    assert_eq!(inputs.row(0), array![-127, -127, 0, 0, -9]);
    assert_eq!(inputs.row(100), array![0, 0, 0, 0, 0]);
    assert_eq!(inputs.row(200), array![127, 127, 0, 127, 127]);
}

#[test]
fn the_rows_of_a_window_share_their_scaling() {
    let samples = unlabelled(array![[0.0, 10.0, 1.0, 30.0], [1.0, 30.0, 2.0, 50.0]]);
    let shape = Shape::Table { columns: vec!["a".into(), "b".into()], window: 2 };
    let expected =
        Conversion::Table { offset: [1.0, 30.0].repeat(2), scale: [127.0, 6.35].repeat(2) };
    assert_eq!(Conversion::fit(&samples, &shape), expected);
}
