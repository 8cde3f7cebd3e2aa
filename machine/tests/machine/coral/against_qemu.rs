//! Random programs on Coral and under QEMU: every register, flag, stored byte and trap must agree.
//!
//! The generator knows nothing of legality. Illegal instructions are caught on both sides, logged
//! and skipped, so the rules for groups, overlaps and types are compared too.

use std::collections::BTreeSet;

use mulshift_hardware::isa::operand::{Operand, RD, RS1, RS2, Syntax, VS2};
use mulshift_hardware::isa::vector::{Addressing, Transfer};
use mulshift_hardware::isa::{Isa, Op, Row, Vector};
use mulshift_hardware::{Agnostic, Target, asm::assemble};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::rig::{self, DTCM};
use super::values::{integer, pick, single};
use crate::qemu::run_on_both;

/// Installs a handler that sets s1 and skips the instruction. Only Linux starts with a stack.
const CATCH_TRAPS: &str = "
    beqz sp, bare
    addi sp, sp, -32; la t0, signal; sw t0, 0(sp); li t0, 4; sw t0, 4(sp); sw x0, 8(sp); sw x0, 12(sp)
    li a0, 4; mv a1, sp; li a2, 0; li a3, 8; li a7, 134; ecall   # rt_sigaction(SIGILL, SA_SIGINFO)
    j caught
signal:
    lw t0, 160(a2); addi t0, t0, 4; sw t0, 160(a2); li t0, 1; sw t0, 196(a2); ret   # saved pc and s1
handler:
    csrr s1, mepc; addi s1, s1, 4; csrw mepc, s1; li s1, 1; mret
bare:
    la t0, handler; csrw mtvec, t0
caught:
";

/// s0 points at the next record, and s2 is the size of eight registers.
const ROUTINES: &str = "
    j start
reload:
    vl8r.v v0, (a0); add a0, a0, s2; vl8r.v v8, (a0); add a0, a0, s2
    vl8r.v v16, (a0); add a0, a0, s2; vl8r.v v24, (a0); ret
record_registers:
    csrrw t1, vstart, x0; addi t0, s0, 32; vs8r.v v0, (t0); add t0, t0, s2; vs8r.v v8, (t0); add t0, t0, s2
    vs8r.v v16, (t0); add t0, t0, s2; vs8r.v v24, (t0); csrw vstart, t1
record:
    csrrw t0, vstart, x0; sw t0, 28(s0)
    sw s1, 0(s0); sw a0, 4(s0); fsw fa0, 8(s0); csrr t0, fcsr; sw t0, 12(s0); csrr t0, vxsat
    sw t0, 16(s0); csrr t0, vl; sw t0, 20(s0); csrr t0, vtype; sw t0, 24(s0)
    slli t0, s2, 2; add s0, s0, t0; addi s0, s0, 32; li s1, 0; csrwi fflags, 0; csrwi vxsat, 0; ret
start:
";
/// The words that start a record. The registers, or the stored bytes, follow.
const SCALARS: [&str; 8] = ["trap", "a0", "fa0", "fcsr", "vxsat", "vl", "vtype", "vstart"];

/// Operands lie in pools: integers of three widths, floats, then offsets of three widths.
const POOL_BYTES: usize = 1 << 16;
const POOLS: usize = 7;

fn roomy(vlen: usize, agnostic: Agnostic) -> (Target, String) {
    let mut target = rig::target(|engine| (engine.vlen, engine.agnostic) = (vlen, agnostic));
    target.itcm = mulshift_hardware::Region { base: 0x1000_0000, size: 16 << 20 };
    target.external.clear();
    target.dtcm.size = 16 << 20;
    let ones = agnostic == Agnostic::Ones;
    let vectors = format!("vlen={vlen},elen=32,rvv_ta_all_1s={ones},rvv_ma_all_1s={ones}");
    (target, format!("rv32,d=false,Zve32f=true,{vectors}"))
}

/// Coral's standard instructions beyond RV32IM.
fn compared_rows(isa: &Isa) -> Vec<&Row> {
    let e203 = Isa::new(&Target::load("scalar").unwrap());
    // QEMU 7.2 has no BF16, so `floats.rs` checks those instructions.
    let is_bf16 =
        |name: &str| name.contains("bf16") || ["flh", "fsh", "fmv.x.h", "fmv.h.x"].contains(&name);
    let wanted = |row: &&Row| {
        !row.op.is_custom() && e203.named(&row.mnemonic).is_none() && !is_bf16(&row.mnemonic)
    };
    isa.rows().iter().filter(wanted).collect()
}

struct Generator {
    random: Pcg32,
    vlenb: usize,
}

impl Generator {
    fn pools(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (pool, bits) in [8, 16, 32, 32, 8, 16, 32].into_iter().enumerate() {
            for _ in 0..POOL_BYTES * 8 / bits {
                let limit = pick(&mut self.random, &[8, 12 * self.vlenb as u32]);
                let value = match pool {
                    0..3 => integer(&mut self.random, bits),
                    3 => single(&mut self.random),
                    _ => self.random.random_range(0..limit),
                };
                bytes.extend(&value.to_le_bytes()[..bits / 8]);
            }
        }
        bytes
    }

    fn address_in(&mut self, pool: usize) -> usize {
        let margin = 32 * self.vlenb;
        DTCM as usize
            + pool * POOL_BYTES
            + (self.random.random_range(margin..POOL_BYTES - margin) & !3)
    }

    /// Results go to a0 and fa0, and the scalar sources are the registers after them.
    fn operand(&mut self, operand: &Operand) -> i32 {
        let fields = [RD.pieces, RS1.pieces, RS2.pieces];
        match operand.syntax {
            Syntax::Integer if self.random.random_ratio(1, 12) => 0,
            Syntax::Integer | Syntax::Base | Syntax::Float => {
                10 + fields.iter().position(|&pieces| pieces == operand.pieces).unwrap_or(3) as i32
            }
            Syntax::Numbered(_) => {
                self.random.random_range(0..32) & -pick(&mut self.random, &[1, 2, 4, 8, 8])
            }
            Syntax::Offset => self.random.random_range(-20..20),
            // Zvt gives a meaning to the bit of vtype above these.
            Syntax::Names(["", "alt"]) => pick(&mut self.random, &[0, 0, 0, 0, 0, 2]),
            _ => operand.extract(self.random.random()),
        }
    }

    /// Code that sets up a random state, runs one instruction of `row` and records the outcome.
    fn trial(&mut self, row: &Row) -> String {
        let bits = |operand: &Operand| operand.insert(self.operand(operand)).unwrap();
        let word = row.bits | row.operands.iter().map(bits).sum::<u32>();
        let floating = matches!(row.op, Op::Float(_) | Op::Vector(Vector::Floating(_)));
        // QEMU 7.2 computes in FP16 without Zvfh, where the specification says to trap.
        let widths: &[i32] =
            match (floating, ["vfw", "vfnc"].iter().any(|start| row.mnemonic.starts_with(start))) {
                (false, _) => &[0, 1, 2],
                (true, false) => &[0, 2, 2, 2, 2],
                (true, true) => &[1, 1, 1, 2],
            };
        let vsew = pick(&mut self.random, widths);
        let vlmul = pick(&mut self.random, &[-2, -1, 0, 0, 0, 1, 1, 2, 3]);
        let vtype = self.random.random_range(0..4) << 6 | vsew << 3 | vlmul & 7;
        let vlmax = ((self.vlenb << 4 >> (4 + vsew - vlmul)) as i32).max(1);
        let length = if self.random.random() { vlmax } else { self.random.random_range(0..=vlmax) };
        let pool = if floating && self.random.random_ratio(7, 8) {
            3
        } else {
            self.random.random_range(0..POOLS)
        };

        let mut code = String::new();
        if self.random.random_ratio(3, 4) {
            code += &format!("li a0, {}; jalr s3\n", self.address_in(pool));
        }
        let (a1, a2) = (integer(&mut self.random, 32), integer(&mut self.random, 32));
        code += &format!("li a1, {a1}; li a2, {a2}\n");
        if floating {
            code += &format!(
                "li a0, {}; flw fa1, 0(a0); flw fa2, 4(a0); flw fa3, 8(a0)\n",
                self.address_in(3)
            );
        }
        let store = word & 0x7f == 0x27;
        if word & 0x5f == 0x07 {
            // A store goes to the middle of its own record, in place of the registers.
            let (reach, skew) = (12 * self.vlenb as i32 / vlmax, self.random.random_range(0..16));
            code += &match store {
                true => format!("li a1, {}; add a1, a1, s0\n", 16 * self.vlenb + skew),
                false => format!("li a1, {}\n", self.address_in(pool) + skew),
            };
            code += &format!("li a2, {}\n", self.random.random_range(-reach..=reach));
        }
        match row.op {
            Op::Vector(Vector::Transfer(Transfer {
                addressing: Addressing::Indexed,
                size,
                ..
            })) => {
                let offsets = self.address_in(4 + size.ilog2() as usize);
                code += &format!("li a0, {offsets}; vl8r.v v{}, (a0)\n", VS2.extract(word) & !7);
            }
            Op::Vector(Vector::Setvl) => {
                code += &format!("li a2, {}\n", self.random.random::<u8>())
            }
            _ => {}
        }
        let (vxrm, frm) = (self.random.random_range(0..4), self.random.random_range(0..41) / 8);
        code += &format!(
            "csrwi vxrm, {vxrm}; csrwi frm, {frm}; li a0, {length}; li t0, {vtype}; vsetvl a0, a0, t0\n"
        );
        if matches!(row.op, Op::Vector(_)) && length > 0 && self.random.random_ratio(1, 6) {
            code += &format!("li t0, {}; csrw vstart, t0\n", self.random.random_range(0..length));
        }
        let mut instruction = row.format(word, |_| unreachable!());
        if instruction.contains(".rtz") {
            // These crash QEMU 7.2, which gets the plain conversion in that rounding mode instead.
            let (plain, n) = (instruction.replace(".rtz", ""), self.random.random::<u64>());
            let mode = if frm < 5 { 1 } else { frm };
            instruction = format!(
                "bnez sp, q{n}; {instruction}; j e{n}; q{n}: csrwi frm, {mode}; {plain}; csrwi frm, {frm}; e{n}:"
            );
        }
        code + &format!("{instruction}; jalr {}\n", if store { "s5" } else { "s4" })
    }
}

/// Compares `rounds` trials of every instruction, and returns those that never ran legally.
fn compare(seed: u64, vlen: usize, agnostic: Agnostic, rounds: usize) -> BTreeSet<String> {
    let (target, cpu) = roomy(vlen, agnostic);
    let isa = Isa::new(&target);
    let mut rows = compared_rows(&isa);
    if agnostic == Agnostic::Ones {
        // QEMU keeps some agnostic elements of the first four, which the specification also allows.
        // It fills the tail of `vlm.v` even if vstart is past the end, which that forbids.
        let differing = ["vmv.s.x", "vfmv.s.f", "vslidedown.vx", "vslidedown.vi", "vlm.v"];
        rows.retain(|row| !differing.contains(&&*row.mnemonic));
    }
    let mut generator = Generator { random: Pcg32::seed_from_u64(seed), vlenb: vlen / 8 };
    let trials: Vec<_> = rows
        .iter()
        .cycle()
        .take(rounds * rows.len())
        .map(|&row| (row, generator.trial(row)))
        .collect();

    let mut data = generator.pools();
    let (records, record_bytes) = (data.len(), 32 + 4 * vlen);
    data.resize(records + trials.len() * record_bytes, 0);
    let mut source = format!(
        "{CATCH_TRAPS} {ROUTINES} li s0, {}; li s1, 0; li s2, {vlen}
         la s3, reload; la s4, record_registers; la s5, record\n",
        DTCM as usize + records
    );
    source.extend(trials.iter().map(|(_, code)| code.as_str()));
    let [ours, theirs] = run_on_both(
        &target,
        &cpu,
        &assemble(&source, &isa).unwrap().bytes,
        &data,
        "random program",
    );

    let mut never_ran: BTreeSet<_> = rows.iter().map(|row| row.mnemonic.to_string()).collect();
    let pairs = ours[records..].chunks(record_bytes).zip(theirs[records..].chunks(record_bytes));
    for ((row, code), (ours, theirs)) in trials.iter().zip(pairs) {
        let (trapped, vstart) = (ours[0] == 1, 28..32);
        if !trapped {
            never_ran.remove(&*row.mnemonic);
            // The specification resets vstart after every vector instruction; QEMU 7.2 misses some.
            assert_eq!(ours[vstart.clone()], [0; 4], "vstart after\n{code}");
        }
        let differs = |at: &usize| ours[*at] != theirs[*at] && (trapped || !vstart.contains(at));
        if let Some(at) = (0..record_bytes).find(differs) {
            let place = match at.checked_sub(32) {
                Some(at) => {
                    format!("byte {} of v{} or of memory", at % (vlen / 8), at / (vlen / 8))
                }
                None => SCALARS[at / 4].into(),
            };
            let [ours, theirs] = [ours, theirs].map(|record| &record[at & !3..][..4]);
            panic!(
                "seed {seed}: {place} is {ours:02x?}, but {theirs:02x?} under QEMU, after\n{code}"
            );
        }
    }
    never_ran
}

#[test]
#[ignore = "needs qemu-riscv32"]
fn every_instruction_equals_qemu() {
    assert_eq!(compare(1, 128, Agnostic::Keep, 50), BTreeSet::new());
}

#[test]
#[ignore = "needs qemu-riscv32"]
fn agnostic_ones_and_longer_registers_equal_qemu() {
    compare(2, 128, Agnostic::Ones, 20);
    compare(3, 256, Agnostic::Keep, 10);
    compare(4, 1024, Agnostic::Ones, 4);
}

/// Three operands. The last is often near minus the product, or the second near the first.
fn related_floats(random: &mut Pcg32) -> [u32; 3] {
    let [a, b, c] = [(); 3].map(|()| single(random));
    let nudge = random.random_range(-2..=2);
    let near = |value: f32| value.to_bits().wrapping_add_signed(nudge);
    let [x, y] = [a, b].map(f32::from_bits);
    match random.random_range(0..8) {
        0 => [a, b, near(-x * y)],
        1 => [a, near(-x), c],
        2 => [a, near(f32::MIN_POSITIVE / x), c],
        3 => [a, near(f32::MAX / x), c],
        4 => [random.random(), random.random(), c],
        _ => [a, b, c],
    }
}

#[test]
#[ignore = "needs qemu-riscv32"]
fn rounding_and_flags_equal_qemu() {
    const CASES: usize = 20_000;
    let operations = [
        "fadd.s fa0, fa1, fa2",
        "fmul.s fa0, fa1, fa2",
        "fdiv.s fa0, fa1, fa2",
        "fsqrt.s fa0, fa1",
        "fmadd.s fa0, fa1, fa2, fa3",
        "fnmadd.s fa0, fa1, fa2, fa3",
        "fmin.s fa0, fa1, fa2",
        "fmax.s fa0, fa1, fa2",
        "fcvt.w.s a0, fa1; fmv.w.x fa0, a0",
        "fcvt.wu.s a0, fa1; fmv.w.x fa0, a0",
        "fmv.x.w a0, fa1; fcvt.s.w fa0, a0",
        "fmv.x.w a0, fa1; fcvt.s.wu fa0, a0",
        "vfmv.s.f v1, fa1; vfrec7.v v2, v1; vfmv.f.s fa0, v2",
        "vfmv.s.f v1, fa1; vfrsqrt7.v v2, v1; vfmv.f.s fa0, v2",
    ];
    let mut random = Pcg32::seed_from_u64(5);
    let cases: Vec<_> = (0..CASES).map(|_| related_floats(&mut random)).collect();
    let mut data: Vec<u8> = cases.iter().flatten().flat_map(|bits| bits.to_le_bytes()).collect();
    let results = data.len();
    data.resize(results + operations.len() * 5 * CASES * 8, 0);

    let mut source =
        format!("vsetivli x0, 1, e32, m1, tu, mu; li s0, {}; mv s1, s0\n", DTCM as usize + results);
    let runs: Vec<_> =
        operations.iter().flat_map(|code| (0..5).map(move |frm| (code, frm))).collect();
    for (run, (code, frm)) in runs.iter().enumerate() {
        source += &format!(
            "csrwi frm, {frm}; li a1, {DTCM}
             run{run}: flw fa1, 0(a1); flw fa2, 4(a1); flw fa3, 8(a1); {code}
             csrrw t0, fflags, x0; fsw fa0, 0(s0); sw t0, 4(s0)
             addi s0, s0, 8; addi a1, a1, 12; bne a1, s1, run{run}\n"
        );
    }
    let (target, cpu) = roomy(128, Agnostic::Keep);
    let code = assemble(&source, &Isa::new(&target)).unwrap().bytes;
    let [ours, theirs] = run_on_both(&target, &cpu, &code, &data, "rounding");
    for (index, (ours, theirs)) in
        ours[results..].chunks(8).zip(theirs[results..].chunks(8)).enumerate()
    {
        assert_eq!(ours, theirs, "{:?} on {:08x?}", runs[index / CASES], cases[index % CASES]);
    }
}
