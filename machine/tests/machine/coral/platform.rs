//! Coral's memory map, CSRs, traps and endings.

use mulshift_hardware::{Agnostic, Target, isa::Op};
use mulshift_machine::{Cause, Exception::*, Machine, Stop};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg32;

use super::rig::*;
use super::values::{integer, pick};
use crate::support::{boot, program};

const DTCM_END: u32 = DTCM + 128 * 1024;

#[test]
fn each_preset_has_its_own_memory_map() {
    for (preset, base, size) in [("zvt", DTCM, 128 << 10), ("zvt-32k", 0x1_0000, 32 << 10)] {
        let machine = Machine::new(&Target::load(preset).unwrap()).unwrap();
        for (base, size) in [(0, 8 << 10), (base, size), (EXTERNAL, 4 << 20)] {
            assert!(machine.read(base, size).is_ok() && machine.read(base, size + 1).is_err());
        }
    }
}

#[test]
fn accesses_may_be_misaligned_but_not_outside_memory() {
    let mut rig = Rig::new();
    for base in [DTCM, EXTERNAL] {
        rig.run(&format!(
            "li a1, {base}; li a2, 0x11223344; sw a2, 1(a1); flw f0, 2(a1); fmv.x.w a0, f0"
        ));
        assert_eq!(rig.a0(), 0x11_2233);
    }
    assert_eq!(rig.run("lw a0, 4(x0)").a0(), 0x0800_0073);
    assert_eq!(rig.exception("sw x0, 64(x0)"), Some(StoreAccess(64)));
    assert_eq!(rig.exception("li a0, 0x200000; lw a0, 8(a0)"), Some(LoadAccess(0x20_0008)));
    assert_eq!(rig.exception(&format!("li a0, {DTCM}; jr a0")), Some(InstructionAccess(DTCM)));
    assert_eq!(rig.exception("li a0, 6; jr a0"), Some(InstructionMisaligned(6)));
}

#[test]
fn a_vector_fault_leaves_its_element_in_vstart_or_trims_vl() {
    let mut rig = Rig::new();
    rig.write(DTCM_END - 6, 16, &[1, 2, 3]);
    let setup = format!("vsetivli x0, 5, e16, m1, tu, mu; vmv.v.i v1, 9; li a1, {}", DTCM_END - 6);
    assert_eq!(rig.exception(&format!("{setup}; vle16.v v1, (a1)")), Some(LoadAccess(DTCM_END)));
    assert_eq!(rig.csr(VSTART), 3);
    assert_eq!(rig.run("csrwi vstart, 0").vector(1, 16, 5), [1, 2, 3, 9, 9]);

    assert_eq!(rig.run(&format!("{setup}; vle16ff.v v1, (a1)")).csr(VL), 3);
    assert_eq!(rig.exception("addi a1, a1, 6; vle16ff.v v1, (a1)"), Some(LoadAccess(DTCM_END)));
    // Masked-off elements are not accessed.
    rig.run(&format!("{setup}; vmv.v.i v0, 5; vse16.v v1, (a1), v0.t"));
    assert_eq!(rig.read(DTCM_END - 6, 16, 3), [9, 2, 9]);
}

#[test]
fn csrs_are_those_of_the_rtl() {
    let mut rig = Rig::new();
    let at_reset = [MSTATUS, 0x301, 0xf11, VTYPE, VL, MTYPE, 0xc22].map(|number| rig.csr(number));
    assert_eq!(at_reset, [0x2000_3a00, 0x4080_1120, 0x426, 1 << 31, 0, 0, 16]);
    for code in [
        "csrr a0, cycle",
        "csrr a0, instret",
        "csrr a0, vcsr",
        "csrw vl, a0",
        "csrw 0xc23, a0",
        "csrw mhartid, a0",
    ] {
        assert!(matches!(rig.exception(code), Some(IllegalInstruction(_))), "{code}");
    }
    assert_eq!(rig.run("csrwi 0x7c3, 21; csrr a0, 0x7c3").a0(), 21);
    assert_eq!(rig.run("csrw minstret, x0; nop; nop; csrr a0, minstret").a0(), 2);
    assert_eq!(rig.run("csrw mcycle, x0; mul a0, a0, a0; csrr a0, mcycle").a0(), 2);
}

#[test]
fn a_handler_sees_precise_traps() {
    let mut rig = Rig::new();
    rig.run(
        "la t0, handler; addi t0, t0, 1; csrw mtvec, t0; li a0, 7
         here: msettm a0, a0
         j end
         handler: csrr a1, mcause; csrr a2, mtval; csrr a3, mepc; addi t0, a3, 4; csrw mepc, t0; mret
         end: la t0, here; sub a3, a3, t0",
    );
    assert_eq!(
        [10, 11, 12, 13].map(|register| rig.machine.register(register)),
        [7, 2, 0x8815_7557, 0]
    );
}

#[test]
fn mpause_halts_and_ebreak_fails() {
    let target = Target::load("zvt").unwrap();
    let run = |source| {
        let mut machine = boot(&target, &program(&target, source));
        (machine.run(1000).map_err(|fault| (fault.pc, fault.cause)), machine.csr(0x342).unwrap())
    };
    assert_eq!(run("nop; mpause"), (Ok(Stop::Halted), 0));
    assert!(matches!(run("nop; ebreak"), (Err((4, Cause::Failed(_))), 25)));
    // The vendor's start-up code answers every trap with `ebreak`; the report names the first cause.
    let unhandled = run("la t0, handler; csrw mtvec, t0; vtdiscard; handler: ebreak");
    assert_eq!(unhandled, (Err((12, IllegalInstruction(0x43c0_6057).into())), 25));
}

/// Any operands in any state give a result or a trap, and an illegal instruction changes nothing.
#[test]
fn random_words_trap_precisely_and_never_panic() {
    let random = &mut Pcg32::seed_from_u64(1);
    let (mut legal, mut illegal) = (0, 0);
    for (vlen, te) in [(32, 4), (32, 8), (128, 16), (128, 32), (1024, 4), (1024, 256)] {
        let agnostic = pick(random, &[Agnostic::Keep, Agnostic::Ones]);
        let mut rig = Rig::with(|engine| {
            specification(engine);
            (engine.vlen, engine.te, engine.agnostic) = (vlen, te, agnostic);
        });
        rig.write(DTCM, 32, &(0..1 << 14).map(|_| integer(random, 32)).collect::<Vec<_>>());
        let rows = |wanted: fn(Op) -> bool| -> Vec<_> {
            rig.isa.rows().iter().filter(|row| wanted(row.op)).cloned().collect()
        };
        let families = [
            rows(|op| matches!(op, Op::Zvt(_))),
            rows(|op| matches!(op, Op::Vector(_) | Op::Float(_))),
        ];
        for _ in 0..4000 {
            let row = families[usize::from(random.random_ratio(3, 4))].choose(random).unwrap();
            // Mostly aligned groups, so that fewer words are refused.
            let word =
                row.bits | random.random::<u32>() & !row.mask & pick(random, &[!0, !0x0073_8380]);
            let address = pick(random, &[DTCM, DTCM + 0x4001, DTCM_END - 9, u32::MAX - 2]);
            let (bits, length) = (pick(random, &[8, 16, 32]), pick(random, &[0, 1, 7, 30, 5000]));
            let configure = match random.random() {
                true => configure(bits, bits < 32 && random.random(), [length.min(40); 3]),
                false => format!(
                    "li t0, {length}; vsetvli x0, t0, e{bits}, {}, ta, ma",
                    random.random_range(0..8)
                ),
            };
            let _ = rig.attempt(&format!(
                "csrwi vstart, 0; li t0, {address}; vl8r.v v{}, (t0)",
                pick(random, &[0, 8, 16, 24])
            ));
            let _ = rig.attempt(&configure);
            rig.run(&format!("li t0, {}; csrw vstart, t0", pick(random, &[0, 0, 0, 1, 31, 1023])));
            rig.machine.set_register((word >> 20 & 31) as u8, integer(random, 32));
            rig.machine.set_register((word >> 15 & 31) as u8, address);

            let state = |rig: &Rig| {
                [FFLAGS, VSTART, VXSAT, MSTATUS, VL, VTYPE, MTYPE].map(|number| rig.csr(number))
            };
            let before = state(&rig);
            if let Some(IllegalInstruction(_)) = rig.exception(&format!(".word {word}")) {
                assert_eq!(state(&rig), before, "{}", rig.isa.disassemble(word, 0));
                illegal += 1;
            } else {
                legal += 1;
            }
        }
    }
    assert!(legal > 5000 && illegal > 5000, "{legal} legal and {illegal} illegal");
}
