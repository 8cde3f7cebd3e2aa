//! A block of samples through a layer, each part by the quickest way that suits its inputs.
#![allow(unsafe_code)]

use super::groups::{Every, Groups, NonZero};
use super::packed::Packed;
use super::simd::Simd;
use super::tile::Tile;
use super::{FEW_INPUTS, GROUP, gather};

#[derive(Default)]
pub struct Buffers {
    bits: Vec<u64>,
    list: gather::List,
}

/// The samples that have yet to go through a layer.
pub struct Job<'a, S: Simd> {
    pub layer: &'a Packed<S>,
    pub samples: usize,
    /// Samples of whole groups, `stride` bytes apart.
    pub inputs: &'a [i8],
    pub stride: usize,
    /// Rows of the layer's stride, and a panel's bytes to spare.
    pub outputs: &'a mut [i8],
    /// Whether to begin with the last panel.
    pub backwards: bool,
}

impl<S: Simd> Job<'_, S> {
    /// Takes the samples by each of four ways in turn, for as long as they suit it:
    ///
    /// 1. gathered, `GATHER` panels at a time;
    /// 2. in tiles of `SPARSE`, which are low so as to have groups of zeros to skip;
    /// 3. in tiles of `DENSE`, which are high so as to read the weights less often;
    /// 4. from the first negative input on, likewise but as signed, which takes more instructions.
    #[inline(always)]
    pub fn run<const SPARSE: usize, const DENSE: usize, const GATHER: usize>(
        mut self,
        Buffers { bits, list }: &mut Buffers,
    ) {
        let layer = self.layer;
        // A gathered weight takes up to half as long again as one in a lone sample's tile. Higher
        // tiles share theirs, and are harder to beat.
        let most = if self.samples == 1 { layer.inputs * 2 / 3 } else { layer.inputs / 6 };
        while self.samples > 0
            && gather::run::<S, GATHER>(layer, self.inputs, most, self.outputs, list)
        {
            self.advance(1);
        }
        if layer.inputs > FEW_INPUTS {
            let groups = &mut NonZero::new(layer.groups, self.samples, bits);
            self.pass::<SPARSE, false>(groups);
            if self.samples == 1 {
                self.pass::<1, false>(groups);
            }
        }
        self.dense::<DENSE, false>();
        self.dense::<DENSE, true>();
    }

    #[inline(always)]
    fn dense<const ROWS: usize, const SIGNED: bool>(&mut self) {
        if self.samples == 0 {
            return;
        }
        let is_checked = !SIGNED && !self.layer.follows_relu;
        let groups = &mut Every { groups: self.layer.groups, is_checked };
        self.pass::<ROWS, SIGNED>(groups);
        if self.samples < ROWS {
            self.pass::<2, SIGNED>(groups);
            self.pass::<1, SIGNED>(groups);
        }
    }

    /// Does tiles of `ROWS` samples up to the first that `groups` refuses. Each panel goes through
    /// all of them while its weights are in the cache.
    #[inline(always)]
    fn pass<const ROWS: usize, const SIGNED: bool>(&mut self, groups: &mut impl Groups) {
        let (mut tiles, panels) = (self.samples / ROWS, self.layer.bias.len());
        if tiles == 0 {
            return;
        }
        for turn in 0..panels {
            let panel = if self.backwards { panels - 1 - turn } else { turn };
            tiles = match self.layer.stride / S::LANES - 4 * panel {
                1 => self.panel::<ROWS, 1, SIGNED>(panel, tiles, groups, turn == 0),
                2 => self.panel::<ROWS, 2, SIGNED>(panel, tiles, groups, turn == 0),
                3 => self.panel::<ROWS, 3, SIGNED>(panel, tiles, groups, turn == 0),
                _ => self.panel::<ROWS, 4, SIGNED>(panel, tiles, groups, turn == 0),
            };
            if tiles == 0 {
                return;
            }
        }
        self.advance(tiles * ROWS);
    }

    #[inline(always)]
    fn advance(&mut self, done: usize) {
        self.samples -= done;
        self.inputs = &self.inputs[done * self.stride..];
        self.outputs = &mut std::mem::take(&mut self.outputs)[done * self.layer.stride..];
    }

    /// Computes a panel of `VECTORS` vectors, and returns for how many of the `tiles`. Admitting
    /// them on the way lets the arithmetic hide the wait for their inputs.
    #[inline(always)]
    fn panel<const ROWS: usize, const VECTORS: usize, const SIGNED: bool>(
        &mut self,
        panel: usize,
        tiles: usize,
        groups: &mut impl Groups,
        is_admitting: bool,
    ) -> usize {
        self.layer.simd.enabled(
            #[inline(always)]
            move || {
                let Self { layer, inputs, stride, .. } = *self;
                let outputs = &mut self.outputs[panel * S::BYTES..];
                let Packed { simd, stage, .. } = *layer;
                let weights =
                    &layer.panels[4 * panel * layer.groups..].as_chunks().0[..layer.groups];
                let bias = if SIGNED { &layer.signed_bias } else { &layer.bias };
                let bias = bias[panel].first_chunk::<VECTORS>().expect("at most four");
                assert!(layer.groups * GROUP <= stride);
                for index in 0..tiles {
                    let inputs = &inputs[index * ROWS * stride..][..ROWS * stride];
                    if is_admitting && !groups.admit::<S, ROWS>(simd, index, inputs) {
                        return index;
                    }
                    let tile = Tile::<S, ROWS, VECTORS, SIGNED> { simd, inputs, stride, weights };
                    // SAFETY: the weights and each row have all of the layer's groups.
                    let sums = unsafe { tile.sums(*bias, groups.of(index)) };
                    let outputs = &mut outputs[index * ROWS * layer.stride..];
                    stage.finish(simd, sums, outputs, layer.stride);
                }
                tiles
            },
        )
    }
}
