//! From MNIST to verified firmware.

use ndarray::Array2;
use ndarray_npy::ReadNpyExt;

use crate::workspace::{REPOSITORY, Workspace, number};

#[test]
fn the_default_run_is_accurate_and_bit_exact() {
    let workspace = Workspace::new();
    let run = workspace.json("run");
    assert!(number(&run["int8_accuracy"]) >= 0.986, "{}", run["int8_accuracy"]);
    assert_eq!(run["qat_accuracy"], run["int8_accuracy"]);
    assert!((number(&run["float_accuracy"]) - number(&run["int8_accuracy"])).abs() < 0.0015);
    assert_eq!(run["parameter_bytes"], 55_272);
    for (target, name, most_cycles) in
        [(&run["targets"][0], "systolic", 1100.0), (&run["targets"][1], "zvt", 600.0)]
    {
        assert_eq!((&target["target"], &target["mismatches"]), (&name.into(), &0.into()));
        assert_eq!(
            (&target["samples"], &target["values_compared"]),
            (&10_000.into(), &1_700_000.into())
        );
        assert_eq!(target["target_accuracy"], run["int8_accuracy"]);
        assert!(number(&target["cycles_per_sample"]) <= most_cycles);
        assert_eq!(target["cycles_are_estimates"], name == "zvt");
        for file in ["model.h", "model.c", "model_kernel.S", "model.elf"] {
            assert!(!workspace.read(&format!("mulshift-out/{name}/{file}")).is_empty());
        }
    }
    assert!(number(&run["targets"][1]["end_to_end_cycles_per_sample"]) <= 1000.0);
    assert!(workspace.text("mulshift-out/report.html").contains("Bit-exact on systolic and zvt"));
    let elf = workspace.json(
        "verify mulshift-out/model.q8 --target zvt --elf mulshift-out/zvt/model.elf --limit 50",
    );
    assert_eq!(elf["values_compared"], 50 * 170);
}

#[test]
fn the_stages_give_runs_bytes_on_any_number_of_threads() {
    let workspace = Workspace::new();
    workspace.json("run --epochs 2 --layers 24 --seed 5 --target scalar --threads 3");
    workspace.json("train --epochs 2 --layers 24 --seed 5 --threads 1 -o model.safetensors");
    workspace.json("quantize model.safetensors -o model.q8");
    let export = workspace.json("export model.q8 --target scalar -o scalar");
    let exported = export["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("scalar/{}", file.as_str().unwrap()));
    for file in exported.chain(["model.safetensors".into(), "model.q8".into()]) {
        assert!(
            workspace.read(&file) == workspace.read(&format!("mulshift-out/{file}")),
            "{file} differs"
        );
    }
}

#[test]
fn eval_inspect_and_verify_agree() {
    let workspace = Workspace::with_digits();
    let eval = workspace.json("eval digits.q8 --outputs outputs.npy");
    let outputs = Array2::<i8>::read_npy(workspace.read("outputs.npy").as_slice()).unwrap();
    assert_eq!(outputs.dim(), (10_000, 10));
    assert_eq!(mulshift_quantize::classify(outputs.view())[..3], [7, 2, 1]);
    assert_eq!(eval["majority_baseline"], 0.1135);
    assert!(number(&eval["samples_per_second"]) > 0.0);

    let verify = workspace.json("verify digits.q8 --target systolic-queued");
    let inspect = workspace.json("inspect digits.q8 --target systolic-queued");
    assert_eq!(verify["host_accuracy"], eval["accuracy"]);
    assert_eq!(verify["cycles_per_sample"], inspect["cycles_per_sample"]);
    assert_eq!((&inspect["macs"], &inspect["parameter_bytes"]), (&54_592.into(), &55_272.into()));
    assert!(number(&verify["cycles_per_sample"]) <= 975.0);
    let single = workspace.json("verify digits.q8 --target systolic-queued --batch 1 --limit 3");
    assert!((14_000.0..=15_500.0).contains(&number(&single["cycles_per_sample"])));
    let scalar = workspace.json("verify digits.q8 --target scalar --limit 200");
    assert!(number(&scalar["cycles_per_sample"]) <= 1_374_966.0 / 3.0);
}

#[test]
fn a_machine_that_rounds_another_way_fails_with_the_place() {
    let workspace = Workspace::with_digits();
    for rule in ["floor", "half-even"] {
        workspace.edit_target("systolic", "half-up", rule, "other.toml");
        let verdict = workspace
            .mismatch("verify digits.q8 --target systolic --machine other.toml --limit 64");
        assert_eq!(verdict["likely_cause"], format!("The hardware's rounding rule is {rule}."));
        assert_eq!(
            (&verdict["machine"], &verdict["first_mismatch"]["layer"]),
            (&"other".into(), &0.into())
        );
        workspace.refused("verify digits.q8 --target other.toml", &["rounds half-up", rule]);
    }
}

#[test]
fn a_changed_weight_fails_with_its_address() {
    let workspace = Workspace::with_digits();
    workspace.json("export digits.q8 --target systolic --format elf -o .");
    let mut file = workspace.read("model.elf");
    let elf = mulshift_machine::Elf::parse(&file).unwrap();
    let address = elf.symbol("model_weights").unwrap().address + 13_000;
    let context = elf.bytes_at(address, 64).unwrap();
    let offset = file.windows(64).position(|bytes| bytes == context).unwrap();
    file[offset] ^= 0x80;
    workspace.write("changed.elf", file);
    let (page, _) =
        workspace.run("verify digits.q8 --target systolic --elf changed.elf --limit 500", 1);
    assert!(page.contains(&format!("corrupt at address {address:#010x}")), "{page}");
    assert!(page.contains("layer 0, tile") && page.contains("accumulator"), "{page}");
}

#[test]
fn sim_counts_as_the_rtl_does() {
    let workspace = Workspace::new();
    let program =
        std::fs::read(format!("{REPOSITORY}/machine/tests/machine/fixtures/e203/crc32.elf"))
            .unwrap();
    workspace.write("crc32.elf", program);
    let sim = workspace.json("sim crc32.elf --target scalar --trace trace.txt --profile");
    assert_eq!(
        [&sim["a0"], &sim["instructions"], &sim["cycles"]],
        [0x9ec1_4123_u32, 82_495, 95_996]
    );
    assert_eq!(sim["profile"][0]["cycles"], 95_996);
    let trace = workspace.text("trace.txt");
    assert_eq!(trace.lines().count(), 82_496);
    assert!(trace.ends_with("ebreak\n"));
    workspace.refused(
        "sim crc32.elf --target scalar --max-cycles 5000",
        &["crc32.elf", "5,000 cycles", "pc 0x8000"],
    );
    workspace.refused("sim crc32.elf --target zvt", &["crc32.elf", "0x80000000"]);
    workspace.refused("sim trace.txt --target scalar", &["trace.txt", "not an ELF"]);
}

#[test]
fn sim_reaches_variables_by_symbol_and_watches_the_array() {
    let workspace = Workspace::with_digits();
    let blank_and_bar: Vec<u8> = (0..2 * 784)
        .map(|i| 255 * u8::from(i > 900 && i < 1450 && (13..16).contains(&(i % 28))))
        .collect();
    workspace.write("images.bin", blank_and_bar);
    let variables = "--set model_raw=@images.bin --set model_count=2 --get model_classes:u16";
    for (target, probes) in [("zvt", ""), ("systolic", "--vcd array.vcd --array-trace array.txt")] {
        workspace.json(&format!("export digits.q8 --target {target} --format elf --batch 2 -o ."));
        let sim = workspace.json(&format!("sim model.elf --target {target} {variables} {probes}"));
        assert_eq!(sim["symbols"]["model_classes"][1], 1);
    }
    assert!(workspace.text("array.vcd").contains("$enddefinitions"));
    assert!(workspace.text("array.txt").contains("matmul"));
    workspace.refused(
        "sim model.elf --target systolic --set model_count=1,2",
        &["`model_count` has 4 bytes"],
    );
    workspace.refused("sim model.elf --target systolic --get nothing", &["no symbol `nothing`"]);
}
