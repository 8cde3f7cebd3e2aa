//! The loops of the instructions that work element by element.
//!
//! The parameters `D`, `A` and `B` are the bytes in an element of vd, vs2 and vs1.

use crate::coral::float::{Environment, Mode, unbox};
use crate::coral::state::{Element, Registers, SPLAT, State, WINDOW};

/// Bytes of vs1 that a kernel takes at a time.
const CHUNK: usize = WINDOW / 2;

/// Where a kernel's operands lie in the register file.
#[derive(Clone, Copy)]
pub struct Run {
    pub result: usize,
    pub a: usize,
    pub b: usize,
    /// The destination's old value, or the carries.
    pub c: usize,
    /// 1 if `b` is a vector, and 0 if it is the same for every element.
    pub b_step: usize,
    /// How many elements there are.
    pub len: usize,
}

/// The rounding modes that an operation reads, and the flags that it raises.
#[derive(Clone, Copy)]
pub struct Context {
    pub float: Environment,
    pub vxrm: u32,
    pub saturated: bool,
}

impl Context {
    /// Floating-point instructions have checked `frm`, and the others do not use it.
    #[inline]
    pub fn of(state: &State) -> Self {
        let mode = Mode::from_bits(state.frm).unwrap_or(Mode::NearestEven);
        Self { float: Environment::new(mode), vxrm: state.vxrm, saturated: false }
    }

    #[inline]
    pub fn accrue(&self, state: &mut State) {
        state.raise(self.float.flags);
        state.vxsat |= self.saturated;
    }
}

type Loop<T> = Box<dyn Fn(&mut T, &Run) + Send>;

/// One operation over a run of elements.
pub enum Kernel {
    /// It raises no flags, so it may also compute elements that nobody wants.
    Quiet(Loop<Registers>),
    Raising(Loop<State>),
}

impl Kernel {
    /// Works on whole chunks, which compilers turn into the host's SIMD instructions.
    pub fn quiet<const D: usize, const A: usize, const B: usize>(
        operation: impl Fn(Element, Element, Element) -> i64 + Send + 'static,
    ) -> Self {
        Self::Quiet(Box::new(move |file, run| {
            let lanes = CHUNK / B;
            let mut first = 0;
            while first < run.len {
                let a = *file.window(run.a + first * A);
                let b = *file.window(run.b + first * B * run.b_step);
                let c = *file.window(run.c + first * D);
                let mut result = [0; WINDOW];
                for i in 0..lanes {
                    let bits =
                        operation(element::<A>(&a, i), element::<B>(&b, i), element::<D>(&c, i));
                    result[i * D..][..D].copy_from_slice(&bits.to_le_bytes()[..D]);
                }
                let place = file.window_mut(run.result + first * D);
                match run.len - first {
                    rest if rest < lanes => return copy_start(place, result, rest * D),
                    _ => place[..lanes * D].copy_from_slice(&result[..lanes * D]),
                }
                first += lanes;
            }
        }))
    }

    pub fn raising<const D: usize, const A: usize, const B: usize>(
        operation: impl Fn(&mut Context, Element, Element, Element) -> i64 + Send + 'static,
    ) -> Self {
        Self::Raising(Box::new(move |state, run| {
            let (mut context, file, run) = (Context::of(state), &mut state.v, *run);
            for i in 0..run.len {
                let a = element::<A>(file.window(run.a + i * A), 0);
                let b = element::<B>(file.window(run.b + i * B * run.b_step), 0);
                let c = element::<D>(file.window(run.c + i * D), 0);
                let bits = operation(&mut context, a, b, c);
                file.window_mut(run.result + i * D)[..D].copy_from_slice(&bits.to_le_bytes()[..D]);
            }
            context.accrue(state);
        }))
    }

    #[inline]
    pub fn apply(&self, state: &mut State, run: &Run) {
        match self {
            Self::Quiet(kernel) => kernel(&mut state.v, run),
            Self::Raising(kernel) => kernel(state, run),
        }
    }
}

/// Out of line, so that a kernel's whole chunks stay in the host's registers.
#[inline(never)]
fn copy_start(place: &mut [u8], bytes: [u8; WINDOW], len: usize) {
    place[..len].copy_from_slice(&bytes[..len]);
}

#[inline(always)]
fn element<const S: usize>(bytes: &[u8], index: usize) -> Element {
    let bytes = &bytes[index * S..][..S];
    match S {
        1 => Element { u: bytes[0].into(), s: (bytes[0] as i8).into() },
        2 => {
            let bits = u16::from_le_bytes([bytes[0], bytes[1]]);
            Element { u: bits.into(), s: (bits as i16).into() }
        }
        _ => Element::new(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]), 4),
    }
}

/// An operand in vs1's place that is not a vector.
#[derive(Clone, Copy)]
pub enum Scalar {
    Immediate(u32),
    /// x\[rs1\].
    Integer,
    Float(u8),
}

impl Scalar {
    /// Its value for elements of `size` bytes, given x\[rs1\].
    #[inline]
    pub fn value(self, state: &State, x1: u32, size: usize) -> u32 {
        match self {
            Self::Immediate(bits) => bits,
            Self::Integer => x1,
            Self::Float(register) if size == 2 => unbox(state.f[usize::from(register)]),
            Self::Float(register) => state.f[usize::from(register)],
        }
    }

    /// Repeats it over the chunk at [`SPLAT`].
    #[inline]
    pub fn splat(self, state: &mut State, x1: u32, size: usize) {
        let bits = self.value(state, x1, size);
        let word = match size {
            1 => (bits & 0xff) * 0x0101_0101,
            2 => (bits & 0xffff) * 0x0001_0001,
            _ => bits,
        };
        state.v.0[SPLAT..][..CHUNK].copy_from_slice([word.to_le_bytes(); CHUNK / 4].as_flattened());
    }
}
