//! Breakpoints, the cycle limit, the trace and the profile.

use mulshift_machine::{Profile, Stop};

use crate::support::{boot, e203, halted, program, target};

const CALLS: &str = "
    main: li s0, 3
    main_loop: jal square; addi s0, s0, -1; bnez s0, main_loop; ebreak
    square: mul a0, s0, s0; ret";

#[test]
fn breakpoints_stop_each_time_and_cost_no_cycles() {
    let target = target("scalar");
    let elf = program(&target, CALLS);
    let (mut machine, square) = (boot(&target, &elf), elf.symbol("square").unwrap().address);
    machine.add_breakpoint(square);
    for counter in [3, 2] {
        assert_eq!(machine.run(u64::MAX), Ok(Stop::Breakpoint));
        assert_eq!((machine.pc(), machine.register(8)), (square, counter));
    }
    machine.remove_breakpoint(square);
    for _ in 0..2 {
        assert_eq!(machine.run(u64::MAX), Ok(Stop::Halted));
        assert_eq!(machine.counters(), halted(CALLS).counters());
    }
}

#[test]
fn the_cycle_limit_is_exact_and_counts_from_now() {
    let mut machine = e203("spin: addi a0, a0, 1; j spin");
    for (granted, total) in [(0, 0), (5_000_001, 5_000_001), (3, 5_000_004)] {
        assert_eq!(machine.run(granted), Ok(Stop::CycleLimit));
        assert_eq!((machine.counters().cycles, machine.counters().instructions), (total, total));
    }
}

#[test]
fn a_trace_line_has_the_cycle_the_text_and_the_result() {
    let mut lines = Vec::new();
    // The word holds `c.li a0, 5` and `c.nop`.
    let mut machine = e203(".word 0x00014515; mul a0, a0, a0; ebreak");
    machine.run_traced(100, |step| lines.push(step.to_string())).unwrap();
    assert_eq!(
        lines,
        [
            "         0  80000000  4515      addi a0, zero, 5                  a0 = 0x00000005",
            "         1  80000002  0001      addi zero, zero, 0",
            "        18  80000004  02a50533  mul a0, a0, a0                    a0 = 0x00000019",
            "        19  80000008  00100073  ebreak",
        ]
    );
}

#[test]
fn the_profile_splits_all_cycles_among_functions() {
    let target = target("scalar");
    let mut elf = program(&target, CALLS);
    // With a size, `main` takes in the label of its loop.
    elf.symbols.iter_mut().find(|symbol| symbol.name == "main").unwrap().size = 20;
    let (mut machine, mut profile) = (boot(&target, &elf), Profile::default());
    machine.run_traced(1000, |step| profile.record(step)).unwrap();
    let functions = profile.by_function(machine.functions());
    let rows: Vec<_> =
        functions.iter().map(|row| (row.name.as_deref(), row.instructions, row.cycles)).collect();
    assert_eq!(rows, [(Some("square"), 6, 3 * (17 + 1)), (Some("main"), 10, 11)]);
    assert_eq!(machine.counters().cycles, 54 + 11);
}
