//! The fast path's views of memory. They refuse whatever is unusual, and leave it to the slow path.

use super::pipeline::Event;
use crate::hart::Registers;
use crate::memory::Memory;
use crate::scalar::{self, Effect, Operation, Port};

/// Aligned accesses to the DTCM; if `CHECKED`, only to bytes that have no flag.
pub(super) struct Dtcm<'a, const CHECKED: bool> {
    pub base: u32,
    pub bytes: &'a mut [u8],
    pub flags: &'a [u8],
}

impl<const CHECKED: bool> Dtcm<'_, CHECKED> {
    #[inline(always)]
    fn at<const N: usize>(&mut self, address: u32) -> Option<&mut [u8; N]> {
        // Rotating sends a misaligned offset far out of range, so one comparison checks both.
        let index = address.wrapping_sub(self.base).rotate_right(N.ilog2()) as usize;
        if CHECKED && *self.flags.as_chunks().0.get(index)? != [0; N] {
            return None;
        }
        self.bytes.as_chunks_mut().0.get_mut(index)
    }
}

impl<const CHECKED: bool> Port for Dtcm<'_, CHECKED> {
    type Error = ();

    #[inline(always)]
    fn load<const N: usize>(&mut self, address: u32) -> Result<[u8; N], ()> {
        self.at(address).copied().ok_or(())
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self, address: u32, bytes: [u8; N]) -> Result<(), ()> {
        self.at(address).map(|stored| *stored = bytes).ok_or(())
    }
}

/// Executes a plain load from the ITCM or flash, where the SDK's linker scripts keep constants.
pub(super) fn load_elsewhere(
    operation: &Operation,
    x: &mut Registers,
    memory: &Memory,
) -> Option<Event> {
    match scalar::execute(operation.op, operation, x, &mut Loads(memory)) {
        Ok(Some(Effect::Access { address })) => Some(Event::access(
            memory.regions()[0].contains(address),
            memory.itcm().contains(address),
        )),
        _ => None,
    }
}

/// Aligned loads from any memory.
struct Loads<'a>(&'a Memory);

impl Port for Loads<'_> {
    type Error = ();

    fn load<const N: usize>(&mut self, address: u32) -> Result<[u8; N], ()> {
        let bytes = self.0.read(address, N).ok().filter(|_| address.is_multiple_of(N as u32));
        bytes.and_then(|bytes| bytes.first_chunk().copied()).ok_or(())
    }

    fn store<const N: usize>(&mut self, _: u32, _: [u8; N]) -> Result<(), ()> {
        Err(())
    }
}
