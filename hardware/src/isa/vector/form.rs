//! The forms in which one vector operation is encoded, such as `.vv`, `.vx` and `.vi`.

use crate::isa::{
    float::{FD, FS1},
    operand::*,
    row::Row,
};

/// `v0.t`, or nothing for an unmasked instruction.
pub const VM: Operand = Operand::new(Syntax::Names(&["v0.t"]), &[(25, 1, 0)]).or(1);
/// A signed five-bit immediate in vs1's place.
pub const SIMM5: Operand = UIMM5.signed();
/// The `v0` that carries and merges spell out.
const V0: Operand = Operand::new(Syntax::Names(&["v0"]), &[]);

/// A mnemonic's ending, the bits that it adds to the operation's, and its operands.
#[derive(Clone, Copy)]
pub(super) struct Form(&'static str, u32, &'static [Operand]);

impl Form {
    /// The same form under another ending.
    pub const fn named(self, suffix: &'static str) -> Self {
        Self(suffix, self.1, self.2)
    }

    /// The same form with a constant in the vs1 field.
    pub const fn vs1(self, code: u32) -> Self {
        Self(self.0, self.1 | code << 15, self.2)
    }

    /// The same form with other operands, and with the mask bit set if `v0` is not among them.
    const fn with(self, suffix: &'static str, operands: &'static [Operand]) -> Self {
        let reads_v0 = matches!(operands.last(), Some(Operand { syntax: Syntax::Names(_), .. }));
        Self(suffix, self.1 | if reads_v0 { 0 } else { 1 << 25 }, operands)
    }

    pub fn row<Op>(self, op: Op, stem: &str, funct6: u32) -> Row<Op> {
        Row::new(op, format!("{stem}{}", self.0), funct6 << 26 | self.1 | 0x57, self.2)
    }
}

// The seven values of funct3, named as in the specification.
pub(super) const IVV: Form = Form(".vv", 0x0000, &[VD, VS2, VS1, VM]);
pub(super) const FVV: Form = Form(".vv", 0x1000, &[VD, VS2, VS1, VM]);
pub(super) const MVV: Form = Form(".vv", 0x2000, &[VD, VS2, VS1, VM]);
pub(super) const IVI: Form = Form(".vi", 0x3000, &[VD, VS2, SIMM5, VM]);
pub(super) const IVX: Form = Form(".vx", 0x4000, &[VD, VS2, RS1, VM]);
pub(super) const FVF: Form = Form(".vf", 0x5000, &[VD, VS2, FS1, VM]);
pub(super) const MVX: Form = Form(".vx", 0x6000, &[VD, VS2, RS1, VM]);

/// With an unsigned immediate.
pub(super) const IVU: Form = IVI.with(".vi", &[VD, VS2, UIMM5, VM]);
/// With a double-width vs2.
pub(super) const NARROW: [Form; 3] = [IVV.named(".wv"), IVX.named(".wx"), IVU.named(".wi")];
pub(super) const WIDE: [Form; 2] = [MVV.named(".wv"), MVX.named(".wx")];
/// Multiply-adds name vs2 last.
pub(super) const MAC_VV: Form = MVV.with(".vv", &[VD, VS1, VS2, VM]);
pub(super) const MAC_VX: Form = MVX.with(".vx", &[VD, RS1, VS2, VM]);
pub(super) const FUSED: [Form; 2] =
    [FVV.with(".vv", &[VD, VS1, VS2, VM]), FVF.with(".vf", &[VD, FS1, VS2, VM])];
/// With `v0` as data.
pub(super) const VVM: Form = IVV.with(".vvm", &[VD, VS2, VS1, V0]);
pub(super) const VXM: Form = IVX.with(".vxm", &[VD, VS2, RS1, V0]);
pub(super) const VIM: Form = IVI.with(".vim", &[VD, VS2, SIMM5, V0]);
pub(super) const VFM: Form = FVF.with(".vfm", &[VD, VS2, FS1, V0]);
/// Never masked.
pub(super) const VV: Form = IVV.with(".vv", &[VD, VS2, VS1]);
pub(super) const VX: Form = IVX.with(".vx", &[VD, VS2, RS1]);
pub(super) const VI: Form = IVI.with(".vi", &[VD, VS2, SIMM5]);
pub(super) const MM: Form = MVV.with(".mm", &[VD, VS2, VS1]);
/// Reductions.
pub(super) const IVS: Form = IVV.named(".vs");
pub(super) const MVS: Form = MVV.named(".vs");
pub(super) const FVS: Form = FVV.named(".vs");
/// One source, with vs1 choosing the operation.
pub(super) const UNARY: Form = MVV.with("", &[VD, VS2, VM]);
pub(super) const FLOAT_UNARY: Form = FVV.with("", &[VD, VS2, VM]);
pub(super) const COUNT: Form = MVV.with("", &[RD, VS2, VM]);
pub(super) const NULLARY: Form = MVV.with("", &[VD, VM]);
/// Moves, named by destination and source.
pub(super) const V_V: Form = IVV.with(".v.v", &[VD, VS1]);
pub(super) const V_X: Form = IVX.with(".v.x", &[VD, RS1]);
pub(super) const V_I: Form = IVI.with(".v.i", &[VD, SIMM5]);
pub(super) const V_F: Form = FVF.with(".v.f", &[VD, FS1]);
pub(super) const X_S: Form = MVV.with(".x.s", &[RD, VS2]);
pub(super) const S_X: Form = MVX.with(".s.x", &[VD, RS1]);
pub(super) const F_S: Form = FVV.with(".f.s", &[FD, VS2]);
pub(super) const S_F: Form = FVF.with(".s.f", &[VD, FS1]);
const R: Form = IVI.with("", &[VD, VS2]);
pub(super) const WHOLE: [Form; 4] =
    [R.named("1r.v"), R.named("2r.v").vs1(1), R.named("4r.v").vs1(3), R.named("8r.v").vs1(7)];
