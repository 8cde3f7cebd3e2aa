//! Where everything lies in memory. Kernels, arrays, reports and the verifier all read this.

use std::ops::Range;

use ndarray::Array2;
use serde::Serialize;

/// The register that holds the weights' address at each of a kernel's labels: `a0`.
pub const WEIGHTS_REGISTER: u8 = 10;
/// The register that holds the workspace's address at each of a kernel's labels: `a1`.
pub const WORKSPACE_REGISTER: u8 = 11;
/// The register that holds the number of samples at each of a kernel's labels: `a2`.
pub const COUNT_REGISTER: u8 = 12;

/// The memory plan of one program.
///
/// A [`Span`]'s address holds for the built-in ELF. Offsets count from the start of the weights or
/// of the workspace, so they also hold wherever a linker puts those two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The most samples in one pass.
    pub batch: usize,
    /// The blocks in which weights are stored. A block of zeros takes neither memory nor time.
    pub tile: Tile,
    /// Bytes of code; 0 for a portable target, where that depends on the compiler.
    pub itcm_bytes: u32,
    /// Bytes of data: the sum of the [`regions`](Self::regions).
    pub dtcm_bytes: u32,
    /// The DTCM's size, unless it has no limit.
    pub dtcm_capacity: Option<u32>,
    /// Weights, biases and the kernel's tables. Never written.
    pub weights: Span,
    /// Converted inputs, every layer's outputs and the kernel's scratch memory.
    pub workspace: Span,
    /// A batch of samples as they arrive, [`raw_stride`](Self::raw_stride) bytes each.
    pub raw: Span,
    /// The class of each sample, as a little-endian `u16`.
    pub classes: Span,
    /// The number of samples in this pass, as a little-endian `u32`.
    pub count: Span,
    /// What the application asked to keep.
    pub reserve: Span,
    /// The stack, for the kernel and whatever calls it.
    pub stack: Span,
    /// Bytes in a raw sample: an image's pixels, or a table's values already converted to int8.
    pub raw_stride: usize,
    /// The first layer's inputs.
    pub inputs: Buffer,
    /// Each layer's data.
    pub layers: Vec<LayerPlan>,
}

impl Plan {
    /// The named parts of the DTCM that are not empty, in order of address.
    pub fn regions(&self) -> Vec<(&'static str, Span)> {
        let regions = [
            ("weights", self.weights),
            ("workspace", self.workspace),
            ("raw samples", self.raw),
            ("classes", self.classes),
            ("count", self.count),
            ("reserve", self.reserve),
            ("stack", self.stack),
        ];
        regions.into_iter().filter(|(_, span)| span.bytes > 0).collect()
    }

    /// The buffer that a layer reads.
    pub fn layer_inputs(&self, layer: usize) -> &Buffer {
        layer.checked_sub(1).map_or(&self.inputs, |previous| &self.layers[previous].outputs)
    }

    /// The last layer's outputs.
    pub fn outputs(&self) -> &Buffer {
        self.layer_inputs(self.layers.len())
    }
}

/// A range of the DTCM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Span {
    /// Its first address.
    pub address: u32,
    /// Its length.
    pub bytes: u32,
}

impl Span {
    /// The first address past it.
    pub fn end(self) -> u32 {
        self.address + self.bytes
    }
}

/// The shape of a block of weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tile {
    /// Inputs.
    pub rows: usize,
    /// Outputs.
    pub columns: usize,
}

/// A matrix of int8 values in the workspace, samples × values. Nothing else overwrites it, so
/// after a pass every layer's outputs can still be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Buffer {
    /// Where it starts in the workspace.
    pub offset: usize,
    /// Its length, padding included.
    pub bytes: usize,
    /// Values in a sample, without padding.
    pub values: usize,
    /// Samples in a block, which is laid out `[value][sample]`. With 1, a block is a plain row.
    pub lanes: usize,
    /// Bytes from one block to the next.
    pub stride: usize,
    /// Set if the matrix is cut between its values, into narrower ones that follow each other.
    pub slices: Option<Slices>,
}

/// How a [`Buffer`] is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Slices {
    /// Values in each slice.
    pub values: usize,
    /// Bytes from one slice to the next.
    pub stride: usize,
}

impl Buffer {
    /// The offset of one value in the workspace.
    pub fn offset_of(&self, sample: usize, value: usize) -> usize {
        self.offset + sample / self.lanes * self.stride + sample % self.lanes + self.step(value)
    }

    /// Bytes from a sample's first value to another.
    pub(crate) fn step(&self, value: usize) -> usize {
        match self.slices {
            Some(Slices { values, stride }) => {
                value / values * stride + value % values * self.lanes
            }
            None => value * self.lanes,
        }
    }

    /// The offsets that it covers in the workspace.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes
    }

    /// The first `count` samples, from a copy of the whole workspace.
    pub fn read(&self, workspace: &[u8], count: usize) -> Array2<i8> {
        let value = |(sample, value)| workspace[self.offset_of(sample, value)] as i8;
        Array2::from_shape_fn((count, self.values), value)
    }
}

/// Where one layer's data lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerPlan {
    /// Its weights.
    pub weights: Tiles,
    /// The offset, in the weights, of its little-endian int32 biases.
    pub bias: usize,
    /// Its outputs.
    pub outputs: Buffer,
}

impl LayerPlan {
    /// The offset of one bias in the weights.
    pub fn bias_offset(&self, column: usize) -> usize {
        self.bias + 4 * column
    }
}

/// A weight matrix, inputs × outputs, cut into tiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The shape of each tile.
    pub tile: Tile,
    /// Input tiles × output tiles. A tile of zeros is not stored.
    pub stored: Array2<Option<StoredTile>>,
}

/// Where one tile lies in the weights. The weights of one input are adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredTile {
    /// The offset of its first weight.
    pub offset: usize,
    /// Bytes from one input's weights to the next one's.
    pub row_stride: usize,
}

impl Tiles {
    /// The offset in the weights of the one from input `row` to output `column`, if it is stored.
    pub fn offset_of(&self, row: usize, column: usize) -> Option<usize> {
        let Tile { rows, columns } = self.tile;
        let tile = self.stored[(row / rows, column / columns)]?;
        Some(tile.offset + row % rows * tile.row_stride + column % columns)
    }

    /// How many tiles are stored.
    pub fn stored_count(&self) -> usize {
        self.stored.iter().flatten().count()
    }

    /// The lowest offset of a stored tile, or 0 if there is none.
    pub(crate) fn first_offset(&self) -> usize {
        self.stored.iter().flatten().map(|tile| tile.offset).min().unwrap_or(0)
    }

    /// Each run of output tiles that need the same input tiles, and so can share a loop: those
    /// input tiles, and the length of the run.
    pub(crate) fn panels(&self) -> Vec<(Vec<usize>, usize)> {
        let needs: Vec<_> = (0..self.stored.ncols()).map(|at| self.stored_rows(at)).collect();
        let runs = needs.chunk_by(|left, right| left == right);
        runs.map(|run| (run[0].clone(), run.len())).collect()
    }

    /// The input tiles that are stored for one output tile, in order.
    pub fn stored_rows(&self, column_tile: usize) -> Vec<usize> {
        let column = self.stored.column(column_tile);
        column.indexed_iter().filter_map(|(row, tile)| tile.map(|_| row)).collect()
    }
}
