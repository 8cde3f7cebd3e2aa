//! The E203's CSRs, traps and interrupts.

use mulshift_machine::{Cause, Exception, Stop};

use crate::support::{e203, halted, registers};

/// Records the trap in s0 to s3 and halts.
const RECORDER: &str = "
    j start
    handler: csrr s0, mcause; csrr s1, mtval; csrr s2, mepc; csrr s3, mstatus; ebreak
    start: la t0, handler; csrw mtvec, t0;";
/// Asks for the timer's interrupt at tick `t1`.
const SET_TIMER: &str =
    "li t0, 0x02004000; sw t1, 0(t0); sw zero, 4(t0); li t0, 0x80; csrw mie, t0;";

#[test]
fn exceptions_set_the_trap_csrs() {
    for (instruction, cause, value) in [
        ("ecall", 11, 0),
        (".word 0xfe00707f", 2, 0xfe00_707f),
        (".word 0x0000007b", 2, 0x7b),
        ("lw a0, 2(sp)", 4, 0x9000_0002),
        ("lr.w a0, (a1)", 4, 0x9000_0001),
        ("sh a0, 1(sp)", 6, 0x9000_0001),
        ("amoadd.w a0, a0, (a1)", 6, 0x9000_0001),
        ("lw a0, 4(zero)", 5, 4),
        ("sw a0, 0(a2)", 7, 0x2000_0000),
        ("amoor.w a0, a0, (zero)", 7, 0),
    ] {
        let machine = halted(&format!(
            "{RECORDER} li sp, 0x90000000; addi a1, sp, 1; li a2, 0x20000000; li a0, 77
            csrsi mstatus, 8; la s4, here; here: {instruction}"
        ));
        let [here] = registers(&machine, ["s4"]);
        let recorded = registers(&machine, ["s0", "s1", "s2", "s3", "a0"]);
        assert_eq!(recorded, [cause, value, here, 0x1880, 77], "{instruction}");
    }
}

#[test]
fn the_dtcm_holds_no_code() {
    let machine = halted(&format!("{RECORDER} li a0, 0x90000000; jr a0"));
    assert_eq!(registers(&machine, ["s0", "s1"]), [1, 0x9000_0000]);
}

#[test]
fn csrs_keep_only_their_writable_bits() {
    for (csr, expected) in [
        ("mstatus", 0x1888),
        ("misa", 0x4000_1105),
        ("mie", 0x888),
        ("mip", 0),
        ("mepc", !1),
        ("mcause", 0x8000_000f),
        ("mscratch", !0),
        ("marchid", 0xe203),
        ("cycle", 0),
        ("0xbff", 7),
    ] {
        let machine = halted(&format!("li t0, -1; csrw {csr}, t0; csrr a0, {csr}; ebreak"));
        assert_eq!(machine.register(10), expected, "{csr}");
    }
}

#[test]
fn counters_can_be_written_and_stopped() {
    let machine = halted(
        "li t0, -2; csrw mcycle, t0; csrr a0, mcycle; csrr a1, mcycleh; csrr a2, mcycleh
        csrwi minstret, 5; csrr a3, minstret; csrwi 0xbff, 5
        csrr a4, mcycle; csrr a5, minstret; mul t0, t0, t0; csrr a6, mcycle; csrr a7, minstret; ebreak",
    );
    assert_eq!(registers(&machine, ["a0", "a1", "a2", "a3"]), [!1, 0, 1, 5]);
    assert_eq!(registers(&machine, ["a4", "a5"]), registers(&machine, ["a6", "a7"]));
}

#[test]
fn a_vendor_csr_turns_fusion_off() {
    let cycles = |off| {
        let source = format!("csrwi 0xbf0, {off}; mulh a0, a1, a2; mul a3, a1, a2; ebreak");
        halted(&source).counters().cycles
    };
    assert_eq!([cycles(0), cycles(1)], [1 + 17 + 1, 1 + 17 + 17]);
}

#[test]
fn the_timer_interrupts_a_busy_loop_at_the_same_cycle_on_both_paths() {
    let source = format!(
        "{RECORDER} li t1, 100; {SET_TIMER} csrsi mstatus, 8; spin: addi a0, a0, 1; mul a1, a0, a0; j spin"
    );
    let (fast, mut stepped) = (halted(&source), e203(&source));
    assert_eq!(stepped.run_traced(1_000_000, |_| {}), Ok(Stop::Halted));
    assert_eq!(registers(&fast, ["s0"]), [0x8000_0007]);
    assert_eq!(fast.counters(), stepped.counters());
    assert_eq!(registers(&fast, ["a0", "s2"]), registers(&stepped, ["a0", "s2"]));
    let due = 100 * 33_000_000 / 32_768;
    assert!((due..due + 30).contains(&fast.counters().cycles));
}

#[test]
fn wfi_skips_ahead_and_can_be_resumed() {
    // An hour on the real-time clock, with the interrupt enabled but masked.
    let mut machine = e203(&format!(
        "li t1, {}; {SET_TIMER} wfi; csrr a1, mip; li t0, 0x0200bff8; lw a0, 0(t0); ebreak",
        3600 * 32_768
    ));
    assert_eq!(machine.run(1_000_000), Ok(Stop::CycleLimit));
    assert_eq!(machine.counters().cycles, 1_000_000);
    assert_eq!(machine.run(u64::MAX), Ok(Stop::Halted));
    assert_eq!(registers(&machine, ["a0", "a1"]), [3600 * 32_768, 0x80]);
    assert!(machine.counters().instructions < 20);
}

#[test]
fn the_software_interrupt_comes_before_the_timer() {
    let machine = halted(&format!(
        "{RECORDER} li t1, 0; {SET_TIMER} csrsi mie, 8; li t0, 0x02000000; li t1, 1; sw t1, 0(t0)
        la s4, here; csrsi mstatus, 8; here: nop"
    ));
    assert_eq!(registers(&machine, ["s0", "s2"]), [0x8000_0003, registers(&machine, ["s4"])[0]]);
}

#[test]
fn waiting_for_nothing_is_idle() {
    for source in [
        "end: j end",
        "nop; end: beqz zero, end",
        "la t0, end; end: jr t0",
        "wfi",
        "li t0, 0x80; csrw mie, t0; wfi",
    ] {
        assert_eq!(e203(source).run(u64::MAX), Ok(Stop::Idle), "{source}");
    }
}

#[test]
fn a_trap_without_a_handler_names_the_place_and_the_cause() {
    let fault = e203("nop; parse: nop; lw a0, 1(zero)").run(u64::MAX).unwrap_err();
    assert_eq!(
        fault.to_string(),
        "firmware fault at pc 0x80000008 (parse+0x4): misaligned load from 0x00000001"
    );
    let fault =
        e203(&format!("li t1, 0; {SET_TIMER} csrsi mstatus, 8; nop")).run(1000).unwrap_err();
    assert_eq!(fault.cause, Cause::Interrupt(7));
}

#[test]
fn a_handler_that_gives_up_or_breaks_reports_the_first_trap() {
    for handler in ["j handler", ".word 0", "nop; sw ra, 0(zero)", "nop; ecall"] {
        let source =
            format!("la t0, handler; csrw mtvec, t0; bug: lw a0, 2(zero); handler: {handler}");
        let fault = e203(&source).run(u64::MAX).unwrap_err();
        assert_eq!(fault.symbol.as_deref(), Some("bug"), "{handler}");
        assert_eq!(fault.cause, Cause::Trap(Exception::LoadMisaligned(2)), "{handler}");
    }
}
