//! Names for addresses of code.

use crate::elf::{Elf, Symbol};

/// The functions of a program, in order of address.
#[derive(Clone, Debug, Default)]
pub struct Functions(Vec<Symbol>);

impl Functions {
    /// Takes the sized symbols of the code, and the labels that lie outside all of them, as in
    /// hand-written assembly. Such a label's function lasts until the next one begins.
    pub fn new(elf: &Elf) -> Self {
        let mut symbols: Vec<&Symbol> = elf.symbols.iter().filter(|symbol| symbol.code).collect();
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size == 0, !symbol.global));
        let mut functions: Vec<Symbol> = Vec::new();
        for symbol in symbols {
            let covered = |last: &Symbol| {
                last.address == symbol.address || last.range().contains(&symbol.address)
            };
            if !functions.last().is_some_and(covered) {
                functions.push(symbol.clone());
            }
        }
        Self(functions)
    }

    /// The function that holds `address`.
    pub fn at(&self, address: u32) -> Option<&Symbol> {
        /// A label says nothing about addresses that are far away, in another memory.
        const LABEL_REACH: u32 = 1 << 16;
        let before = &self.0[..self.0.partition_point(|function| function.address <= address)];
        before.last().filter(|function| {
            address - function.address
                < if function.size == 0 { LABEL_REACH } else { function.size }
        })
    }

    /// `address` as `name` or `name+0x1c`.
    pub fn describe(&self, address: u32) -> Option<String> {
        self.at(address).map(|function| match address - function.address {
            0 => function.name.clone(),
            offset => format!("{}+{offset:#x}", function.name),
        })
    }
}
