//! `examples/zvt`, built with stock compilers and run on the machine.

use std::{fs, path::Path, process::Command};

use mulshift_hardware::Target;
use mulshift_machine::{Elf, Machine, Stop};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{coral, unlike_coral};

/// The example, built with each compiler: for Coral, and for the other reading of Zvt.
fn examples() -> Vec<(Elf, Target, String)> {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("matmul.elf");
    let builds = ["gcc", "clang"].into_iter().flat_map(|compiler| [(compiler, 0), (compiler, 1)]);
    let built = builds.map(|(compiler, earlier)| {
        let settings = [format!("COMPILER={compiler}"), format!("EARLIER_MSET={earlier}")];
        let mut make = Command::new("make");
        make.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/zvt"));
        make.arg("-s").args(&settings).arg(format!("OUTPUT={}", output.display()));
        assert!(make.status().unwrap().success());
        let target = if earlier == 1 { coral(unlike_coral) } else { coral(|_| {}) };
        (Elf::parse(&fs::read(&output).unwrap()).unwrap(), target, settings.join(" "))
    });
    built.collect()
}

/// Two matrices and their product, as the example's memory holds them.
struct Product {
    shape: [usize; 3],
    bf16: bool,
    operands: Vec<u8>,
    sums: Vec<u8>,
}

impl Product {
    /// BF16 holds every int8 exactly, and up to k = 1024 a float holds their sums.
    fn random(shape @ [m, k, n]: [usize; 3], bf16: bool, rng: &mut Pcg64) -> Self {
        let mut matrix = |dim| Array2::from_shape_simple_fn(dim, || f32::from(rng.random::<i8>()));
        let (a, b) = (matrix((m, k)), matrix((k, n)));
        let operands = b.iter().chain(&a);
        let operands = match bf16 {
            true => {
                operands.flat_map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes()).collect()
            }
            false => operands.map(|&value| value as i8 as u8).collect(),
        };
        // Adding 0 turns −0 into +0, as the engine does.
        let bytes =
            |&sum: &f32| if bf16 { (sum + 0.0).to_le_bytes() } else { (sum as i32).to_le_bytes() };
        Self { shape, bf16, operands, sums: a.dot(&b).iter().flat_map(bytes).collect() }
    }

    /// Returns the estimated cycles.
    fn check(&self, (elf, target, build): &(Elf, Target, String), scratch_bytes: usize) -> u32 {
        let Self { shape: [m, k, n], bf16, .. } = *self;
        let case = format!("{m}x{k}x{n}, BF16 {bf16}, {scratch_bytes} bytes, {build}");
        let address = |name| elf.symbol(name).unwrap().address;
        let mut machine = Machine::new(target).unwrap();
        machine.load(elf).unwrap();
        let names = ["m", "k", "n", "bf16", "own_operands", "scratch_bytes"];
        for (name, value) in names.into_iter().zip([m, k, n, bf16.into(), 0, scratch_bytes]) {
            machine.write(address(name), &(value as u32).to_le_bytes()).unwrap();
        }
        // As BF16, all ones are a NaN, which spoils any sum that reads them.
        let contents = [&vec![0xff; self.sums.len()], &self.operands[..]].concat();
        machine.write(address("matrices"), &contents).unwrap();
        machine.write(address("scratch"), &vec![0xff; scratch_bytes]).unwrap();
        machine.add_guard(address("matrices") + contents.len() as u32, 256).unwrap();
        let unused = elf.symbol("scratch").unwrap().size as usize - scratch_bytes;
        machine.add_guard(address("scratch") + scratch_bytes as u32, unused).unwrap();
        let stop = machine.run(100_000_000).unwrap_or_else(|fault| panic!("{case}: {fault}"));
        assert_eq!(stop, Stop::Halted, "{case}");
        assert!(machine.read(address("matrices"), self.sums.len()).unwrap() == self.sums, "{case}");
        u32::from_le_bytes(machine.read(address("cycles"), 4).unwrap().try_into().unwrap())
    }
}

#[test]
#[ignore = "needs make, riscv64-unknown-elf-gcc, clang-19 and lld"]
fn the_example_multiplies_ragged_shapes_and_a_transformer_layer() {
    let mut rng = Pcg64::seed_from_u64(5);
    let examples = examples();
    for (elf, target, build) in &examples {
        let mut machine = Machine::new(target).unwrap();
        machine.check_unwritten_reads();
        machine.load(elf).unwrap();
        assert_eq!(machine.run(100_000_000).unwrap(), Stop::Halted, "its own check, {build}");
    }
    let ragged =
        [[1, 1, 1], [3, 0, 5], [0, 4, 4], [15, 7, 17], [32, 8, 32], [33, 9, 31], [97, 131, 70]];
    for bf16 in [false, true] {
        for shape in ragged {
            let product = Product::random(shape, bf16, &mut rng);
            for example in &examples {
                for scratch_bytes in [768, 5008, 18 << 10, 100 << 10] {
                    product.check(example, scratch_bytes);
                }
            }
        }
        let product = Product::random([64, 640, 2048], bf16, &mut rng);
        for example in examples.iter().step_by(2) {
            let cycles = product.check(example, 120 << 10);
            let peak = if bf16 { 128.0 } else { 256.0 };
            let utilisation = f64::from(64 * 640 * 2048) / peak / f64::from(cycles);
            println!("{}, BF16 {bf16}: {cycles} estimated cycles, {utilisation:.3}", example.2);
        }
    }
}
