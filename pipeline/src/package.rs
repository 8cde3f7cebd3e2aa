//! What `export` and `run` put in their folders.

use mulshift_export::{Format, Program};
use mulshift_quantize::{FloatModel, Model};

use crate::{Error, output::Folder};

/// The checkpoint's name in a run's folder.
pub const CHECKPOINT: &str = "model.safetensors";
/// The integer model's name in a run's folder.
pub const MODEL: &str = "model.q8";

/// One program's files in these formats.
pub fn export(program: &Program, formats: &[Format]) -> Result<Folder, Error> {
    let mut folder = Folder::new(format!("{} {}", env!("CARGO_PKG_VERSION"), program.manifest()));
    for &format in formats {
        for file in program.files(format)? {
            folder.add(file.path, file.bytes);
        }
    }
    Ok(folder)
}

/// A run's two models, and a subfolder for each program.
pub fn run(checkpoint: Vec<u8>, model: &Model, programs: &[Program]) -> Result<Folder, Error> {
    // `train` and `quantize` may have written these two, and they keep no ledger.
    let is_ours =
        |bytes: &[u8]| Model::from_bytes(bytes).is_ok() || FloatModel::from_bytes(bytes).is_ok();
    let mut folder = Folder::new(format!("{:08x}", model.hash())).replacing(is_ours);
    folder.add(CHECKPOINT, checkpoint);
    folder.add(MODEL, model.to_bytes());
    for program in programs {
        folder.add_folder(&program.target().name, export(program, &program.default_formats())?);
    }
    Ok(folder)
}
