//! The memories of a machine, and the checks that can be laid over them.

use std::fmt;
use std::ops::Range;

/// A byte that nothing has written yet.
const UNWRITTEN: u8 = 1;
/// A byte that the firmware must not touch.
const GUARDED: u8 = 2;
/// A byte of an instruction that has been decoded, so writing it makes the decoded form stale.
const DECODED: u8 = 4;

/// The direction of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// From memory.
    Read,
    /// To memory.
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Read { "read" } else { "write" })
    }
}

/// Why memory refused an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessError {
    /// No single memory holds all the bytes.
    #[error("{access} of {len} bytes at {address:#010x}, which no memory holds")]
    Unmapped {
        /// Read or write.
        access: Access,
        /// The first byte of the access.
        address: u32,
        /// The length of the access.
        len: usize,
    },
    /// The firmware wrote at this address, in a memory that it can only read.
    #[error("write at {0:#010x}, in read-only memory")]
    ReadOnly(u32),
    /// The firmware touched this byte of a guard region.
    #[error("{0} at {1:#010x}, inside a guard region")]
    Guarded(Access, u32),
    /// The firmware read this byte before anything wrote it.
    #[error("read at {0:#010x}, which nothing has written")]
    Unwritten(u32),
}

/// One memory: a run of bytes at a base address.
pub(crate) struct Region {
    pub name: &'static str,
    pub base: u32,
    size: usize,
    /// All of them, except in flash: there only as many as the host has programmed.
    bytes: Vec<u8>,
    /// Flags for each byte; empty until one is set, which keeps plain accesses cheap.
    flags: Vec<u8>,
    writable: bool,
    executable: bool,
}

impl Region {
    /// Zeroed memory that the firmware can read and write, but not run.
    pub fn new(name: &'static str, base: u32, size: u32) -> Self {
        let bytes = vec![0; size as usize];
        Self {
            name,
            base,
            size: bytes.len(),
            bytes,
            flags: Vec::new(),
            writable: true,
            executable: false,
        }
    }

    /// Erased flash, which takes no room until the host programs it. Accesses past the programmed
    /// part are refused as unmapped.
    pub fn flash(base: u32, size: u32) -> Self {
        Self { size: size as usize, ..Self::new("flash", base, 0).executable().read_only() }
    }

    /// Lets the core fetch instructions from it.
    pub fn executable(self) -> Self {
        Self { executable: true, ..self }
    }

    /// Lets only the host write it.
    pub fn read_only(self) -> Self {
        Self { writable: false, ..self }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn contains(&self, address: u32) -> bool {
        (address.wrapping_sub(self.base) as usize) < self.size()
    }

    /// The bytes and their flags. An access needs no checks if the flags are empty or zero there.
    pub fn bytes_and_flags(&mut self) -> (&mut [u8], &[u8]) {
        (&mut self.bytes, &self.flags)
    }

    /// Makes room for the host to program `len` bytes at `address`, if they belong here.
    fn extend(&mut self, address: u32, len: usize) {
        let end = (address.wrapping_sub(self.base) as usize).saturating_add(len);
        if self.bytes.len() < end && end <= self.size {
            self.bytes.resize(end.next_multiple_of(4), 0xff);
            self.flags.resize(self.bytes.len(), 0);
        }
    }

    fn set_flag(&mut self, range: Range<usize>, flag: u8) {
        if self.flags.is_empty() {
            self.flags = vec![0; self.bytes.len()];
        }
        self.flags[range].iter_mut().for_each(|flags| *flags |= flag);
    }

    /// The union of the flags in a range.
    #[inline]
    fn flags_in(&self, range: Range<usize>) -> u8 {
        self.flags.get(range).map_or(0, |flags| flags.iter().fold(0, |all, flags| all | flags))
    }

    /// The error for the first byte in a range that has one of the `refused` flags.
    #[cold]
    fn refusal(&self, access: Access, mut range: Range<usize>, refused: u8) -> AccessError {
        let offset = range.find(|&offset| self.flags[offset] & refused != 0).unwrap_or_default();
        let address = self.base + offset as u32;
        match self.flags[offset] & GUARDED {
            0 => AccessError::Unwritten(address),
            _ => AccessError::Guarded(access, address),
        }
    }
}

/// Every memory of one machine.
///
/// [`read`](Self::read) and [`write`](Self::write) are the firmware's view, for the core and its
/// accelerators. [`peek`](Self::peek) and [`poke`](Self::poke) are the host's, and pass all checks.
#[derive(Default)]
pub struct Memory {
    /// Searched in order, so the DTCM comes first.
    regions: Vec<Region>,
    checks_unwritten: bool,
    code_changed: bool,
}

impl Memory {
    /// A single memory, for driving a coprocessor without a core.
    pub fn single(base: u32, size: u32) -> Self {
        Self::of(vec![Region::new("memory", base, size)])
    }

    /// The regions must not overlap. The first is the DTCM and the second the ITCM.
    pub(crate) fn of(regions: Vec<Region>) -> Self {
        Self { regions, ..Self::default() }
    }

    /// Bytes for the firmware to read.
    #[inline]
    pub fn read(&self, address: u32, len: usize) -> Result<&[u8], AccessError> {
        let (index, range) = self.locate(Access::Read, address, len)?;
        let region = &self.regions[index];
        if region.flags_in(range.clone()) & (GUARDED | UNWRITTEN) != 0 {
            return Err(region.refusal(Access::Read, range, GUARDED | UNWRITTEN));
        }
        Ok(&region.bytes[range])
    }

    /// Bytes for the firmware to overwrite. They all count as written from now on.
    #[inline]
    pub fn write(&mut self, address: u32, len: usize) -> Result<&mut [u8], AccessError> {
        let (index, range) = self.locate(Access::Write, address, len)?;
        let region = &self.regions[index];
        let flags = region.flags_in(range.clone());
        if !region.writable {
            return Err(AccessError::ReadOnly(address));
        } else if flags & GUARDED != 0 {
            return Err(region.refusal(Access::Write, range, GUARDED));
        }
        Ok(self.overwrite(index, range, flags))
    }

    /// Reads as the host does.
    pub fn peek(&self, address: u32, len: usize) -> Result<&[u8], AccessError> {
        let (index, range) = self.locate(Access::Read, address, len)?;
        Ok(&self.regions[index].bytes[range])
    }

    /// Writes as the host does.
    pub fn poke(&mut self, address: u32, bytes: &[u8]) -> Result<(), AccessError> {
        self.regions.iter_mut().for_each(|region| region.extend(address, bytes.len()));
        let (index, range) = self.locate(Access::Write, address, bytes.len())?;
        let flags = self.regions[index].flags_in(range.clone());
        self.overwrite(index, range, flags).copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn locate(
        &self,
        access: Access,
        address: u32,
        len: usize,
    ) -> Result<(usize, Range<usize>), AccessError> {
        for (index, region) in self.regions.iter().enumerate() {
            let start = address.wrapping_sub(region.base) as usize;
            if start <= region.bytes.len() && len <= region.bytes.len() - start {
                return Ok((index, start..start + len));
            }
        }
        Err(AccessError::Unmapped { access, address, len })
    }

    #[inline]
    fn overwrite(&mut self, index: usize, range: Range<usize>, flags: u8) -> &mut [u8] {
        let region = &mut self.regions[index];
        if flags & (UNWRITTEN | DECODED) != 0 {
            self.code_changed |= flags & DECODED != 0;
            region.flags[range.clone()].iter_mut().for_each(|flags| *flags &= GUARDED);
        }
        &mut region.bytes[range]
    }

    /// Fetches 16 bits of an instruction, and watches them for changes from now on.
    pub(crate) fn fetch(&mut self, address: u32) -> Option<u16> {
        let (index, range) = self.locate(Access::Read, address, 2).ok()?;
        let region = Some(&mut self.regions[index]).filter(|region| region.executable)?;
        region.set_flag(range.clone(), DECODED);
        Some(u16::from_le_bytes([region.bytes[range.start], region.bytes[range.start + 1]]))
    }

    /// Whether fetched bytes were written since the last call.
    #[inline]
    pub(crate) fn take_code_changed(&mut self) -> bool {
        self.code_changed && std::mem::take(&mut self.code_changed)
    }

    pub(crate) fn is_executable(&self, address: u32) -> bool {
        self.regions.iter().any(|region| region.executable && region.contains(address))
    }

    pub(crate) fn guard(&mut self, address: u32, len: usize) -> Result<(), AccessError> {
        let (index, range) = self.locate(Access::Write, address, len)?;
        self.regions[index].set_flag(range, GUARDED);
        Ok(())
    }

    /// Treats everything that the firmware can write as unwritten, in memories added later too.
    pub(crate) fn check_unwritten_reads(&mut self) {
        self.checks_unwritten = true;
        for region in self.regions.iter_mut().filter(|region| region.writable) {
            region.set_flag(0..region.size(), UNWRITTEN);
        }
    }

    /// The memory that shares an address with `size` bytes at `base`, if any.
    pub(crate) fn overlapping(&self, base: u32, size: u32) -> Option<&Region> {
        let overlaps =
            |region: &&Region| region.contains(base) || region.base.wrapping_sub(base) < size;
        self.regions.iter().find(overlaps)
    }

    pub(crate) fn add(&mut self, mut region: Region) {
        if self.checks_unwritten {
            region.set_flag(0..region.size(), UNWRITTEN);
        }
        self.regions.push(region);
    }

    pub(crate) fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub(crate) fn dtcm(&mut self) -> &mut Region {
        &mut self.regions[0]
    }

    pub(crate) fn itcm(&self) -> &Region {
        &self.regions[1]
    }
}
