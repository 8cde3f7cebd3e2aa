//! What the integer instructions compute: RV32I, M, A and Zbb, for both cores and every path.

use mulshift_hardware::isa::{Instruction, Scalar};

use crate::hart::Registers;

/// An integer instruction at a known address, ready to execute. Unused registers are 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub op: Scalar,
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    /// The immediate or CSR number; the result of `lui` and `auipc`; the target of a branch or `jal`.
    pub imm: u32,
    /// The address of the instruction after it.
    pub next: u32,
}

impl Operation {
    pub fn new(op: Scalar, instruction: &Instruction, pc: u32, next: u32) -> Self {
        let &Instruction { rd, rs1, rs2, imm, .. } = instruction;
        let mut operation = Self { op, rd, rs1, rs2, imm: imm as u32, next };
        match op {
            Scalar::Lui => operation.imm <<= 12,
            Scalar::Auipc => operation.imm = pc.wrapping_add(operation.imm << 12),
            _ if op == Scalar::Jal || operation.class() == Class::Branch => {
                operation.imm = pc.wrapping_add_signed(imm);
            }
            _ => {}
        }
        operation
    }

    #[inline]
    pub fn class(&self) -> Class {
        use Scalar::*;
        match self.op {
            Beq | Bne | Blt | Bge | Bltu | Bgeu => Class::Branch,
            Jal | Jalr => Class::Jump,
            Lb | Lh | Lw | Lbu | Lhu | LrW => Class::Load,
            Sb | Sh | Sw | ScW => Class::Store,
            Mul | Mulh | Mulhsu | Mulhu => Class::Multiply,
            Div | Divu | Rem | Remu => Class::Divide,
            AmoswapW | AmoaddW | AmoxorW | AmoandW | AmoorW | AmominW | AmomaxW | AmominuW
            | AmomaxuW => Class::Amo,
            Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci => Class::Csr,
            Fence | FenceI | Ecall | Ebreak | Mret | Wfi | Mpause => Class::System,
            _ => Class::Alu,
        }
    }

    /// Whether a branch's offset is negative. Both cores predict such a branch as taken.
    #[inline]
    pub fn branches_backward(&self) -> bool {
        // A forward offset reaches at least the next instruction, bar a jump into its own middle.
        (self.imm.wrapping_sub(self.next) as i32) < 0
    }
}

/// The unit that executes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Alu,
    Branch,
    Jump,
    Load,
    Store,
    Multiply,
    Divide,
    Amo,
    Csr,
    System,
}

/// What an operation did, as far as the pc and the timing depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing that varies; also a branch that was not taken.
    None,
    /// A taken branch, a jump or `mret`.
    Jump {
        target: u32,
    },
    /// A load, store or AMO.
    Access {
        address: u32,
    },
    Divide {
        dividend: u32,
        divisor: u32,
    },
}

/// Where loads and stores go. An error must leave memory unchanged.
pub(crate) trait Port {
    type Error;

    fn load<const N: usize>(&mut self, address: u32) -> Result<[u8; N], Self::Error>;
    fn store<const N: usize>(&mut self, address: u32, bytes: [u8; N]) -> Result<(), Self::Error>;
}

/// Executes an operation that needs only registers and memory. Returns `None` for the others
/// (atomics, CSR accesses and system instructions), and then or on an error changes nothing.
///
/// Always inlined, so that each caller's `match` on the effect merges into the dispatch here.
/// `op` is the operation's own; a caller that passes a constant gets no dispatch at all.
#[inline(always)]
pub(crate) fn execute<P: Port>(
    op: Scalar,
    operation: &Operation,
    x: &mut Registers,
    port: &mut P,
) -> Result<Option<Effect>, P::Error> {
    use Scalar::*;
    let Operation { rd, rs1, rs2, imm, next, .. } = operation;
    // Operands are read inside each arm, so that an instruction loads only those that it uses.
    macro_rules! with {
        ($second:expr, |$a:ident, $b:pat_param| $value:expr) => {{
            let ($a, $b): (u32, u32) = (x[*rs1], $second);
            x[*rd] = $value;
            Effect::None
        }};
    }
    macro_rules! register { ($($rule:tt)+) => { with!(x[*rs2], $($rule)+) }; }
    macro_rules! immediate { ($($rule:tt)+) => { with!(*imm, $($rule)+) }; }
    macro_rules! branch {
        ($type:ty, $holds:tt) => {
            match (x[*rs1] as $type) $holds (x[*rs2] as $type) {
                true => Effect::Jump { target: *imm },
                false => Effect::None,
            }
        };
    }
    macro_rules! jump {
        ($target:expr) => {{
            let target = $target;
            x[*rd] = *next;
            Effect::Jump { target }
        }};
    }
    macro_rules! load {
        ($type:ty) => {{
            let address = x[*rs1].wrapping_add(*imm);
            x[*rd] = <$type>::from_le_bytes(port.load(address)?) as u32;
            Effect::Access { address }
        }};
    }
    macro_rules! store {
        ($type:ty) => {{
            let address = x[*rs1].wrapping_add(*imm);
            port.store(address, (x[*rs2] as $type).to_le_bytes())?;
            Effect::Access { address }
        }};
    }
    macro_rules! divide {
        ($type:ty, $method:ident, |$a:pat_param| $by_zero:expr) => {{
            let (dividend, divisor) = (x[*rs1], x[*rs2]);
            x[*rd] = match (dividend, divisor) {
                ($a, 0) => $by_zero,
                _ => (dividend as $type).$method(divisor as $type) as u32,
            };
            Effect::Divide { dividend, divisor }
        }};
    }
    let signed = |value: u32| i64::from(value as i32);

    Ok(Some(match op {
        Lui | Auipc => immediate!(|_a, value| value),
        Jal => jump!(*imm),
        Jalr => jump!(x[*rs1].wrapping_add(*imm) & !1),
        Beq => branch!(u32, ==),
        Bne => branch!(u32, !=),
        Blt => branch!(i32, <),
        Bge => branch!(i32, >=),
        Bltu => branch!(u32, <),
        Bgeu => branch!(u32, >=),
        Lb => load!(i8),
        Lh => load!(i16),
        Lw => load!(i32),
        Lbu => load!(u8),
        Lhu => load!(u16),
        Sb => store!(i8),
        Sh => store!(i16),
        Sw => store!(i32),
        Addi => immediate!(|a, b| a.wrapping_add(b)),
        Slti => immediate!(|a, b| u32::from(signed(a) < signed(b))),
        Sltiu => immediate!(|a, b| u32::from(a < b)),
        Xori => immediate!(|a, b| a ^ b),
        Ori => immediate!(|a, b| a | b),
        Andi => immediate!(|a, b| a & b),
        Slli => immediate!(|a, b| a.wrapping_shl(b)),
        Srli => immediate!(|a, b| a.wrapping_shr(b)),
        Srai => immediate!(|a, b| (a as i32).wrapping_shr(b) as u32),
        Add => register!(|a, b| a.wrapping_add(b)),
        Sub => register!(|a, b| a.wrapping_sub(b)),
        Sll => register!(|a, b| a.wrapping_shl(b)),
        Slt => register!(|a, b| u32::from(signed(a) < signed(b))),
        Sltu => register!(|a, b| u32::from(a < b)),
        Xor => register!(|a, b| a ^ b),
        Srl => register!(|a, b| a.wrapping_shr(b)),
        Sra => register!(|a, b| (a as i32).wrapping_shr(b) as u32),
        Or => register!(|a, b| a | b),
        And => register!(|a, b| a & b),

        Mul => register!(|a, b| a.wrapping_mul(b)),
        Mulh => register!(|a, b| ((signed(a) * signed(b)) >> 32) as u32),
        Mulhsu => register!(|a, b| ((signed(a) * i64::from(b)) >> 32) as u32),
        Mulhu => register!(|a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        Div => divide!(i32, wrapping_div, |_| u32::MAX),
        Divu => divide!(u32, wrapping_div, |_| u32::MAX),
        Rem => divide!(i32, wrapping_rem, |dividend| dividend),
        Remu => divide!(u32, wrapping_rem, |dividend| dividend),

        Andn => register!(|a, b| a & !b),
        Orn => register!(|a, b| a | !b),
        Xnor => register!(|a, b| !(a ^ b)),
        Clz => immediate!(|a, _| a.leading_zeros()),
        Ctz => immediate!(|a, _| a.trailing_zeros()),
        Cpop => immediate!(|a, _| a.count_ones()),
        Max => register!(|a, b| (a as i32).max(b as i32) as u32),
        Maxu => register!(|a, b| a.max(b)),
        Min => register!(|a, b| (a as i32).min(b as i32) as u32),
        Minu => register!(|a, b| a.min(b)),
        SextB => immediate!(|a, _| a as i8 as u32),
        SextH => immediate!(|a, _| a as i16 as u32),
        ZextH => immediate!(|a, _| a & 0xffff),
        Rol => register!(|a, b| a.rotate_left(b)),
        Ror => register!(|a, b| a.rotate_right(b)),
        Rori => immediate!(|a, b| a.rotate_right(b)),
        OrcB => immediate!(|a, _| or_combine(a)),
        Rev8 => immediate!(|a, _| a.swap_bytes()),

        LrW | ScW | AmoswapW | AmoaddW | AmoxorW | AmoandW | AmoorW | AmominW | AmomaxW
        | AmominuW | AmomaxuW | Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci | Fence
        | FenceI | Ecall | Ebreak | Mret | Wfi | Mpause => return Ok(None),
    }))
}

fn or_combine(word: u32) -> u32 {
    u32::from_le_bytes(word.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}

/// Executes `lr.w`, `sc.w` or an AMO. An error changes no register.
pub(crate) fn execute_atomic<P: Port>(
    operation: &Operation,
    x: &mut Registers,
    reservation: &mut Option<u32>,
    port: &mut P,
) -> Result<Effect, P::Error> {
    use Scalar::*;
    let (address, operand) = (x[operation.rs1], x[operation.rs2]);
    x[operation.rd] = if operation.op == ScW {
        let reserved = reservation.take() == Some(address);
        if reserved {
            port.store(address, operand.to_le_bytes())?;
        }
        u32::from(!reserved)
    } else {
        let old = u32::from_le_bytes(port.load(address)?);
        let new = match operation.op {
            AmoswapW => Some(operand),
            AmoaddW => Some(old.wrapping_add(operand)),
            AmoxorW => Some(old ^ operand),
            AmoandW => Some(old & operand),
            AmoorW => Some(old | operand),
            AmominW => Some((old as i32).min(operand as i32) as u32),
            AmomaxW => Some((old as i32).max(operand as i32) as u32),
            AmominuW => Some(old.min(operand)),
            AmomaxuW => Some(old.max(operand)),
            _ => None,
        };
        match new {
            Some(new) => port.store(address, new.to_le_bytes())?,
            None => *reservation = Some(address),
        }
        old
    };
    Ok(Effect::Access { address })
}
