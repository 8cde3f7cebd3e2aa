//! The figures of the specification, and the counters and timeline that break them down.

use mulshift_machine::{Activity, Machine, Work};

use super::{run, run_fast, target};

/// Cycles that one more run of `text` adds.
fn period(depth: usize, text: &str) -> u64 {
    let cycles = |times| {
        let wait = if depth > 0 { "swait" } else { "" };
        let text =
            format!("li a1, 32; li a2, 0x01000020\n{}{wait}", format!("{text}\n").repeat(times));
        run_fast(&target(32, 32, 32, depth), &text, &[]).unwrap().counters().cycles
    };
    cycles(9) - cycles(8)
}

#[test]
fn blocking_instructions_take_their_words_and_a_constant() {
    assert_eq!(period(0, "sparam a1"), 2);
    assert_eq!(period(0, "lybuf s0"), 32 + 2);
    assert_eq!(period(0, "lwbuf s0, a1"), 256 + 2);
    assert_eq!(period(0, "matmul s0, a1"), 256 + 32 + 32 + 2);
    assert_eq!(period(0, "sybuf s0, a1"), 256 + 4);
}

#[test]
fn arithmetic_runs_during_an_instruction_and_loads_wait_for_it() {
    assert_eq!(period(0, "lybuf s0; mul a3, a3, a3"), 32 + 2);
    assert_eq!(period(0, "lybuf s0; lw a3, 0(s0)"), 32 + 2 + 1);
}

#[test]
fn the_queue_keeps_the_bus_busy_until_a_store_needs_the_array_drained() {
    assert_eq!(period(4, "lwbuf s0, a1; matmul s0, a1"), 256 + 256);
    assert_eq!(period(4, "lwbuf s0, a1; matmul s0, a2"), 256 + 8);
    assert_eq!(period(4, "matmul s0, a2; sybuf s0, a2"), 8 + 8 + 32 + 32 + 3);
}

#[test]
fn the_timeline_adds_up_to_the_counters_and_shows_the_overlap() {
    let target = target(32, 32, 32, 4);
    let mut machine = Machine::new(&target).unwrap();
    machine.record_timeline();
    let text = "li a1, 32; matmul s0, a1; lwbuf s0, a1; sybuf s0, a1; swait";
    let mut machine = run(machine, &target, text, &[]).unwrap();
    let spans: Vec<_> =
        machine.take_timeline().iter().map(|s| (s.mnemonic, s.work, s.start..s.end)).collect();
    assert_eq!(
        spans,
        [
            ("matmul", Work::Load, 3..259),
            ("matmul", Work::Compute, 12..324),
            ("lwbuf", Work::Load, 259..515),
            ("sybuf", Work::Store, 517..773),
        ]
    );
    let expected = Activity { load: 512, compute: 312, store: 256, macs: 32_768, instructions: 4 };
    assert_eq!(machine.counters().accelerator, expected);
}
