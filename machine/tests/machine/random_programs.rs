//! Random programs: the core against QEMU, and the fast path against stepping.

use mulshift_machine::{Elf, Machine, Stop};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::generator::{DATA_BYTES, Generator};
use crate::support::{boot, program, segment, target};

#[cfg(unix)]
#[test]
#[ignore = "needs qemu-riscv32"]
fn integer_instructions_equal_qemu() {
    // RV32IMAC on the E203, and RV32IM with Zbb on Coral, whose ITCM is small.
    for (name, seeds, pieces) in [("scalar", 200, 1500), ("zvt", 200, 100)] {
        let target = target(name);
        let mut generator = Generator::new(&target, false);
        for seed in 0..seeds {
            let (code, data) = generator.program(seed, pieces);
            let name = format!("{name}, seed {seed}");
            crate::qemu::assert_same_as_qemu(&target, "rv32,zbb=true", &code, &data, &name);
        }
    }
}

#[test]
fn arbitrary_words_run_alike_on_both_paths() {
    let target = target("scalar");
    let skip = "la t0, handler; csrw mtvec, t0; j words
        handler: csrr t0, mepc; addi t0, t0, 2; csrw mepc, t0; mret; words:";
    let mut executed = 0;
    for seed in 0..300 {
        let mut rng = Pcg32::seed_from_u64(seed);
        let mut elf = program(&target, skip);
        elf.segments[0].bytes.extend((0..4096).map(|_| rng.random::<u8>()));
        let bases = [0x0200_4000, 0x0200_bff8, 0x1001_3000, 0x8000_0100, 0x9000_0400, 0x9001_fffc];
        let mut machines = [boot(&target, &elf), boot(&target, &elf)];
        for number in 1..32 {
            let value = bases[rng.random_range(0..bases.len())];
            machines.iter_mut().for_each(|machine| machine.set_register(number, value));
        }
        let [fast, stepped] = &mut machines;
        let end = fast.run(20_000);
        assert_eq!(end, stepped.run_traced(20_000, |_| {}), "seed {seed}");
        assert_eq!((fast.pc(), fast.counters()), (stepped.pc(), stepped.counters()), "seed {seed}");
        executed += fast.counters().instructions;
    }
    assert!(executed > 100_000, "{executed}");
}

#[test]
fn blocks_equal_stepping_at_every_stop() {
    for (name, seeds) in [("scalar", 40), ("systolic", 6), ("systolic-queued", 6)] {
        compare_blocks_with_stepping(name, seeds);
    }
}

fn compare_blocks_with_stepping(name: &str, seeds: u64) {
    let target = target(name);
    let mut generator = Generator::new(&target, true);
    let state = |machine: &Machine| {
        let registers: Vec<u32> = (0..32).map(|number| machine.register(number)).collect();
        let data = machine.read(target.dtcm.base, DATA_BYTES).unwrap().to_vec();
        (machine.pc(), machine.counters(), machine.csr(0xb02), registers, data)
    };
    for seed in 0..seeds {
        let (code, data) = generator.program(seed, 1000);
        let (entry, end) = (target.itcm.base, target.itcm.base + code.len() as u32);
        let segments = vec![segment(entry, code), segment(target.dtcm.base, data)];
        let elf = Elf { entry, segments, ..Elf::default() };
        let (mut fast, mut stepped) = (boot(&target, &elf), boot(&target, &elf));
        fast.add_breakpoint(end);
        stepped.add_breakpoint(end);
        if seed % 2 == 1 {
            fast.add_guard(target.dtcm.base + DATA_BYTES as u32, 4).unwrap();
        }
        // Later passes start from other values, and reuse the blocks of the earlier ones.
        for slice in [u64::MAX, 701, 333] {
            loop {
                let stop = fast.run(slice).unwrap();
                assert_eq!(stepped.run_traced(slice, |_| {}), Ok(stop), "{name}, seed {seed}");
                assert_eq!(state(&fast), state(&stepped), "{name}, seed {seed}");
                if stop != Stop::CycleLimit {
                    break assert_eq!(stop, Stop::Breakpoint);
                }
            }
            fast.set_pc(entry);
            stepped.set_pc(entry);
        }
    }
}
