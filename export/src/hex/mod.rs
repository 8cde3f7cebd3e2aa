//! Memory images and expected values for Verilog test benches.

mod image;
mod stream;
mod vectors;

use mulshift_hardware::rtl;
use mulshift_quantize::synthetic;
use serde_json::json;

use crate::{ExportError, File, Program, directed_vectors};
use vectors::Vectors;

/// The program's vectors, each directed case's in a folder below, and for a systolic target the
/// Verilog and its test bench.
pub(crate) fn files(program: &Program) -> Result<Vec<File>, ExportError> {
    let (target, root) = (program.machine(), format!("{}_hex", program.options().name));
    let samples = synthetic::samples(program.model(), program.plan().batch, 1);
    let mut own = Vectors::new(program, &samples.features)?;

    let (mut files, mut cases) = (Vec::new(), Vec::new());
    for case in directed_vectors(&target)? {
        let folder = format!("directed/{}", case.name);
        let mut vectors = Vectors::new(&case.program, &case.samples.features)?;
        vectors.add("model.q8", case.program.model().to_bytes());
        vectors.add("model.elf", case.program.elf()?);
        files.extend(vectors.into_files(&format!("{root}/{folder}")));
        cases.push(json!({ "folder": folder, "about": case.about }));
    }
    own.manifest["directed"] = cases.into();

    if let Some(design) = rtl::design(&target) {
        design
            .into_iter()
            .for_each(|source| _ = own.add(&format!("rtl/{}", source.name), source.text));
        let testbench = rtl::testbench(&target);
        own.manifest["testbench"] = own.add(testbench.name, testbench.text);
    }
    Ok(own.into_files(&root).chain(files).collect())
}
