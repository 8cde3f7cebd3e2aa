//! The Zvt kernel, the C header and the example that uses it.

mod example;
mod header;
mod kernel;
mod pass;

use std::{fs, process::Command};

use mulshift_hardware::{Accumulator, Agnostic, CornerCases, MsetEncodings, Target, Zvt};
use mulshift_machine::Elf;

const COMPILERS: [&str; 2] = ["riscv64-unknown-elf-gcc", "clang-19 --target=riscv32 -fuse-ld=lld"];

/// Builds the first of `files` into an executable, or returns the compiler's complaint.
fn link(compiler: &str, files: &[(&str, &[u8])]) -> Result<Elf, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let flags = "-march=rv32im_zicsr -mabi=ilp32 -std=c99 -ffreestanding -nostdlib \
                 -Wall -Wextra -Werror -pedantic";
    let mut words = [compiler, flags, files[0].0].into_iter().flat_map(str::split_whitespace);
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).current_dir(&folder).output().unwrap();
    match output.status.success() {
        true => Ok(Elf::parse(&fs::read(folder.path().join("a.out")).unwrap()).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

/// The `zvt` preset with a changed engine.
fn coral(change: impl FnOnce(&mut Zvt)) -> Target {
    let mut target = Target::load("zvt").unwrap();
    change(target.zvt.as_mut().unwrap());
    target
}

/// Takes the other reading wherever the sources leave a choice.
fn unlike_coral(engine: &mut Zvt) {
    engine.accumulator = Accumulator::Saturate;
    engine.agnostic = Agnostic::Ones;
    engine.corner_cases = CornerCases::Specification;
    engine.mset_encodings = MsetEncodings::Earlier;
}
