//! Getting passes out of a firmware.

use std::ops::Range;

use mulshift_data::Features;
use mulshift_machine::Machine;
use ndarray::Array2;

use super::probe::Pass;
use crate::Error;

/// A way to run samples through one kind of firmware.
pub(super) trait Driver {
    fn machine(&mut self) -> &mut Machine;

    /// The most samples in a pass.
    fn batch(&self) -> usize;

    fn pass(&mut self, samples: Batch) -> Result<Pass, Error>;
}

/// Consecutive samples, in the forms that firmware takes.
#[derive(Clone)]
pub(crate) struct Batch<'a> {
    pub features: &'a Features,
    pub inputs: &'a Array2<i8>,
    pub range: Range<usize>,
}

impl Batch<'_> {
    /// Pixels, or a table's floats.
    pub fn raw(&self) -> &[u8] {
        match self.features {
            Features::Pixels(pixels) => self.rows(pixels),
            Features::Values(values) => self.rows(values),
        }
    }

    pub fn converted(&self) -> &[u8] {
        self.rows(self.inputs)
    }

    /// What a kernel's own conversion takes: pixels, or a table's values once converted.
    pub fn for_kernel(&self) -> &[u8] {
        match self.features {
            Features::Pixels(_) => self.raw(),
            Features::Values(_) => self.converted(),
        }
    }

    fn rows<'b, T: bytemuck::Pod>(&self, array: &'b Array2<T>) -> &'b [u8] {
        let (values, width) =
            (array.as_slice().expect("samples are in standard layout"), array.ncols());
        bytemuck::cast_slice(&values[self.range.start * width..self.range.end * width])
    }
}
