//! The core's side of the NICE port, against a coprocessor with fixed delays.

use mulshift_machine::{
    Activity, Cause, Coprocessor, CoprocessorError, Machine, Memory, Request, Response, Stop,
};

use crate::support::{program, target};

/// `a0 = a1 + a2`, and the same without a destination.
const SUM: &str = ".word 0x00c5f50b";
const QUIET: &str = ".word 0x00c5b50b";

/// Accepts only when idle, answers `latency` cycles later, and holds up memory until then.
struct Adder {
    latency: u64,
    idle: u64,
}

impl Coprocessor for Adder {
    fn issue(
        &mut self,
        request: Request,
        offered: u64,
        _: &mut Memory,
    ) -> Result<Response, CoprocessorError> {
        if request.word >> 25 != 0 {
            return Err(CoprocessorError::UnknownInstruction(request.word));
        }
        let accepted = offered.max(self.idle);
        self.idle = accepted + self.latency + 1;
        Ok(Response { accepted, responded: self.idle - 1, value: request.rs1 + request.rs2 })
    }

    fn memory_free(&mut self, cycle: u64, _: &mut Memory) -> Result<u64, CoprocessorError> {
        Ok(cycle.max(self.idle))
    }

    fn idle_from(&self) -> Option<u64> {
        Some(self.idle)
    }

    fn activity(&self) -> Activity {
        Activity::default()
    }
}

fn machine(latency: u64, source: &str) -> Machine {
    let target = target("scalar");
    let mut machine =
        Machine::with_coprocessor(&target, Box::new(Adder { latency, idle: 0 })).unwrap();
    machine.load(&program(&target, source)).unwrap();
    for (register, value) in [(1, 0x8000_0008), (2, 0x9000_0000), (11, 40), (12, 2)] {
        machine.set_register(register, value);
    }
    machine
}

#[test]
fn only_some_instructions_wait_for_the_response() {
    for (latency, next, commit) in [
        (10, "addi t0, t0, 1", 1),
        (10, "ret", 1),
        (10, "addi t0, a0, 1", 11),
        (10, "li a0, 1", 11),
        (10, "lw t0, 0(sp)", 11),
        (10, "csrr t0, mcycle", 11),
        (10, "fence", 11),
        (10, QUIET, 11),
        // The response takes the write port in the cycle that the `addi` wants it.
        (1, "addi t0, t0, 1", 2),
        (1, QUIET, 2),
    ] {
        let mut commits = Vec::new();
        let mut machine = machine(latency, &format!("{SUM}; {next}; ebreak"));
        machine.run_traced(100, |step| commits.push(step.cycle)).unwrap();
        assert_eq!(commits[..2], [0, commit], "{next}");
    }
}

#[test]
fn rd_is_written_only_with_xd_and_a_halt_waits() {
    for (instruction, a0) in [(SUM, 42), (QUIET, 0)] {
        let mut machine = machine(10, &format!("{instruction}; ebreak"));
        assert_eq!(machine.run(100), Ok(Stop::Halted));
        assert_eq!((machine.register(10), machine.counters().cycles), (a0, 11));
        assert_eq!(machine.coprocessor_mut::<Adder>().unwrap().idle, 11);
    }
}

#[test]
fn a_refusal_is_a_fault_at_that_instruction() {
    let fault = machine(1, "nop; .word 0xfe00000b").run(100).unwrap_err();
    let cause = Cause::Coprocessor(CoprocessorError::UnknownInstruction(0xfe00_000b));
    assert_eq!((fault.pc, fault.cause), (0x8000_0004, cause));
}
