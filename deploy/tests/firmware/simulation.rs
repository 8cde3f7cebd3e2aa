//! Running firmware and comparing it with the reference engine.

use mulshift_data::Features;
use mulshift_export::Program;
use mulshift_machine::{Counters, Elf, Machine, Stop};
use mulshift_quantize::{Model, argmax, reference};
use ndarray::Array2;

pub const CYCLE_LIMIT: u64 = 2_000_000_000;

/// `sp`, `gp`, `tp` and `s0` to `s11`.
const CALLEE_SAVED: [u8; 15] = [2, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];

/// The converted inputs, then each layer's outputs.
pub fn stages(model: &Model, samples: &Features) -> Vec<Array2<i8>> {
    let inputs = model.conversion().convert(samples);
    let layers = reference::trace(model, inputs.view());
    [inputs].into_iter().chain(layers.into_iter().map(|layer| layer.outputs)).collect()
}

pub fn classes(outputs: &Array2<i8>) -> Vec<u16> {
    outputs.rows().into_iter().map(|row| argmax(&row.to_vec()) as u16).collect()
}

pub fn raw_bytes(samples: &Features) -> Vec<u8> {
    match samples {
        Features::Pixels(pixels) => pixels.iter().copied().collect(),
        Features::Values(values) => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
    }
}

pub fn halfwords(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect()
}

/// Firmware on a machine whose memory faults when it is read before it is written.
pub struct Board {
    pub machine: Machine,
    pub elf: Elf,
}

impl Board {
    pub fn new(program: &Program, elf: &[u8]) -> Self {
        let (mut machine, elf) =
            (Machine::new(&program.machine()).unwrap(), Elf::parse(elf).unwrap());
        machine.check_unwritten_reads();
        machine.load(&elf).unwrap();
        Self { machine, elf }
    }

    pub fn address(&self, symbol: &str) -> u32 {
        self.elf.symbol(symbol).unwrap_or_else(|| panic!("no symbol {symbol}")).address
    }

    pub fn write(&mut self, symbol: &str, bytes: &[u8]) {
        self.machine.write(self.address(symbol), bytes).unwrap();
    }

    pub fn read(&self, symbol: &str, bytes: usize) -> &[u8] {
        self.machine.read(self.address(symbol), bytes).unwrap()
    }

    pub fn run(&mut self) -> Stop {
        self.machine.run(CYCLE_LIMIT).unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub fn run_to(&mut self, symbol: &str) -> Counters {
        let address = self.address(symbol);
        self.machine.add_breakpoint(address);
        assert_eq!(self.run(), Stop::Breakpoint, "{symbol} was not reached");
        self.machine.remove_breakpoint(address);
        self.machine.counters()
    }

    /// Runs from the entry to a halt with a status of 0.
    pub fn run_main(&mut self) {
        self.machine.set_pc(self.elf.entry);
        assert_eq!((self.run(), self.machine.register(10)), (Stop::Halted, 0));
    }

    /// Compares what one pass left in `NAME_workspace` and `NAME_classes` with the reference.
    pub fn assert_pass(&self, program: &Program, samples: &Features) {
        let (plan, name) = (program.plan(), &program.options().name);
        let workspace = self.read(&format!("{name}_workspace"), plan.workspace.bytes as usize);
        let stages = stages(program.model(), samples);
        let context = format!("{:?} by {}", program.model().sizes(), program.manifest());
        for (stage, expected) in stages.iter().enumerate() {
            let actual = plan.layer_inputs(stage).read(workspace, samples.len());
            assert_eq!(actual, expected, "stage {stage} of {context}");
        }
        let picked = halfwords(self.read(&format!("{name}_classes"), 2 * samples.len()));
        assert_eq!(picked, classes(&stages[plan.layers.len()]), "classes of {context}");
    }
}

/// What a pass of the built-in firmware cost.
pub struct Cost {
    pub kernel_cycles: u64,
    pub kernel_instructions: u64,
    pub cycles: u64,
}

/// Runs one pass of the built-in firmware and checks every value. The workspace starts as junk,
/// memory past the plan is out of bounds, and the kernel must keep the calling convention.
pub fn check_pass(program: &Program, samples: &Features) -> Cost {
    let (plan, symbols) = (program.plan(), program.symbols());
    let mut board = Board::new(program, &program.elf().unwrap());
    let spare = program.machine().dtcm.size - plan.dtcm_bytes;
    if spare > 0 {
        board.machine.add_guard(plan.stack.end(), spare as usize).unwrap();
    }
    let raw = match samples {
        Features::Pixels(_) => raw_bytes(samples),
        Features::Values(_) => {
            program.model().conversion().convert(samples).iter().map(|&value| value as u8).collect()
        }
    };
    let junk: Vec<_> = (0..plan.workspace.bytes).map(|at| (at * 167 + 13) as u8).collect();
    board.write("model_workspace", &junk);
    board.write("model_raw", &raw);
    board.write("model_count", &(samples.len() as u32).to_le_bytes());
    CALLEE_SAVED.iter().for_each(|&number| board.machine.set_register(number, number.into()));

    let start = board.run_to(&symbols.kernel_start);
    let saved = CALLEE_SAVED.map(|number| board.machine.register(number));
    let mut end = start;
    for label in &symbols.layer_ends {
        end = board.run_to(label);
        let arguments = [10, 11, 12].map(|number| board.machine.register(number));
        assert_eq!(arguments, [plan.weights.address, plan.workspace.address, samples.len() as u32]);
    }
    assert_eq!(board.run(), Stop::Halted);
    assert_eq!(CALLEE_SAVED.map(|number| board.machine.register(number)), saved);
    assert_eq!(board.read("model_weights", program.weights().len()), program.weights());
    assert_eq!(board.read("model_raw", raw.len()), raw);
    board.assert_pass(program, samples);
    Cost {
        kernel_cycles: end.cycles - start.cycles,
        kernel_instructions: end.instructions - start.instructions,
        cycles: board.machine.counters().cycles,
    }
}
