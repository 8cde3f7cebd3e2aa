//! What `export` and `run` put in their folders.

use mulshift_export::{Format, Program};
use mulshift_quantize::{FloatModel, Model};

use crate::{Error, output::Folder, report};

/// The checkpoint's name in a run's folder.
pub const CHECKPOINT: &str = "model.safetensors";
/// The integer model's name in a run's folder.
pub const MODEL: &str = "model.q8";
/// The report's name in a run's folder.
pub const REPORT: &str = "report.html";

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

/// A run's two models, its report, and a subfolder for each program.
pub fn run<'a>(
    checkpoint: Vec<u8>,
    model: &Model,
    report: String,
    programs: impl IntoIterator<Item = &'a Program>,
) -> Result<Folder, Error> {
    // `train`, `quantize` and `report` may have written these three, and they keep no ledger.
    let is_ours = |bytes: &[u8]| {
        Model::from_bytes(bytes).is_ok()
            || FloatModel::from_bytes(bytes).is_ok()
            || report::is_report(bytes)
    };
    let mut folder = Folder::new(format!("{:08x}", model.hash())).replacing(is_ours);
    folder.add(CHECKPOINT, checkpoint);
    folder.add(MODEL, model.to_bytes());
    folder.add(REPORT, report.into());
    for program in programs {
        folder.add_folder(&program.target().name, export(program, &program.default_formats())?);
    }
    Ok(folder)
}
