//! The inner loop for code in the ITCM. It leaves traps, CSRs and every other rarity to the core.

use mulshift_hardware::{Region, isa::Instruction};

use super::extension::Extension;
use super::state::State;
use super::timing::Clock;
use crate::code::{Action, Code};
use crate::hart::Hart;
use crate::memory::Memory;
use crate::scalar::{self, Effect, Operation, Port};

/// Memory alone, with no reason given for a refusal.
struct Direct<'a>(&'a mut Memory);

impl Port for Direct<'_> {
    type Error = ();

    #[inline]
    fn load<const N: usize>(&mut self, address: u32) -> Result<[u8; N], ()> {
        self.0.read(address, N).ok().and_then(<[u8]>::first_chunk).copied().ok_or(())
    }

    #[inline]
    fn store<const N: usize>(&mut self, address: u32, bytes: [u8; N]) -> Result<(), ()> {
        self.0.write(address, N).map(|stored| stored.copy_from_slice(&bytes)).map_err(drop)
    }
}

/// One word of the ITCM.
#[repr(u8)]
enum Slot {
    Unvisited,
    /// A breakpoint, or no instruction.
    ForTheCore,
    Integer(Operation),
    Extension(Box<Extension>),
}

/// The ITCM, decoded up to the highest address run so far. Firmware cannot write it, so nothing
/// here goes stale during a run.
pub struct Ahead {
    itcm: Region,
    slots: Vec<Slot>,
}

impl Ahead {
    pub fn new(itcm: Region) -> Self {
        Self { itcm, slots: Vec::new() }
    }

    pub fn forget(&mut self) {
        self.slots.clear();
    }

    /// Runs until an instruction needs the core, which then finds it not yet started or, after a
    /// vector fault, ready to resume from `vstart` and fault again.
    #[inline(never)]
    pub fn run(
        &mut self,
        (state, clock): (&mut State, &mut Clock),
        hart: &mut Hart,
        memory: &mut Memory,
        code: &mut Code<Instruction>,
        deadline: u64,
    ) {
        let itcm = self.itcm;
        let index_of = |pc: u32| {
            (itcm.contains(pc) && pc.is_multiple_of(4)).then(|| (pc - itcm.base) as usize / 4)
        };
        let Some(mut index) = index_of(hart.pc) else { return };
        while clock.now() < deadline {
            let mut next = index + 1;
            match self.slots.get_mut(index) {
                None | Some(Slot::Unvisited) => {
                    self.visit(index, memory, code);
                    continue;
                }
                Some(Slot::ForTheCore) => break,
                Some(Slot::Integer(operation)) => {
                    let overwritten = hart.x[operation.rd];
                    let outcome =
                        scalar::execute(operation.op, operation, &mut hart.x, &mut Direct(memory));
                    let Ok(Some(effect)) = outcome else { break };
                    if let Effect::Jump { target } = effect {
                        next = index_of(target).unwrap_or(index);
                        if next == index {
                            hart.x[operation.rd] = overwritten;
                            break;
                        }
                    }
                    clock.integer(operation, effect);
                }
                Some(Slot::Extension(extension)) => {
                    if extension.repeat(state, clock, &mut hart.x, memory).is_none()
                        && extension.execute(state, clock, &mut hart.x, memory).is_err()
                    {
                        break;
                    }
                }
            }
            (hart.x[0], index) = (0, next);
            hart.instructions += 1;
        }
        hart.pc = self.address(index);
    }

    fn address(&self, index: usize) -> u32 {
        self.itcm.base + 4 * index as u32
    }

    #[cold]
    fn visit(&mut self, index: usize, memory: &mut Memory, code: &mut Code<Instruction>) {
        let pc = self.address(index);
        let decoded = code.at(pc, memory, |_, known| known.copied());
        self.slots.resize_with(self.slots.len().max(index + 1), || Slot::Unvisited);
        self.slots[index] = match decoded.action {
            _ if decoded.breakpoint || !self.itcm.contains(pc) => Slot::ForTheCore,
            Action::Integer(operation) => Slot::Integer(operation),
            Action::Extension(instruction) => {
                Slot::Extension(Box::new(Extension::new(instruction)))
            }
            Action::Raise(_) => Slot::ForTheCore,
        };
    }
}
