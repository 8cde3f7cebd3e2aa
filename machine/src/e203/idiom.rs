//! Runs of operations that the fast path dispatches once, because dispatch costs more than most
//! operations do. An idiom only names its operations: it has no semantics or timing of its own.

use mulshift_hardware::isa::Scalar;

/// Calls `$with!` with every idiom. Longer ones come first, because the first match wins.
macro_rules! idioms {
    ($with:ident) => {
        $with! {
            // The end of a counted loop.
            AddiAddiBne: Addi Addi Bne;
            AddiBne: Addi Bne;
            AddBne: Add Bne;
            // Multiply-accumulate, indexing, constants and bit fields.
            MulAddBne: Mul Add Bne;
            MulAdd: Mul Add;
            SlliAddLw: Slli Add Lw;
            SlliAdd: Slli Add;
            LuiAddi: Lui Addi;
            SlliSrli: Slli Srli;
            SlliSrai: Slli Srai;
            SrliAnd: Srli And;
            AndiBeq: Andi Beq;
            // Fetching operands, saving and restoring registers, and stepping pointers.
            LbLb: Lb Lb;
            LbuLbu: Lbu Lbu;
            LwLw: Lw Lw;
            SwSw: Sw Sw;
            LwAddi: Lw Addi;
            AddiAddi: Addi Addi;
            AddAdd: Add Add;
            // A common operation alone is an idiom too, which spares it a second dispatch.
            Lui: Lui; Jal: Jal; Jalr: Jalr;
            Beq: Beq; Bne: Bne; Blt: Blt; Bge: Bge; Bltu: Bltu; Bgeu: Bgeu;
            Lb: Lb; Lh: Lh; Lw: Lw; Lbu: Lbu; Lhu: Lhu; Sb: Sb; Sh: Sh; Sw: Sw;
            Addi: Addi; Xori: Xori; Ori: Ori; Andi: Andi; Slli: Slli; Srli: Srli; Srai: Srai;
            Add: Add; Sub: Sub; Sltu: Sltu; Xor: Xor; Or: Or; And: And; Mul: Mul;
        }
    };
}
pub(super) use idioms;

macro_rules! declare {
    ($($name:ident: $($op:ident)+;)+) => {
        #[derive(Clone, Copy)]
        pub(super) enum Idiom {
            $($name,)+
            /// Any one operation.
            Other,
        }

        impl Idiom {
            /// The longest idiom with which `ops` starts.
            pub fn starting(ops: &[Scalar]) -> Self {
                match ops {
                    $([$(Scalar::$op,)+ ..] => Self::$name,)+
                    _ => Self::Other,
                }
            }
        }
    };
}
idioms!(declare);
