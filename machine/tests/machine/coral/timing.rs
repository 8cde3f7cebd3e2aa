//! The timing model, against the published runs and the costs that it is built from.

use mulshift_machine::{Activity, Work};

use super::rig::{DTCM, EXTERNAL, Rig, configure};

/// The published stream kernel: eight single loads and a multiply in each step.
pub fn stream(operands: u32, steps: u64, tk: usize) -> u64 {
    let loads: String =
        (0..8).map(|i| format!("vle8.v v{}, (a1); addi a1, a1, 16\n", 8 + 2 * i)).collect();
    Rig::new().cycles(&format!(
        "{} li a1, {operands}; li a2, {steps}
         step: {loads} vtmms.tvv mt0, v8, v16; addi a2, a2, -1; bnez a2, step",
        configure(8, true, [16, 16, tk])
    ))
}

/// The published burst kernel: multiplies into one tile. Gives the cycles in all, and those from
/// the first multiply's start to the end.
pub fn burst(multiplies: u64) -> (u64, u64) {
    let mut rig = Rig::new();
    rig.machine.record_timeline();
    let total = rig.cycles(&format!(
        "{} li a2, {multiplies}; step: vtmms.tvv mt0, v8, v16; addi a2, a2, -1; bnez a2, step",
        configure(8, true, [16, 16, 4])
    ));
    (total, rig.machine.counters().cycles - rig.machine.take_timeline()[0].start)
}

/// What each further copy of `code` costs after `setup`.
fn throughput(setup: &str, code: &str) -> f64 {
    let cycles =
        |copies| Rig::new().cycles(&format!("{setup}\n{}", format!("{code}\n").repeat(copies)));
    (cycles(72) - cycles(24)) as f64 / 48.0
}

#[test]
fn steps_take_the_published_cycles() {
    for tk in [1, 4] {
        assert_eq!(stream(DTCM, 50, tk) - stream(DTCM, 10, tk), 40 * 24);
    }
    assert_eq!(stream(EXTERNAL, 50, 4) - stream(EXTERNAL, 10, 4), 40 * 56);
    assert_eq!(burst(50).0 - burst(10).0, 40 * 4);
    assert_eq!(burst(10).1, 10 * 4 + 8);
}

#[test]
fn scalar_instructions_cost_what_the_manual_says() {
    let setup = format!("li a1, {DTCM}; li a2, -1; li a3, 3");
    for (code, cycles) in [
        ("addi a0, a1, 1", 0.25),
        ("addi a0, a0, 1", 1.0),
        ("mul a0, a0, a0", 2.0),
        ("divu a0, a2, a3", 34.0),
        ("div a0, a2, a3", 4.0),
        ("lw a0, 0(a1)", 3.0),
        ("lw a0, 0(a1); add a1, a1, a0", 5.0),
        ("sw a0, 0(a1)", 2.0),
        ("fadd.s f0, f0, f1", 2.0),
        (".word 0x00001263 # bne x0, x0, +4: predicted", 1.0),
        (".word 0x00000463, 0 # beq x0, x0, +8: missed", 5.0),
    ] {
        assert_eq!(throughput(&setup, code), cycles, "{code}");
    }
}

#[test]
fn vector_instructions_cost_what_the_manual_says() {
    let setup = format!("li a1, {DTCM}; addi a2, a1, 4; li a3, 8; vsetvli a0, x0, e32, m4, ta, ma");
    for (code, cycles) in [
        ("vl8r.v v8, (a1)", 10.0),
        ("vs8r.v v8, (a2)", 11.0),
        ("vlse32.v v8, (a1), a3", 10.0),
        ("vluxei32.v v8, (a1), v16", 3.0),
        ("vadd.vv v8, v16, v24", 2.0),
        ("vadd.vv v8, v8, v24", 3.0),
        ("vadd.vv v8, v16, v24; vmul.vv v4, v16, v24", 8.0 / 3.0),
    ] {
        assert_eq!(throughput(&setup, code), cycles, "{code}");
    }
}

#[test]
fn matrix_instructions_cost_what_the_manual_says() {
    let (one, two) = ("vtfmm.tvv mt0, v8, v16", "vtfmm.tvv mt0, v8, v16; vtfmm.tvv mt4, v8, v16");
    for (tm, code, cycles) in [
        (16, two, 8.0),
        (4, two, 4.0),
        (4, one, 4.0),
        (16, "vtzero mt0", 4.0),
        (16, "vtmv.v.t v8, x0", 4.0),
        (16, "vtse32 x0, (a1)", 6.0),
        (16, "vtfmm.tvv mt0, v8, v16; vtmv.v.t v4, x0", 16.0),
    ] {
        let setup = format!("li a1, {DTCM}; {}", configure(32, false, [tm, 16, 1]));
        assert_eq!(throughput(&setup, code), cycles, "{code} with tm {tm}");
    }
}

#[test]
fn activity_and_the_timeline_agree() {
    let mut rig = Rig::new();
    rig.machine.record_timeline();
    let configure = configure(8, true, [16, 10, 3]);
    rig.run(&format!(
        "{configure} li a1, {DTCM}; vl8r.v v8, (a1); vtmms.tvv mt0, v8, v9; vtse32 x0, (a1)"
    ));
    let expected = Activity { load: 10, compute: 4, store: 5, macs: 480, instructions: 3 };
    assert_eq!(rig.machine.counters().accelerator, expected);
    let spans = rig.machine.take_timeline();
    let relative: Vec<_> =
        spans.iter().map(|s| (s.work, s.start - spans[0].start, s.end - spans[0].start)).collect();
    assert_eq!(relative, [(Work::Load, 0, 10), (Work::Compute, 10, 14), (Work::Store, 22, 27)]);
}

/// Divisions and loads of varying cost make more transitions than the clock keeps.
#[test]
fn time_is_the_same_when_the_clock_forgets() {
    let source = format!(
        "li s0, 20000; li a0, 1; li a2, 747796405; li s1, {EXTERNAL}
         round: mul a0, a0, a2; addi a0, a0, 1; srli t0, a0, 25; vsetvli x0, t0, e8, m8, ta, ma
         vle8.v v8, (s1); srl t1, a2, t0; divu t1, t1, a2; addi s0, s0, -1; bnez s0, round"
    );
    let mut worked_out = Rig::new();
    worked_out.machine.record_timeline();
    assert_eq!(
        Rig::new().run(&source).machine.counters(),
        worked_out.run(&source).machine.counters()
    );
    assert_eq!(worked_out.machine.take_timeline().len(), 20_000);
}
