//! Pruning by whole weight tiles.

use serde::{Deserialize, Serialize};

/// Which tiles of a layer's weights are kept. The others are zero and are not stored.
///
/// Tiles start at weight (0, 0); those at the far edges may be ragged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TileMask {
    /// Inputs in a tile.
    pub rows: usize,
    /// Outputs in a tile.
    pub columns: usize,
    /// One flag for each tile, a row of tiles after another.
    pub kept: Vec<bool>,
}

impl TileMask {
    /// Keeps every `rows` × `columns` tile of a layer of `inputs` × `outputs` weights.
    pub fn full(rows: usize, columns: usize, (inputs, outputs): (usize, usize)) -> Self {
        Self { rows, columns, kept: vec![true; inputs.div_ceil(rows) * outputs.div_ceil(columns)] }
    }

    /// The index in [`kept`](Self::kept) of the tile with weight (`input`, `output`), in a layer
    /// with that many `outputs`.
    pub fn tile_of(&self, (input, output): (usize, usize), outputs: usize) -> usize {
        input / self.rows * outputs.div_ceil(self.columns) + output / self.columns
    }

    /// Whether the weight at `index` is kept, in a layer with that many `outputs`.
    pub fn keeps(&self, index: (usize, usize), outputs: usize) -> bool {
        self.kept[self.tile_of(index, outputs)]
    }

    /// The number of weights kept in a layer of `inputs` × `outputs`.
    pub fn kept_weights(&self, (inputs, outputs): (usize, usize)) -> usize {
        let across = outputs.div_ceil(self.columns);
        let size = |tile: usize| {
            let rows = self.rows.min(inputs - tile / across * self.rows);
            rows * self.columns.min(outputs - tile % across * self.columns)
        };
        (0..self.kept.len()).filter(|&tile| self.kept[tile]).map(size).sum()
    }

    /// Whether the mask has one flag for each tile of a layer of `inputs` × `outputs`.
    pub fn covers(&self, (inputs, outputs): (usize, usize)) -> bool {
        self.rows > 0
            && self.columns > 0
            && self.kept.len() == inputs.div_ceil(self.rows) * outputs.div_ceil(self.columns)
    }
}
