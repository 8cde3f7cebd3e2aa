//! The user's choices for an export.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::ExportError;

/// The most samples in one pass.
pub const MAX_BATCH: usize = 4096;

const MAX_NAME: usize = 48;

/// The user's choices for an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The prefix of every file, symbol and macro.
    pub name: String,
    /// Samples in one pass. The default is the target's full batch, or the most that fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<usize>,
    /// The linker section of the weights. The default is one that vendors' scripts put in DTCM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// The DTCM's size in bytes, where it differs from the target's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtcm: Option<u32>,
    /// Bytes of DTCM left to the application.
    pub reserve: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { name: "model".into(), batch: None, section: None, dtcm: None, reserve: 0 }
    }
}

impl Options {
    /// Refuses values that would not survive as identifiers, file names or section names.
    pub fn check(&self) -> Result<(), ExportError> {
        let refuse = |option, cause| Err(ExportError::Option { option, cause });
        let Self { name, batch, section, .. } = self;
        if *name != identifier(name) {
            let rule = "ASCII letters, digits and single underscores, led by a letter";
            let better = identifier(name);
            return refuse(
                "--name",
                format!("{name:?} is not up to {MAX_NAME} {rule}; try {better}"),
            );
        }
        if ["stddef", "stdint", "stdio"].contains(&name.to_ascii_lowercase().as_str()) {
            return refuse("--name", format!("{name} would hide the standard header {name}.h"));
        }
        if let Some(batch) = batch.filter(|batch| !(1..=MAX_BATCH).contains(batch)) {
            return refuse("--batch", format!("is {batch}; it must be 1 to {MAX_BATCH}"));
        }
        match section {
            Some(section) if !is_section(section) => refuse(
                "--section",
                format!("{section:?} is not up to 64 ASCII letters, digits, `_` and `.`"),
            ),
            Some(section) if holds_no_data(section) => refuse(
                "--section",
                format!(
                    "{section} is cleared or left out when firmware is loaded; try .data.{name}"
                ),
            ),
            _ => Ok(()),
        }
    }
}

/// The nearest usable [`Options::name`] to any text.
pub fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<_> = words.collect();
    if words.first().is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        words.insert(0, "model");
    }
    let mut name = words.join("_");
    name.truncate(MAX_NAME);
    name.trim_end_matches('_').into()
}

fn is_section(text: &str) -> bool {
    (2..=64).contains(&text.len())
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
}

fn holds_no_data(section: &str) -> bool {
    let family = section.split('.').nth(1).filter(|_| section.starts_with('.'));
    matches!(family, Some("bss" | "sbss" | "tbss" | "noinit"))
}

/// One kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// C99 sources, the kernel's assembly, a linker fragment and a self-test firmware.
    C,
    /// A `no_std` crate.
    Rust,
    /// An executable that does one pass.
    Elf,
    /// Memory images and expected values for Verilog test benches.
    Hex,
    /// The integer model as NumPy arrays.
    Npz,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 5] = [Self::C, Self::Rust, Self::Elf, Self::Hex, Self::Npz];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::C => "c",
            Self::Rust => "rust",
            Self::Elf => "elf",
            Self::Hex => "hex",
            Self::Npz => "npz",
        })
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = |format: &Self| format.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            format!(
                "`{text}` is not one of {}",
                Self::ALL.map(|format| format.to_string()).join(", ")
            )
        })
    }
}
