//! Comparing what was observed with the host, value by value.

use std::cell::LazyCell;

use mulshift_data::Samples;
use mulshift_export::{Buffer, Plan, Program};
use mulshift_quantize::{Engine, Model, classify, reference};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::{
    mismatch::{Mismatch, Stage},
    observed::{Evidence, Observed, Placement, Seen, checksum},
};

/// The first samples are computed by the reference engine, which shares nothing with the machines,
/// until it has done this many multiplies. The fast engine does the rest.
const REFERENCE_MACS: usize = 4_000_000;
/// How many agreeing, and how many differing, samples are kept for the search for a cause.
const WITNESSES: usize = 128;

/// One sample, kept whole so that explanations can be tested on it.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    /// Padded to whole tiles.
    pub inputs: Vec<i8>,
    pub layers: Vec<Seen>,
}

/// The running totals of a comparison.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub samples: usize,
    pub values: usize,
    pub inputs: usize,
    pub checksums: usize,
    pub mismatches: usize,
    pub labelled: usize,
    pub host_correct: usize,
    pub target_correct: usize,
    pub first: Option<Mismatch>,
    pub differing: Vec<Witness>,
    pub agreeing: Vec<Witness>,
}

impl Tally {
    /// The totals of `self` and of `later` samples.
    pub fn then(mut self, later: Self) -> Self {
        self.samples += later.samples;
        self.values += later.values;
        self.inputs += later.inputs;
        self.checksums += later.checksums;
        self.mismatches += later.mismatches;
        self.labelled += later.labelled;
        self.host_correct += later.host_correct;
        self.target_correct += later.target_correct;
        self.first = self.first.or(later.first);
        for (kept, more) in
            [(&mut self.differing, later.differing), (&mut self.agreeing, later.agreeing)]
        {
            kept.extend(more);
            kept.truncate(WITNESSES);
        }
        self
    }
}

/// The host's side of a comparison.
pub(crate) struct Host<'a> {
    model: &'a Model,
    plan: &'a Plan,
    /// Every sample, converted.
    pub inputs: Array2<i8>,
    /// Empty if the samples have none.
    labels: &'a [u32],
    engine: Engine,
}

impl<'a> Host<'a> {
    pub fn new(program: &'a Program, inputs: Array2<i8>, labels: &'a [u32]) -> Self {
        let (model, plan) = (program.model(), program.plan());
        Self { model, plan, inputs, labels, engine: Engine::new(model) }
    }

    pub fn of(program: &'a Program, samples: &'a Samples) -> Self {
        Self::new(program, program.model().conversion().convert(&samples.features), &samples.labels)
    }

    /// Adds `observed` to `tally`.
    pub fn compare(&self, observed: &Observed, placement: Placement, tally: &mut Tally) {
        let range = observed.first..observed.first + observed.samples;
        let inputs = self.inputs.slice_axis(Axis(0), range.clone().into());
        let expected = self.layers(inputs, range.end);
        let host_classes = classify(expected[expected.len() - 1].view());
        let classes = match (&observed.classes, observed.layers.last()) {
            (Some(classes), _) => classes.clone(),
            (None, Some(Evidence::Values(outputs))) => classify(outputs.view()),
            _ => unreachable!("every source gives the final outputs"),
        };

        tally.samples += observed.samples;
        let (values, checksums) = observed.inputs.counts();
        tally.inputs += values;
        tally.checksums += checksums;
        for (values, checksums) in observed.layers.iter().map(Evidence::counts) {
            tally.values += values;
            tally.checksums += checksums;
        }
        for (row, &label) in self.labels.get(range).unwrap_or_default().iter().enumerate() {
            tally.labelled += 1;
            tally.host_correct += usize::from(host_classes[row] == label as usize);
            tally.target_correct += usize::from(classes[row] == label as usize);
        }
        let buffer = LazyCell::new(|| self.input_buffer(observed));
        for row in 0..observed.samples {
            let layers = observed.layers.iter().zip(&expected);
            let in_layers: usize =
                layers.map(|(seen, host)| seen.differences(row, host.row(row))).sum();
            let in_values = observed.inputs.differences(row, inputs.row(row)) + in_layers;
            let in_class = in_values == 0 && classes[row] != host_classes[row];
            tally.mismatches += in_values + usize::from(in_class);
            if tally.first.is_none() && (in_values > 0 || in_class) {
                let class =
                    Mismatch::new(Stage::Class, host_classes[row] as u32, classes[row] as u32);
                let first = self.locate(inputs.row(row), observed, row, placement).unwrap_or(class);
                tally.first = Some(Mismatch { sample: Some(observed.first + row), ..first });
            }
            let kept = if in_layers > 0 { &mut tally.differing } else { &mut tally.agreeing };
            if kept.len() < WITNESSES {
                let layers = observed.layers.iter().map(|evidence| evidence.sample(row)).collect();
                kept.push(Witness { inputs: self.whole_tiles(&buffer, row), layers });
            }
        }
    }

    /// The workspace up to the end of the inputs, as it is during a pass. Rows that a partial pass
    /// leaves alone are still the previous pass's.
    fn input_buffer(&self, observed: &Observed) -> Vec<i8> {
        let Plan { inputs: buffer, batch, .. } = self.plan;
        let mut bytes = vec![0; buffer.range().end];
        for row in 0..*batch {
            let sample =
                (observed.first + row).checked_sub(if row < observed.samples { 0 } else { *batch });
            let values = sample.into_iter().flat_map(|sample| self.inputs.row(sample));
            values
                .enumerate()
                .for_each(|(index, &value)| bytes[buffer.offset_of(row, index)] = value);
        }
        bytes
    }

    /// One sample's inputs, and what a ragged last tile reads past them. Sound hardware multiplies
    /// that by zeros, but hardware that mixes up weights does not.
    fn whole_tiles(&self, buffer: &[i8], row: usize) -> Vec<i8> {
        let Plan { inputs, tile, .. } = self.plan;
        let value = |index| buffer.get(inputs.offset_of(row, index)).copied().unwrap_or(0);
        (0..inputs.values.next_multiple_of(tile.rows)).map(value).collect()
    }

    fn layers(&self, inputs: ArrayView2<i8>, samples_so_far: usize) -> Vec<Array2<i8>> {
        if samples_so_far.saturating_mul(self.model.macs()) > REFERENCE_MACS {
            return self.engine.trace(inputs);
        }
        reference::trace(self.model, inputs).into_iter().map(|layer| layer.outputs).collect()
    }

    /// The first value of one sample that differs, in the order in which they are computed.
    fn locate(
        &self,
        inputs: ArrayView1<i8>,
        observed: &Observed,
        row: usize,
        placement: Placement,
    ) -> Option<Mismatch> {
        let differing =
            |evidence: &Evidence, expected: &[i8], buffer: &Buffer, stages: [Stage; 2]| {
                match evidence.sample(row) {
                    Seen::Values(actual) => {
                        let column = expected.iter().zip(&actual).position(|(a, b)| a != b)?;
                        let offset = buffer.offset_of(row, column) as u32;
                        Some(Mismatch {
                            row: Some(row),
                            column: Some(column),
                            address: placement.workspace.map(|base| base.wrapping_add(offset)),
                            ..Mismatch::new(stages[0], expected[column], actual[column])
                        })
                    }
                    Seen::Checksum(actual) if actual != checksum(expected) => {
                        Some(Mismatch::new(stages[1], checksum(expected), actual))
                    }
                    _ => None,
                }
            };
        let in_layer = |(layer, host): (usize, reference::LayerValues)| {
            let (expected, buffer) =
                (host.outputs.row(0).to_vec(), &self.plan.layers[layer].outputs);
            let mismatch = differing(
                &observed.layers[layer],
                &expected,
                buffer,
                [Stage::Layer, Stage::LayerChecksum],
            )?;
            Some(Mismatch {
                layer: Some(layer),
                tile: mismatch.column.map(|column| column / self.plan.tile.columns),
                accumulator: mismatch.column.map(|column| host.accumulators[(0, column)]),
                ..mismatch
            })
        };
        let stages = [Stage::Input, Stage::InputChecksum];
        differing(&observed.inputs, &inputs.to_vec(), &self.plan.inputs, stages).or_else(|| {
            reference::trace(self.model, inputs.insert_axis(Axis(0)))
                .into_iter()
                .enumerate()
                .find_map(in_layer)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tallies_add_up_and_keep_the_earliest_evidence() {
        let tally = |n: usize| Tally {
            checksums: n,
            first: Some(Mismatch::new(Stage::Layer, n as u32, 0)),
            differing: vec![Witness { inputs: vec![n as i8], layers: Vec::new() }; WITNESSES - 1],
            ..Tally::default()
        };
        let both = tally(5).then(tally(3));
        assert_eq!((both.checksums, both.first), (8, tally(5).first));
        let last = both.differing[WITNESSES - 2..].iter().map(|witness| witness.inputs[0]);
        assert_eq!(last.collect::<Vec<_>>(), [5, 3]);
    }
}
