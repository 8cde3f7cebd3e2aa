//! The scalar floating-point instructions: RV32F and Zfbfmin.

use super::{operand::*, row::instructions};

/// The floating-point destination.
pub const FD: Operand = Operand::new(Syntax::Float, RD.pieces);
/// The first floating-point source.
pub const FS1: Operand = Operand::new(Syntax::Float, RS1.pieces);
/// The second floating-point source.
pub const FS2: Operand = Operand::new(Syntax::Float, RS2.pieces);
/// The addend of a fused multiply-add.
pub const FS3: Operand = Operand::new(Syntax::Float, &[(27, 5, 0)]);
/// The rounding mode that defers to `frm`.
pub const DYNAMIC: i32 = 7;
const MODES: Syntax = Syntax::Names(&["rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"]);
/// The rounding mode.
pub const RM: Operand = Operand::new(MODES, &[(12, 3, 0)]).or(DYNAMIC);

const LOAD: [Operand; 3] = [FD, LOAD_OFFSET, BASE];
const STORE: [Operand; 3] = [FS2, STORE_OFFSET, BASE];
const FUSED: [Operand; 5] = [FD, FS1, FS2, FS3, RM];
const ROUNDED: [Operand; 4] = [FD, FS1, FS2, RM];
const EXACT: [Operand; 3] = [FD, FS1, FS2];
const COMPARE: [Operand; 3] = [RD, FS1, FS2];

instructions! {
    /// An instruction of the scalar floating-point unit.
    Float {
        Flw       "flw"         0x0000_2007 LOAD;
        Fsw       "fsw"         0x0000_2027 STORE;
        Fmadd     "fmadd.s"     0x0000_0043 FUSED;
        Fmsub     "fmsub.s"     0x0000_0047 FUSED;
        Fnmsub    "fnmsub.s"    0x0000_004b FUSED;
        Fnmadd    "fnmadd.s"    0x0000_004f FUSED;
        Fadd      "fadd.s"      0x0000_0053 ROUNDED;
        Fsub      "fsub.s"      0x0800_0053 ROUNDED;
        Fmul      "fmul.s"      0x1000_0053 ROUNDED;
        Fdiv      "fdiv.s"      0x1800_0053 ROUNDED;
        Fsqrt     "fsqrt.s"     0x5800_0053 [FD, FS1, RM];
        Fsgnj     "fsgnj.s"     0x2000_0053 EXACT;
        Fsgnjn    "fsgnjn.s"    0x2000_1053 EXACT;
        Fsgnjx    "fsgnjx.s"    0x2000_2053 EXACT;
        Fmin      "fmin.s"      0x2800_0053 EXACT;
        Fmax      "fmax.s"      0x2800_1053 EXACT;
        Feq       "feq.s"       0xa000_2053 COMPARE;
        Flt       "flt.s"       0xa000_1053 COMPARE;
        Fle       "fle.s"       0xa000_0053 COMPARE;
        Fclass    "fclass.s"    0xe000_1053 [RD, FS1];
        FcvtWS    "fcvt.w.s"    0xc000_0053 [RD, FS1, RM];
        FcvtWuS   "fcvt.wu.s"   0xc010_0053 [RD, FS1, RM];
        FcvtSW    "fcvt.s.w"    0xd000_0053 [FD, RS1, RM];
        FcvtSWu   "fcvt.s.wu"   0xd010_0053 [FD, RS1, RM];
        FmvXW     "fmv.x.w"     0xe000_0053 [RD, FS1];
        FmvWX     "fmv.w.x"     0xf000_0053 [FD, RS1];

        Flh       "flh"         0x0000_1007 LOAD;
        Fsh       "fsh"         0x0000_1027 STORE;
        FmvXH     "fmv.x.h"     0xe400_0053 [RD, FS1];
        FmvHX     "fmv.h.x"     0xf400_0053 [FD, RS1];
        FcvtBf16S "fcvt.bf16.s" 0x4480_0053 [FD, FS1, RM];
        FcvtSBf16 "fcvt.s.bf16" 0x4060_0053 [FD, FS1, RM];
    }
}
