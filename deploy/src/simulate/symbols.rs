//! An export's symbols in a firmware.

use mulshift_export::Program;
use mulshift_machine::{Elf, Symbol};

use crate::Error;

/// Finds `NAME_suffix`, which a linker may have dropped if nothing uses it.
#[derive(Clone, Copy)]
pub(super) struct Symbols<'a> {
    elf: &'a Elf,
    name: &'a str,
}

impl<'a> Symbols<'a> {
    pub fn new(elf: &'a Elf, program: &'a Program) -> Self {
        Self { elf, name: &program.options().name }
    }

    pub fn get(self, suffix: &str) -> Option<&'a Symbol> {
        self.elf.symbol(&format!("{}_{suffix}", self.name))
    }

    pub fn address(self, suffix: &str) -> Option<u32> {
        self.get(suffix).map(|symbol| symbol.address)
    }

    pub fn require(self, suffix: &str) -> Result<u32, Error> {
        self.address(suffix).ok_or_else(|| Self::missing(&format!("{}_{suffix}", self.name)))
    }

    pub fn missing(symbol: &str) -> Error {
        Error::Unusable(format!(
            "the firmware has no symbol `{symbol}`; it must call the model, and must not be stripped"
        ))
    }
}
