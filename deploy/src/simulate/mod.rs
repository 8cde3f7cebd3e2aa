//! Running samples through firmware on a simulated machine.

mod driver;
mod hardware;
mod linked;
mod one_pass;
mod probe;
mod symbols;

use std::ops::Range;

pub(crate) use driver::Batch;
use driver::Driver;
pub use hardware::{Accelerator, Hardware};
use linked::Linked;
use mulshift_data::{Features, Samples};
use mulshift_export::Program;
use mulshift_machine::{Elf, Span};
use one_pass::{Mailbox, OnePass};
use probe::Pass;
use rayon::prelude::*;

use crate::{
    Cost, Error,
    compare::Host,
    mismatch::{Mismatch, Stage},
    verdict::{Findings, Weights},
};

/// Starting a machine costs about as much as simulating this many multiplies.
const MACS_PER_MACHINE: usize = 5_000_000;

/// One firmware of a program, on one machine.
#[derive(Clone, Copy)]
pub(crate) struct Simulation<'a> {
    pub program: &'a Program,
    pub elf: &'a Elf,
    pub hardware: Hardware<'a>,
}

impl<'a> Simulation<'a> {
    /// Compares every sample, with a machine for each thread. `progress` gets each pass's samples.
    pub fn run(
        self,
        samples: &Samples,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Findings, Error> {
        let host = Host::of(self.program, samples);
        let batch =
            Mailbox::find(self.elf, self.program).map_or(self.program.plan().batch, |it| it.batch);
        let passes: Vec<_> = passes(samples.len(), batch).collect();
        let worthwhile = MACS_PER_MACHINE.div_ceil(self.program.model().macs().max(1) * batch);
        let share = passes.len().div_ceil(rayon::current_num_threads()).max(worthwhile);
        let run = |passes| self.run_share(&host, &samples.features, passes, progress);
        let mut shares = passes.par_chunks(share).map(run).collect::<Vec<_>>().into_iter();
        let first = shares.next().ok_or(Error::NoSamples)??;
        shares.try_fold(first, |all, share| {
            let Findings { tally, cost, .. } = share?;
            Ok(Findings { tally: all.tally.then(tally), cost: Cost::sum(all.cost, cost), ..all })
        })
    }

    fn run_share(
        self,
        host: &Host,
        features: &Features,
        passes: &[Range<usize>],
        progress: &dyn Fn(usize),
    ) -> Result<Findings, Error> {
        let mut driver = self.driver()?;
        let mut timing_model = match self.hardware.accelerator {
            Accelerator::OwnRtl(_) => {
                Some(Self { hardware: Hardware::of(self.hardware.target), ..self }.driver()?)
            }
            _ => None,
        };
        let mut findings = Findings { batch: Some(driver.batch()), ..Findings::default() };
        for range in passes {
            let samples = Batch { features, inputs: &host.inputs, range: range.clone() };
            let Pass { observed, placement, cost } = driver.pass(samples.clone())?;
            let tally = &mut findings.tally;
            host.compare(&observed, placement, tally);
            if let Some((model, actual)) = timing_model.as_mut().zip(cost.as_ref())
                && let Some(first) =
                    model.pass(samples)?.cost.and_then(|expected| cycle_mismatch(&expected, actual))
            {
                tally.mismatches += 1;
                tally.first.get_or_insert(Mismatch { sample: Some(range.start), ..first });
            }
            findings.weights_address = placement.weights;
            findings.cost =
                Cost::sum(findings.cost, cost.filter(|_| range.len() == driver.batch()));
            progress(range.len());
        }
        if let Some(address) = findings.weights_address {
            let stored = driver.machine().read(address, self.program.weights().len())?;
            findings.weights = Weights::compare(self.program, stored);
        }
        Ok(findings)
    }

    /// The cost and the accelerator's timeline of one full pass, repeating `samples` to fill it.
    pub fn measure(self, samples: &Samples) -> Result<(Option<Cost>, Vec<Span>), Error> {
        if samples.is_empty() {
            return Err(Error::NoSamples);
        }
        let mut driver = self.driver()?;
        let rows: Vec<_> = (0..samples.len()).cycle().take(driver.batch()).collect();
        let features = &samples.features.select(&rows);
        let inputs = &self.program.model().conversion().convert(features);
        driver.machine().record_timeline();
        let pass = driver.pass(Batch { features, inputs, range: 0..rows.len() })?;
        Ok((pass.cost, driver.machine().take_timeline()))
    }

    fn driver(self) -> Result<Box<dyn Driver + 'a>, Error> {
        let Self { program, elf, hardware } = self;
        Ok(match Mailbox::find(elf, program) {
            Some(mailbox) => Box::new(OnePass::new(hardware, elf, program, mailbox)?),
            None => Box::new(Linked::new(hardware, elf, program)?),
        })
    }
}

/// The samples of each pass.
pub(crate) fn passes(samples: usize, batch: usize) -> impl Iterator<Item = Range<usize>> {
    (0..samples).step_by(batch).map(move |first| first..samples.min(first + batch))
}

/// The first stage of a pass whose cycles differ.
fn cycle_mismatch(expected: &Cost, actual: &Cost) -> Option<Mismatch> {
    let layers = expected.layers.iter().zip(&actual.layers).enumerate();
    let layers = layers.map(|(layer, (&expected, &actual))| (Some(layer), expected, actual));
    let mut stages = layers.chain([(None, expected.end_to_end(), actual.end_to_end())]);
    let (layer, expected, actual) = stages.find(|(_, a, b)| a.cycles != b.cycles)?;
    Some(Mismatch {
        layer,
        ..Mismatch::new(Stage::Cycles, expected.cycles as i64, actual.cycles as i64)
    })
}
