//! N-dimensional arrays, from IDX and NumPy files, as samples and labels.

mod element;
mod idx;
mod npy;
pub mod npz;
pub mod samples;

use std::path::Path;

use self::element::Element;
use crate::error::{Error, InFile, Problem, within};
use crate::input::{Format, Input};
use crate::limits;

/// An array whose elements are still as the file stores them, in row-major order.
pub struct Array {
    dims: Vec<usize>,
    element: Element,
    bytes: Vec<u8>,
}

/// What a file's header says about the elements that follow it.
struct Header {
    dims: Vec<usize>,
    element: Element,
    column_major: bool,
}

impl Array {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Input::open(path).and_then(Self::read).in_file(path)
    }

    pub fn read(mut input: Input) -> Result<Self, Problem> {
        let Header { dims, element, column_major } = match input.format() {
            Format::Idx => idx::header(&mut input)?,
            Format::Npy => npy::header(&mut input)?,
            other => return Err(other.instead_of("an IDX or .npy array")),
        };
        if dims.is_empty() || dims.len() > 4 || dims.contains(&0) {
            return Err(Problem::Unsuitable(format!(
                "an array of shape {dims:?} holds no samples"
            )));
        }
        // One of the values may yet turn out to be the label.
        let values = dims[1..].iter().fold(1, |n: usize, &dim| n.saturating_mul(dim)) - 1;
        within(dims[0], limits::SAMPLES, "samples")?;
        within(values, limits::FEATURES, "values in a sample")?;
        let mut bytes = input.promised(
            dims.iter().fold(element.size as u64, |n, &dim| n.saturating_mul(dim as u64)),
        )?;
        input.finish()?;
        if column_major {
            bytes = to_row_major(&bytes, &dims, element.size);
        }
        Ok(Self { dims, element, bytes })
    }

    /// Elements in one sample.
    fn width(&self) -> usize {
        self.dims[1..].iter().product()
    }

    fn numbers(&self) -> impl Iterator<Item = f64> + Clone {
        self.bytes.chunks_exact(self.element.size).map(|bytes| self.element.number(bytes))
    }
}

fn to_row_major(bytes: &[u8], dims: &[usize], size: usize) -> Vec<u8> {
    let stored: Vec<usize> = dims.iter().rev().copied().chain([size]).collect();
    let axes: Vec<usize> = (0..dims.len()).rev().chain([dims.len()]).collect();
    let array = ndarray::ArrayView::from_shape(stored, bytes)
        .expect("as many bytes were read as the shape has");
    array.permuted_axes(axes).iter().copied().collect()
}
