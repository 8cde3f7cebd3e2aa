//! Watching a run instruction by instruction: the trace, and the profile built from it.

use std::collections::BTreeMap;
use std::fmt;

use mulshift_hardware::isa::{INTEGER_REGISTERS, Isa};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::fault::Exception;
use crate::symbols::Functions;

/// One executed instruction. It displays as a line of the trace.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// Its address.
    pub pc: u32,
    /// Its 16 or 32 bits.
    pub bits: u32,
    /// The cycle in which it committed.
    pub cycle: u64,
    /// The register that an integer instruction wrote, and the value.
    pub written: Option<(u8, u32)>,
    /// The exception that it raised, which a handler now deals with.
    pub exception: Option<Exception>,
    /// Whether it ends the run, and so does not count as executed.
    pub halts: bool,
    pub(crate) length: u32,
    pub(crate) isa: &'a Isa,
}

impl Step<'_> {
    /// Its assembly text. A compressed instruction reads as the one that it stands for.
    pub fn disassembly(&self) -> String {
        let expanded = (self.length == 2).then(|| self.isa.expand(self.bits as u16));
        self.isa.disassemble(expanded.flatten().unwrap_or(self.bits), self.pc)
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = format!("{:01$x}", self.bits, 2 * self.length as usize);
        write!(f, "{:>10}  {:08x}  {bits:8}  ", self.cycle, self.pc)?;
        let text = self.disassembly();
        match (self.exception, self.written) {
            (Some(exception), _) => write!(f, "{text:32}  trap: {exception}"),
            (_, Some((register, value))) => {
                write!(f, "{text:32}  {} = {value:#010x}", INTEGER_REGISTERS[usize::from(register)])
            }
            _ => f.write_str(&text),
        }
    }
}

/// Cycles by address, gathered from the steps of a run that starts at reset.
///
/// An instruction is charged the cycles from the previous commit to its own, so the charges add
/// up to the run's cycles.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    by_address: FxHashMap<u32, (u64, u64)>,
    last_commit: u64,
}

/// One function's share of a run, without the functions that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FunctionProfile {
    /// Its name, or `None` for all code that has no symbol.
    pub name: Option<String>,
    /// Instructions executed in it.
    pub instructions: u64,
    /// Cycles charged to them.
    pub cycles: u64,
}

impl Profile {
    /// Counts one step.
    pub fn record(&mut self, step: &Step<'_>) {
        let (instructions, cycles) = self.by_address.entry(step.pc).or_default();
        *instructions += u64::from(!step.halts);
        *cycles += step.cycle.saturating_sub(self.last_commit);
        self.last_commit = self.last_commit.max(step.cycle);
    }

    /// The functions that ran, the costliest first.
    pub fn by_function(&self, functions: &Functions) -> Vec<FunctionProfile> {
        let mut totals: BTreeMap<Option<u32>, FunctionProfile> = BTreeMap::new();
        for (&address, &(instructions, cycles)) in &self.by_address {
            let function = functions.at(address);
            let total =
                totals.entry(function.map(|function| function.address)).or_insert_with(|| {
                    let name = function.map(|function| function.name.clone());
                    FunctionProfile { name, instructions: 0, cycles: 0 }
                });
            total.instructions += instructions;
            total.cycles += cycles;
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_by_key(|total| std::cmp::Reverse(total.cycles));
        totals
    }
}
