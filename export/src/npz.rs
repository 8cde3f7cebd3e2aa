//! The integer model as NumPy arrays.

use std::io::Cursor;

use mulshift_quantize::Model;
use ndarray::arr0;
use ndarray_npy::{NpzWriter, WriteNpzError};

/// `w0` (inputs × outputs), `b0`, `mul0`, `shift0`, `relu0`, `w1` and so on.
pub(crate) fn write(model: &Model) -> Vec<u8> {
    arrays(model).expect("writing to memory cannot fail")
}

fn arrays(model: &Model) -> Result<Vec<u8>, WriteNpzError> {
    let mut npz = NpzWriter::new(Cursor::new(Vec::new()));
    for (index, layer) in model.layers().iter().enumerate() {
        npz.add_array(format!("w{index}"), &layer.weights.as_standard_layout())?;
        npz.add_array(format!("b{index}"), &layer.bias)?;
        // As int64, so that NumPy widens the product and the rounding term by itself.
        npz.add_array(format!("mul{index}"), &arr0(i64::from(layer.requantize.mul)))?;
        npz.add_array(format!("shift{index}"), &arr0(i64::from(layer.requantize.shift)))?;
        npz.add_array(format!("relu{index}"), &arr0(layer.requantize.relu))?;
    }
    Ok(npz.finish()?.into_inner())
}
