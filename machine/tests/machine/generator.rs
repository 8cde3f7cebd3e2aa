//! Seeded random integer programs that always end, and that keep their accesses in bounds.

use std::collections::BTreeMap;

use mulshift_hardware::asm::assemble;
use mulshift_hardware::isa::operand::{RD, Syntax};
use mulshift_hardware::isa::{Isa, Op, Row};
use mulshift_hardware::{Core, Target};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

/// Bytes at the start of the DTCM that a program uses. It ends by storing its registers there.
pub const DATA_BYTES: usize = 4096 + 128;
/// Registers that random instructions never write: `sp` and `s0` point into the DTCM and `s1` into
/// the ITCM, `gp` at a device, `t4` is the trap handler's,
/// `t5` sums results, and `t6` counts a loop.
const KEPT: [i32; 7] = [2, 3, 8, 9, 29, 30, 31];
const EXTREMES: [u32; 10] = [0, 1, 2, 31, 32, !0, !1, 1 << 31, !0 >> 1, 0xffff];

pub struct Generator {
    target: Target,
    isa: Isa,
    /// Each word that has a compressed form, with that form. Empty on Coral.
    compressed: BTreeMap<u32, u16>,
    /// The words among those that only compute.
    short_arithmetic: Vec<u32>,
    arithmetic: Vec<Row>,
    /// Whether programs use what only machine mode has: CSRs, traps and `mret`.
    privileged: bool,
    rng: Pcg32,
}

impl Generator {
    pub fn new(target: &Target, privileged: bool) -> Self {
        let isa = Isa::new(target);
        let computes = |word: u32| [0x13, 0x17, 0x33, 0x37].contains(&(word & 0x7f));
        // Hints are left out, because the E203's RTL traps on some.
        let is_hint =
            |word| computes(word) && RD.extract(word) == 0 || word & 0x01f0_307f == 0x1013;
        let compressed: BTreeMap<u32, u16> = (0..=u16::MAX)
            .filter(|_| target.core == Core::E203)
            .filter_map(|bits| Some((isa.expand(bits)?, bits)))
            .filter(|&(word, _)| !is_hint(word))
            .collect();
        let allowed = |&word: &u32| computes(word) && !KEPT.contains(&RD.extract(word));
        let is_arithmetic = |row: &&Row| matches!(row.op, Op::Scalar(_)) && computes(row.bits);
        Self {
            target: target.clone(),
            short_arithmetic: compressed.keys().copied().filter(allowed).collect(),
            arithmetic: isa.rows().iter().filter(is_arithmetic).cloned().collect(),
            compressed,
            isa,
            privileged,
            rng: Pcg32::seed_from_u64(0),
        }
    }

    /// Code for the start of the ITCM, of about `pieces` pieces, and data for the start of the DTCM.
    /// The code ends by falling off its end, with a checksum in `a0`.
    pub fn program(&mut self, seed: u64, pieces: usize) -> (Vec<u8>, Vec<u8>) {
        self.rng = Pcg32::seed_from_u64(seed);
        let data = (0..DATA_BYTES / 4).flat_map(|_| self.value().to_le_bytes()).collect();
        // The handler skips a 32-bit instruction. The 64 bytes after it are data in the ITCM.
        let handler = "csrr t4, mepc; addi t4, t4, 4; csrw mepc, t4; mret";
        let table = format!("table: .word {}0", "0x12345678, ".repeat(15));
        let mut start = format!("j start; handler: {handler}; {table}; start: ");
        if self.privileged {
            start += "la t4, handler; csrw mtvec, t4; ";
        }
        for register in 1..32 {
            start += &format!("li x{register}, {}; ", self.value());
        }
        let base = self.target.dtcm.base;
        start += &format!("li gp, 0x10012000; li sp, {base}; li s0, {}; la s1, table", base + 2048);
        let mut code = assemble(&start, &self.isa).unwrap().bytes;
        for _ in 0..pieces {
            code.extend(if self.rng.random_ratio(1, 12) { self.repeat() } else { self.piece(2) });
        }
        let saves = (1..32).map(|n| format!("sw x{n}, {}(s0); add t5, t5, x{n}; ", 1900 + 4 * n));
        code.extend(self.text(&(saves.collect::<String>() + "mv a0, t5")));
        (code, data)
    }

    fn value(&mut self) -> u32 {
        match self.rng.random_range(0..3) {
            0 => self.pick(&EXTREMES),
            1 => self.rng.random::<u32>() >> self.rng.random_range(0..32),
            _ => self.rng.random(),
        }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.rng).unwrap().clone()
    }

    /// Mostly one of a few, so that neighbours depend on each other.
    fn source(&mut self) -> i32 {
        if self.rng.random_ratio(3, 4) {
            self.pick(&[1, 10, 11, 12])
        } else {
            self.rng.random_range(0..32)
        }
    }

    fn destination(&mut self) -> i32 {
        std::iter::repeat_with(|| self.source()).find(|register| !KEPT.contains(register)).unwrap()
    }

    /// A register that can hold an address.
    fn pointer(&mut self) -> i32 {
        self.destination().max(1)
    }

    /// The bytes of an instruction, usually compressed if it can be.
    fn word(&mut self, word: u32) -> Vec<u8> {
        match self.compressed.get(&word) {
            Some(bits) if self.rng.random_ratio(3, 4) => bits.to_le_bytes().to_vec(),
            _ => word.to_le_bytes().to_vec(),
        }
    }

    /// Assembles code that has no labels.
    fn text(&mut self, source: &str) -> Vec<u8> {
        let bytes = self.wide(source);
        bytes.as_chunks().0.iter().flat_map(|&word| self.word(u32::from_le_bytes(word))).collect()
    }

    fn wide(&self, source: &str) -> Vec<u8> {
        assemble(source, &self.isa).unwrap().bytes
    }

    fn encode(&self, mnemonic: &str, values: &[i32]) -> u32 {
        let row = self.isa.named(mnemonic).unwrap();
        let operands = row.written().zip(values);
        operands.fold(row.bits, |word, (operand, &value)| word | operand.insert(value).unwrap())
    }

    /// A branch or `jal` over the `bytes` that follow it.
    fn skip(&mut self, mnemonic: &str, registers: &[i32], bytes: usize) -> Vec<u8> {
        let over =
            |length| self.encode(mnemonic, &[registers, &[(length + bytes) as i32]].concat());
        let (short, long) = (self.compressed.get(&over(2)), over(4));
        short.map_or(long.to_le_bytes().to_vec(), |bits| bits.to_le_bytes().to_vec())
    }

    fn repeat(&mut self) -> Vec<u8> {
        let mut body = self.pieces(2);
        body.extend(self.text("addi t6, t6, -1"));
        body.extend(self.word(self.encode("bne", &[31, 0, -(body.len() as i32)])));
        let times = self.rng.random_range(1..6);
        [self.text(&format!("li t6, {times}")), body].concat()
    }

    fn pieces(&mut self, depth: u32) -> Vec<u8> {
        (0..self.rng.random_range(0..4)).flat_map(|_| self.piece(depth)).collect()
    }

    fn piece(&mut self, depth: u32) -> Vec<u8> {
        match self.rng.random_range(0..20) {
            0..5 => self.access(),
            5..9 if depth > 0 => self.control(depth - 1),
            9 => self.pair(),
            10 if self.target.core == Core::E203 => self.atomic(),
            11 => self.system(),
            13 if self.target.systolic.is_some() => self.offload(),
            12 => {
                let source = format!("li x{}, {}", self.destination(), self.value());
                self.text(&source)
            }
            _ => self.compute(),
        }
    }

    fn compute(&mut self) -> Vec<u8> {
        let short = self.short_arithmetic.choose(&mut self.rng).copied();
        let word = short.filter(|_| self.rng.random_ratio(1, 3)).unwrap_or_else(|| {
            let row = self.arithmetic.choose(&mut self.rng).unwrap().clone();
            let operands = row.written().map(|operand| match operand.syntax {
                Syntax::Integer if *operand == RD => operand.insert(self.destination()).unwrap(),
                // The E203's RTL can fuse multiplies wrongly after one that reads `x0`.
                Syntax::Integer => {
                    operand.insert(self.source().max((row.bits >> 25 == 1).into())).unwrap()
                }
                _ => self.value().rotate_left(20) & operand.mask(),
            });
            operands.fold(row.bits, |word, bits| word | bits)
        });
        let mut code = self.word(word);
        if self.rng.random() {
            code.extend(self.text(&format!("add t5, t5, x{}", RD.extract(word))));
        }
        code
    }

    fn access(&mut self) -> Vec<u8> {
        let (kind, size) =
            self.pick(&[("b", 1), ("h", 2), ("w", 4), ("w", 4), ("bu", 1), ("hu", 2)]);
        let store = kind.len() == 1 && self.rng.random();
        if self.privileged && self.target.systolic.is_none() && self.rng.random_ratio(1, 8) {
            let load = format!("lw x{}, 4(gp)", self.destination());
            return self.text(if store { "sw zero, 4(gp)" } else { &load });
        }
        let (base, offsets) = match self.rng.random_range(0..4) {
            // Coral cannot write its ITCM.
            0 if !store || self.target.core == Core::E203 => ("s1", 0..64),
            1 => ("sp", 0..256),
            2 => ("s0", 0..128),
            _ => ("s0", -2048..2048),
        };
        let offset = self.rng.random_range(offsets) & -size;
        let (verb, register) = if store { ("s", self.source()) } else { ("l", self.destination()) };
        self.text(&format!("{verb}{kind} x{register}, {offset}({base})"))
    }

    fn control(&mut self, depth: u32) -> Vec<u8> {
        let inner = self.pieces(depth);
        let jump = match self.rng.random_range(0..8) {
            0 => {
                // Out over a gap and back, for long offsets in both directions.
                let link = [self.pick(&[0, 1])];
                let gap =
                    vec![0; 4 * (self.rng.random_range(0..500) >> self.rng.random_range(0..8))];
                let (mnemonic, registers) = self.pick(&[("jal", &link[..]), ("bne", &[8, 0])]);
                let distance = -((inner.len() + 4 + gap.len()) as i32);
                let back = self.word(self.encode(mnemonic, &[registers, &[distance]].concat()));
                let onward = self.encode("jal", &[0, (4 + gap.len() + back.len()) as i32]);
                let out = self.skip(mnemonic, registers, -distance as usize);
                return [out, inner, onward.to_le_bytes().to_vec(), gap, back].concat();
            }
            1 => {
                let link = self.destination();
                self.skip("jal", &[link], inner.len())
            }
            2..4 => self.indirect_jump(inner.len()),
            _ => {
                let mnemonic = self.pick(&["beq", "bne", "blt", "bge", "bltu", "bgeu"]);
                let registers = [self.source(), self.source() * self.rng.random_range(0..2)];
                self.skip(mnemonic, &registers, inner.len())
            }
        };
        [jump, inner].concat()
    }

    /// A `jalr` over `bytes`, with something before it that it may have to wait for.
    fn indirect_jump(&mut self, bytes: usize) -> Vec<u8> {
        let (base, other) = (self.pointer(), self.destination());
        let (link, offset) = (self.pick(&[0, 1, other]), self.pick(&[0, 0, 1, 8, -4]));
        let before =
            self.pick(&["", "nop", "lw t4, 0(s0)", "lw t4, 0(s1)", "mul t4, s0, s1", "fence.i"]);
        let before = match self.rng.random_ratio(1, 4) {
            true => format!("sw x{base}, 0(s0); lw x{base}, 0(s0); {before}"),
            false => before.into(),
        };
        let rest = self.text(&format!("{before}; jalr x{link}, {offset}(x{base})"));
        let distance = (8 + rest.len() + bytes) as i32 - (offset & !1);
        [self.wide(&format!("auipc x{base}, 0; addi x{base}, x{base}, {distance}")), rest].concat()
    }

    /// Two multiplies or divides of the same operands, which the E203 may fuse.
    fn pair(&mut self) -> Vec<u8> {
        let family =
            self.pick(&[["mul", "mulh", "mulhsu", "mulhu"], ["div", "rem", "divu", "remu"]]);
        let (a, b) = (self.source().max(1), self.source().max(1));
        let mut one = || format!("{} x{}, x{a}, x{b};", self.pick(&family), self.destination());
        let source = one() + &one();
        self.text(&source)
    }

    fn atomic(&mut self) -> Vec<u8> {
        let (rd, other, rs2) = (self.destination(), self.destination(), self.source());
        let names = ["swap", "add", "xor", "and", "or", "min", "max", "minu", "maxu"];
        let conditional = format!("sc.w x{other}, x{rs2}, (s0)");
        let source = match self.rng.random_range(0..6) {
            0 => format!("lr.w x{rd}, (s0); {conditional}"),
            1 => conditional,
            _ => {
                format!("amo{}.w x{rd}, x{rs2}, ({})", self.pick(&names), self.pick(&["sp", "s1"]))
            }
        };
        self.text(&source)
    }

    /// A coprocessor instruction. With a stride of zero, a tile stays within the data.
    fn offload(&mut self) -> Vec<u8> {
        let sparam = format!("sparam x{}", self.source());
        let all =
            [&sparam, "lybuf sp", "lwbuf s0, zero", "matmul sp, zero", "sybuf s0, zero", "swait"];
        let source = self.pick(&all[..5 + usize::from(self.isa.named("swait").is_some())]);
        self.wide(source)
    }

    fn system(&mut self) -> Vec<u8> {
        let (rd, rs1) = (self.destination(), self.source());
        let choices = [
            "fence".into(),
            "fence.i".into(),
            "ecall".into(),
            ".word 0xffffffff".into(),
            ".word 0x00010000".into(),
            format!("addi t4, s0, 2; amoadd.w x{rd}, x{rs1}, (t4)"),
            format!("lw x{rd}, 2(s0)"),
            format!("sh x{rs1}, 1(s0)"),
            format!("csrr x{rd}, {}", self.pick(&["mcycle", "minstret", "mcause", "mstatus"])),
            format!("csrr{} x{rd}, mscratch, x{rs1}", self.pick(&["w", "s", "c"])),
            format!("csrrw x{rd}, {}, x{rs1}", self.pick(&["mcycle", "minstret"])),
        ];
        let source = self.pick(&choices[..if self.privileged { choices.len() } else { 2 }]);
        self.wide(&source)
    }
}
