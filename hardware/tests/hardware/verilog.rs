//! The Verilog, as the tools that read it see it. Its behaviour is tested with the machines.

use std::fs;
use std::path::Path;
use std::process::Command;

use mulshift_hardware::{Systolic, Target, rtl};

/// Runs a command line in `folder` that must succeed without a warning, and returns what it printed.
fn quietly(folder: &Path, line: &str) -> String {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
    let warnings = String::from_utf8_lossy(&output.stderr);
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && warnings.is_empty(), "{line}\n{warnings}{printed}");
    printed.into()
}

#[test]
#[ignore = "needs Verilator and Icarus Verilog"]
fn every_shape_is_clean_for_verilator_and_icarus() {
    for (rows, columns, batch, queue_depth) in
        [(32, 32, 32, 0), (4, 4, 1, 1), (8, 16, 5, 3), (256, 4, 256, 64), (4, 256, 2, 0)]
    {
        let mut target = Target::load("systolic").unwrap();
        let array = target.systolic.as_mut().unwrap();
        *array = Systolic { rows, columns, batch, queue_depth, ..*array };
        let folder = tempfile::tempdir().unwrap();
        let mut files = String::new();
        for source in rtl::design(&target).unwrap().into_iter().chain([rtl::testbench(&target)]) {
            fs::write(folder.path().join(source.name), source.text).unwrap();
            files += &format!(" {}", source.name);
        }
        // Half of the small arrays' multipliers are spelled out in logic, as for synthesis.
        let top = match rows * columns {
            1024 => "systolic_tb".into(),
            elements => format!("{} -GDSP_SLICES={}", rtl::TOP_MODULE, elements / 2),
        };
        quietly(folder.path(), &format!("verilator --lint-only -Wall --timing --top {top}{files}"));
        quietly(folder.path(), &format!("iverilog -g2005 -Wall -t null{files}"));
    }
}

#[test]
#[ignore = "needs Verilator and Icarus Verilog"]
fn the_multiplier_for_synthesis_equals_the_plain_one_on_every_product() {
    let folder = tempfile::tempdir().unwrap();
    let files = "systolic_booth.v systolic_booth_tb.v";
    for (source, copy) in ["rtl/", "rtl/test/"].into_iter().zip(files.split(' ')) {
        fs::copy(format!("{source}{copy}"), folder.path().join(copy)).unwrap();
    }
    quietly(folder.path(), &format!("verilator --lint-only -Wall --timing {files}"));
    quietly(folder.path(), &format!("iverilog -o booth {files}"));
    assert!(quietly(folder.path(), "vvp booth").starts_with("PASS"));
}
