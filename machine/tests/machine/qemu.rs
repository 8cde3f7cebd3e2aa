//! Runs one program on a machine and under `qemu-riscv32`, and compares what it leaves in memory.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use mulshift_hardware::asm::assemble;
use mulshift_hardware::{Target, isa::Isa};
use mulshift_machine::{Elf, Stop};

use crate::support::{boot, elf_file, segment};

/// Asserts that [`run_on_both`] leaves the same bytes on both.
pub fn assert_same_as_qemu(target: &Target, cpu: &str, code: &[u8], data: &[u8], name: &str) {
    let [ours, theirs] = run_on_both(target, cpu, code, data, name);
    for (index, (ours, theirs)) in ours.chunks(4).zip(theirs.chunks(4)).enumerate() {
        assert_eq!(ours, theirs, "{name}: ours and QEMU's word at offset {:#x}", 4 * index);
    }
}

/// Runs `code` from the start of the ITCM until it falls off its end, with `data` at the start of
/// the DTCM, and returns what our machine and QEMU leave there. `cpu` is QEMU's `-cpu` option.
/// The code must set every register that it reads, and store those that it wants compared.
pub fn run_on_both(
    target: &Target,
    cpu: &str,
    code: &[u8],
    data: &[u8],
    name: &str,
) -> [Vec<u8>; 2] {
    let (entry, base, len) = (target.itcm.base, target.dtcm.base, data.len());
    let print_and_exit = format!(
        "li a0, 1; li a1, {base}; li a2, {len}; li a7, 64; ecall; li a0, 0; li a7, 93; ecall"
    );
    let ending = assemble(&print_and_exit, &Isa::new(target)).unwrap().bytes;
    let segments = vec![segment(entry, [code, &ending].concat()), segment(base, data.to_vec())];
    let elf = Elf { entry, segments, ..Elf::default() };

    let mut machine = boot(target, &elf);
    machine.add_breakpoint(entry + code.len() as u32);
    assert_eq!(machine.run(100_000_000), Ok(Stop::Breakpoint), "{name}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program.elf");
    fs::write(&path, elf_file(&elf)).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
    let qemu = Command::new("qemu-riscv32").args(["-cpu", cpu]).arg(&path).output();
    let qemu = qemu.expect("qemu-riscv32 is installed");
    assert!(qemu.status.success() && qemu.stdout.len() == len, "{name}: QEMU: {}", qemu.status);
    [machine.read(base, len).unwrap().to_vec(), qemu.stdout]
}
