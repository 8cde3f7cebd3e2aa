//! `zvt.h` and `examples/zvt`, built with stock compilers.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use mulshift_export::zvt_header;
use mulshift_hardware::{
    MsetEncodings, Target,
    asm::assemble,
    isa::{Instruction, Isa, Op, operand::Syntax},
};
use mulshift_machine::{Elf, Machine, Stop};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{coral, unlike_coral};

const COMPILERS: [&str; 2] = ["riscv64-unknown-elf-gcc", "clang-19 --target=riscv32 -fuse-ld=lld"];

/// Builds `body` as the function `_start`, with the header that an export for `target` has.
fn build(compiler: &str, level: &str, target: &Target, body: &str) -> Result<Elf, String> {
    let folder = tempfile::tempdir().unwrap();
    let source =
        format!("#include \"zvt.h\"\n#include \"zvt.h\"\nvoid _start(void) {{\n{body}}}\n");
    fs::write(folder.path().join("zvt.h"), zvt_header(target.zvt.as_ref().unwrap())).unwrap();
    fs::write(folder.path().join("user.c"), source).unwrap();
    let flags = "-march=rv32im_zicsr -mabi=ilp32 -std=c99 -ffreestanding -nostdlib \
                 -Wall -Wextra -Werror -pedantic user.c -o user.elf";
    let mut words = [compiler, level, flags].into_iter().flat_map(str::split_whitespace);
    let output =
        Command::new(words.next().unwrap()).args(words).current_dir(&folder).output().unwrap();
    match output.status.success() {
        true => Ok(Elf::parse(&fs::read(folder.path().join("user.elf")).unwrap()).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

/// Each Zvt instruction of `isa` as assembly text, and in the header's two forms.
fn every_instruction(isa: &Isa, has_altfmt: bool) -> Vec<[String; 3]> {
    let rows = isa.rows().iter().filter(|row| matches!(row.op, Op::Zvt(_)));
    let forms = rows.map(|row| {
        let operands = row.written().enumerate().map(|(place, operand)| {
            let register = ["a3", "t1"].get(place).copied().unwrap_or_default();
            let number = [12, 25, 22][place];
            let (spelled, digits) = (operand.spell(number), number.to_string());
            let forms = match operand.syntax {
                Syntax::Integer => [register, register, "7"],
                Syntax::Base => [register, register, "0"],
                Syntax::Names(_) if place == 1 => ["w2", "2", "ZVT_W2"],
                Syntax::Names(_) if has_altfmt => ["e16alt", "1, 1", "ZVT_E16, 1"],
                Syntax::Names(_) => ["e16", "1, 0", "ZVT_E16, 0"],
                _ => [&*spelled, &digits, &digits],
            };
            forms.map(String::from)
        });
        let operands: Vec<_> = operands.collect();
        let list = |form: usize, skip: usize| {
            operands[skip..].iter().map(|forms| &*forms[form]).collect::<Vec<_>>().join(", ")
        };
        let name = row.mnemonic.replace('.', "_");
        [
            format!("{} {}", row.mnemonic, list(0, 0)),
            format!("ZVT_{}({})", name.to_uppercase(), list(1, 0)),
            // A statement returns what the instruction writes to rd.
            format!("zvt_{name}({});\n", list(2, name.starts_with("msett").into())),
        ]
    });
    forms.collect()
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn the_header_has_every_instruction_of_the_table_in_both_encodings() {
    for encodings in [MsetEncodings::Current, MsetEncodings::Earlier] {
        let target = coral(|engine| engine.mset_encodings = encodings);
        let isa = Isa::new(&target);
        let forms = every_instruction(&isa, encodings == MsetEncodings::Current);
        let all =
            |form: usize| forms.iter().map(|forms| &*forms[form]).collect::<Vec<_>>().join("\n");
        let words = |bytes: &[u8]| -> Vec<_> {
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            words
                .filter_map(|word| isa.decode(word))
                .filter(|i| matches!(i.op, Op::Zvt(_)))
                .collect()
        };
        let expected = words(&assemble(&all(0), &isa).unwrap().bytes);
        assert_eq!(expected.len(), 21);
        for compiler in COMPILERS {
            let built = |level, body: &str| {
                let elf = build(compiler, level, &target, body).unwrap();
                let text = elf.sections.iter().find(|section| section.name == ".text").unwrap();
                words(elf.bytes_at(text.address, text.size as usize).unwrap())
            };
            assert_eq!(built("-O2", &format!("__asm__ volatile({});\n", all(1))), expected);
            // The compiler chooses a statement's integer registers.
            let without_registers = |instruction: &Instruction| {
                let operands = isa.matching(instruction.word).unwrap().written();
                let integers =
                    operands.filter(|o| matches!(o.syntax, Syntax::Integer | Syntax::Base));
                integers.fold(instruction.word, |word, operand| word & !operand.mask())
            };
            for level in ["-O0", "-O2"] {
                let [actual, expected] = [&built(level, &all(2)), &expected].map(|instructions| {
                    instructions.iter().map(without_registers).collect::<BTreeSet<_>>()
                });
                assert_eq!(actual, expected, "{compiler} {level}");
            }
        }
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn an_operand_that_does_not_fit_stops_the_build() {
    let target = coral(unlike_coral);
    for compiler in COMPILERS {
        for statement in ["zvt_vtmms_tvv(1, 8, 16);", "zvt_vtzero(16);", "zvt_msetmtypei(0, 1, 3);"]
        {
            let message = build(compiler, "-O2", &target, statement).err().unwrap();
            assert!(message.contains("a Zvt operand is out of range"), "{message}");
        }
    }
}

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
