//! Programs whose results were measured on the E203's RTL.

use std::fs;
use std::path::Path;

use mulshift_hardware::Target;
use mulshift_machine::{Elf, Machine, Stop};

const MINSTRET: u16 = 0xb02;

/// Runs every program, and compares its row of `results.tsv`.
fn check(run: impl Fn(&mut Machine) -> Stop) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machine/fixtures/e203");
    let results = fs::read_to_string(folder.join("results.tsv")).unwrap();
    let expected: Vec<&str> = results.lines().skip(1).collect();
    assert_eq!(expected.len(), 18);
    let measure = |row: &&str| {
        let name = row.split('\t').next().unwrap();
        let mut machine = Machine::new(&Target::load("scalar").unwrap()).unwrap();
        machine.load(&Elf::parse(&fs::read(folder.join(name)).unwrap()).unwrap()).unwrap();
        assert_eq!(run(&mut machine), Stop::Halted, "{name}");
        let (a0, counters) = (machine.register(10), machine.counters());
        let minstret = machine.csr(MINSTRET).unwrap();
        format!("{name}\t{a0:#010x}\t{}\t{}\t{minstret}", counters.instructions, counters.cycles)
    };
    assert_eq!(expected.iter().map(measure).collect::<Vec<_>>(), expected);
}

#[test]
fn a_plain_run_equals_the_rtl() {
    check(|machine| machine.run(10_000_000).unwrap());
}

#[test]
fn a_traced_run_equals_the_rtl() {
    check(|machine| machine.run_traced(10_000_000, |_| {}).unwrap());
}

#[test]
fn a_run_in_slices_equals_the_rtl() {
    check(|machine| {
        let mut stops = (0..10_000).map(|slice| machine.run(1 + slice * 37 % 3001).unwrap());
        stops.find(|&stop| stop != Stop::CycleLimit).unwrap()
    });
}
