//! Reads what a loader needs from a 32-bit RISC-V executable.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

/// A linked bare-metal program.
#[derive(Clone, Debug, Default)]
pub struct Elf {
    /// Address of the first instruction.
    pub entry: u32,
    /// What a loader copies to memory.
    pub segments: Vec<Segment>,
    /// The sections that occupy memory at run time.
    pub sections: Vec<Section>,
    /// Functions, variables and labels, in order of address.
    pub symbols: Vec<Symbol>,
}

/// A loadable segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Where the program uses it.
    pub address: u32,
    /// Where a loader puts it. Start-up code copies it to `address` if the two differ.
    pub load_address: u32,
    /// Its size in memory, zero-initialised data included.
    pub size: u32,
    /// The part that the file stores.
    pub bytes: Vec<u8>,
}

/// A section that occupies memory at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// Its name, such as `.text`.
    pub name: String,
    /// Its run-time address.
    pub address: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// A named address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The name as the linker knows it.
    pub name: String,
    /// Its run-time address.
    pub address: u32,
    /// Its size in bytes; zero for a plain label.
    pub size: u32,
    /// Whether other files can refer to it.
    pub global: bool,
    /// Whether it lies in a section of code.
    pub code: bool,
}

/// Why a file is not a program for these machines.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ElfError {
    /// The magic number is missing.
    #[error("not an ELF file")]
    NotElf,
    /// The file is for a 64-bit processor.
    #[error("a 64-bit ELF file; build for RV32, for example with -march=rv32im -mabi=ilp32")]
    SixtyFourBit,
    /// The file is big-endian.
    #[error("a big-endian ELF file; the machines are little-endian RISC-V")]
    BigEndian,
    /// The file is for another architecture, given as its `e_machine`.
    #[error("an ELF file for {}, not for RISC-V", architecture(*.0))]
    WrongMachine(u16),
    /// The file is an object file or has no loadable segment.
    #[error("the ELF file has nothing to load; link it into an executable first")]
    NotLinked,
    /// The named part is missing or inconsistent.
    #[error("the ELF file is cut off or corrupt: cannot read its {0}")]
    Corrupt(&'static str),
}

fn architecture(machine: u16) -> String {
    match machine {
        3 => "x86".into(),
        40 => "Arm".into(),
        62 => "x86-64".into(),
        183 => "AArch64".into(),
        other => format!("machine type {other}"),
    }
}

type Header = elf::FileHeader32<Le>;

impl Elf {
    /// Parses the bytes of an ELF file.
    pub fn parse(file: &[u8]) -> Result<Self, ElfError> {
        check_identity(file)?;
        let header = Header::parse(file).or(Err(ElfError::Corrupt("header")))?;
        let mut budget = Budget(file.len().saturating_mul(8));
        let (sections, symbols) = read_names(header, file, &mut budget)?;
        let segments = read_segments(header, file, &sections, &mut budget)?;
        if segments.is_empty() {
            return Err(ElfError::NotLinked);
        }
        Ok(Self { entry: header.e_entry(Le), segments, sections, symbols })
    }

    /// The symbol of that name; a global one if there are several.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().filter(|symbol| symbol.name == name).min_by_key(|symbol| !symbol.global)
    }

    /// The bytes that the file stores for a run-time address, wherever they are loaded.
    pub fn bytes_at(&self, address: u32, len: usize) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let start = address.checked_sub(segment.address)? as usize;
            segment.bytes.get(start..start.checked_add(len)?)
        })
    }
}

impl Symbol {
    /// The addresses that it covers.
    pub fn range(&self) -> Range<u32> {
        self.address..self.address.saturating_add(self.size)
    }
}

/// Bytes that may still be copied out of the file. Table entries can all point at the same
/// bytes, so without it a small file could ask for a huge amount of memory.
struct Budget(usize);

impl Budget {
    fn copy<'a>(
        &mut self,
        bytes: Option<&'a [u8]>,
        part: &'static str,
    ) -> Result<&'a [u8], ElfError> {
        let bytes = bytes.filter(|bytes| bytes.len() <= self.0).ok_or(ElfError::Corrupt(part))?;
        self.0 -= bytes.len();
        Ok(bytes)
    }

    fn name(&mut self, bytes: Option<&[u8]>, part: &'static str) -> Result<String, ElfError> {
        Ok(String::from_utf8_lossy(self.copy(bytes, part)?).into_owned())
    }
}

/// Looks at the fields that every ELF class shares, to say what a foreign file is.
fn check_identity(file: &[u8]) -> Result<(), ElfError> {
    if !file.starts_with(b"\x7fELF") {
        return Err(ElfError::NotElf);
    }
    let start = file.first_chunk::<20>().ok_or(ElfError::Corrupt("header"))?;
    match (start[4], start[5], u16::from_le_bytes([start[18], start[19]])) {
        (_, 2, _) => Err(ElfError::BigEndian),
        (_, _, machine) if machine != 243 => Err(ElfError::WrongMachine(machine)),
        (2, _, _) => Err(ElfError::SixtyFourBit),
        _ => Ok(()),
    }
}

fn read_segments(
    header: &Header,
    file: &[u8],
    sections: &[Section],
    budget: &mut Budget,
) -> Result<Vec<Segment>, ElfError> {
    let table = header.program_headers(Le, file).or(Err(ElfError::Corrupt("program headers")))?;
    let first_section =
        sections.iter().filter(|section| section.size > 0).map(|section| section.address).min();
    let mut segments = Vec::new();
    for entry in table.iter().filter(|entry| entry.p_type(Le) == elf::PT_LOAD) {
        let (address, size) = (entry.p_vaddr(Le), entry.p_memsz(Le));
        let stored = if entry.p_filesz(Le) == 0 { Ok(&[][..]) } else { entry.data(Le, file) };
        let stored = budget.copy(stored.ok(), "segments")?;
        // Without a script, linkers load the file's own headers just below the first section,
        // where a bare machine has no memory.
        let headers = match first_section {
            Some(first) if entry.p_offset(Le) == 0 => first.saturating_sub(address).min(size),
            _ => 0,
        };
        if headers < size {
            segments.push(Segment {
                address: address + headers,
                load_address: entry.p_paddr(Le).wrapping_add(headers),
                size: size - headers,
                bytes: stored.get(headers as usize..).unwrap_or_default().to_vec(),
            });
        }
    }
    Ok(segments)
}

fn read_names(
    header: &Header,
    file: &[u8],
    budget: &mut Budget,
) -> Result<(Vec<Section>, Vec<Symbol>), ElfError> {
    let table = header.sections(Le, file).or(Err(ElfError::Corrupt("section headers")))?;
    let mut sections = Vec::new();
    for section in table.iter().filter(|section| section.sh_flags(Le).contains(elf::SHF_ALLOC)) {
        sections.push(Section {
            name: budget.name(table.section_name(Le, section).ok(), "section names")?,
            address: section.sh_addr(Le),
            size: section.sh_size(Le),
        });
    }

    let entries =
        table.symbols(Le, file, elf::SHT_SYMTAB).or(Err(ElfError::Corrupt("symbol table")))?;
    let mut symbols = Vec::new();
    for (index, entry) in entries.enumerate() {
        if entry.is_undefined(Le) || [elf::STT_FILE, elf::STT_SECTION].contains(&entry.st_type()) {
            continue;
        }
        let name = budget.name(entries.symbol_name(Le, entry).ok(), "symbol names")?;
        // `$x` and `$d` only mark where code and data begin, and `.L` labels are the compiler's.
        if name.is_empty() || name.starts_with('$') || name.starts_with(".L") {
            continue;
        }
        let section = entries.symbol_section(Le, entry, index).ok().flatten();
        let section = section.and_then(|index| table.section(index).ok());
        symbols.push(Symbol {
            name,
            address: entry.st_value(Le),
            size: entry.st_size(Le),
            global: !entry.is_local(),
            code: section.is_some_and(|section| section.sh_flags(Le).contains(elf::SHF_EXECINSTR)),
        });
    }
    symbols.sort_by_key(|symbol| symbol.address);
    Ok((sections, symbols))
}
