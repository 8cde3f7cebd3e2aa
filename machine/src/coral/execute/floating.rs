//! Scalar and vector floating-point instructions.

use mulshift_hardware::isa::{
    Float,
    float::{DYNAMIC, FS3, RM},
    vector::{Floating, Integer, Permutation},
};

use super::elementwise::Shape::{Accumulate, Binary, Compare, Unary};
use super::step::{Result, Step, require};
use crate::coral::float::{BOX, Environment, Mode, SIGN, classify, unbox, with_sign};
use crate::coral::state::Element;
use crate::coral::usage::{Traffic, Unit};
use crate::memory::Memory;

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
        self.rounding(self.state.frm, |step, env| step.floating_elements(op, env))
    }

    /// `a` is vs2, `b` is vs1 or the scalar, and `d` is vd. Only reductions use `env`.
    fn floating_elements(&mut self, op: Floating, env: &mut Environment) -> Result {
        use Floating::*;
        let truncates = matches!(op, CvtRtzXuF | CvtRtzXF | NcvtRtzXuF | NcvtRtzXF);
        let to_integer = move |min: f64, max: f64| {
            move |env: &mut Environment, a| {
                env.mode = if truncates { Mode::TowardZero } else { env.mode };
                env.float_to_integer(a, min, max)
            }
        };
        match op {
            Add => self.on_pairs(Environment::add),
            Sub => self.on_pairs(Environment::subtract),
            Rsub => self.on_pairs(|env, a, b| env.subtract(b, a)),
            Mul => self.on_pairs(Environment::multiply),
            Div => self.on_pairs(Environment::divide),
            Rdiv => self.on_pairs(|env, a, b| env.divide(b, a)),
            Min => self.on_pairs(Environment::minimum),
            Max => self.on_pairs(Environment::maximum),
            Sgnj => self.binary::<4, 4, 4>(|a, b| with_sign(a.bits(), b.bits()).into()),
            Sgnjn => self.binary::<4, 4, 4>(|a, b| with_sign(a.bits(), !b.bits()).into()),
            Sgnjx => self.binary::<4, 4, 4>(|a, b| with_sign(a.bits(), a.bits() ^ b.bits()).into()),
            Macc => self.on_triples::<4>(|env, a, b, d| env.multiply_add(a, b, d)),
            Nmacc => self.on_triples::<4>(|env, a, b, d| env.multiply_add(a ^ SIGN, b, d ^ SIGN)),
            Msac => self.on_triples::<4>(|env, a, b, d| env.multiply_add(a, b, d ^ SIGN)),
            Nmsac => self.on_triples::<4>(|env, a, b, d| env.multiply_add(a ^ SIGN, b, d)),
            Madd => self.on_triples::<4>(|env, a, b, d| env.multiply_add(d, b, a)),
            Nmadd => self.on_triples::<4>(|env, a, b, d| env.multiply_add(d ^ SIGN, b, a ^ SIGN)),
            Msub => self.on_triples::<4>(|env, a, b, d| env.multiply_add(d, b, a ^ SIGN)),
            Nmsub => self.on_triples::<4>(|env, a, b, d| env.multiply_add(d ^ SIGN, b, a)),
            WmaccBf16 => self.on_triples::<2>(|env, a, b, d| env.multiply_add(a << 16, b << 16, d)),
            Mfeq => self.compare_floats(Environment::equal),
            Mfne => self.compare_floats(|env, a, b| !env.equal(a, b)),
            Mflt => self.compare_floats(Environment::less),
            Mfgt => self.compare_floats(|env, a, b| env.less(b, a)),
            Mfle => self.compare_floats(Environment::less_or_equal),
            Mfge => self.compare_floats(|env, a, b| env.less_or_equal(b, a)),
            Sqrt => self.on_each::<4, 4>(Environment::square_root),
            Rsqrt7 => self.on_each::<4, 4>(Environment::reciprocal_root_estimate),
            Rec7 => self.on_each::<4, 4>(Environment::reciprocal_estimate),
            Class => self.on_each::<4, 4>(|_, a| classify(a)),
            CvtXuF | CvtRtzXuF => self.on_each::<4, 4>(to_integer(0.0, u32::MAX.into())),
            CvtXF | CvtRtzXF => self.on_each::<4, 4>(to_integer(i32::MIN.into(), i32::MAX.into())),
            NcvtXuF | NcvtRtzXuF => self.on_each::<2, 4>(to_integer(0.0, u16::MAX.into())),
            NcvtXF | NcvtRtzXF => {
                self.on_each::<2, 4>(to_integer(i16::MIN.into(), i16::MAX.into()))
            }
            CvtFXu => self.on_each::<4, 4>(Environment::integer_to_float),
            CvtFX => self.on_each::<4, 4>(|env, a| env.integer_to_float(a as i32)),
            WcvtFXu => self.on_each::<4, 2>(Environment::integer_to_float),
            WcvtFX => self.on_each::<4, 2>(|env, a| env.integer_to_float(a as i16)),
            NcvtBf16 => self.on_each::<2, 4>(Environment::float_to_bf16),
            WcvtBf16 => self.on_each::<4, 2>(Environment::bf16_to_float),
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

    /// From elements of `A` bytes to those of `D`.
    fn on_each<const D: usize, const A: usize>(
        &mut self,
        operation: impl Fn(&mut Environment, u32) -> u32 + Send + 'static,
    ) -> Result {
        self.map_raising::<D, A, D>(Unary, move |context, a, _, _| {
            operation(&mut context.float, a.bits()).into()
        })
    }

    fn on_pairs(
        &mut self,
        operation: impl Fn(&mut Environment, u32, u32) -> u32 + Send + 'static,
    ) -> Result {
        self.map_raising::<4, 4, 4>(Binary, move |context, a, b, _| {
            operation(&mut context.float, a.bits(), b.bits()).into()
        })
    }

    /// With factors of `S` bytes.
    fn on_triples<const S: usize>(
        &mut self,
        operation: impl Fn(&mut Environment, u32, u32, u32) -> u32 + Send + 'static,
    ) -> Result {
        self.map_raising::<4, S, S>(Accumulate, move |context, a, b, d| {
            operation(&mut context.float, a.bits(), b.bits(), d.bits()).into()
        })
    }

    fn compare_floats(
        &mut self,
        relation: impl Fn(&mut Environment, u32, u32) -> bool + Send + 'static,
    ) -> Result {
        self.map_raising::<4, 4, 4>(Compare, move |context, a, b, _| {
            relation(&mut context.float, a.bits(), b.bits()).into()
        })
    }
}
