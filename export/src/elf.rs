//! The built-in firmware as an ELF executable.

use object::{
    Endianness, elf,
    write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer},
};

/// The section, not loaded, that holds the manifest.
pub(crate) const MANIFEST_SECTION: &str = ".mulshift";

/// Memory that a loader fills before the firmware starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The name of its section.
    pub name: &'static str,
    /// Where it starts.
    pub address: u32,
    /// Its contents.
    pub bytes: Vec<u8>,
}

pub(crate) struct ElfSymbol {
    pub name: String,
    pub address: u32,
    pub size: u32,
    pub kind: elf::SymbolType,
    pub global: bool,
}

/// An executable that starts at the first segment, which is its code.
pub(crate) fn write(segments: &[Segment], symbols: &[ElfSymbol], manifest: &str) -> Vec<u8> {
    const INFALLIBLE: &str = "a few sections of a few megabytes fit an ELF file";
    let mut file = Vec::new();
    let mut writer = Writer::new_single_phase(Endianness::Little, false, &mut file);
    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_RISCV,
        e_entry: segments[0].address.into(),
        e_flags: Default::default(),
    };
    writer.write_file_header(&header).expect(INFALLIBLE);
    writer.write_program_headers_placeholder(segments.len() as u32);

    let (mut loads, mut sections) = (Vec::new(), Vec::new());
    for (index, segment) in segments.iter().enumerate() {
        let (load, section) = headers(segment, index == 0, writer.write_align(16));
        writer.write(&segment.bytes);
        loads.push(load);
        sections.push((writer.add_section_name(segment.name.as_bytes()), section));
    }
    let note = section(elf::SHT_PROGBITS, writer.offset(), manifest.len() as u64, 1);
    writer.write(manifest.as_bytes());
    sections.push((writer.add_section_name(MANIFEST_SECTION.as_bytes()), note));

    writer.write_null_symbol();
    let (globals, locals): (Vec<_>, Vec<_>) = symbols.iter().partition(|symbol| symbol.global);
    for symbol in locals.iter().chain(&globals) {
        let name = writer.add_string(symbol.name.as_bytes());
        let holds = |segment: &Segment| {
            symbol.address.wrapping_sub(segment.address) < segment.bytes.len() as u32
        };
        let binding = if symbol.global { elf::STB_GLOBAL } else { elf::STB_LOCAL };
        writer.write_symbol(&Sym {
            section: segments.iter().position(holds).map(|index| index as u32 + 1),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(binding, symbol.kind),
            st_other: Default::default(),
            st_shndx: elf::SHN_ABS,
            st_value: symbol.address.into(),
            st_size: symbol.size.into(),
        });
    }
    writer.write_strtab().expect(INFALLIBLE);
    writer.write_shstrtab().expect(INFALLIBLE);

    writer.write_null_section_header();
    for (name, section) in sections {
        let sh_name = writer.section_name_offset(Some(name));
        writer.write_section_header(&SectionHeader { sh_name, ..section });
    }
    writer.write_strtab_section_header();
    writer.write_symtab_section_header(locals.len() as u32 + 1);
    writer.write_shstrtab_section_header();

    let mut headers = Vec::new();
    writer.write_headers_to(&mut headers, &loads).expect(INFALLIBLE);
    file[..headers.len()].copy_from_slice(&headers);
    file
}

fn headers(segment: &Segment, is_code: bool, offset: u64) -> (ProgramHeader, SectionHeader) {
    let (address, size) = (segment.address.into(), segment.bytes.len() as u64);
    let load = ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | if is_code { elf::PF_X } else { elf::PF_W },
        p_offset: offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align: 16,
    };
    let sh_flags = elf::SHF_ALLOC | if is_code { elf::SHF_EXECINSTR } else { elf::SHF_WRITE };
    (
        load,
        SectionHeader {
            sh_flags,
            sh_addr: address,
            ..section(elf::SHT_PROGBITS, offset, size, 16)
        },
    )
}

fn section(
    sh_type: elf::SectionType,
    sh_offset: u64,
    sh_size: u64,
    alignment: u64,
) -> SectionHeader {
    SectionHeader {
        sh_name: 0,
        sh_type,
        sh_flags: Default::default(),
        sh_addr: 0,
        sh_offset,
        sh_size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: alignment,
        sh_entsize: 0,
    }
}
