//! The files of each format.

use crate::{ExportError, File, Format, Program, hex, npz, source};

impl Program {
    /// The files of one format. No two formats have a path in common.
    pub fn files(&self, format: Format) -> Result<Vec<File>, ExportError> {
        let name = &self.options().name;
        Ok(match format {
            Format::Elf => vec![File::new(format!("{name}.elf"), self.elf()?)],
            Format::Npz => vec![File::new(format!("{name}.npz"), npz::write(self.model()))],
            Format::Hex => hex::files(self)?,
            Format::C => source::c_files(self),
            Format::Rust => source::rust_files(self),
        })
    }

    /// The formats of an export that names none.
    pub fn default_formats(&self) -> Vec<Format> {
        let elf = self.library().map(|_| Format::Elf);
        [Format::C, Format::Rust].into_iter().chain(elf).collect()
    }
}
