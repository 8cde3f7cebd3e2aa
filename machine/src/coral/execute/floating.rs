//! Scalar and vector floating-point instructions.

use mulshift_hardware::isa::{
    Float,
    float::{DYNAMIC, FS3, RM},
    vector::{Floating, Integer, Permutation},
};

use super::elementwise::Shape::Accumulate;
use super::step::{Result, Step, require};
use crate::coral::float::{CANONICAL_NAN, Environment, Mode, SIGN, classify, with_sign};
use crate::coral::state::Element;
use crate::coral::usage::{Traffic, Unit};
use crate::memory::Memory;

/// The upper half of a register that holds a 16-bit value.
const BOX: u32 = 0xffff_0000;

/// The BF16 value in a floating-point register: NaN unless it is properly boxed.
fn unbox(bits: u32) -> u32 {
    if bits & BOX == BOX { bits & !BOX } else { CANONICAL_NAN >> 16 }
}

impl Step<'_> {
    /// `offset` is the displacement of a load or store.
    pub fn float(&mut self, op: Float, offset: i32, memory: &mut Memory) -> Result {
        use Float::*;
        if let Flw | Flh | Fsw | Fsh = op {
            let (store, size) = (matches!(op, Fsw | Fsh), if let Flw | Fsw = op { 4 } else { 2 });
            return self.float_access(store, self.x1.wrapping_add_signed(offset), size, memory);
        }
        self.usage.unit = if let Fdiv | Fsqrt = op { Unit::FloatDivider } else { Unit::Float };
        // Where funct3 chooses the operation instead, it is a valid mode that nothing uses.
        let mode = match RM.extract(self.word) {
            DYNAMIC => self.state.frm,
            mode => mode as u32,
        };
        let a = if let FcvtSW | FcvtSWu | FmvWX | FmvHX = op {
            self.x1
        } else {
            self.read_float(self.rs1())
        };
        self.rounding(mode, |step, env| {
            let (rs2, rs3) = (step.rs2(), FS3.extract(step.word) as usize);
            let mut read = |register| step.read_float(register);
            let result = match op {
                Fmadd => env.multiply_add(a, read(rs2), read(rs3)),
                Fmsub => env.multiply_add(a, read(rs2), read(rs3) ^ SIGN),
                Fnmsub => env.multiply_add(a ^ SIGN, read(rs2), read(rs3)),
                Fnmadd => env.multiply_add(a ^ SIGN, read(rs2), read(rs3) ^ SIGN),
                Fadd => env.add(a, read(rs2)),
                Fsub => env.subtract(a, read(rs2)),
                Fmul => env.multiply(a, read(rs2)),
                Fdiv => env.divide(a, read(rs2)),
                Fsqrt => env.square_root(a),
                Fsgnj => with_sign(a, read(rs2)),
                Fsgnjn => with_sign(a, !read(rs2)),
                Fsgnjx => with_sign(a, a ^ read(rs2)),
                Fmin => env.minimum(a, read(rs2)),
                Fmax => env.maximum(a, read(rs2)),
                Feq => env.equal(a, read(rs2)).into(),
                Flt => env.less(a, read(rs2)).into(),
                Fle => env.less_or_equal(a, read(rs2)).into(),
                Fclass => classify(a),
                FcvtWS => env.float_to_integer(a, i32::MIN, i32::MAX),
                FcvtWuS => env.float_to_integer(a, 0, u32::MAX),
                FcvtSW => env.integer_to_float(a as i32),
                FcvtSWu => env.integer_to_float(a),
                FmvXH => a as i16 as u32,
                FmvHX => BOX | a,
                FcvtBf16S => BOX | env.float_to_bf16(a),
                FcvtSBf16 => env.bf16_to_float(unbox(a)),
                FmvXW | FmvWX | Flw | Flh | Fsw | Fsh => a,
            };
            match op {
                Feq | Flt | Fle | Fclass | FcvtWS | FcvtWuS | FmvXW | FmvXH => step.result = result,
                _ => step.write_float(result),
            }
            Ok(())
        })
    }

    fn float_access(
        &mut self,
        store: bool,
        address: u32,
        size: usize,
        memory: &mut Memory,
    ) -> Result {
        self.usage.unit = Unit::FloatAccess(Traffic::contiguous(store, address, size));
        if store {
            let bytes = self.read_float(self.rs2()).to_le_bytes();
            memory.write(address, size)?.copy_from_slice(&bytes[..size]);
        } else {
            let mut bytes = BOX.to_le_bytes();
            bytes[..size].copy_from_slice(memory.read(address, size)?);
            self.write_float(u32::from_le_bytes(bytes));
        }
        Ok(())
    }

    pub fn floating(&mut self, op: Floating) -> Result {
        use Floating::*;
        let changes_width = matches!(
            op,
            WcvtFXu
                | WcvtFX
                | WcvtBf16
                | WmaccBf16
                | NcvtXuF
                | NcvtXF
                | NcvtRtzXuF
                | NcvtRtzXF
                | NcvtBf16
        );
        require(self.size() == if changes_width { 2 } else { 4 })?;
        self.usage.unit = if let Div | Rdiv | Sqrt = op { Unit::Divider } else { Unit::Multiplier };
        self.rounding(self.state.frm, |step, env| {
            if let CvtRtzXuF | CvtRtzXF | NcvtRtzXuF | NcvtRtzXF = op {
                env.mode = Mode::TowardZero;
            }
            step.floating_elements(op, env)
        })
    }

    /// `a` is vs2, `b` is vs1 or the scalar, and `d` is vd.
    fn floating_elements(&mut self, op: Floating, env: &mut Environment) -> Result {
        use Floating::*;
        match op {
            Add => self.on_pairs(|a, b| env.add(a, b)),
            Sub => self.on_pairs(|a, b| env.subtract(a, b)),
            Rsub => self.on_pairs(|a, b| env.subtract(b, a)),
            Mul => self.on_pairs(|a, b| env.multiply(a, b)),
            Div => self.on_pairs(|a, b| env.divide(a, b)),
            Rdiv => self.on_pairs(|a, b| env.divide(b, a)),
            Min => self.on_pairs(|a, b| env.minimum(a, b)),
            Max => self.on_pairs(|a, b| env.maximum(a, b)),
            Sgnj => self.on_pairs(with_sign),
            Sgnjn => self.on_pairs(|a, b| with_sign(a, !b)),
            Sgnjx => self.on_pairs(|a, b| with_sign(a, a ^ b)),
            Macc | Nmacc | Msac | Nmsac | Madd | Nmadd | Msub | Nmsub => {
                let product = if let Nmacc | Nmsac | Nmadd | Nmsub = op { SIGN } else { 0 };
                let addend = if let Nmacc | Msac | Nmadd | Msub = op { SIGN } else { 0 };
                let scales_vd = matches!(op, Madd | Nmadd | Msub | Nmsub);
                self.map::<4, 4, 4>(Accumulate, |a, b, d| {
                    let (a, d) = if scales_vd { (d, a) } else { (a, d) };
                    env.multiply_add(a.bits() ^ product, b.bits(), d.bits() ^ addend).into()
                })
            }
            WmaccBf16 => {
                let scalar = self.scalar().map(unbox);
                self.map::<4, 2, 2>(Accumulate, |a, b, d| {
                    env.multiply_add(a.bits() << 16, scalar.unwrap_or(b.bits()) << 16, d.bits())
                        .into()
                })
            }
            Mfeq => self.compare::<4>(|a, b| env.equal(a.bits(), b.bits())),
            Mfne => self.compare::<4>(|a, b| !env.equal(a.bits(), b.bits())),
            Mflt => self.compare::<4>(|a, b| env.less(a.bits(), b.bits())),
            Mfgt => self.compare::<4>(|a, b| env.less(b.bits(), a.bits())),
            Mfle => self.compare::<4>(|a, b| env.less_or_equal(a.bits(), b.bits())),
            Mfge => self.compare::<4>(|a, b| env.less_or_equal(b.bits(), a.bits())),
            Sqrt => self.on_each::<4>(|a| env.square_root(a)),
            Rsqrt7 => self.on_each::<4>(|a| env.reciprocal_root_estimate(a)),
            Rec7 => self.on_each::<4>(|a| env.reciprocal_estimate(a)),
            Class => self.on_each::<4>(classify),
            CvtXuF | CvtRtzXuF => self.on_each::<4>(|a| env.float_to_integer(a, 0, u32::MAX)),
            CvtXF | CvtRtzXF => self.on_each::<4>(|a| env.float_to_integer(a, i32::MIN, i32::MAX)),
            CvtFXu => self.on_each::<4>(|a| env.integer_to_float(a)),
            CvtFX => self.on_each::<4>(|a| env.integer_to_float(a as i32)),
            NcvtXuF | NcvtRtzXuF => self.on_each::<2>(|a| env.float_to_integer(a, 0, u16::MAX)),
            NcvtXF | NcvtRtzXF => {
                self.on_each::<2>(|a| env.float_to_integer(a, i16::MIN, i16::MAX))
            }
            NcvtBf16 => self.on_each::<2>(|a| env.float_to_bf16(a)),
            WcvtFXu => self.unary::<4, 2, 2>(|a| env.integer_to_float(a.bits()).into()),
            WcvtFX => self.unary::<4, 2, 2>(|a| env.integer_to_float(a.s as i32).into()),
            WcvtBf16 => self.unary::<4, 2, 2>(|a| env.bf16_to_float(a.bits()).into()),
            // Summing in order is one of the orders that the unordered reduction may take.
            Redusum | Redosum => self.reduce(4, Element::bits, |total, a| env.add(total, a)),
            Redmin => self.reduce(4, Element::bits, |total, a| env.minimum(total, a)),
            Redmax => self.reduce(4, Element::bits, |total, a| env.maximum(total, a)),
            Merge => self.integer::<4, 8, 2, 1>(Integer::Merge),
            Mv => self.integer::<4, 8, 2, 1>(Integer::Mv),
            Slide1up => self.permutation(Permutation::Slide1up),
            Slide1down => self.permutation(Permutation::Slide1down),
            FromScalar => self.permutation(Permutation::FromScalar),
            ToScalar => {
                self.permutation(Permutation::ToScalar)?;
                self.write_float(self.result);
                Ok(())
            }
        }
    }

    fn on_pairs(&mut self, mut operation: impl FnMut(u32, u32) -> u32) -> Result {
        self.binary::<4, 4, 4>(|a, b| operation(a.bits(), b.bits()).into())
    }

    /// From 32-bit elements to those of `D` bytes.
    fn on_each<const D: usize>(&mut self, mut operation: impl FnMut(u32) -> u32) -> Result {
        self.unary::<D, 4, D>(|a| operation(a.bits()).into())
    }
}
