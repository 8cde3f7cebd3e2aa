//! Takes one layer from floats to integers by hand, as `docs/arithmetic.md` does, and checks each
//! step against the library.

use mulshift_data::{Features, Schema, Shape};
use mulshift_hardware::Rounding;
use mulshift_quantize::{Conversion, Engine, Error, FloatLayer, FloatModel, quantize};
use ndarray::array;

fn main() -> Result<(), Error> {
    let pixels = array![[254_u8, 100, 0]];
    let weights = array![[0.5_f32, -0.2], [0.3, 0.8], [-0.1, 0.6]];
    let (bias, range) = (array![0.25_f32, -0.5], 1.5);

    let input_scale = 1.0 / 127.0;
    let weight_scale = 0.8 / 127.0;
    let x = pixels.mapv(|pixel| i64::from(pixel >> 1));
    let w = weights.mapv(|weight| (f64::from(weight) / weight_scale).round() as i64);
    let b = bias.mapv(|bias| (f64::from(bias) / (input_scale * weight_scale)).round() as i64);
    let acc = x.dot(&w) + &b;
    println!("x = {x}\nw = {:?}\nbias = {b}\nacc = {acc}", w.as_slice().unwrap_or_default());

    let factor = input_scale * weight_scale / (f64::from(range) / 127.0);
    let shift = 15 - factor.log2().floor() as i32;
    let mul = (factor * 2_f64.powi(shift)) as i64;
    let out = acc.mapv(|acc| ((acc * mul + (1 << shift >> 1)) >> shift).clamp(-128, 127) as i8);
    println!("factor = {factor:.7} = {mul} / 2^{shift}\nout = {out}");

    let layer = FloatLayer { output_range: Some(range), ..FloatLayer::new(weights, bias, false) };
    let schema = Schema::numbered(Shape::Image { height: 1, width: 3 }, 2);
    let float = FloatModel::new(schema, Conversion::pixels(1, 3), Rounding::HalfUp, vec![layer]);
    let quantized = quantize(&float, None, Rounding::HalfUp)?;
    let (model, step) = (quantized.model, quantized.scales[0].output);
    let layer = &model.layers()[0];
    assert_eq!((layer.weights.mapv(i64::from), layer.bias.mapv(i64::from)), (w, b));
    assert_eq!((i64::from(layer.requantize.mul), i32::from(layer.requantize.shift)), (mul, shift));

    let features = Features::Pixels(pixels);
    assert_eq!(Engine::new(&model).run(model.conversion().convert(&features).view()), out);
    println!("real = {:.4}\nfloat = {:.4}", out.mapv(f32::from) * step, float.run(&features));
    Ok(())
}

#[test]
fn the_library_takes_the_same_steps() -> Result<(), Error> {
    main()
}
