//! Verification on simulated machines.

use mulshift_data::Samples;
use mulshift_export::{Directed, Manifest, Program, compile, directed_vectors};
use mulshift_hardware::{Core, Target};
use mulshift_machine::{Elf, Span};
use mulshift_quantize::Model;
use rayon::prelude::*;

use crate::{Accelerator, Cost, Error, Hardware, Verdict, host_build, simulate::Simulation};

/// One program and the samples to run through it.
#[derive(Clone, Copy)]
pub struct Verification<'a> {
    /// The program.
    pub program: &'a Program,
    /// The samples.
    pub samples: &'a Samples,
    /// Whether a simulated machine also runs the directed vectors.
    pub directed: bool,
    /// Called with the number of samples that have just been compared.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl<'a> Verification<'a> {
    /// With the directed vectors, and no reports of progress.
    pub fn new(program: &'a Program, samples: &'a Samples) -> Self {
        Self { program, samples, directed: true, progress: &|_| () }
    }

    /// On the machine that the program was compiled for; for a portable one, on this computer.
    pub fn on_target(self) -> Result<Verdict, Error> {
        match self.program.target().core {
            Core::Portable => host_build::verify(self.program, self.samples),
            _ => self.on(Hardware::of(&self.program.machine())),
        }
    }

    /// Runs the program's own firmware on `hardware`.
    pub fn on(self, hardware: Hardware) -> Result<Verdict, Error> {
        self.firmware(&own_firmware(self.program)?, hardware)
    }

    /// Runs any firmware that holds the program on `hardware`.
    pub fn firmware(self, elf: &Elf, hardware: Hardware) -> Result<Verdict, Error> {
        let Self { program, samples, .. } = self;
        if let Accelerator::OwnRtl(rtl) | Accelerator::UserRtl(rtl) = hardware.accelerator {
            rtl.check_handshake()?;
        }
        let simulation = Simulation { program, elf, hardware };
        let mut findings = simulation.run(samples, self.progress)?;
        if findings.cost.is_none() {
            findings.cost = simulation.measure(samples)?.0;
        }
        let has_kernel = program.kernel_bytes().is_some();
        let cases = if self.directed && has_kernel {
            directed_vectors(&program.machine())?
        } else {
            Vec::new()
        };
        let directed = cases.par_iter().map(|case| {
            let Directed { program, samples, .. } = case;
            Ok((
                case,
                Simulation { program, elf: &own_firmware(program)?, hardware }
                    .run(samples, &|_| ())?,
            ))
        });
        let directed: Vec<Result<_, Error>> = directed.collect();
        Ok(Verdict::new(program, &findings, &directed.into_iter().collect::<Result<Vec<_>, _>>()?))
    }
}

/// Runs `samples` alone through the program's own firmware on `hardware`, and compares every value.
pub fn verify(program: &Program, samples: &Samples, hardware: Hardware) -> Result<Verdict, Error> {
    Verification { directed: false, ..Verification::new(program, samples) }.on(hardware)
}

/// What one full pass of `program` costs on its target, and what the accelerator does in it.
///
/// The first batch of `samples` is run, repeated if it is short. Only the scalar kernel's cycles
/// depend on the data by more than a few.
pub fn measure(program: &Program, samples: &Samples) -> Result<(Cost, Vec<Span>), Error> {
    let (elf, machine) = (own_firmware(program)?, program.machine());
    let (cost, timeline) =
        Simulation { program, elf: &elf, hardware: Hardware::of(&machine) }.measure(samples)?;
    Ok((cost.expect("the exporter's own firmware has marks"), timeline))
}

fn own_firmware(program: &Program) -> Result<Elf, Error> {
    Ok(Elf::parse(&program.elf()?)?)
}

/// The program that a firmware or log was made from, given its manifests. It must be `model`'s, and
/// for `target`.
pub fn program_of(
    manifests: &[Manifest],
    model: &Model,
    target: &Target,
) -> Result<Program, Error> {
    let hash = model.hash();
    let mut ours = manifests.iter().filter(|manifest| manifest.model == hash).peekable();
    let same_machine = |manifest: &&Manifest| {
        Target { name: target.name.clone(), ..manifest.target.clone() } == *target
    };
    let cause = match (ours.peek().copied(), manifests.first()) {
        _ if let Some(Manifest { target, options, .. }) = ours.clone().find(same_machine) => {
            return Ok(compile(model, target, options)?);
        }
        (Some(Manifest { target: built, .. }), _) => format!(
            "it was exported for {} ({built}), not for {} ({target}); --machine runs firmware on other hardware",
            built.name, target.name
        ),
        (None, Some(other)) => format!(
            "it is from another model: its hash is {:08x}, and this model's is {hash:08x}",
            other.model
        ),
        (None, None) => "it carries no mulshift manifest, so it does not link an export".into(),
    };
    Err(Error::Unusable(cause))
}
