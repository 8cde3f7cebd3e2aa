//! One pass of a kernel, called as a user's firmware would call it.

use mulshift_data::Features;
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::Target;
use mulshift_machine::{Elf, Machine, Stop};
use mulshift_quantize::{Model, argmax, reference, synthetic};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const RETURN_ADDRESS: u8 = 1;
/// `sp`, `gp`, `tp` and `s0` to `s11`.
const PRESERVED: [u8; 15] = [2, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];

/// Estimated cycles of one pass.
#[derive(Clone, Copy, Debug)]
pub struct Cycles {
    pub kernel: u64,
    pub end_to_end: u64,
}

pub fn compiled(model: &Model, target: &Target, batch: usize) -> Program {
    let options = Options { batch: Some(batch), ..Options::default() };
    compile(model, target, &options).unwrap()
}

/// Runs `count` samples and compares the inputs, every layer and the classes with the reference.
///
/// Code and data lie away from their planned addresses, each region has exactly its size between
/// guards, and the workspace starts as noise.
pub fn check(program: &Program, count: usize, seed: u64) -> Cycles {
    let (model, plan, mut target) = (program.model(), program.plan(), program.machine());
    let engine = target.zvt.clone().unwrap();
    let case = format!("{:?}, {count} of {}, seed {seed}, {engine:?}", model.sizes(), plan.batch);
    let features = synthetic::samples(model, count, seed).features;
    let inputs = model.conversion().convert(&features);
    let raw: Vec<u8> = match features {
        Features::Pixels(pixels) => pixels.into_iter().collect(),
        Features::Values(_) => inputs.iter().map(|&input| input as u8).collect(),
    };
    let mut converted = vec![0x55; (count - 1) * plan.raw_stride + model.inputs()];
    for ((sample, value), &input) in inputs.indexed_iter() {
        converted[sample * plan.raw_stride + value] = input as u8;
    }
    let mut noise = vec![0; plan.workspace.bytes as usize];
    Pcg64::seed_from_u64(seed).fill_bytes(&mut noise);

    // Room for the guards and the second copies.
    target.dtcm.size = 2 * plan.dtcm_bytes + 2048;
    let mut machine = Machine::new(&target).unwrap();
    let mut free = target.dtcm.base;
    let [raw, converted, classes, workspace, repacked, weights] =
        [&raw, &converted, &vec![0xff; 2 * count], &noise, &noise, program.weights()].map(
            |bytes| {
                let (address, end) = (free + 16, free + 16 + bytes.len() as u32);
                machine.add_guard(free, 16).unwrap();
                machine.write(address, bytes).unwrap();
                free = (end + 256).next_multiple_of(16);
                machine.add_guard(end, (free - end) as usize).unwrap();
                address
            },
        );
    let (caller, code) = (target.itcm.base, target.itcm.base + 8);
    machine.write(code, program.kernel_bytes().unwrap()).unwrap();
    machine.add_breakpoint(caller);

    let (elf, symbols) = (Elf::parse(&program.elf().unwrap()).unwrap(), program.symbols());
    let address = |name: &str| elf.symbol(name).unwrap().address;
    let mut call = |function: &str, workspace: u32, last_argument: u32| {
        let start = machine.counters().cycles;
        (10..).zip([weights, workspace, count as u32, last_argument]).for_each(|(n, value)| {
            machine.set_register(n, value);
        });
        PRESERVED.into_iter().for_each(|n| machine.set_register(n, n.into()));
        machine.set_register(RETURN_ADDRESS, caller);
        machine.set_pc(code + address(function) - address(&symbols.kernel));
        let stop = machine.run(100_000_000).unwrap_or_else(|fault| panic!("{case}: {fault}"));
        assert_eq!((stop, machine.pc()), (Stop::Breakpoint, caller), "{case}");
        assert_eq!(PRESERVED.map(|n| machine.register(n)), PRESERVED.map(u32::from), "{case}");
        machine.counters().cycles - start
    };
    let convert = call(&symbols.kernel_convert, workspace, raw);
    let kernel = call(&symbols.kernel, workspace, 0);
    let end_to_end = convert + kernel + call(&symbols.kernel_argmax, workspace, classes);
    call(symbols.kernel_pack.as_ref().unwrap(), repacked, converted);

    let [workspace, repacked] =
        [workspace, repacked].map(|at| machine.read(at, noise.len()).unwrap());
    assert_eq!(plan.inputs.read(repacked, count), inputs, "packed inputs of {case}");
    assert_eq!(plan.inputs.read(workspace, count), inputs, "inputs of {case}");
    let expected = reference::trace(model, inputs.view());
    for (index, (layer, values)) in plan.layers.iter().zip(&expected).enumerate() {
        assert_eq!(layer.outputs.read(workspace, count), values.outputs, "layer {index} of {case}");
    }
    let outputs = expected[expected.len() - 1].outputs.rows().into_iter();
    let winners: Vec<_> =
        outputs.flat_map(|row| (argmax(&row.to_vec()) as u16).to_le_bytes()).collect();
    assert_eq!(machine.read(classes, 2 * count).unwrap(), winners, "classes of {case}");
    Cycles { kernel, end_to_end }
}
