//! The `no_std` crate, on the host and on the machines.

use std::env;

use mulshift_data::Features;
use mulshift_export::{Format, Manifest, Options, compile};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::{
    Model,
    synthetic::{self, Style},
};
use tempfile::TempDir;

use crate::{
    models::{self, MACHINES, samples, target},
    simulation::{Board, classes, raw_bytes, stages},
    toolchain::Project,
};

fn check_on_host(model: &Model, samples: &Features) {
    let target = Target { rounding: model.rounding(), ..target("portable") };
    let program = compile(model, &target, &Options { batch: Some(3), ..Options::default() });
    let project = Project::new(&program.unwrap(), Format::Rust);
    project.write("driver.rs", include_str!("drivers/driver.rs"));
    project.write("raw", raw_bytes(samples));
    let report = project.run(
        "rustc --edition 2021 -D warnings -D missing_docs --crate-type lib --crate-name model_mlp model_rust/src/lib.rs \
         && rustc --edition 2021 --extern model_mlp=libmodel_mlp.rlib driver.rs && ./driver < raw",
    );
    let stages = stages(model, samples);
    let (inputs, outputs) = (&stages[0], &stages[stages.len() - 1]);
    let mut expected = Vec::new();
    for (sample, class) in classes(outputs).into_iter().enumerate() {
        expected
            .extend(inputs.row(sample).iter().chain(outputs.row(sample)).map(|&value| value as u8));
        expected.extend([class as u8; 2]);
    }
    expected.extend(model.schema().classes.concat().bytes());
    assert_eq!(report, expected);
}

#[test]
#[ignore = "needs rustc and sh on the path"]
fn the_portable_crate_matches_on_the_host() {
    let table = models::table();
    let mut schema = table.schema().clone();
    schema.classes = ["say \"hi\" */ \\", "模型\n", "{} {{ x }} \u{202e}"].map(String::from).into();
    let table =
        Model::new(schema, table.conversion().clone(), table.rounding(), table.layers().into())
            .unwrap();
    check_on_host(&table, &models::awkward_rows(&table));
    for model in [
        models::ragged_image(),
        models::all_tied(),
        synthetic::table_model(&[33, 16, 15, 17], Style::Ties, Rounding::HalfUp, 1),
        synthetic::table_model(&[31, 32, 2, 31], Style::Extreme, Rounding::Floor, 1),
    ] {
        check_on_host(&model, &samples(&model, 50));
    }
}

#[test]
#[ignore = "needs a toolchain with rust-src in MULSHIFT_FIRMWARE_RUST"]
fn rust_firmware_matches_on_every_machine() {
    let toolchain = env::var("MULSHIFT_FIRMWARE_RUST").expect("MULSHIFT_FIRMWARE_RUST is not set");
    // One build folder, so that `core` is built once for each processor.
    let build = TempDir::new().unwrap();
    let images = MACHINES.map(|name| models::program(&models::ragged_image(), name));
    let others = [models::program(&models::table(), "systolic-queued"), models::sliced()];
    for program in images.into_iter().chain(others) {
        let project = Project::new(&program, Format::Rust);
        project.run(&format!(
            "cd model_rust/firmware && env -u LD_LIBRARY_PATH -u RUSTFLAGS -u CARGO_ENCODED_RUSTFLAGS \
             RUSTC='{toolchain}/rustc' RUSTC_WRAPPER= RUSTC_BOOTSTRAP=1 \
             '{toolchain}/cargo' build --quiet --release -Zbuild-std=core --target-dir '{0}' \
             && mv '{0}'/riscv32*/release/firmware ../..",
            build.path().display()
        ));
        let file = project.read("firmware");
        assert_eq!(Manifest::find_all(&file).unwrap(), [program.manifest().clone()]);
        let mut board = Board::new(&program, &file);
        let kernel = program.kernel_bytes().unwrap();
        assert_eq!(board.read("model_kernel", kernel.len()), kernel);
        for count in [program.plan().batch, 1] {
            let sent = samples(program.model(), count);
            let symbol =
                if matches!(sent, Features::Pixels(_)) { "model_raw" } else { "model_values" };
            board.write(symbol, &raw_bytes(&sent));
            board.write("model_count", &(count as u32).to_le_bytes());
            board.run_main();
            board.assert_pass(&program, &sent);
        }
    }
}
