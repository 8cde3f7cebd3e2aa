//! The allocator with which a kernel lays out its weights and its workspace.

use mulshift_quantize::Layer;
use ndarray::{Array2, ArrayView2, indices, s};

use crate::plan::{Buffer, StoredTile, Tile, Tiles};

/// Every array and buffer starts on a multiple of this, and so do the weights and the workspace.
pub(crate) const ALIGNMENT: usize = 16;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    I8,
    I32,
    F32,
}

/// One member of the weights, as the C and Rust exports print it.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub name: String,
    /// What it holds and in which order, as a sentence.
    pub about: String,
    pub element: Element,
    /// Elements that belong on one line.
    pub row: usize,
    /// Its bytes in the weights, padding included.
    pub range: std::ops::Range<usize>,
}

/// The weights and the workspace, growing as a kernel adds to them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub weights: Vec<u8>,
    /// They cover `weights` without gaps.
    pub arrays: Vec<Array>,
    pub workspace_bytes: usize,
}

impl Memory {
    /// Adds int8 constants, printed `row` to a line, and returns their offset.
    pub fn bytes(&mut self, name: &str, about: &str, row: usize, values: &[i8]) -> usize {
        self.array(name, about, Element::I8, row, values.iter().map(|&value| value as u8))
    }

    /// Adds int32 constants, printed `row` to a line, and returns their offset.
    pub fn words(&mut self, name: &str, about: &str, row: usize, values: &[i32]) -> usize {
        self.array(
            name,
            about,
            Element::I32,
            row,
            values.iter().flat_map(|word| word.to_le_bytes()),
        )
    }

    /// Adds float constants, printed eight to a line.
    pub fn floats(&mut self, name: &str, about: &str, values: &[f32]) {
        self.array(name, about, Element::F32, 8, values.iter().flat_map(|it| it.to_le_bytes()));
    }

    fn array(
        &mut self,
        name: &str,
        about: &str,
        element: Element,
        row: usize,
        bytes: impl Iterator<Item = u8>,
    ) -> usize {
        let start = self.weights.len();
        self.weights.extend(bytes);
        self.close(start, name, about, element, row);
        start
    }

    /// Makes an array of what has been added since `start`.
    fn close(&mut self, start: usize, name: &str, about: &str, element: Element, row: usize) {
        self.weights.resize(self.weights.len().next_multiple_of(ALIGNMENT), 0);
        let range = start..self.weights.len();
        // C has no empty arrays.
        if !range.is_empty() {
            self.arrays.push(Array { name: name.into(), about: about.into(), element, row, range });
        }
    }

    /// Adds layer `index`'s weights as whole tiles, padded with zeros: for each output tile, its
    /// input tiles in order, without those that are all zero.
    pub fn tiles(&mut self, index: usize, layer: &Layer, tile: Tile) -> Tiles {
        self.panels(index, layer, tile, 1)
    }

    /// Like [`Self::tiles`], for a kernel that takes each input tile to `panel` output tiles at once.
    pub fn panels(&mut self, index: usize, layer: &Layer, tile: Tile, panel: usize) -> Tiles {
        let Tile { rows, columns } = tile;
        let (inputs, outputs) = layer.weights.dim();
        let mut stored =
            Array2::from_elem((inputs.div_ceil(rows), outputs.div_ceil(columns)), None);
        let start = self.weights.len();
        let (steps, width) = stored.dim();
        let panels = indices((width.div_ceil(panel), steps, panel)).into_iter();
        let order = panels.map(|(number, row, column)| (row, number * panel + column));
        for (row, column) in order.filter(|&(_, column)| column < width) {
            let block = block(layer, tile, row, column);
            if block.iter().all(|&weight| weight == 0) {
                continue;
            }
            let offset = self.weights.len();
            stored[(row, column)] = Some(StoredTile { offset, row_stride: columns });
            self.weights.resize(offset + rows * columns, 0);
            for (bytes, weights) in self.weights[offset..].chunks_mut(columns).zip(block.rows()) {
                bytes.iter_mut().zip(weights).for_each(|(byte, &weight)| *byte = weight as u8);
            }
        }
        let order = match panel {
            1 => "[output tile][input tile]".into(),
            _ => format!("[panel][input tile][up to {panel} output tiles]"),
        };
        let about = format!(
            "Layer {index}, {inputs} inputs x {outputs} outputs, as {} of {} tiles \
             {order}[{rows} inputs][{columns} outputs].",
            (self.weights.len() - start) / (rows * columns),
            stored.len()
        );
        self.close(start, &format!("w{index}"), &about, Element::I8, columns);
        Tiles { tile, stored }
    }

    /// Adds layer `index`'s biases, padded with zeros to a multiple of `columns`.
    pub fn bias(&mut self, index: usize, layer: &Layer, columns: usize) -> usize {
        let mut bias = layer.bias.to_vec();
        bias.resize(bias.len().next_multiple_of(columns), 0);
        self.words(&format!("b{index}"), &format!("Layer {index}'s biases."), 8, &bias)
    }

    /// Takes `bytes` of the workspace and returns their offset. They start with any contents.
    pub fn scratch(&mut self, bytes: usize) -> usize {
        let offset = self.workspace_bytes;
        self.workspace_bytes += bytes.next_multiple_of(ALIGNMENT);
        offset
    }

    /// Takes a buffer of `samples` rows, `stride` bytes apart, of which a kernel may read or write
    /// the first `reach` bytes.
    pub fn rows(&mut self, samples: usize, values: usize, stride: usize, reach: usize) -> Buffer {
        let bytes = (samples - 1) * stride + reach;
        Buffer { offset: self.scratch(bytes), bytes, values, lanes: 1, stride, slices: None }
    }
}

/// The weights of one tile, which is smaller than `tile` at the matrix's edges.
pub(crate) fn block(layer: &Layer, tile: Tile, row: usize, column: usize) -> ArrayView2<'_, i8> {
    let (inputs, outputs) = layer.weights.dim();
    let rows = row * tile.rows..inputs.min((row + 1) * tile.rows);
    let columns = column * tile.columns..outputs.min((column + 1) * tile.columns);
    layer.weights.slice(s![rows, columns])
}
