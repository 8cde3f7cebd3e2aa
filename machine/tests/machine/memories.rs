//! Memory sizes, flash, changing code, guards and unwritten bytes.

use mulshift_machine::{Access, AccessError, Cause, Exception, Machine, SetupError, Stop};

use crate::support::{boot, e203, halted, program, registers, segment, target};

const DTCM: u32 = 0x9000_0000;
const FLASH: u32 = 0x2040_0000;

/// An E203 with the stock 64 KiB DTCM.
fn stock(source: &str) -> Machine {
    let mut target = target("scalar");
    target.dtcm.size = 64 << 10;
    boot(&target, &program(&target, source))
}

#[test]
fn a_probe_past_the_dtcm_reads_zero_and_is_noted() {
    let mut machine = stock("li a1, 0x9001fffc; li a0, 5; sw a0, 0(a1); lw a0, 0(a1); ebreak");
    assert_eq!(machine.run(100), Ok(Stop::Halted));
    assert_eq!(machine.register(10), 0);
    let strays = machine.strays().unwrap();
    assert_eq!((strays.count, strays.access, strays.address), (2, Access::Write, 0x9001_fffc));
}

#[test]
fn using_memory_past_the_dtcm_is_a_fault_unless_tolerated() {
    let source = "li a0, 0x90000000; li a1, 0x90020000
        clear: sw zero, 0(a0); addi a0, a0, 4; bne a0, a1, clear; ebreak";
    let fault = stock(source).run(u64::MAX).unwrap_err();
    assert_eq!((&fault.cause, fault.symbol.as_deref()), (&Cause::Strayed, Some("clear")));
    let text = fault.to_string();
    assert!(text.contains("write at 0x90010000") && text.contains("64 KiB"), "{text}");

    let mut machine = stock(source);
    machine.tolerate_strays(u64::MAX);
    assert_eq!(machine.run(u64::MAX), Ok(Stop::Halted));
    assert_eq!(machine.strays().unwrap().count, 16_384);
}

#[test]
fn a_crash_on_a_missing_stack_mentions_it() {
    let source = "li sp, 0x90020000; jal main; main: sw ra, -4(sp); lw ra, -4(sp); ret";
    let fault = stock(source).run(100).unwrap_err();
    assert_eq!(fault.cause, Cause::Trap(Exception::InstructionAccess(0)));
    assert_eq!(fault.strays.unwrap().address, 0x9001_fffc);
}

#[test]
fn code_boots_from_flash_and_copies_itself_to_the_itcm() {
    let target = target("scalar");
    let mut elf = program(
        &target,
        "la a0, main; la a1, end; li a2, 0x80000000; mv ra, a2
        copy: lw t0, 0(a0); sw t0, 0(a2); addi a0, a0, 4; addi a2, a2, 4; bne a0, a1, copy
        fence.i; ret
        main: auipc a0, 0; lw a1, 1024(a1); ebreak; end:",
    );
    (elf.entry, elf.segments[0].load_address) = (FLASH, FLASH);
    let mut machine = boot(&target, &elf);
    assert_eq!(machine.run(1000), Ok(Stop::Halted));
    assert_eq!(registers(&machine, ["a0", "a1"]), [0x8000_0000, u32::MAX]);
}

#[test]
fn changed_code_runs_in_its_new_form() {
    // Each pass adds one to the immediate of the `addi` that it has just run.
    let mut machine = halted(
        "li t2, 100; la t0, patched; li t3, 0x100000
        patched: addi a0, a0, 1
        lw t1, 0(t0); add t1, t1, t3; sw t1, 0(t0); fence.i; addi t2, t2, -1; bnez t2, patched; ebreak",
    );
    assert_eq!(machine.register(10), 5050);

    let replacement = program(&target("scalar"), "li a0, 7; ebreak");
    machine.write(replacement.entry, &replacement.segments[0].bytes).unwrap();
    machine.set_pc(replacement.entry);
    assert_eq!((machine.run(1000), machine.register(10)), (Ok(Stop::Halted), 7));
}

#[test]
fn a_guard_stops_the_first_access_that_touches_it() {
    for (instruction, access) in [("sw a0", Access::Write), ("lw a1", Access::Read)] {
        let mut machine =
            e203(&format!("li a0, {DTCM}; next: {instruction}, 0(a0); addi a0, a0, 4; j next"));
        machine.add_guard(DTCM + 4003, 16).unwrap();
        let fault = machine.run(u64::MAX).unwrap_err();
        assert_eq!(fault.cause, Cause::Memory(AccessError::Guarded(access, DTCM + 4003)));
        assert_eq!(machine.read(DTCM + 4000, 4).unwrap(), [0; 4]);
    }
}

#[test]
fn reading_unwritten_memory_can_be_a_fault() {
    let target = target("scalar");
    let mut elf = program(
        &target,
        &format!(
            "li a0, {DTCM}; sw a0, 8(a0); sh a0, 12(a0); next: lw a1, 0(a0); addi a0, a0, 4; j next"
        ),
    );
    elf.segments.push(segment(DTCM, vec![1; 4]));
    let mut machine = Machine::new(&target).unwrap();
    machine.check_unwritten_reads();
    machine.load(&elf).unwrap();
    machine.write(DTCM + 4, &[2; 4]).unwrap();
    let fault = machine.run(u64::MAX).unwrap_err();
    assert_eq!(fault.cause, Cause::Memory(AccessError::Unwritten(DTCM + 14)));
}

#[test]
fn memory_can_be_added_beside_the_others() {
    let mut machine = e203("li a1, 0xa0000000; sw a1, 4(a1); lw a0, 4(a1); ebreak");
    machine.add_memory(0xa000_0000, 4096).unwrap();
    assert_eq!((machine.run(100), machine.register(10)), (Ok(Stop::Halted), 0xa000_0000));
    for (base, size) in [(DTCM - 4, 8), (0xa000_0ffc, 4), (0xffff_0000, 0x2_0000)] {
        assert!(matches!(machine.add_memory(base, size), Err(SetupError::Overlap { .. })));
    }
    assert_eq!(machine.add_memory(0x4000_0000, 1 << 30), Err(SetupError::TooLarge(1 << 30)));
    assert!(machine.read(DTCM + (128 << 10) - 2, 4).is_err());
    assert!(machine.read(DTCM + 4, usize::MAX).is_err());
}
