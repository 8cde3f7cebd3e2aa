//! Driving firmware that does one pass from its entry to a halt: the exporter's own ELF, and the
//! firmware beside its Rust crate.

use mulshift_export::Program;
use mulshift_machine::{Elf, Machine};

use super::{
    Hardware,
    driver::{Batch, Driver},
    probe::{Pass, Probe},
    symbols::Symbols,
};
use crate::Error;

/// The variables through which the host talks to such firmware.
#[derive(Clone, Copy)]
pub(super) struct Mailbox {
    samples: u32,
    /// Whether it takes a table's floats, and so converts them itself.
    takes_floats: bool,
    count: u32,
    classes: u32,
    pub batch: usize,
}

impl Mailbox {
    pub fn find(elf: &Elf, program: &Program) -> Option<Self> {
        let symbols = Symbols::new(elf, program);
        let (floats, classes) = (symbols.address("values"), symbols.get("classes")?);
        Some(Self {
            samples: floats.or(symbols.address("raw"))?,
            takes_floats: floats.is_some(),
            count: symbols.address("count")?,
            classes: classes.address,
            batch: (classes.size as usize / 2).clamp(1, program.plan().batch),
        })
    }
}

pub(super) struct OnePass<'a> {
    probe: Probe<'a>,
    mailbox: Mailbox,
    entry: u32,
}

impl<'a> OnePass<'a> {
    pub fn new(
        hardware: Hardware,
        elf: &Elf,
        program: &'a Program,
        mailbox: Mailbox,
    ) -> Result<Self, Error> {
        let mut probe = Probe::new(hardware.machine(0)?, elf, program)?;
        probe.machine.tolerate_strays(0);
        // Real memory starts with anything in it, so a kernel must not count on zeros. The inputs'
        // padding is the exception: faulty hardware can multiply it, and explanations take it as zero.
        let mut workspace = vec![0xa5; program.plan().workspace.bytes as usize];
        workspace[program.plan().inputs.range()].fill(0);
        probe.machine.write(probe.workspace_address()?, &workspace)?;
        Ok(Self { probe, mailbox, entry: elf.entry })
    }
}

impl Driver for OnePass<'_> {
    fn machine(&mut self) -> &mut Machine {
        &mut self.probe.machine
    }

    fn batch(&self) -> usize {
        self.mailbox.batch
    }

    fn pass(&mut self, samples: Batch) -> Result<Pass, Error> {
        let Self { probe, mailbox, entry } = self;
        let count = samples.range.len();
        let bytes = if mailbox.takes_floats { samples.raw() } else { samples.for_kernel() };
        probe.machine.write(mailbox.samples, bytes)?;
        probe.machine.write(mailbox.count, &(count as u32).to_le_bytes())?;
        probe.begin_pass();
        probe.run(*entry, None)?;
        let classes = probe.classes(mailbox.classes, count)?;
        probe.end_pass(samples.range.start, count, Some(classes))
    }
}
