//! What a compiler makes of plain C for Coral.

use std::{fs, path::Path, process::Command};

use mulshift_hardware::Target;
use mulshift_machine::{Elf, Stop};

use super::rig::A0;
use crate::support::boot;

/// Builds the vector benchmark with few rounds.
fn build(flags: &[&str], output: &Path) {
    let status = Command::new("clang-19")
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/programs"))
        .args([
            "--target=riscv32",
            "-march=rv32imf_zbb_zve32f_zvl128b",
            "-mabi=ilp32",
            "-DROUNDS=20",
        ])
        .args(["-ffreestanding", "-nostdlib", "-fuse-ld=lld", "-Tcoral.ld", "start.S", "vector.c"])
        .args(flags)
        .arg("-o")
        .arg(output)
        .status();
    assert!(status.expect("clang-19 is installed").success());
}

#[test]
#[ignore = "needs clang-19, lld-19 and qemu-riscv32"]
fn vectorised_c_gives_the_result_of_scalar_c_and_of_qemu() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vector.elf");
    build(&["-O3", "-DQEMU", "-Wl,--defsym=CODE=0x10000"], &path);
    let qemu = Command::new("qemu-riscv32")
        .args(["-cpu", "rv32,Zve32f=true,vlen=128,elen=32"])
        .arg(&path)
        .output();
    let expected = qemu.expect("qemu-riscv32 is installed").stdout;

    let lmul = |registers| ["-O2", "-mllvm", registers];
    for (options, vectorised) in [
        (&["-O1"][..], false),
        (&["-O3"], true),
        (&["-O3", "-mrvv-vector-bits=zvl"], true),
        (&lmul("-riscv-v-register-bit-width-lmul=1"), true),
        (&lmul("-riscv-v-register-bit-width-lmul=8"), true),
    ] {
        build(&[options, &["-DCORAL", "-Wl,--defsym=CODE=0"]].concat(), &path);
        let elf = Elf::parse(&fs::read(&path).unwrap()).unwrap();
        let mut machine = boot(&Target::load("zvt").unwrap(), &elf);
        assert_eq!(machine.run(100_000_000), Ok(Stop::Halted), "{options:?}");
        assert_eq!(machine.register(A0).to_le_bytes()[..], expected, "{options:?}");
        assert_eq!(machine.counters().accelerator.instructions > 10_000, vectorised, "{options:?}");
    }
}
