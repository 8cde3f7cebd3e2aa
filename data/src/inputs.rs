//! Unlabelled samples to run a model on.

use std::path::Path;

use crate::array::Array;
use crate::error::{Error, InFile, Problem};
use crate::input::{Format, Input};
use crate::labels::Labels;
use crate::pool::Request;
use crate::samples::{Features, matrix};
use crate::schema::{Schema, Shape};
use crate::{partition, picture, table};

/// Reads a picture, rows of a table, or an IDX or `.npy` array as inputs for a model.
///
/// A picture of any size is framed like the training images. A table may lack its header and its label column.
pub fn read_inputs(path: &Path, model: &Schema) -> Result<Features, Error> {
    if path.is_dir() {
        return Err(Problem::Unsuitable("it is a folder; name the files in it".into()))
            .in_file(path);
    }
    Input::open(path).and_then(|input| read(input, model)).in_file(path)
}

/// [`read_inputs`] for a file that is already in memory.
pub fn parse_inputs(bytes: &[u8], model: &Schema) -> Result<Features, Problem> {
    read(Input::from_bytes(bytes)?, model)
}

fn read(input: Input, model: &Schema) -> Result<Features, Problem> {
    let request = Request::for_model(model);
    let pool = match (input.format(), &model.shape) {
        (Format::Picture, &Shape::Image { height, width }) => {
            let pixels =
                picture::framing::frame(&picture::decode(input)?, (height, width), model.framing);
            return Ok(Features::Pixels(matrix(pixels, height * width)));
        }
        (Format::Picture, shape) => {
            return Err(Problem::Unsuitable(format!(
                "it is a picture, but the model takes {shape}"
            )));
        }
        (Format::Text, _) => table::read(input, request, false)?,
        (Format::Idx | Format::Npy, _) => {
            let array = Array::read(input)?.with_sample_axis(model);
            array.into_pool(Labels::default(), request, model.reading.transpose == Some(true))?
        }
        (other, _) => return Err(other.instead_of("a picture, a table or an array")),
    };
    partition::inputs(pool.conform(model)?, model)
}
