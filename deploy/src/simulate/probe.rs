//! A machine with firmware loaded, watched at the kernel's marks.

use mulshift_export::{Plan, Program, WEIGHTS_REGISTER, WORKSPACE_REGISTER};
use mulshift_machine::{Counters, Elf, Machine, Stop};

use super::symbols::Symbols;
use crate::{
    Cost, Error,
    observed::{Observed, Placement},
};

/// No kernel is slower than the scalar one, and no sane coprocessor is this many times slower again.
const CYCLES_PER_MAC: u64 = 1000;
const CYCLES_PER_PASS: u64 = 10_000_000;

/// What one pass gave.
pub(super) struct Pass {
    pub observed: Observed,
    pub placement: Placement,
    /// Portable code has no marks, so it has no cost by stage.
    pub cost: Option<Cost>,
}

pub(super) struct Probe<'a> {
    pub machine: Machine,
    pub plan: &'a Plan,
    /// Where the symbols put the data, until the kernel's registers tell.
    pub placement: Placement,
    /// The kernel's start, then the end of each layer.
    pub marks: Vec<u32>,
    cycle_limit: u64,
    start: Counters,
    /// The counters at each mark that this pass has reached.
    reached: Vec<Counters>,
}

impl<'a> Probe<'a> {
    pub fn new(mut machine: Machine, elf: &Elf, program: &'a Program) -> Result<Self, Error> {
        machine.load(elf)?;
        let (plan, symbols, names) =
            (program.plan(), Symbols::new(elf, program), program.symbols());
        let mut marks = Vec::new();
        if program.kernel_bytes().is_some() {
            for name in [&names.kernel_start].into_iter().chain(&names.layer_ends) {
                marks.push(elf.symbol(name).ok_or_else(|| Symbols::missing(name))?.address);
            }
        }
        marks.iter().for_each(|&mark| machine.add_breakpoint(mark));
        let work = (program.model().macs() + plan.raw_stride) * plan.batch;
        Ok(Self {
            machine,
            plan,
            placement: Placement {
                weights: symbols.address("weights"),
                workspace: symbols.address("workspace"),
            },
            marks,
            cycle_limit: CYCLES_PER_PASS + CYCLES_PER_MAC * work as u64,
            start: Counters::default(),
            reached: Vec::new(),
        })
    }

    pub fn begin_pass(&mut self) {
        self.start = self.machine.counters();
        self.reached.clear();
    }

    /// Runs from `entry` to a halt, or to a breakpoint of the caller's at `exit`.
    pub fn run(&mut self, entry: u32, exit: Option<u32>) -> Result<(), Error> {
        self.machine.set_pc(entry);
        loop {
            self.note_marks();
            let stop = self.machine.run(self.cycle_limit).map_err(Box::new)?;
            let pc = self.machine.pc();
            let how = match stop {
                Stop::Breakpoint if Some(pc) == exit => return Ok(()),
                Stop::Breakpoint if self.within_limit() => continue,
                Stop::Halted | Stop::Idle if exit.is_none() => return Ok(()),
                Stop::Halted => "halted".into(),
                Stop::AwaitingInput | Stop::Idle => "waits for ever".into(),
                _ => format!("was still in one pass after {} cycles", self.cycle_limit),
            };
            let place =
                self.machine.functions().describe(pc).unwrap_or_else(|| "no function".into());
            return Err(Error::Unusable(format!("the firmware {how}, at pc {pc:#010x} ({place})")));
        }
    }

    fn within_limit(&self) -> bool {
        self.machine.counters().cycles - self.start.cycles < self.cycle_limit
    }

    /// Takes the addresses from the registers, as they are at any mark.
    pub fn note_placement(&mut self) {
        let [weights, workspace] =
            [WEIGHTS_REGISTER, WORKSPACE_REGISTER].map(|x| Some(self.machine.register(x)));
        self.placement = Placement { weights, workspace };
    }

    fn note_marks(&mut self) {
        while self.marks.get(self.reached.len()) == Some(&self.machine.pc()) {
            self.reached.push(self.machine.counters());
            self.note_placement();
        }
    }

    pub fn workspace_address(&self) -> Result<u32, Error> {
        self.placement.workspace.ok_or_else(|| {
            Error::Unusable(
                "the firmware never calls the model, and has no workspace symbol".into(),
            )
        })
    }

    /// The classes that firmware has left at `address`.
    pub fn classes(&self, address: u32, samples: usize) -> Result<Vec<usize>, Error> {
        let (classes, _) = self.machine.read(address, 2 * samples)?.as_chunks();
        Ok(classes.iter().map(|&class| u16::from_le_bytes(class).into()).collect())
    }

    /// The inputs and every layer's outputs, of `samples` samples from the `first`.
    pub fn end_pass(
        &self,
        first: usize,
        samples: usize,
        classes: Option<Vec<usize>>,
    ) -> Result<Pass, Error> {
        match self.reached.len() {
            reached if reached == self.marks.len() => {}
            0 => return Err(Error::Unusable("the firmware never ran its kernel".into())),
            reached => {
                return Err(Error::Unusable(format!(
                    "the firmware never finished layer {}",
                    reached - 1
                )));
            }
        }
        let cost = self.reached.last().map(|&kernel_end| Cost {
            samples,
            conversion: self.reached[0] - self.start,
            layers: self.reached.array_windows().map(|&[before, after]| after - before).collect(),
            argmax: self.machine.counters() - kernel_end,
        });
        // Each layer has a buffer of its own. Reading them only now suits a coprocessor that
        // answers an instruction before it has done the work.
        let workspace =
            self.machine.read(self.workspace_address()?, self.plan.workspace.bytes as usize)?;
        let observed =
            Observed { first, classes, ..Observed::in_workspace(self.plan, workspace, samples) };
        Ok(Pass { observed, placement: self.placement, cost })
    }
}
