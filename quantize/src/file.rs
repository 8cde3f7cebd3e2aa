//! Reading a model's file, and telling its kind from its content.

use std::path::Path;

use mulshift_data::limits;

use crate::error::{Error, within_limit};

/// The first bytes of an integer model file.
pub(crate) const MODEL_MAGIC: &[u8; 8] = b"MULSHIFT";

/// The formats that hold a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Model,
    Safetensors,
    Onnx,
}

const PICKLE: &str = "this is a Python pickle, which mulshift does not load because it can run code; convert it with\n  \
    python -c \"import sys, torch, safetensors.torch as s; s.save_file(torch.load(sys.argv[1], 'cpu'), 'model.safetensors')\" FILE";

impl Format {
    /// Tells the format from the first bytes, or says what the file looks like instead.
    pub(crate) fn of(bytes: &[u8]) -> Result<Self, Error> {
        let contains = |text: &[u8]| bytes.windows(text.len()).take(512).any(|part| part == text);
        let looks_like = match bytes {
            [] => "it is empty",
            _ if MODEL_MAGIC.starts_with(&bytes[..bytes.len().min(8)]) => return Ok(Self::Model),
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => return Ok(Self::Safetensors),
            // Field 1 of a ModelProto, the IR version.
            [0x08, 1..=0x7f, ..] => return Ok(Self::Onnx),
            [0x80, 2..=5, ..] => return Err(Error::WrongKind(PICKLE.into())),
            [b'P', b'K', ..] if contains(b".pkl") => return Err(Error::WrongKind(PICKLE.into())),
            [b'P', b'K', ..] => "it is a ZIP archive, such as a .npz or .keras file",
            [0x1f, 0x8b, ..] => "it is compressed with gzip",
            [0x7f, b'E', b'L', b'F', ..] => "it is an ELF program",
            [0x89, b'H', b'D', b'F', ..] => "it is an HDF5 file; export the model to ONNX",
            [_, _, _, _, b'T', b'F', b'L', b'3', ..] => "it is a LiteRT model",
            _ if bytes.starts_with(b"version https://git-lfs") => {
                "it is a Git LFS pointer; run `git lfs pull`"
            }
            _ if bytes.trim_ascii_start().starts_with(b"<") => "it is a web page",
            _ => "its first bytes are not those of a .q8, safetensors or ONNX file",
        };
        Err(Error::WrongKind(format!("this is not a model: {looks_like}")))
    }
}

/// Reads the file at `path` whole and decodes it. Errors name the file.
pub(crate) fn load<T>(
    path: &Path,
    decode: impl FnOnce(&[u8]) -> Result<T, Error>,
) -> Result<T, Error> {
    read(path).and_then(|bytes| decode(&bytes)).map_err(|error| error.in_file(path))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let metadata = std::fs::metadata(path).map_err(Error::Io)?;
    if !metadata.is_file() {
        return Err(Error::WrongKind("this is a folder or a device, not a model's file".into()));
    }
    if metadata.len() > limits::FILE_BYTES {
        let (found, limit) = (metadata.len(), limits::FILE_BYTES);
        return Err(Error::Limit { what: "bytes in a model's file", found, limit });
    }
    std::fs::read(path).map_err(Error::Io)
}

/// Refuses JSON with too many values: once parsed, each takes tens of times its text.
pub(crate) fn check_json(text: &[u8]) -> Result<(), Error> {
    let commas = text.iter().filter(|&&byte| byte == b',').count();
    within_limit("values in a header", commas, limits::HEADER_VALUES)
}
