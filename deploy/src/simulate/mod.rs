//! Running samples through firmware on a simulated machine.

mod board;
mod built_in;
mod hardware;

use std::ops::Range;

use board::Pass;
use built_in::BuiltIn;
pub use hardware::{Accelerator, Hardware};
use mulshift_data::Samples;
use mulshift_export::Program;
use mulshift_machine::{Elf, Machine, Span};
use rayon::prelude::*;

use crate::{
    Cost, Error,
    compare::Host,
    mismatch::{Mismatch, Stage},
    verdict::{Findings, Weights},
};

/// Starting a machine costs about as much as simulating this many multiplies.
const MACS_PER_MACHINE: usize = 5_000_000;

/// A way to get one pass out of a firmware.
trait Driver {
    fn machine(&mut self) -> &mut Machine;

    /// Runs up to a batch of the host's samples.
    fn pass(&mut self, host: &Host, samples: Range<usize>) -> Result<Pass, Error>;
}

/// One firmware of a program, on one machine.
#[derive(Clone, Copy)]
pub(crate) struct Simulation<'a> {
    pub program: &'a Program,
    pub elf: &'a Elf,
    pub hardware: Hardware<'a>,
}

impl<'a> Simulation<'a> {
    /// Compares every sample, with a machine for each thread.
    pub fn run(self, samples: &Samples) -> Result<Findings, Error> {
        let (model, plan) = (self.program.model(), self.program.plan());
        let host = Host::new(model, plan, samples);
        let passes: Vec<_> = host.passes().collect();
        let worthwhile = MACS_PER_MACHINE.div_ceil(model.macs().max(1) * plan.batch);
        let share = passes.len().div_ceil(rayon::current_num_threads()).max(worthwhile);
        let shares: Vec<_> =
            passes.par_chunks(share).map(|passes| self.run_share(&host, passes)).collect();
        let mut shares = shares.into_iter();
        let first = shares.next().ok_or(Error::NoSamples)??;
        shares.try_fold(first, |all, share| {
            let Findings { tally, cost, .. } = share?;
            Ok(Findings { tally: all.tally.then(tally), cost: Cost::sum(all.cost, cost), ..all })
        })
    }

    fn run_share(self, host: &Host, passes: &[Range<usize>]) -> Result<Findings, Error> {
        let mut driver = self.driver()?;
        let mut timing_model = match self.hardware.accelerator {
            Accelerator::OwnRtl(_) => {
                Some(Self { hardware: Hardware::of(self.hardware.target), ..self }.driver()?)
            }
            _ => None,
        };
        let mut findings = Findings::default();
        for samples in passes {
            let Pass { observed, placement, cost } = driver.pass(host, samples.clone())?;
            host.compare(&observed, placement, &mut findings.tally);
            findings.weights_address = placement.weights;
            if let Some(model) = &mut timing_model {
                let expected = model.pass(host, samples.clone())?.cost;
                let differing = cycle_mismatch(&expected, &cost);
                findings.tally.mismatches += usize::from(differing.is_some());
                let differing =
                    differing.map(|first| Mismatch { sample: Some(samples.start), ..first });
                findings.tally.first = findings.tally.first.take().or(differing);
            }
            if samples.len() == host.plan.batch {
                findings.cost = Cost::sum(findings.cost.take(), Some(cost));
            }
        }
        if let Some(address) = findings.weights_address {
            let stored = driver.machine().read(address, self.program.weights().len())?;
            findings.weights = Weights::compare(self.program, stored);
        }
        Ok(findings)
    }

    /// The cost and the accelerator's timeline of one full pass, repeating `samples` to fill it.
    pub fn measure(self, samples: &Samples) -> Result<(Cost, Vec<Span>), Error> {
        let plan = self.program.plan();
        let rows: Vec<_> = (0..samples.len()).cycle().take(plan.batch).collect();
        if rows.is_empty() {
            return Err(Error::NoSamples);
        }
        let samples = samples.select(&rows);
        let mut driver = self.driver()?;
        driver.machine().record_timeline();
        let pass = driver.pass(&Host::new(self.program.model(), plan, &samples), 0..plan.batch)?;
        Ok((pass.cost, driver.machine().take_timeline()))
    }

    fn driver(self) -> Result<Box<dyn Driver + 'a>, Error> {
        Ok(Box::new(BuiltIn::new(self.hardware.machine()?, self.elf, self.program)?))
    }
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
