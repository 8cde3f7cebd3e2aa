//! Fetches and decodes each instruction once.

use std::collections::BTreeSet;

use mulshift_hardware::isa::{Instruction, Isa, Op, is_compressed};
use rustc_hash::FxHashMap;

use crate::fault::Exception;
use crate::memory::Memory;
use crate::scalar::Operation;

/// The instruction at one address.
pub(crate) struct Decoded<E> {
    pub action: Action<E>,
    /// The 16 or 32 bits in memory.
    pub bits: u32,
    /// The address after it.
    pub next: u32,
    pub breakpoint: bool,
}

/// Who executes an instruction.
pub(crate) enum Action<E> {
    Integer(Operation),
    Extension(E),
    /// It cannot be fetched or decoded.
    Raise(Exception),
}

/// The decoded instructions of a program, whose extension instructions have the form `E`.
pub(crate) struct Code<E> {
    isa: Isa,
    compressed: bool,
    breakpoints: BTreeSet<u32>,
    decoded: Vec<Decoded<E>>,
    itcm_base: u32,
    /// For each byte of the ITCM, up to the highest address run so far, an index into `decoded`.
    in_itcm: Vec<u32>,
    elsewhere: FxHashMap<u32, u32>,
}

const NOT_DECODED: u32 = u32::MAX;
/// A handler that skips faulting instructions can walk the whole address space.
const MAX_DECODED: usize = 1 << 20;

impl<E> Code<E> {
    pub fn new(isa: Isa, compressed: bool, itcm_base: u32) -> Self {
        Self {
            isa,
            compressed,
            breakpoints: BTreeSet::new(),
            decoded: Vec::new(),
            itcm_base,
            in_itcm: Vec::new(),
            elsewhere: FxHashMap::default(),
        }
    }

    pub fn isa(&self) -> &Isa {
        &self.isa
    }

    /// Takes effect once the caller has called [`forget`](Self::forget).
    pub fn breakpoints(&mut self) -> &mut BTreeSet<u32> {
        &mut self.breakpoints
    }

    pub fn forget(&mut self) {
        self.decoded.clear();
        self.in_itcm.clear();
        self.elsewhere.clear();
    }

    /// The instruction at `pc`. `extension` predecodes a word outside the integer set.
    #[inline]
    pub fn at(
        &mut self,
        pc: u32,
        memory: &mut Memory,
        extension: impl FnOnce(u32, Option<&Instruction>) -> Option<E>,
    ) -> &Decoded<E> {
        let index = match self.in_itcm.get(pc.wrapping_sub(self.itcm_base) as usize) {
            Some(&index) if index != NOT_DECODED => index,
            _ => self.find_or_decode(pc, memory, extension),
        };
        &self.decoded[index as usize]
    }

    #[inline(never)]
    fn find_or_decode(
        &mut self,
        pc: u32,
        memory: &mut Memory,
        extension: impl FnOnce(u32, Option<&Instruction>) -> Option<E>,
    ) -> u32 {
        if let Some(&index) = self.elsewhere.get(&pc) {
            return index;
        }
        if self.decoded.len() >= MAX_DECODED {
            self.forget();
        }
        let index = self.decoded.len() as u32;
        let (bits, next, action) = match self.fetch(pc, memory) {
            Ok((bits, next)) => (bits, next, self.decode(bits, pc, next, extension)),
            Err(exception) => (0, pc, Action::Raise(exception)),
        };
        let breakpoint = self.breakpoints.contains(&pc);
        self.decoded.push(Decoded { action, bits, next, breakpoint });
        if memory.itcm().contains(pc) {
            let offset = (pc - self.itcm_base) as usize;
            self.in_itcm.resize(self.in_itcm.len().max(offset + 1), NOT_DECODED);
            self.in_itcm[offset] = index;
        } else {
            self.elsewhere.insert(pc, index);
        }
        index
    }

    /// The bits of the instruction at `pc`, and the address after it.
    fn fetch(&self, pc: u32, memory: &mut Memory) -> Result<(u32, u32), Exception> {
        if !pc.is_multiple_of(if self.compressed { 2 } else { 4 }) {
            return Err(Exception::InstructionMisaligned(pc));
        }
        let mut half = |address| memory.fetch(address).ok_or(Exception::InstructionAccess(address));
        let low = half(pc)?;
        if self.compressed && is_compressed(low) {
            return Ok((low.into(), pc.wrapping_add(2)));
        }
        let high = half(pc.wrapping_add(2))?;
        // The prefix of the longer encodings is illegal, and the E203 fetches on 16 bits later.
        let length = if self.compressed && low & 0x1f == 0x1f { 2 } else { 4 };
        Ok((u32::from(high) << 16 | u32::from(low), pc.wrapping_add(length)))
    }

    fn decode(
        &self,
        bits: u32,
        pc: u32,
        next: u32,
        extension: impl FnOnce(u32, Option<&Instruction>) -> Option<E>,
    ) -> Action<E> {
        let illegal = Action::Raise(Exception::IllegalInstruction(bits));
        let short = next.wrapping_sub(pc) == 2;
        let Some(word) = (if short { self.isa.expand(bits as u16) } else { Some(bits) }) else {
            return illegal;
        };
        match self.isa.decode(word) {
            Some(instruction @ Instruction { op: Op::Scalar(op), .. }) => {
                Action::Integer(Operation::new(op, &instruction, pc, next))
            }
            other => extension(word, other.as_ref()).map_or(illegal, Action::Extension),
        }
    }
}
