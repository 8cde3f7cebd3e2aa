//! Verification on simulated machines.

use mulshift_data::Samples;
use mulshift_export::Program;
use mulshift_machine::{Elf, Span};

use crate::{Cost, Error, Hardware, Verdict, explain::Trial, simulate::Simulation};

/// Runs `samples` through the program's own firmware on `hardware`, and compares every value.
pub fn verify(program: &Program, samples: &Samples, hardware: Hardware) -> Result<Verdict, Error> {
    let elf = Elf::parse(&program.elf()?)?;
    let simulation = Simulation { program, elf: &elf, hardware };
    let mut findings = simulation.run(samples)?;
    if findings.cost.is_none() {
        findings.cost = Some(simulation.measure(samples)?.0);
    }
    let main = Trial { model: program.model(), plan: program.plan(), tally: &findings.tally };
    Ok(Verdict::new(main, &findings, &[]))
}

/// What one full pass of `program` costs on its target, and what the accelerator does in it.
///
/// The first batch of `samples` is run, repeated if it is short. Only the scalar kernel's cycles
/// depend on the data by more than a few.
pub fn measure(program: &Program, samples: &Samples) -> Result<(Cost, Vec<Span>), Error> {
    let (elf, machine) = (Elf::parse(&program.elf()?)?, program.machine());
    Simulation { program, elf: &elf, hardware: Hardware::of(&machine) }.measure(samples)
}
