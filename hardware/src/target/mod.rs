//! Target descriptions: the presets, and the TOML files that users write.

mod accelerator;
mod check;
mod region;

use std::{fmt, fs::File, io, io::Read, path::Path};

use serde::{Deserialize, Serialize};

pub use accelerator::{
    Accumulator, Agnostic, Bf16Overflow, CornerCases, Funct7, MsetEncodings, Systolic, Zvt,
    ZvtExtension,
};
pub use region::{Region, parse_size};

use crate::Rounding;

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
const PRESETS: [(&str, &str); 6] = [
    ("systolic", include_str!("../../presets/systolic.toml")),
    ("systolic-queued", include_str!("../../presets/systolic-queued.toml")),
    ("zvt", include_str!("../../presets/zvt.toml")),
    ("zvt-32k", include_str!("../../presets/zvt-32k.toml")),
    ("scalar", include_str!("../../presets/scalar.toml")),
    ("portable", include_str!("../../presets/portable.toml")),
];

/// The processor that runs the firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Core {
    /// Hummingbird E203: RV32IMAC, with or without the systolic coprocessor.
    E203,
    /// Coral NPU: RV32IMF, Zbb, Zve32f and Zvt.
    Coral,
    /// Whatever a C or Rust compiler supports. There is no simulator for it.
    Portable,
}

/// One machine, as training, export and simulation see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The version of the file format.
    #[serde(default = "first_format")]
    pub format: u32,
    /// The name in reports and of the export's folder: letters, digits, `-`, `_` and `.`.
    pub name: String,
    /// The processor.
    pub core: Core,
    /// The core clock; 0 for a portable target.
    #[serde(default)]
    pub clock_hz: u64,
    /// The output stage's rounding rule.
    pub rounding: Rounding,
    /// How many low bits of the multiplier the output stage reads.
    pub multiplier_bits: u8,
    /// Instruction memory; empty for a portable target.
    #[serde(default)]
    pub itcm: Region,
    /// Data memory. For a portable target an empty region means no limit.
    #[serde(default)]
    pub dtcm: Region,
    /// Slower memories on Coral's AXI bus.
    #[serde(default)]
    pub external: Vec<Region>,
    /// The coprocessor on the E203's NICE port, if there is one.
    pub systolic: Option<Systolic>,
    /// Coral's matrix engine.
    pub zvt: Option<Zvt>,
}

fn first_format() -> u32 {
    1
}

/// Why a target could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    /// The name is neither a preset nor a file.
    #[error("`{0}` is neither a target file nor a preset ({presets})",
        presets = PRESETS.map(|(name, _)| name).join(", "))]
    Unknown(String),
    /// The file cannot be read.
    #[error("cannot read target file {file}: {cause}")]
    Read {
        /// The file.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The description is malformed or impossible.
    #[error("target {origin}: {cause}")]
    Invalid {
        /// The file, or the target's name.
        origin: String,
        /// The place and the cause.
        cause: String,
    },
}

impl Target {
    /// Every preset.
    pub fn presets() -> impl Iterator<Item = Self> {
        PRESETS.iter().map(|(name, text)| Self::parse(text, name).expect("presets are valid"))
    }

    /// A preset's commented TOML, to print or to copy and edit.
    pub fn preset_toml(name: &str) -> Option<&'static str> {
        PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name)).map(|(_, text)| *text)
    }

    /// The preset of this name, or else the target file at this path.
    pub fn load(name_or_path: &str) -> Result<Self, TargetError> {
        if let Some(text) = Self::preset_toml(name_or_path) {
            return Self::parse(text, name_or_path);
        }
        let mut text = String::new();
        File::open(name_or_path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => TargetError::Unknown(name_or_path.into()),
                _ => TargetError::Read { file: name_or_path.into(), cause },
            })?;
        let mut target = Self::parse(&text, name_or_path)?;
        // An edited copy of a preset must not pass for the preset in reports.
        if Self::presets().any(|preset| preset.name == target.name && preset != target) {
            target.name = edited_name(&target.name, Path::new(name_or_path));
        }
        Ok(target)
    }

    /// Parses and checks a target file's text. `origin` names it in errors.
    pub fn parse(text: &str, origin: &str) -> Result<Self, TargetError> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<u32>,
        }
        let invalid = |cause: String| TargetError::Invalid { origin: origin.into(), cause };
        let malformed = |error: toml::de::Error| invalid(error.to_string().trim_end().into());
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(invalid("the file is larger than the limit of 1 MiB".into()));
        }
        let header: Header = toml::from_str(text).map_err(malformed)?;
        if let Some(format) = header.format.filter(|&format| format > FORMAT) {
            return Err(invalid(format!(
                "format version {format} is newer than this mulshift reads ({FORMAT}); upgrade mulshift"
            )));
        }
        let target: Self = toml::from_str(text).map_err(malformed)?;
        check::target(&target).map_err(invalid)?;
        Ok(target)
    }

    /// Checks a description that was built or changed in code.
    pub fn check(&self) -> Result<(), TargetError> {
        check::target(self)
            .map_err(|cause| TargetError::Invalid { origin: self.name.clone(), cause })
    }

    /// The description as a target file.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a target is a TOML table")
    }

    /// The largest multiplier that the output stage reads as itself.
    pub fn max_multiplier(&self) -> u16 {
        let sign_bit = self.systolic.is_some_and(|array| array.signed_multiplier);
        u16::MAX >> (16 - self.multiplier_bits + u8::from(sign_bit))
    }

    /// Whether cycle counts come from an approximate model rather than rules that match the RTL.
    pub fn cycles_are_estimates(&self) -> bool {
        self.core == Core::Coral
    }
}

fn edited_name(preset: &str, file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    if check::is_name(&stem) && Target::preset_toml(&stem).is_none() {
        stem.into_owned()
    } else {
        format!("{preset}-edited")
    }
}

/// One line that says what the machine is, without its name.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.core, &self.systolic, &self.zvt) {
            (Core::Portable, ..) => return write!(f, "any processor, {}", self.rounding),
            (_, Some(array), _) => {
                let variant = if array.is_queued() { "queued" } else { "blocking" };
                write!(f, "E203 with the {}×{} {variant} array", array.rows, array.columns)?;
            }
            (_, _, Some(zvt)) => write!(f, "Coral NPU with {0}×{0} Zvt tiles", zvt.te)?,
            _ => write!(f, "E203 with no accelerator")?,
        }
        let kib = |region: Region| f64::from(region.size) / 1024.0;
        let (megahertz, itcm, dtcm) = (self.clock_hz as f64 / 1e6, kib(self.itcm), kib(self.dtcm));
        write!(f, ", {megahertz} MHz, {itcm} KiB ITCM, {dtcm} KiB DTCM, {}", self.rounding)
    }
}
