//! Driving the exporter's own ELF, which does one pass from its entry to a halt.

use std::ops::Range;

use mulshift_export::Program;
use mulshift_machine::{Elf, Machine};

use super::{
    Driver,
    board::{Board, Pass},
};
use crate::{Error, compare::Host};

pub(super) struct BuiltIn<'a> {
    board: Board<'a>,
    entry: u32,
}

impl<'a> BuiltIn<'a> {
    pub fn new(mut machine: Machine, elf: &Elf, program: &'a Program) -> Result<Self, Error> {
        machine.load(elf)?;
        machine.tolerate_strays(0);
        // Real memory starts with anything in it, so a kernel must not count on zeros.
        let workspace = program.plan().workspace;
        machine.write(workspace.address, &vec![0xa5; workspace.bytes as usize])?;
        Ok(Self { board: Board::new(machine, elf, program)?, entry: elf.entry })
    }
}

impl Driver for BuiltIn<'_> {
    fn machine(&mut self) -> &mut Machine {
        &mut self.board.machine
    }

    fn pass(&mut self, host: &Host, samples: Range<usize>) -> Result<Pass, Error> {
        let Self { board, entry } = self;
        let plan = board.plan;
        board.machine.write(plan.raw.address, host.bytes(samples.clone()))?;
        board.machine.write(plan.count.address, &(samples.len() as u32).to_le_bytes())?;
        board.begin_pass();
        board.run(*entry, None)?;
        let (classes, _) = board.machine.read(plan.classes.address, 2 * samples.len())?.as_chunks();
        let classes = classes.iter().map(|&class| u16::from_le_bytes(class).into()).collect();
        board.end_pass(samples.start, classes)
    }
}
