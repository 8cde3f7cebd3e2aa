//! What a firmware says about itself.

use std::fmt;

use mulshift_hardware::Target;
use serde::{Deserialize, Serialize};

use crate::Options;

const MARKER: &str = "mulshift-manifest ";
const VERSION: u32 = 1;
/// As much as a target file may have. Parsed JSON takes tens of times its text.
const MAX_BYTES: usize = 1 << 20;
const MAX_MANIFESTS: usize = 256;

/// Everything but the model that is needed to compile a firmware's program again.
///
/// Its `Display` form is one line of ASCII, which every ELF, log and result block carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    /// The model's hash.
    pub model: u32,
    /// The target that it was compiled for.
    pub target: Target,
    /// The options, with the batch that was chosen.
    pub options: Options,
}

/// A manifest that cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// It comes from a later release.
    #[error("the firmware has manifest version {0}, and this mulshift reads {VERSION}; upgrade it")]
    Newer(u32),
    /// It is cut off or garbled.
    #[error("the firmware's manifest is damaged: {0}")]
    Damaged(String),
    /// There are more than any firmware has models.
    #[error("the firmware has more than the limit of {MAX_MANIFESTS} manifests")]
    TooMany,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    model: String,
    target: TargetField,
    options: Options,
}

/// Presets go by name, which keeps the line short.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum TargetField {
    Preset(String),
    Described(Target),
}

impl Manifest {
    /// Each distinct manifest in an ELF file, a log or a memory dump. Firmware has one per model.
    pub fn find_all(bytes: &[u8]) -> Result<Vec<Self>, ManifestError> {
        let mut manifests = Vec::new();
        for (index, start) in memchr::memmem::find_iter(bytes, &format!("{MARKER}{{")).enumerate() {
            if index == MAX_MANIFESTS {
                return Err(ManifestError::TooMany);
            }
            let manifest = Self::parse(&bytes[start + MARKER.len()..])?;
            if !manifests.contains(&manifest) {
                manifests.push(manifest);
            }
        }
        Ok(manifests)
    }

    /// Where the last manifest in `bytes` starts.
    pub(crate) fn rfind(bytes: &[u8]) -> Option<usize> {
        memchr::memmem::rfind(bytes, format!("{MARKER}{{").as_bytes())
    }

    /// Reads the JSON object at the start of `bytes`.
    fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        let damaged = |cause: &dyn fmt::Display| ManifestError::Damaged(cause.to_string());
        let mut json = serde_json::Deserializer::from_slice(&bytes[..bytes.len().min(MAX_BYTES)]);
        let json = serde_json::Value::deserialize(&mut json).map_err(|error| damaged(&error))?;
        if let Some(version) = json["version"].as_u64().filter(|&found| found > VERSION.into()) {
            return Err(ManifestError::Newer(version.try_into().unwrap_or(u32::MAX)));
        }
        let line = Line::deserialize(json).map_err(|error| damaged(&error))?;
        let target = match line.target {
            TargetField::Described(target) => target,
            TargetField::Preset(name) => Target::presets()
                .find(|preset| preset.name == name)
                .ok_or_else(|| damaged(&format!("{name:?} is not a preset")))?,
        };
        target.check().map_err(|error| damaged(&error))?;
        line.options.check().map_err(|error| damaged(&error))?;
        let model = u32::from_str_radix(&line.model, 16).map_err(|error| damaged(&error))?;
        Ok(Self { model, target, options: line.options })
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { model, target, options } = self.clone();
        let target = match Target::presets().any(|preset| preset == target) {
            true => TargetField::Preset(target.name),
            false => TargetField::Described(target),
        };
        let model = format!("{model:08x}");
        let line = serde_json::to_string(&Line { version: VERSION, model, target, options });
        write!(f, "{MARKER}{}", line.map_err(|_| fmt::Error)?)
    }
}
