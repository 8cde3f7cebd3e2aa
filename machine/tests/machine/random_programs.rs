//! Random programs: the core against QEMU, and the fast path against stepping.

use mulshift_machine::{Elf, Machine, Stop};

use crate::generator::{DATA_BYTES, Generator};
use crate::support::{boot, segment, target};

#[cfg(unix)]
#[test]
#[ignore = "needs qemu-riscv32"]
fn rv32imac_equals_qemu() {
    let target = target("scalar");
    let mut generator = Generator::new(&target, false);
    for seed in 0..300 {
        let (code, data) = generator.program(seed, 1500);
        crate::qemu::assert_same_as_qemu(&target, "rv32", &code, &data, &format!("seed {seed}"));
    }
}

#[test]
fn blocks_equal_stepping_at_every_stop() {
    let target = target("scalar");
    let mut generator = Generator::new(&target, true);
    let state = |machine: &Machine| {
        let registers: Vec<u32> = (0..32).map(|number| machine.register(number)).collect();
        let data = machine.read(target.dtcm.base, DATA_BYTES).unwrap().to_vec();
        (machine.pc(), machine.counters(), machine.csr(0xb02), registers, data)
    };
    for seed in 0..40 {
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
                assert_eq!(stepped.run_traced(slice, |_| {}), Ok(stop), "seed {seed}");
                assert_eq!(state(&fast), state(&stepped), "seed {seed}");
                if stop != Stop::CycleLimit {
                    break assert_eq!(stop, Stop::Breakpoint);
                }
            }
            fast.set_pc(entry);
            stepped.set_pc(entry);
        }
    }
}
