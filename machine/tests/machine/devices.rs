//! The E203's UART, interrupt controller and other peripherals.

use mulshift_machine::Stop;

use crate::support::{e203, halted, registers};

/// What the vendor's SDK does: route the pins, set the divisor, choose 8N1 and clear the FIFOs.
const START_UART: &str = "
    li s1, 0x10012000; lw t0, 0x1c(s1); li t1, 0x30000; or t0, t0, t1; sw t0, 0x1c(s1)
    li s0, 0x10013000; li t0, 0x80; sw t0, 12(s0); li t0, 29; sw t0, 0(s0); li t0, 1; sw t0, 4(s0)
    li t0, 3; sw t0, 12(s0); li t0, 0xc6; sw t0, 8(s0);";

#[test]
fn polling_firmware_echoes_and_then_awaits_input() {
    let mut machine = e203(&format!(
        "{START_UART}
        receive: lw t0, 0x14(s0); andi t0, t0, 1; beqz t0, receive; lw a0, 0(s0); beqz a0, end
        send: lw t0, 0x14(s0); andi t0, t0, 0x20; beqz t0, send
        xori a0, a0, 0x20; sb a0, 0(s0); j receive
        end: ebreak"
    ));
    machine.send_uart(&[b'a'; 5000]);
    assert_eq!(machine.run(u64::MAX), Ok(Stop::AwaitingInput));
    assert_eq!(machine.take_uart_output(), [b'A'; 5000]);
    machine.send_uart(b"bc\0");
    assert_eq!(machine.run(u64::MAX), Ok(Stop::Halted));
    assert_eq!(machine.take_uart_output(), b"BC");
}

#[test]
fn after_the_last_input_only_endless_polling_stops_the_run() {
    for (time_out, stop) in [
        ("li t0, 1", Stop::AwaitingInput),
        ("lw t0, 0(sp); addi t0, t0, 1; sw t0, 0(sp); srli t0, t0, 14; seqz t0, t0", Stop::Halted),
        ("csrr t0, mcycle; srli t0, t0, 18; seqz t0, t0", Stop::Halted),
        ("li t0, 0x0200bff8; lw t0, 0(t0); sltiu t0, t0, 300", Stop::Halted),
    ] {
        let mut machine = e203(&format!(
            "{START_UART} li sp, 0x90000000; poll: lw t0, 0x14(s0); {time_out}; bnez t0, poll; ebreak"
        ));
        assert_eq!(machine.run(u64::MAX), Ok(Stop::AwaitingInput));
        machine.close_uart();
        assert_eq!(machine.run(u64::MAX), Ok(stop), "{time_out}");
    }
}

#[test]
fn input_interrupts_through_the_plic() {
    let mut machine = e203(&format!(
        "{START_UART} la t0, handler; csrw mtvec, t0; li t1, 1; sw t1, 4(s0)
        li t0, 0x0c000000; sw t1, 12(t0); li t0, 0x0c002000; li t1, 8; sw t1, 0(t0)
        li s2, 0x0c200000; li t0, 0x800; csrw mie, t0; csrsi mstatus, 8
        sleep: wfi; j sleep
        handler: lw a1, 4(s2); csrr a2, mcause; lw a0, 0(s0); sw a0, 0(s0); sw a1, 4(s2); mret"
    ));
    assert_eq!(machine.run(u64::MAX), Ok(Stop::AwaitingInput));
    machine.send_uart(b"hello");
    assert_eq!(machine.run(u64::MAX), Ok(Stop::AwaitingInput));
    assert_eq!(machine.take_uart_output(), b"hello");
    assert_eq!(registers(&machine, ["a1", "a2"]), [3, 0x8000_000b]);
}

#[test]
fn other_peripherals_read_back_what_was_written() {
    let machine = halted(&format!(
        "{START_UART} li t0, 0x55; sb t0, 0x1d(s1); lw a0, 0x1c(s1); lbu a1, 0x1e(s1); ebreak"
    ));
    assert_eq!(registers(&machine, ["a0", "a1"]), [0x0003_5500, 3]);
}

#[test]
fn start_up_code_can_measure_the_clock() {
    let machine = halted(
        "li s0, 0x0200bff8; li t2, 1; first: lw t0, 0(s0); bltu t0, t2, first; csrr a1, mcycle
        li t2, 129; last: lw t0, 0(s0); bltu t0, t2, last; csrr a0, mcycle
        sub a0, a0, a1; slli a0, a0, 8; ebreak",
    );
    assert!(machine.register(10).abs_diff(33_000_000) < 3_000, "{} Hz", machine.register(10));
}
