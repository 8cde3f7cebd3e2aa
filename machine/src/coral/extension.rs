//! Runs and times one floating-point, vector or matrix instruction.

use mulshift_hardware::isa::Instruction;

use super::execute::{Shortcut, Step};
use super::state::State;
use super::timing::Clock;
use super::usage::{Traffic, Unit, Usage};
use crate::fault::Cause;
use crate::hart::Registers;
use crate::memory::Memory;

/// An instruction, with what it did when it last ran the long way and in which setting.
pub struct Extension {
    instruction: Instruction,
    setting: u64,
    shortcut: Option<Shortcut>,
    usage: Usage,
}

impl Extension {
    pub fn new(instruction: Instruction) -> Self {
        Self { instruction, setting: 0, shortcut: None, usage: Usage::NONE }
    }

    /// Runs the instruction by its shortcut, or returns `None` and changes nothing.
    #[inline(always)]
    pub fn repeat(
        &mut self,
        state: &mut State,
        clock: &mut Clock,
        x: &mut Registers,
        memory: &mut Memory,
    ) -> Option<()> {
        let Self { instruction, setting, shortcut, usage } = self;
        let shortcut = shortcut.as_ref().filter(|_| *setting == state.setting)?;
        let x1 = x[instruction.rs1];
        x[instruction.rd] = shortcut.take(state, x1, memory)?;
        let mut amount = 0;
        if let Shortcut::Transfer { store, len, .. } = *shortcut {
            let unit = Unit::Access(Traffic::contiguous(store, x1, len));
            (amount, usage.unit) = (clock.amount(&unit), unit);
        }
        clock.extension(instruction, *setting, amount, usage);
        Some(())
    }

    /// Runs the instruction the long way.
    #[inline(never)]
    pub fn execute(
        &mut self,
        state: &mut State,
        clock: &mut Clock,
        x: &mut Registers,
        memory: &mut Memory,
    ) -> Result<(), Cause> {
        let Self { instruction, setting, shortcut, usage } = self;
        let Instruction { word, rd, rs1, rs2, .. } = *instruction;
        *setting = state.setting;
        *shortcut = None;
        *usage = Usage::NONE;
        let mut step = Step { state, word, x1: x[rs1], x2: x[rs2], result: 0, usage, shortcut };
        let outcome = step.execute(instruction, memory);
        let result = step.result;
        state.update_setting();
        outcome.map_err(|refusal| refusal.cause(word))?;
        // Other shortcuts leave the setting alone, so they cannot stand for a run that changed it.
        if state.setting != *setting && !matches!(shortcut, Some(Shortcut::SetLength { .. })) {
            *shortcut = None;
        }
        x[rd] = result;
        clock.extension(instruction, *setting, clock.amount(&usage.unit), usage);
        Ok(())
    }
}
