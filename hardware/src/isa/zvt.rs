//! The Zvt v0.4 instructions, and the `mset*` words that Coral used before it.

use super::{
    operand::*,
    row::{Row, instructions},
};
use crate::MsetEncodings;

/// The tile of `vtzero`.
pub const TILE: Operand = Operand::new(Syntax::Numbered("mt"), &[(8, 4, 0)]);
/// The tile of a multiply, which is always even.
pub const EVEN_TILE: Operand = Operand::new(Syntax::Numbered("mt"), &[(9, 3, 1)]);
/// The type that `msetmtypei` asks for: `vsew`, with `altfmt` in bit 2.
pub const SEW_ALTFMT: Operand = Operand::new(
    Syntax::Names(&["e8", "e16", "e32", "e64", "e8alt", "e16alt"]),
    &[(23, 2, 0), (28, 1, 2)],
);
/// The `mtwiden` that `msetmtypei` asks for.
pub const MTWIDEN: Operand = Operand::new(Syntax::Names(&["w0", "w1", "w2", "w4"]), &[(15, 2, 0)]);
/// The earlier `msetmtypei` has no `altfmt`, and carries the low five bits of `mtype`.
const EARLIER_TYPE: [Operand; 2] =
    [Operand::new(SEW_ALTFMT.syntax, &[(23, 2, 0)]), Operand::new(MTWIDEN.syntax, RS1.pieces)];
const TRANSFER: [Operand; 2] = [RS2, BASE];
const MULTIPLY: [Operand; 3] = [EVEN_TILE, VS2, VS1];

instructions! {
    /// An instruction of the matrix engine.
    Zvt {
        Msetmtype  "msetmtype"     0x8400_7057 [RS1, RS2];
        Msetmtypei "msetmtypei"    0x8840_7057 [SEW_ALTFMT, MTWIDEN];
        Msettn     "msettn"        0x8800_7057 [RD, RS1];
        Msettm     "msettm"        0x8810_7057 [RD, RS1];
        Msettk     "msettk"        0x8820_7057 [RD, RS1];
        Vtle8      "vtle8"         0x1200_7007 TRANSFER;
        Vtle16     "vtle16"        0x3200_7007 TRANSFER;
        Vtle32     "vtle32"        0x5200_7007 TRANSFER;
        Vtle64     "vtle64"        0x7200_7007 TRANSFER;
        Vtse8      "vtse8"         0x1200_7027 TRANSFER;
        Vtse16     "vtse16"        0x3200_7027 TRANSFER;
        Vtse32     "vtse32"        0x5200_7027 TRANSFER;
        Vtse64     "vtse64"        0x7200_7027 TRANSFER;
        VtmvVT     "vtmv.v.t"      0x43f0_6057 [VD, RS1];
        VtmvTV     "vtmv.t.v"      0x5e00_6057 [RS1, VS2];
        Vtzero     "vtzero"        0x43e0_6057 [TILE];
        Vtdiscard  "vtdiscard"     0x43c0_6057 [];
        Vtmmu      "vtmmu.tvv"     0xf200_0077 MULTIPLY;
        Vtmms      "vtmms.tvv"     0xf200_00f7 MULTIPLY;
        Vtfmm      "vtfmm.tvv"     0xf200_1077 MULTIPLY;
        VtfmmAlt   "vtfmm.alt.tvv" 0xf200_10f7 MULTIPLY;
    }
}

pub(super) fn rows(engine: &crate::Zvt) -> Vec<Row<Zvt>> {
    let rows = Zvt::rows();
    match engine.mset_encodings {
        MsetEncodings::Current => rows,
        MsetEncodings::Earlier => rows.into_iter().map(earlier).collect(),
    }
}

fn earlier(row: Row<Zvt>) -> Row<Zvt> {
    match row.op {
        Zvt::Msetmtype => Row { bits: 0x8200_7057, ..row },
        Zvt::Msettn => Row { bits: 0x8400_7057, ..row },
        Zvt::Msettm => Row { bits: 0x8410_7057, ..row },
        Zvt::Msettk => Row { bits: 0x8420_7057, ..row },
        Zvt::Msetmtypei => Row::new(row.op, row.mnemonic, 0x8430_7057, &EARLIER_TYPE),
        _ => row,
    }
}
