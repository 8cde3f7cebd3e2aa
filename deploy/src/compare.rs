//! Comparing what was observed with the host, value by value.

use std::ops::Range;

use mulshift_data::{Features, Samples};
use mulshift_export::Plan;
use mulshift_quantize::{Engine, Model, classify, reference};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::{
    mismatch::{Mismatch, Stage},
    observed::{Evidence, Observed, Placement, Seen, checksum, differences},
};

/// The first samples are computed by the reference engine, which shares nothing with the machines,
/// until it has done this many multiplies. The fast engine does the rest.
const REFERENCE_MACS: usize = 4_000_000;
/// How many agreeing, and how many differing, samples are kept for the search for a cause.
const WITNESSES: usize = 128;

/// One sample, kept whole so that explanations can be tested on it.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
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
        self.host_correct += later.host_correct;
        self.target_correct += later.target_correct;
        self.first = self.first.or(later.first);
        for (kept, more) in
            [(&mut self.differing, later.differing), (&mut self.agreeing, later.agreeing)]
        {
            kept.extend(more.into_iter().take(WITNESSES - kept.len()));
        }
        self
    }
}

/// The host's side of a comparison.
pub(crate) struct Host<'a> {
    pub model: &'a Model,
    pub plan: &'a Plan,
    pub samples: &'a Samples,
    /// Every sample, converted.
    pub inputs: Array2<i8>,
    engine: Engine,
}

impl<'a> Host<'a> {
    pub fn new(model: &'a Model, plan: &'a Plan, samples: &'a Samples) -> Self {
        let inputs = model.conversion().convert(&samples.features);
        Self { model, plan, samples, inputs, engine: Engine::new(model) }
    }

    /// The samples of each pass.
    pub fn passes(&self) -> impl Iterator<Item = Range<usize>> {
        let (samples, batch) = (self.samples.len(), self.plan.batch);
        (0..samples).step_by(batch).map(move |first| first..samples.min(first + batch))
    }

    /// Samples as a kernel takes them: an image's pixels, or a table's values once converted.
    pub fn bytes(&self, samples: Range<usize>) -> &[u8] {
        let bytes = match &self.samples.features {
            Features::Pixels(pixels) => pixels.as_slice(),
            Features::Values(_) => self.inputs.as_slice().map(bytemuck::cast_slice),
        };
        let stride = self.plan.raw_stride;
        &bytes.expect("samples are in standard layout")
            [samples.start * stride..samples.end * stride]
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
        tally.inputs += observed.inputs.as_ref().map_or(0, Array2::len);
        for evidence in &observed.layers {
            match evidence {
                Evidence::Missing => {}
                Evidence::Values(values) => tally.values += values.len(),
                Evidence::Checksums(checksums) => tally.checksums += checksums.len(),
            }
        }
        for (row, &label) in self.samples.labels[range].iter().enumerate() {
            tally.host_correct += usize::from(host_classes[row] == label as usize);
            tally.target_correct += usize::from(classes[row] == label as usize);

            let actual_inputs =
                observed.inputs.as_ref().map_or(inputs.row(row), |seen| seen.row(row));
            let layers = observed.layers.iter().zip(&expected);
            let in_layers: usize =
                layers.map(|(seen, host)| seen.differences(row, host.row(row))).sum();
            let in_values = differences(actual_inputs, inputs.row(row)) + in_layers;
            let in_class = in_values == 0 && classes[row] != host_classes[row];
            let witness = || Witness {
                inputs: actual_inputs.to_vec(),
                layers: observed.layers.iter().map(|evidence| evidence.sample(row)).collect(),
            };

            tally.mismatches += in_values + usize::from(in_class);
            if tally.first.is_none() && (in_values > 0 || in_class) {
                let class =
                    Mismatch::new(Stage::Class, host_classes[row] as u32, classes[row] as u32);
                let first =
                    self.locate(inputs.row(row), &witness(), row, placement).unwrap_or(class);
                tally.first = Some(Mismatch { sample: Some(observed.first + row), ..first });
            }
            let kept = if in_layers > 0 { &mut tally.differing } else { &mut tally.agreeing };
            if kept.len() < WITNESSES {
                kept.push(witness());
            }
        }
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
        witness: &Witness,
        row: usize,
        placement: Placement,
    ) -> Option<Mismatch> {
        let row = row % self.plan.batch;
        let first_difference = |stage, layer: usize, expected: ArrayView1<i8>, actual: &[i8]| {
            let column = expected.iter().zip(actual).position(|(a, b)| a != b)?;
            let offset = self.plan.layer_inputs(layer).offset_of(row, column) as u32;
            Some(Mismatch {
                row: Some(row),
                column: Some(column),
                address: placement.workspace.map(|base| base.wrapping_add(offset)),
                ..Mismatch::new(stage, expected[column], actual[column])
            })
        };
        let in_layer = |(layer, (host, seen)): (usize, (reference::LayerValues, &Seen))| {
            let expected = host.outputs.row(0);
            let mismatch = match seen {
                _ if seen.admits(&expected.to_vec()) => return None,
                Seen::Nothing => return None,
                Seen::Checksum(crc) => {
                    Mismatch::new(Stage::LayerChecksum, checksum(&expected.to_vec()), *crc)
                }
                Seen::Values(actual) => {
                    first_difference(Stage::Layer, layer + 1, expected, actual)?
                }
            };
            Some(Mismatch {
                layer: Some(layer),
                tile: mismatch.column.map(|column| column / self.plan.tile.columns),
                accumulator: mismatch.column.map(|column| host.accumulators[(0, column)]),
                ..mismatch
            })
        };
        first_difference(Stage::Input, 0, inputs, &witness.inputs).or_else(|| {
            let host = reference::trace(self.model, inputs.insert_axis(Axis(0)));
            host.into_iter().zip(&witness.layers).enumerate().find_map(in_layer)
        })
    }
}
