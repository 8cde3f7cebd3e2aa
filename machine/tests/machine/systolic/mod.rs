//! The systolic coprocessor: what it computes, how long it takes, and that its three levels agree.

mod clocked;
mod foreign_rtl;
mod instructions;
mod own_rtl;
mod programs;
mod timing;

use mulshift_hardware::asm::assemble;
use mulshift_hardware::isa::Isa;
use mulshift_hardware::{Systolic, Target};
use mulshift_machine::{Fault, Machine, Stop};

const DTCM: u32 = 0x9000_0000;

fn target(rows: usize, columns: usize, batch: usize, queue_depth: usize) -> Target {
    let mut target = Target::load("systolic").unwrap();
    let array = array(&mut target);
    *array = Systolic { rows, columns, batch, queue_depth, ..*array };
    target
}

fn array(target: &mut Target) -> &mut Systolic {
    target.systolic.as_mut().unwrap()
}

/// Runs assembly text to its end, with `data` at the start of the DTCM and that address in s0.
fn run(mut machine: Machine, target: &Target, text: &str, data: &[u8]) -> Result<Machine, Fault> {
    let code = assemble(&format!("{text}\nebreak"), &Isa::new(target)).unwrap();
    machine.write(target.itcm.base, &code.bytes).unwrap();
    machine.write(DTCM, data).unwrap();
    machine.set_register(8, DTCM);
    assert_eq!(machine.run(100_000_000)?, Stop::Halted);
    Ok(machine)
}

fn run_fast(target: &Target, text: &str, data: &[u8]) -> Result<Machine, Fault> {
    run(Machine::new(target).unwrap(), target, text, data)
}
