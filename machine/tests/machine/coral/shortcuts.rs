//! A plain run repeats instructions by shortcuts and remembers their timing. A traced run with a
//! timeline does neither, and the two must agree at every stop.

use mulshift_hardware::isa::operand::{Operand, Syntax};
use mulshift_hardware::isa::vector::{Addressing, Transfer};
use mulshift_hardware::isa::{Isa, Op, Vector, Zvt};
use mulshift_machine::{Machine, Stop};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg32;

use super::rig::*;
use super::values::{integer, pick};
use crate::support::{boot, program};

const DATA_BYTES: usize = 4096;

/// One of the instructions that `wanted` accepts, with its address in a1 and its result in a0.
fn instruction(random: &mut Pcg32, isa: &Isa, wanted: fn(Op) -> bool) -> String {
    let rows: Vec<_> = isa.rows().iter().filter(|row| wanted(row.op)).collect();
    let row = rows.choose(random).unwrap();
    let mut value = |operand: &Operand| match operand.syntax {
        Syntax::Integer => pick(random, &[0, 10, 10]),
        Syntax::Base => 11,
        Syntax::Numbered("mt") => random.random_range(0..4) * 4,
        Syntax::Numbered(_) => random.random_range(0..32) & -pick(random, &[1, 4, 8, 8]),
        Syntax::Names(["v0.t"]) => random.random_ratio(7, 8).into(),
        _ => operand.extract(random.random()),
    };
    let bits = row.operands.iter().map(|operand| operand.insert(value(operand)).unwrap());
    format!(".word {}", row.bits | bits.sum::<u32>())
}

/// A statement in a loop whose counter, s0, also varies lengths, addresses, modes and branches.
fn statement(random: &mut Pcg32, isa: &Isa, label: usize) -> String {
    let (bits, lmul) = (pick(random, &[8, 16, 32]), pick(random, &["mf2", "m1", "m2", "m4"]));
    let varying = format!("srli t0, s0, {}", random.random_range(0..6));
    let memory = pick(random, &[DTCM, DTCM, EXTERNAL]);
    match random.random_range(0..24) {
        0 => format!("{varying}; vsetvli a0, t0, e{bits}, {lmul}, ta, ma"),
        1 => format!("vsetvli {}, x0, e{bits}, {lmul}, tu, mu", pick(random, &["x0", "a0"])),
        2 => format!("vsetivli a0, {}, e{bits}, {lmul}, ta, mu", random.random_range(0..32)),
        3 => {
            configure(8, random.random(), [16, pick(random, &[16, 5]), 4])
                + &varying
                + "; msettk x0, t0"
        }
        4 => format!(
            "{varying}; csrw {}, t0",
            pick(random, &["vxrm", "frm", "vstart", "vxsat", "fflags"])
        ),
        5 => format!("{varying}; li t1, {memory}; add a1, t1, t0"),
        6 => format!(
            "{varying}; slli t0, t0, {}; csrc mstatus, t0; li t0, 0x20000000; csrs mstatus, t0",
            pick(random, &[9, 13, 29])
        ),
        7 => format!("{varying}; andi t0, t0, 1; beqz t0, skip{label}; li a1, -64; skip{label}:"),
        8 => pick(
            random,
            &[
                "lw a0, 4(a1)",
                "sh a0, 1(a1)",
                "divu a0, s0, a0",
                "mul a0, s0, a1",
                "fcvt.s.w f1, s0",
            ],
        )
        .into(),
        9..13 => instruction(random, isa, |op| {
            matches!(
                op,
                Op::Vector(Vector::Transfer(
                    Transfer { fields: 1, .. } | Transfer { addressing: Addressing::Whole, .. }
                ))
            )
        }),
        13..16 => instruction(random, isa, |op| {
            matches!(op, Op::Zvt(Zvt::Vtmms | Zvt::Vtmmu | Zvt::VtmvVT | Zvt::Vtse32))
        }),
        16 => instruction(random, isa, |op| matches!(op, Op::Zvt(_) | Op::Float(_))),
        _ => instruction(
            random,
            isa,
            |op| matches!(op, Op::Vector(op) if !matches!(op, Vector::Transfer(_))),
        ),
    }
}

/// Loops over random statements, skipping those that trap, and then stores the registers and tiles.
fn source(random: &mut Pcg32, isa: &Isa) -> String {
    let loads: String =
        (0..4).map(|i| format!("vl8r.v v{}, (a1); addi a1, a1, 128\n", 8 * i)).collect();
    let body: String = (0..60).map(|label| statement(random, isa, label) + "\n").collect();
    format!(
        "la t0, handler; csrw mtvec, t0; li a1, {DTCM}; li s0, 70; {loads}
         round: {body} add s1, s1, a0; addi s0, s0, -1; bnez s0, round
         li a1, {DTCM}; {} {} li t1, 0; li t2, 64
         row: vtse32 t1, (a1); srli t0, t2, 4; slli t1, t0, 29; andi t0, t2, 15; or t1, t1, t0
         addi a1, a1, 48; addi t2, t2, -1; bgez t2, row
         mpause
         handler: csrr t3, mepc; addi t3, t3, 4; csrw mepc, t3; addi s1, s1, 1; mret",
        configure(32, false, [16, 12, 1]),
        loads.replace("vl8r", "vs8r"),
    )
}

#[test]
fn shortcuts_and_remembered_timing_change_nothing() {
    let target = target(specification);
    let isa = Isa::new(&target);
    let observe = |machine: &Machine| {
        let csrs =
            [FFLAGS, VSTART, VXSAT, MSTATUS, VL, VTYPE, MTYPE].map(|number| machine.csr(number));
        let memories =
            [DTCM, EXTERNAL].map(|base| machine.read(base, DATA_BYTES).unwrap().to_vec());
        ((machine.pc(), machine.counters(), csrs, [9, 10].map(|x| machine.register(x))), memories)
    };
    for seed in 0..300 {
        let random = &mut Pcg32::seed_from_u64(seed);
        let elf = program(&target, &source(random, &isa));
        let data: Vec<_> = (0..DATA_BYTES).map(|_| integer(random, 8) as u8).collect();
        let [mut fast, mut plain] = [(); 2].map(|()| boot(&target, &elf));
        [&mut fast, &mut plain].into_iter().for_each(|machine| machine.write(DTCM, &data).unwrap());
        plain.record_timeline();
        loop {
            let cycles = random.random_range(1..500);
            let stop = fast.run(cycles).unwrap();
            assert_eq!(plain.run_traced(cycles, |_| {}), Ok(stop), "seed {seed}");
            let (fast, plain) = (observe(&fast), observe(&plain));
            assert_eq!(fast.0, plain.0, "seed {seed}");
            assert!(fast.1 == plain.1, "seed {seed}: memory differs");
            if stop != Stop::CycleLimit {
                break assert_eq!(stop, Stop::Halted);
            }
        }
    }
}
