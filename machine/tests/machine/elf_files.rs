//! Reading and loading ELF files, good and bad.

use std::fs;
use std::process::Command;

use mulshift_machine::{Elf, ElfError, Machine, SetupError, Stop};

use crate::support::{boot, elf_file, program, segment, target};

const SAMPLE: &[u8] = include_bytes!("fixtures/e203/switch.elf");

#[test]
fn foreign_files_are_named() {
    for (offset, byte, expected) in [
        (1, b'!', "not an ELF file"),
        (4, 2, "a 64-bit ELF file"),
        (5, 2, "a big-endian ELF file"),
        (18, 40, "an ELF file for Arm, not for RISC-V"),
        (44, 0, "the ELF file has nothing to load"),
    ] {
        let mut file = SAMPLE.to_vec();
        file[offset] = byte;
        let message = Elf::parse(&file).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for len in 4..SAMPLE.len() {
        assert!(matches!(Elf::parse(&SAMPLE[..len]), Err(ElfError::Corrupt(_))), "{len} bytes");
    }
}

#[test]
fn a_changed_byte_ends_in_an_error_or_a_stop() {
    let target = target("scalar");
    let (mut refused, mut halted) = (0, 0);
    for (offset, byte) in (0..SAMPLE.len()).flat_map(|offset| [(offset, 0x7f), (offset, 0xff)]) {
        let mut file = SAMPLE.to_vec();
        file[offset] = byte;
        let mut machine = Machine::new(&target).unwrap();
        match Elf::parse(&file).ok().and_then(|elf| machine.load(&elf).ok()) {
            Some(()) => halted += usize::from(machine.run(100_000) == Ok(Stop::Halted)),
            None => refused += 1,
        }
    }
    assert!(refused > 50 && halted > 50, "{refused} refused, {halted} halted");
}

#[test]
fn segments_go_to_their_load_address() {
    let target = target("scalar");
    let mut elf = program(&target, "ebreak");
    elf.segments.push(segment(0x9000_0000, vec![1, 2, 3]));
    elf.segments[1].load_address = 0x8000_1000;
    let elf = Elf::parse(&elf_file(&elf)).unwrap();
    assert_eq!(elf.bytes_at(0x9000_0001, 2), Some(&[2, 3][..]));
    let machine = boot(&target, &elf);
    assert_eq!(machine.read(0x8000_1000, 3).unwrap(), [1, 2, 3]);
    assert_eq!(machine.read(0x9000_0000, 3).unwrap(), [0, 0, 0]);
}

#[test]
fn a_program_for_another_memory_map_is_refused() {
    let target = target("scalar");
    let mut elf = program(&target, "ebreak");
    elf.entry = 0x9000_0000;
    let mut machine = Machine::new(&target).unwrap();
    assert!(matches!(machine.load(&elf), Err(SetupError::Entry { entry: 0x9000_0000, .. })));
    elf.segments.push(segment(0x9001_fff0, vec![0; 17]));
    let message = machine.load(&elf).unwrap_err().to_string();
    assert!(message.contains("17 bytes at 0x9001fff0"), "{message}");
    assert!(message.contains("DTCM: 128 KiB at 0x90000000"), "{message}");
}

#[test]
fn a_portable_target_has_no_machine() {
    assert!(matches!(Machine::new(&target("portable")), Err(SetupError::NoMachine(_))));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn a_program_linked_without_a_script_runs_and_has_its_symbols() {
    let folder = tempfile::tempdir().unwrap();
    let source = "int table[3] = {1, 2, 3};
        __attribute__((noipa)) static int peek(int *at) { return *at; }
        void _start(void) { peek(table + 1); peek((int *)6); }";
    fs::write(folder.path().join("main.c"), source).unwrap();
    let flags =
        "-march=rv32imac -mabi=ilp32 -O2 -nostdlib -mno-relax -Ttext=0x80000000 -Tdata=0x90000000";
    let mut gcc = Command::new("riscv64-unknown-elf-gcc");
    assert!(
        gcc.current_dir(&folder).args(flags.split(' ')).arg("main.c").status().unwrap().success()
    );

    let elf = Elf::parse(&fs::read(folder.path().join("a.out")).unwrap()).unwrap();
    assert_eq!(elf.symbol("table").unwrap().range(), 0x9000_0000..0x9000_000c);
    let mut machine = boot(&target("scalar"), &elf);
    machine.set_register(2, 0x9002_0000);
    assert_eq!(machine.run(1000).unwrap_err().symbol.as_deref(), Some("peek"));
}
