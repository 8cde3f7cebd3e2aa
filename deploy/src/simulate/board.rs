//! A machine with firmware loaded, watched at the kernel's marks.

use mulshift_export::{Plan, Program, WEIGHTS_REGISTER, WORKSPACE_REGISTER};
use mulshift_machine::{Counters, Elf, Machine, Stop};

use crate::{
    Cost, Error,
    observed::{Evidence, Observed, Placement},
};

/// No kernel is slower than the scalar one, and no sane coprocessor is this many times slower again.
const CYCLES_PER_MAC: u64 = 1000;
const CYCLES_PER_PASS: u64 = 10_000_000;

/// What one pass gave.
pub(super) struct Pass {
    pub observed: Observed,
    pub placement: Placement,
    pub cost: Cost,
}

pub(super) struct Board<'a> {
    pub machine: Machine,
    pub plan: &'a Plan,
    /// The kernel's start, then the end of each layer.
    marks: Vec<u32>,
    cycle_limit: u64,
    start: Counters,
    /// The counters at each mark that this pass has reached.
    reached: Vec<Counters>,
    placement: Placement,
    /// The workspace as it was at the last layer's end.
    workspace: Vec<u8>,
}

pub(super) fn address_of(elf: &Elf, symbol: &str) -> Result<u32, Error> {
    elf.symbol(symbol).map(|symbol| symbol.address).ok_or_else(|| {
        Error::Unusable(format!(
            "the firmware has no symbol `{symbol}`; it must call the model, and must not be stripped"
        ))
    })
}

impl<'a> Board<'a> {
    pub fn new(machine: Machine, elf: &Elf, program: &'a Program) -> Result<Self, Error> {
        let (plan, symbols) = (program.plan(), program.symbols());
        let names = [&symbols.kernel_start].into_iter().chain(&symbols.layer_ends);
        let marks = names.map(|name| address_of(elf, name)).collect::<Result<Vec<_>, _>>()?;
        let work = (program.model().macs() + plan.raw_stride) * plan.batch;
        let mut board = Self {
            machine,
            plan,
            marks,
            cycle_limit: CYCLES_PER_PASS + CYCLES_PER_MAC * work as u64,
            start: Counters::default(),
            reached: Vec::new(),
            placement: Placement::default(),
            workspace: Vec::new(),
        };
        board.marks.iter().for_each(|&mark| board.machine.add_breakpoint(mark));
        Ok(board)
    }

    pub fn begin_pass(&mut self) {
        self.start = self.machine.counters();
        self.reached.clear();
    }

    /// Runs from `entry` to a halt, or to a breakpoint of the caller's at `exit`.
    pub fn run(&mut self, entry: u32, exit: Option<u32>) -> Result<(), Error> {
        self.machine.set_pc(entry);
        loop {
            self.note_marks()?;
            let stop = self.machine.run(self.cycle_limit).map_err(Box::new)?;
            let pc = self.machine.pc();
            let how = match stop {
                Stop::Breakpoint if Some(pc) == exit => return Ok(()),
                Stop::Breakpoint => continue,
                Stop::Halted if exit.is_none() => return Ok(()),
                Stop::Halted => "halted".into(),
                Stop::CycleLimit => format!("was still running after {} cycles", self.cycle_limit),
                Stop::AwaitingInput | Stop::Idle => "waits for ever".into(),
            };
            let place =
                self.machine.functions().describe(pc).unwrap_or_else(|| "no function".into());
            return Err(Error::Unusable(format!("the firmware {how}, at pc {pc:#010x} ({place})")));
        }
    }

    fn note_marks(&mut self) -> Result<(), Error> {
        while self.marks.get(self.reached.len()) == Some(&self.machine.pc()) {
            self.reached.push(self.machine.counters());
            if self.reached.len() == self.marks.len() {
                let workspace = self.machine.register(WORKSPACE_REGISTER);
                let weights = Some(self.machine.register(WEIGHTS_REGISTER));
                self.placement = Placement { weights, workspace: Some(workspace) };
                let bytes = self.machine.read(workspace, self.plan.workspace.bytes as usize)?;
                bytes.clone_into(&mut self.workspace);
            }
        }
        Ok(())
    }

    /// Every layer's outputs, given the classes that the pass came to.
    pub fn end_pass(&self, first: usize, classes: Vec<usize>) -> Result<Pass, Error> {
        let Some(&kernel_end) = self.reached.get(self.marks.len() - 1) else {
            return Err(Error::Unusable(match self.reached.len() {
                0 => "the firmware never ran its kernel".into(),
                marks => format!("the firmware never reached the end of layer {}", marks - 1),
            }));
        };
        let samples = classes.len();
        let layers =
            self.plan.layers.iter().map(|layer| layer.outputs.read(&self.workspace, samples));
        let observed = Observed {
            first,
            samples,
            inputs: Some(self.plan.inputs.read(&self.workspace, samples)),
            layers: layers.map(Evidence::Values).collect(),
            classes: Some(classes),
        };
        let cost = Cost {
            samples,
            conversion: self.reached[0] - self.start,
            layers: self.reached.array_windows().map(|&[before, after]| after - before).collect(),
            argmax: self.machine.counters() - kernel_end,
        };
        Ok(Pass { observed, placement: self.placement, cost })
    }
}
