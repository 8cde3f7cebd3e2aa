//! The integer instructions: RV32I, Zicsr, Zifencei, M, A and Zbb.

use super::{
    operand::*,
    row::{Row, instructions},
};
use crate::Core;

const R: [Operand; 3] = [RD, RS1, RS2];
const I: [Operand; 3] = [RD, RS1, IMM];
const SHIFT: [Operand; 3] = [RD, RS1, SHAMT];
const LOAD: [Operand; 3] = [RD, LOAD_OFFSET, BASE];
const STORE: [Operand; 3] = [RS2, STORE_OFFSET, BASE];
const COMPARE: [Operand; 3] = [RS1, RS2, BRANCH];
/// One hart sees its own accesses in order, so aq and rl change nothing.
const ORDERING: Operand = Operand::new(Syntax::Ignored, &[(25, 2, 0)]);
const AMO: [Operand; 4] = [RD, RS2, BASE, ORDERING];
const ACCESSES: Syntax = Syntax::Names(&[
    "", "w", "r", "rw", "o", "ow", "or", "orw", "i", "iw", "ir", "irw", "io", "iow", "ior", "iorw",
]);
const FENCE: [Operand; 3] = [
    Operand::new(ACCESSES, &[(24, 4, 0)]),
    Operand::new(ACCESSES, &[(20, 4, 0)]),
    Operand::new(Syntax::Ignored, &[(7, 5, 0), (15, 5, 5), (28, 4, 10)]),
];
const FENCE_I: [Operand; 1] = [Operand::new(Syntax::Ignored, &[(7, 5, 0), (15, 17, 5)])];

instructions! {
    /// An instruction of the integer pipeline.
    Scalar {
        Lui      "lui"       0x0000_0037 [RD, UPPER];
        Auipc    "auipc"     0x0000_0017 [RD, UPPER];
        Jal      "jal"       0x0000_006f [RD, JUMP];
        Jalr     "jalr"      0x0000_0067 LOAD;
        Beq      "beq"       0x0000_0063 COMPARE;
        Bne      "bne"       0x0000_1063 COMPARE;
        Blt      "blt"       0x0000_4063 COMPARE;
        Bge      "bge"       0x0000_5063 COMPARE;
        Bltu     "bltu"      0x0000_6063 COMPARE;
        Bgeu     "bgeu"      0x0000_7063 COMPARE;
        Lb       "lb"        0x0000_0003 LOAD;
        Lh       "lh"        0x0000_1003 LOAD;
        Lw       "lw"        0x0000_2003 LOAD;
        Lbu      "lbu"       0x0000_4003 LOAD;
        Lhu      "lhu"       0x0000_5003 LOAD;
        Sb       "sb"        0x0000_0023 STORE;
        Sh       "sh"        0x0000_1023 STORE;
        Sw       "sw"        0x0000_2023 STORE;
        Addi     "addi"      0x0000_0013 I;
        Slti     "slti"      0x0000_2013 I;
        Sltiu    "sltiu"     0x0000_3013 I;
        Xori     "xori"      0x0000_4013 I;
        Ori      "ori"       0x0000_6013 I;
        Andi     "andi"      0x0000_7013 I;
        Slli     "slli"      0x0000_1013 SHIFT;
        Srli     "srli"      0x0000_5013 SHIFT;
        Srai     "srai"      0x4000_5013 SHIFT;
        Add      "add"       0x0000_0033 R;
        Sub      "sub"       0x4000_0033 R;
        Sll      "sll"       0x0000_1033 R;
        Slt      "slt"       0x0000_2033 R;
        Sltu     "sltu"      0x0000_3033 R;
        Xor      "xor"       0x0000_4033 R;
        Srl      "srl"       0x0000_5033 R;
        Sra      "sra"       0x4000_5033 R;
        Or       "or"        0x0000_6033 R;
        And      "and"       0x0000_7033 R;
        Fence    "fence"     0x0000_000f FENCE;
        FenceI   "fence.i"   0x0000_100f FENCE_I;
        Ecall    "ecall"     0x0000_0073 [];
        Ebreak   "ebreak"    0x0010_0073 [];
        Mret     "mret"      0x3020_0073 [];
        Wfi      "wfi"       0x1050_0073 [];
        Mpause   "mpause"    0x0800_0073 [];
        Csrrw    "csrrw"     0x0000_1073 [RD, CSR, RS1];
        Csrrs    "csrrs"     0x0000_2073 [RD, CSR, RS1];
        Csrrc    "csrrc"     0x0000_3073 [RD, CSR, RS1];
        Csrrwi   "csrrwi"    0x0000_5073 [RD, CSR, UIMM5];
        Csrrsi   "csrrsi"    0x0000_6073 [RD, CSR, UIMM5];
        Csrrci   "csrrci"    0x0000_7073 [RD, CSR, UIMM5];

        Mul      "mul"       0x0200_0033 R;
        Mulh     "mulh"      0x0200_1033 R;
        Mulhsu   "mulhsu"    0x0200_2033 R;
        Mulhu    "mulhu"     0x0200_3033 R;
        Div      "div"       0x0200_4033 R;
        Divu     "divu"      0x0200_5033 R;
        Rem      "rem"       0x0200_6033 R;
        Remu     "remu"      0x0200_7033 R;

        LrW      "lr.w"      0x1000_202f [RD, BASE, ORDERING];
        ScW      "sc.w"      0x1800_202f AMO;
        AmoswapW "amoswap.w" 0x0800_202f AMO;
        AmoaddW  "amoadd.w"  0x0000_202f AMO;
        AmoxorW  "amoxor.w"  0x2000_202f AMO;
        AmoandW  "amoand.w"  0x6000_202f AMO;
        AmoorW   "amoor.w"   0x4000_202f AMO;
        AmominW  "amomin.w"  0x8000_202f AMO;
        AmomaxW  "amomax.w"  0xa000_202f AMO;
        AmominuW "amominu.w" 0xc000_202f AMO;
        AmomaxuW "amomaxu.w" 0xe000_202f AMO;

        Andn     "andn"      0x4000_7033 R;
        Orn      "orn"       0x4000_6033 R;
        Xnor     "xnor"      0x4000_4033 R;
        Clz      "clz"       0x6000_1013 [RD, RS1];
        Ctz      "ctz"       0x6010_1013 [RD, RS1];
        Cpop     "cpop"      0x6020_1013 [RD, RS1];
        Max      "max"       0x0a00_6033 R;
        Maxu     "maxu"      0x0a00_7033 R;
        Min      "min"       0x0a00_4033 R;
        Minu     "minu"      0x0a00_5033 R;
        SextB    "sext.b"    0x6040_1013 [RD, RS1];
        SextH    "sext.h"    0x6050_1013 [RD, RS1];
        ZextH    "zext.h"    0x0800_4033 [RD, RS1];
        Rol      "rol"       0x6000_1033 R;
        Ror      "ror"       0x6000_5033 R;
        Rori     "rori"      0x6000_5013 SHIFT;
        OrcB     "orc.b"     0x2870_5013 [RD, RS1];
        Rev8     "rev8"      0x6980_5013 [RD, RS1];
    }
}

impl Scalar {
    /// The only core that has this instruction, unless both do.
    fn only_on(self) -> Option<Core> {
        use Scalar::*;
        match self {
            LrW | ScW | AmoswapW | AmoaddW | AmoxorW | AmoandW | AmoorW | AmominW | AmomaxW
            | AmominuW | AmomaxuW => Some(Core::E203),
            Mpause | Andn | Orn | Xnor | Clz | Ctz | Cpop | Max | Maxu | Min | Minu | SextB
            | SextH | ZextH | Rol | Ror | Rori | OrcB | Rev8 => Some(Core::Coral),
            _ => None,
        }
    }
}

pub(super) fn rows(core: Core) -> Vec<Row<Scalar>> {
    let mut rows = Scalar::rows();
    rows.retain(|row| row.op.only_on().is_none_or(|only| only == core));
    rows
}
