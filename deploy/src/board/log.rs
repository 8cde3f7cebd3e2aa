//! The self-test's output, against the host.

use mulshift_data::Samples;
use mulshift_export::{
    Program,
    selftest::{self, Log, Run, SampleResult},
};
use mulshift_machine::Counters;
use ndarray::Array2;

use crate::{
    Cost, Error, Verdict,
    compare::Host,
    observed::{Evidence, Observed, Placement, checksum},
    verdict::{Findings, Weights},
};

/// Compares the stored samples of a self-test. They are the first of `test`, unless the export
/// had no data and stored patterns.
pub fn verify_log(program: &Program, log: &Log, test: Option<&Samples>) -> Result<Verdict, Error> {
    let count = log.run.results.len();
    let patterns =
        Samples { features: selftest::patterns(program.model(), count), labels: Vec::new() };
    let mut candidates = test.map(|test| test.head(count)).into_iter().chain([patterns]);
    let stored = candidates.find(|samples| {
        samples.features.len() == count
            && selftest::samples_crc(&samples.features) == log.run.samples_crc
    });
    let stored = stored.ok_or_else(|| {
        Error::Unusable(
            "its samples are not the first of this test split: give the --data that it was exported \
             with, or look for corrupt memory"
                .into(),
        )
    })?;
    let mut record = Record::new(program, log);
    record.add(&Host::of(program, &stored), 0, &log.run)?;
    record.verdict()
}

/// The runs of one self-test firmware, as they are compared.
pub(super) struct Record<'a> {
    program: &'a Program,
    findings: Findings,
    /// Whether the firmware, or a line's own CRC, says that something is wrong.
    suspect: bool,
}

impl<'a> Record<'a> {
    pub fn new(program: &'a Program, log: &Log) -> Self {
        let weights =
            Weights::Checksum { expected: selftest::weights_crc(program), actual: log.weights_crc };
        let findings =
            Findings { weights, weights_address: Some(log.weights_address), ..Findings::default() };
        Self { program, findings, suspect: !log.passed }
    }

    /// Compares a run whose samples are the host's from `first` on.
    pub fn add(&mut self, host: &Host, first: usize, run: &Run) -> Result<(), Error> {
        let (layers, width) = (self.program.model().layers().len(), self.program.model().outputs());
        let whole = |result: &SampleResult| {
            result.crcs.len() == layers + 1 && result.outputs.len() == width
        };
        if let Some(index) = run.results.iter().position(|result| !whole(result)) {
            return Err(Error::Unusable(format!(
                "the line of sample {} has lost or gained values",
                first + index
            )));
        }
        self.suspect |=
            run.results.iter().any(|result| result.crcs[layers] != checksum(&result.outputs));
        let mut results = run.results.as_slice();
        for pass in &run.passes {
            if pass.samples > self.program.plan().batch {
                return Err(Error::Unusable("it has a pass of more samples than a batch".into()));
            }
            let first = first + run.results.len() - results.len();
            let results =
                results.split_off(..pass.samples).expect("a run's passes hold its samples");
            let crcs = |stage: usize| {
                Evidence::Checksums(results.iter().map(|result| result.crcs[stage]).collect())
            };
            let outputs = Array2::from_shape_fn((results.len(), width), |(row, column)| {
                results[row].outputs[column]
            });
            let observed = Observed {
                first,
                samples: results.len(),
                inputs: crcs(0),
                layers: (1..layers).map(crcs).chain([Evidence::Values(outputs)]).collect(),
                classes: Some(results.iter().map(|result| result.class).collect()),
            };
            host.compare(&observed, Placement::default(), &mut self.findings.tally);
            if pass.samples == *self.findings.batch.get_or_insert(pass.samples)
                && pass.kernel.cycles > 0
            {
                self.findings.cost = Cost::sum(self.findings.cost.take(), Some(cost(pass)));
            }
        }
        Ok(())
    }

    pub fn verdict(self) -> Result<Verdict, Error> {
        let verdict = Verdict::new(self.program, &self.findings, &[]);
        if verdict.passed() && self.suspect {
            let cause = "its values are the host's, but its own CRCs or verdict say otherwise, so it is damaged";
            return Err(Error::Unusable(cause.into()));
        }
        Ok(verdict)
    }
}

fn cost(pass: &selftest::Pass) -> Cost {
    let counters = |step: selftest::Cost| Counters {
        cycles: step.cycles.into(),
        instructions: step.instructions.into(),
        ..Counters::default()
    };
    Cost {
        samples: pass.samples,
        conversion: counters(pass.convert),
        layers: vec![counters(pass.kernel)],
        argmax: counters(pass.argmax),
    }
}
