//! What follows from VLEN, TE and the batch, and the instructions that configure the units.

use mulshift_hardware::Zvt;

use crate::kernel::{Text, emit};

/// The int32 tiles, and so the output tiles in one panel.
pub(super) const ACCUMULATORS: usize = 4;

/// The bit of a tile subset specifier that selects a column.
pub(super) const COLUMN: usize = 1 << 24;

/// Where a tile subset specifier holds the tile's number.
pub(super) const TILE_BIT: u32 = 27;

/// A configuration of the matrix engine.
#[derive(Clone, Copy)]
pub(super) enum View {
    /// Signed bytes are multiplied into int32 tiles.
    Multiply,
    /// Int32 tiles are cleared and read. Coral sizes `vtzero` by SEW, so it belongs here.
    Words,
    /// The same storage as sixteen tiles of bytes.
    Bytes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    /// TE.
    pub edge: usize,
    /// Bytes in a vector register.
    pub vlenb: usize,
    pub batch: usize,
}

impl Geometry {
    pub fn new(engine: &Zvt, batch: usize) -> Self {
        Self { edge: engine.te, vlenb: engine.vlen / 8, batch }
    }

    /// The samples in a block, which go through the tiles together. A row of a buffer holds one
    /// value of each.
    pub fn lanes(self) -> usize {
        self.batch.next_power_of_two().min(self.edge)
    }

    /// Whether the batch is more than one block.
    pub fn has_blocks(self) -> bool {
        self.batch > self.edge
    }

    /// The registers in a group that holds a tile's row of `element_bytes` elements.
    pub fn registers(self, element_bytes: usize) -> usize {
        (self.edge * element_bytes).div_ceil(self.vlenb)
    }

    /// Bytes in the registers that hold one row of a multiply's operand.
    pub fn operand_row(self) -> usize {
        self.registers(1) * self.vlenb
    }

    /// The operand rows that fill eight registers, and so the inputs in one step.
    pub fn depth(self) -> usize {
        8 / self.registers(1)
    }

    /// Configures the matrix engine, with `length` elements in a row or column. Uses `spare`.
    pub fn configure(self, text: &mut Text, view: View, length: usize, spare: [&str; 2]) {
        let (tk, mtwiden, vtype, about) = match view {
            View::Multiply => (4, 3, 0x100, "int8 x int8 into int32"),
            View::Words => (1, 1, 0x010, "int32 tiles"),
            View::Bytes => (4, 1, 0x000, "byte tiles"),
        };
        let mtype = self.edge << 10 | tk << 5 | mtwiden;
        let [first, second] = spare;
        emit!(
            text,
            "li {first}, {mtype:#x}",
            "li {second}, {vtype:#x}",
            "msetmtype {first}, {second} # {about}",
            "li {first}, {length}",
            "msettn zero, {first}"
        );
    }

    /// The operands of a `vsetvli` that holds `length` elements of `element_bytes`.
    pub fn vtype(self, element_bytes: usize, length: usize) -> String {
        // With ELEN 32, a group is never smaller than a quarter of a register for each byte.
        let quarters = (4 * length).div_ceil(self.vlenb).next_power_of_two() * element_bytes;
        let lmul = match quarters {
            1 | 2 => format!("mf{}", 4 / quarters),
            _ => format!("m{}", quarters / 4),
        };
        format!("e{}, {lmul}, ta, ma", 8 * element_bytes)
    }

    /// `rd` = the specifier of row `index % TE` in tile `index / TE`, where tiles are numbered
    /// `spacing` apart. The tile's number wraps around.
    pub fn specifier(self, text: &mut Text, rd: &str, index: &str, spacing: usize, spare: &str) {
        let (edge_bits, last) = (self.edge.ilog2(), self.edge - 1);
        let (last_tile, position) = (16 / spacing - 1, TILE_BIT + spacing.ilog2());
        emit!(
            text,
            "srli {rd}, {index}, {edge_bits}",
            "andi {spare}, {index}, {last}",
            "andi {rd}, {rd}, {last_tile}",
            "slli {rd}, {rd}, {position}",
            "or {rd}, {rd}, {spare} # the tile and the place in it"
        );
    }
}

/// One step of the work on each of several items.
pub(super) type Stage<'a> = &'a dyn Fn(&mut Text, usize);

/// Takes `items` through `stages`, each one item behind the stage before it. Coral dispatches in
/// order, so an instruction that directly followed its producer would hold up all the rest.
pub(super) fn stagger(text: &mut Text, items: usize, stages: &[Stage]) {
    for time in 0..items + stages.len() {
        for (lag, stage) in stages.iter().enumerate() {
            if let Some(item) = time.checked_sub(lag).filter(|&item| item < items) {
                stage(text, item);
            }
        }
    }
}
