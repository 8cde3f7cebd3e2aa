//! Hex vectors, against the machines and in a real Verilog simulator.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use mulshift_export::{Format, Options, compile};
use mulshift_hardware::{Systolic, Target, rtl};
use mulshift_machine::systolic::Fast;
use mulshift_machine::{Machine, Stop};
use mulshift_quantize::synthetic::{self, Style};
use serde_json::Value;

fn systolic(rows: usize, columns: usize, batch: usize, queue_depth: usize) -> Target {
    let mut target = Target::load("systolic").unwrap();
    let array = target.systolic.as_mut().unwrap();
    *array = Systolic { rows, columns, batch, queue_depth, ..*array };
    target
}

/// The files of an export of a small pruned model, by their paths inside its folder.
struct Export(HashMap<String, Vec<u8>>);

impl Export {
    fn new(target: &Target, batch: Option<usize>) -> Self {
        let model = synthetic::model(&[70, 37, 10], Style::Random, target, 3);
        let model = synthetic::pruned(&model, (16, 16), 0.3, 3);
        let program = compile(&model, target, &Options { batch, ..Options::default() }).unwrap();
        let files = program.files(Format::Hex).unwrap().into_iter();
        Self(files.map(|file| (file.path.replace("model_hex/", ""), file.bytes)).collect())
    }

    fn manifest(&self) -> Value {
        serde_json::from_slice(&self.0["manifest.json"]).unwrap()
    }

    fn words(&self, file: &Value) -> Vec<u128> {
        let text = str::from_utf8(&self.0[file.as_str().unwrap()]).unwrap();
        text.lines().map(|line| u128::from_str_radix(line, 16).unwrap()).collect()
    }

    /// A machine that has nothing but the two 64-bit images.
    fn machine(&self, target: &Target) -> Machine {
        let mut machine = Machine::new(target).unwrap();
        for memory in ["itcm", "dtcm"].map(|name| self.manifest()[name].clone()) {
            let words = self.words(&memory["images"][2]["file"]);
            let bytes: Vec<u8> =
                words.iter().flat_map(|&word| (word as u64).to_le_bytes()).collect();
            machine.write(number(&memory["base"]) as u32, &bytes).unwrap();
        }
        machine
    }

    fn on_disk(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, bytes) in &self.0 {
            fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            fs::write(folder.path().join(path), bytes).unwrap();
        }
        folder
    }
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

#[test]
fn the_images_run_and_give_the_expected_outputs_where_the_manifest_says() {
    for name in ["systolic", "systolic-queued", "scalar", "zvt", "zvt-32k"] {
        let target = Target::load(name).unwrap();
        let export = Export::new(&target, None);
        let (manifest, mut machine) = (export.manifest(), export.machine(&target));
        assert_eq!(machine.run(10_000_000).unwrap(), Stop::Halted);
        let byte = |address: usize| u128::from(machine.read(address as u32, 1).unwrap()[0]);
        for layer in manifest["layers"].as_array().unwrap() {
            let [address, values, lanes, stride] =
                ["address", "values", "lanes", "stride"].map(|key| number(&layer["outputs"][key]));
            let at =
                |s: usize, v: usize| byte(address + s / lanes * stride + v * lanes + s % lanes);
            let all = 0..number(&manifest["samples"]) * values;
            let actual: Vec<_> = all.map(|index| at(index / values, index % values)).collect();
            assert_eq!(actual, export.words(&layer["outputs"]["file"]), "{name}");
        }
        let classes = number(&manifest["regions"]["classes"]["address"]);
        let actual: Vec<_> =
            (0..number(&manifest["samples"])).map(|s| byte(classes + 2 * s)).collect();
        assert_eq!(actual, export.words(&manifest["classes"]), "{name}");
    }
}

#[test]
fn the_stream_and_the_accumulators_are_those_of_the_firmware() {
    let targets = [systolic(32, 32, 32, 0), systolic(8, 16, 4, 0), systolic(16, 4, 4, 2)];
    for (target, batch) in targets.iter().flat_map(|t| [None, Some(1), Some(6)].map(|b| (t, b))) {
        let (export, array) = (Export::new(target, batch), target.systolic.unwrap());
        let mut machine = export.machine(target);
        let (mut stream, mut accumulators) = (Vec::new(), Vec::new());
        // Stops before each coprocessor instruction.
        let code = export.words(&export.manifest()["itcm"]["images"][1]["file"]);
        for (index, _) in code.iter().enumerate().filter(|(_, word)| *word & 0x7f == 0x7b) {
            machine.add_breakpoint(target.itcm.base + 4 * index as u32);
        }
        let mut multiplied = 0;
        while machine.run(10_000_000).unwrap() == Stop::Breakpoint {
            let totals = machine.coprocessor_mut::<Fast>().unwrap().accumulators();
            accumulators.extend(totals[..multiplied].iter().map(|&total| u128::from(total as u32)));
            let word = code[(machine.pc() - target.itcm.base) as usize / 4];
            let [rs1, rs2] =
                [15, 20].map(|at| u128::from(machine.register((word >> at) as u8 & 31)));
            stream.push((word & 0xfe00_707f) << 64 | rs1 << 32 | rs2);
            let samples = if array.is_queued() { rs2 as usize >> 24 } else { array.batch };
            multiplied = if word >> 25 == 4 { samples * array.columns } else { 0 };
        }
        let expected = &export.manifest()["coprocessor"];
        assert_eq!(stream, export.words(&expected["stream"]), "{array:?} at {batch:?}");
        assert!(accumulators == export.words(&expected["accumulators"]), "{array:?} at {batch:?}");
    }
}

/// Whether a command line succeeds in `folder`, and what it prints.
fn shell(folder: &Path, line: &str) -> (bool, String) {
    let mut words = line.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn compile_testbench(folder: &Path, target: &Target, options: &str) {
    let sources =
        rtl::design(target).unwrap().into_iter().map(|file| format!(" rtl/{}", file.name));
    let line = format!("iverilog -o tb {options} systolic_tb.v{}", sources.collect::<String>());
    assert_eq!(shell(folder, &line), (true, String::new()));
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn the_testbench_passes_on_the_exported_rtl_with_and_without_stalls() {
    // The last is too large for DSP slices alone, so it has both kinds of multiplier.
    for (target, batch, options) in [
        (systolic(4, 4, 4, 0), Some(1), ""),
        (systolic(8, 16, 8, 0), Some(5), ""),
        (systolic(4, 4, 4, 1), Some(6), ""),
        (systolic(16, 16, 8, 4), None, "-DSYNTHESIS"),
    ] {
        let export = Export::new(&target, batch);
        let folder = export.on_disk();
        compile_testbench(folder.path(), &target, options);
        let cases = export.manifest()["directed"].as_array().unwrap().clone();
        let cases =
            cases.iter().map(|case| format!("+vectors={}", case["folder"].as_str().unwrap()));
        for arguments in cases.chain(["".into(), "+stalls".into()]) {
            let (passed, printed) = shell(folder.path(), &format!("vvp tb {arguments}"));
            assert!(passed && printed.starts_with("PASS"), "{target} {arguments}: {printed}");
        }
        let result = fs::read_to_string(folder.path().join("result32.hex")).unwrap();
        let words = result.lines().filter(|line| !line.starts_with("//"));
        assert!(words.eq(str::from_utf8(&export.0["expected32.hex"]).unwrap().lines()));
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn the_testbench_fails_on_a_design_that_is_wrong() {
    let target = systolic(4, 4, 4, 0);
    let controller = "systolic_controller.v";
    for (file, from, to, arguments, cause) in [
        (
            "e203_subsys_nice_core.v",
            "ROUNDING = 0",
            "ROUNDING = 4",
            "+vectors=directed/ties",
            "words differ",
        ),
        (controller, "reading ? cmd_ready :", "reading ? 1'b1 :", "+stalls", "command changed"),
        ("systolic_port.v", "holdup = outstanding", "holdup = 1'b0", "", "nice_mem_holdup was low"),
        (controller, "tile <= NONE;", "", "", "is unknown"),
    ] {
        let folder = Export::new(&target, None).on_disk();
        let path = folder.path().join("rtl").join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replacen(from, to, 1)).unwrap();
        compile_testbench(folder.path(), &target, "");
        let (passed, printed) = shell(folder.path(), &format!("vvp tb {arguments}"));
        assert!(!passed && printed.contains(cause), "{from}: {printed}");
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn a_verilog_simulator_finds_the_same_bytes_at_every_width() {
    let target = Target::load("scalar").unwrap();
    let export = Export::new(&target, Some(1));
    let (folder, bytes) = (export.on_disk(), number(&export.manifest()["dtcm"]["bytes"]));
    let bench = format!(
        r#"module widths;
             reg [7:0] m8[0:{}]; reg [31:0] m32[0:{}]; reg [63:0] m64[0:{}]; integer i;
             initial begin
               $readmemh("dtcm8.hex", m8); $readmemh("dtcm32.hex", m32); $readmemh("dtcm64.hex", m64);
               for (i = 0; i < {bytes}; i = i + 1)
                 $display("%h %h %h", m8[i], m32[i / 4][8 * (i % 4) +: 8], m64[i / 8][8 * (i % 8) +: 8]);
             end
           endmodule"#,
        bytes - 1,
        bytes.div_ceil(4) - 1,
        bytes.div_ceil(8) - 1
    );
    fs::write(folder.path().join("widths.v"), bench).unwrap();
    assert!(shell(folder.path(), "iverilog -o widths widths.v").0);
    let machine = export.machine(&target);
    let memory = machine.read(target.dtcm.base, bytes).unwrap();
    let expected = memory.iter().map(|byte| format!("{byte:02x} {byte:02x} {byte:02x}\n"));
    assert!(shell(folder.path(), "vvp widths") == (true, expected.collect()));
}
