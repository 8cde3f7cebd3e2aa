//! One model's evidence, against which explanations are tested.

use mulshift_export::{Plan, Program};
use mulshift_quantize::{Layer, Model};

use super::defect::{Datapath, Defect};
use crate::compare::{Tally, Witness};

/// A model, and samples that hardware ran through it.
#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    pub tally: &'a Tally,
}

impl<'a> Trial<'a> {
    pub fn new(program: &'a Program, tally: &'a Tally) -> Self {
        Self { model: program.model(), plan: program.plan(), tally }
    }

    /// The differing samples first, since they refute a wrong explanation soonest.
    pub(super) fn witnesses(self) -> impl Iterator<Item = &'a Witness> {
        self.tally.differing.iter().chain(&self.tally.agreeing)
    }

    pub(super) fn datapath(self, layer: &'a Layer, defect: Option<Defect>) -> Datapath<'a> {
        Datapath { layer, rounding: self.model.rounding(), tile: self.plan.tile, defect }
    }

    /// Whether `layers`, with `defect(index)` in each, give everything that was seen.
    pub(super) fn reproduced_by(
        self,
        layers: &'a [Layer],
        defect: impl Fn(usize) -> Option<Defect>,
    ) -> bool {
        self.witnesses().all(|witness| {
            let mut values = witness.inputs.clone();
            layers.iter().zip(&witness.layers).enumerate().all(|(index, (layer, seen))| {
                values = self.datapath(layer, defect(index)).run(&values);
                seen.admits(&values[..layer.outputs()])
            })
        })
    }

    /// The inputs of layer `index` on faultless hardware.
    pub(super) fn inputs_of(self, index: usize, witness: &Witness) -> Vec<i8> {
        let run = |values: Vec<i8>, layer| self.datapath(layer, None).run(&values);
        self.model.layers()[..index].iter().fold(witness.inputs.clone(), run)
    }

    /// The earliest layer in which any sample differs.
    pub(super) fn first_differing_layer(self) -> Option<usize> {
        let first = |witness: &Witness| {
            let mut values = witness.inputs.clone();
            self.model.layers().iter().zip(&witness.layers).position(|(layer, seen)| {
                values = self.datapath(layer, None).run(&values);
                !seen.admits(&values[..layer.outputs()])
            })
        };
        self.tally.differing.iter().filter_map(first).min()
    }
}
