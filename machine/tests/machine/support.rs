//! Builds machines and ELF files from assembly text.

use mulshift_hardware::Target;
use mulshift_hardware::asm::assemble;
use mulshift_hardware::isa::{INTEGER_REGISTERS, Isa};
use mulshift_machine::{Elf, Machine, Segment, Stop, Symbol};

pub fn target(name: &str) -> Target {
    Target::load(name).unwrap()
}

/// A program at the start of the ITCM, with a symbol for each label.
pub fn program(target: &Target, source: &str) -> Elf {
    let code = assemble(source, &Isa::new(target)).unwrap();
    let entry = target.itcm.base;
    let symbol = |(name, offset): (&String, &u32)| Symbol {
        name: name.clone(),
        address: entry + offset,
        size: 0,
        global: true,
        code: true,
    };
    let symbols = code.labels.iter().map(symbol).collect();
    Elf { entry, segments: vec![segment(entry, code.bytes)], sections: Vec::new(), symbols }
}

pub fn segment(address: u32, bytes: Vec<u8>) -> Segment {
    Segment { address, load_address: address, size: bytes.len() as u32, bytes }
}

pub fn boot(target: &Target, elf: &Elf) -> Machine {
    let mut machine = Machine::new(target).unwrap();
    machine.load(elf).unwrap();
    machine
}

/// A plain E203 that is about to run `source`.
pub fn e203(source: &str) -> Machine {
    let target = target("scalar");
    boot(&target, &program(&target, source))
}

/// A plain E203 that has run `source` to its `ebreak`.
pub fn halted(source: &str) -> Machine {
    let mut machine = e203(source);
    assert_eq!(machine.run(10_000_000), Ok(Stop::Halted));
    machine
}

/// The values of the integer registers with these ABI names.
pub fn registers<const N: usize>(machine: &Machine, names: [&str; N]) -> [u32; N] {
    names.map(|name| {
        machine.register(INTEGER_REGISTERS.iter().position(|&known| known == name).unwrap() as u8)
    })
}

/// The entry and segments of `elf` as a file, laid out so that Linux can map it.
pub fn elf_file(elf: &Elf) -> Vec<u8> {
    const PAGE: usize = 4096;
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let count = elf.segments.len() as u32;
    let mut file = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(words(&[243 << 16 | 2, 1, elf.entry, 52, 0, 0, 32 << 16 | 52, count, 0]));
    let mut body = Vec::new();
    for Segment { address, load_address, size, bytes } in &elf.segments {
        body.resize(body.len().next_multiple_of(PAGE) + *address as usize % PAGE, 0);
        let (offset, stored) = ((PAGE + body.len()) as u32, bytes.len() as u32);
        file.extend(words(&[1, offset, *address, *load_address, stored, *size, 7, PAGE as u32]));
        body.extend(bytes);
    }
    file.resize(PAGE, 0);
    [file, body].concat()
}
