//! The layout for any processor. Its code is C or Rust.

use mulshift_quantize::Model;

use super::{Code, Kernel, Layout};
use crate::{
    ExportError,
    memory::Memory,
    plan::{LayerPlan, Plan, Tile},
};

/// Wide enough for compilers to vectorise a row, and short enough to waste little on padding.
const TILE: Tile = Tile { rows: 16, columns: 16 };

pub(super) struct PortableKernel;

impl Kernel for PortableKernel {
    fn tile(&self) -> Tile {
        TILE
    }

    fn full_batch(&self) -> usize {
        1
    }

    fn lay_out(&self, model: &Model, batch: usize) -> Result<Layout, ExportError> {
        let mut memory = Memory::default();
        let width = model.inputs();
        let inputs = memory.rows(batch, width, width, width);
        let mut layers = Vec::new();
        for (index, layer) in model.layers().iter().enumerate() {
            let weights = memory.tiles(index, layer, TILE);
            let stored: Vec<_> =
                weights.stored.t().iter().map(|tile| tile.is_some().into()).collect();
            let about =
                format!("1 for each tile of w{index} that is stored, [output tile][input tile].");
            memory.bytes(&format!("stored{index}"), &about, weights.stored.nrows(), &stored);
            let (bias, width) = (memory.bias(index, layer, TILE.columns), layer.bias.len());
            layers.push(LayerPlan {
                weights,
                bias,
                outputs: memory.rows(batch, width, width, width),
            });
        }
        Ok(Layout { memory, inputs, layers, private: Vec::new() })
    }

    fn code(&self, _: &Model, _: &Plan, _: &Layout) -> Option<Code> {
        None
    }
}
