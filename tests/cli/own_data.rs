//! Users' own data and models.

use crate::workspace::{REPOSITORY, Workspace, number};

const STATES: [&str; 3] = ["idle", "load", "fault"];

#[test]
fn a_table_reaches_verified_firmware_and_remembers_its_split() {
    let workspace = Workspace::with_table(STATES);
    let run = workspace.json("run --data plant.csv");
    let accuracy = number(&run["int8_accuracy"]);
    assert!(accuracy > 0.93 && accuracy >= number(&run["float_accuracy"]) - 0.01, "{run}");
    assert_eq!((&run["samples"], &run["mismatches"]), (&120.into(), &0.into()));

    workspace.write(
        "saved-again.csv",
        format!(
            "\u{feff}Plant 7\n\n{}",
            workspace.text("plant.csv").replace(',', ";").replace('.', ",")
        ),
    );
    for file in ["plant.csv", "saved-again.csv"] {
        let eval = workspace.json(&format!("eval mulshift-out/model.q8 --data {file}"));
        assert_eq!((&eval["samples"], &eval["accuracy"]), (&run["samples"], &run["int8_accuracy"]));
    }
    workspace.refused("eval mulshift-out/model.q8", &["--data"]);
    assert!(
        workspace.page("inspect mulshift-out/model.q8 --target systolic").contains("was not timed")
    );

    workspace.write(
        "new.csv",
        "pressure,offset,drift\n90050,-4.5,0.0005\n90900,-4.95,0.009\n90300,-4.05,0.009\n",
    );
    let predictions = workspace.json("predict mulshift-out/model.q8 new.csv");
    let labels: Vec<_> =
        predictions["predictions"].as_array().unwrap().iter().map(|it| &it["label"]).collect();
    assert_eq!(labels, STATES);
}

#[test]
#[ignore = "needs a C compiler"]
fn a_table_is_exact_from_raw_values_through_compiled_c() {
    let workspace = Workspace::with_table(STATES);
    let run = workspace.json("run --data plant.csv --target portable");
    let target = &run["targets"][0];
    assert_eq!((&target["inputs_compared"], &target["mismatches"]), (&360.into(), &0.into()));
    assert!(number(&target["target_accuracy"]) >= number(&run["float_accuracy"]) - 0.01);
}

#[test]
fn a_bad_cell_is_named_by_line_and_column() {
    let workspace = Workspace::with_table(STATES);
    workspace.write("plant.csv", workspace.text("plant.csv") + "0.001,oops,-4.5,idle\n");
    workspace.refused("run --data plant.csv", &["plant.csv", "line 602", "pressure", "oops"]);
}

#[test]
fn imported_models_keep_their_accuracy_and_verify() {
    let workspace = Workspace::new();
    let fixture = |name: &str| {
        shlex::try_quote(&format!("{REPOSITORY}/quantize/tests/fixtures/trained/{name}"))
            .unwrap()
            .into_owned()
    };
    for (name, options, float) in [
        ("sequential-deep.safetensors", "", 0.9599),
        ("batchnorm-dropout.safetensors", "--mean 0.1307 --std 0.3081", 0.9697),
        ("gemm-flatten-logsoftmax.onnx", "--mean 0.1307 --std 0.3081", 0.9629),
    ] {
        let quantized =
            workspace.json(&format!("quantize {} {options} -o model.q8", fixture(name)));
        assert!(
            (number(&quantized["float_accuracy"]) - float).abs() <= 0.0002,
            "{name}: {quantized}"
        );
        assert!(number(&quantized["int8_accuracy"]) >= float - 0.003, "{name}: {quantized}");
        for target in ["systolic", "zvt"] {
            assert_eq!(
                workspace.json(&format!("verify model.q8 --target {target} --limit 100"))["samples"],
                100
            );
        }
    }
    workspace.refused(&format!("quantize {}", fixture("unsupported-sigmoid.onnx")), &["Sigmoid"]);
    let tuned = workspace.json(&format!(
        "train --from {} --epochs 2 -o tuned.safetensors",
        fixture("sequential-deep.safetensors")
    ));
    assert!(number(&tuned["qat_accuracy"]) >= 0.9599 - 0.003, "{tuned}");
}

#[test]
#[ignore = "needs Fashion-MNIST in MULSHIFT_FASHION_MNIST"]
fn fashion_mnist_needs_no_options() {
    let workspace = Workspace::new();
    let data = format!("--data {}", std::env::var("MULSHIFT_FASHION_MNIST").unwrap());
    let run = workspace.json(&format!("run {data}"));
    assert!(number(&run["int8_accuracy"]) >= 0.885, "{}", run["int8_accuracy"]);
    let quantized = workspace.json(&format!(
        "quantize {REPOSITORY}/quantize/tests/fixtures/trained/matmul-add.onnx {data}"
    ));
    assert!((number(&quantized["float_accuracy"]) - 0.8595).abs() <= 0.0002);
    assert!(number(&quantized["int8_accuracy"]) >= 0.8595 - 0.003);
    for target in ["systolic", "zvt"] {
        assert_eq!(
            workspace.json(&format!("verify model.q8 --target {target} {data}"))["samples"],
            10_000
        );
    }
}

#[test]
fn a_drawing_is_read_at_any_size_in_either_ink() {
    let workspace = Workspace::with_digits();
    let is_ink = |x: u32, y: u32| {
        let radius = ((f64::from(x) - 120.0) / 45.0).hypot((f64::from(y) - 90.0) / 65.0);
        (0.72..1.0).contains(&radius)
    };
    for (name, ink, paper) in [("pen.png", 20, 240), ("chalk.png", 255, 0)] {
        let ring = image::GrayImage::from_fn(320, 200, |x, y| {
            [if is_ink(x, y) { ink } else { paper }].into()
        });
        ring.save(workspace.path(name)).unwrap();
    }
    let predictions = &workspace.json("predict digits.q8 pen.png chalk.png")["predictions"];
    assert_eq!([&predictions[0]["label"], &predictions[1]["label"]], ["0", "0"]);
    assert_eq!(predictions[0]["outputs"].as_array().unwrap().len(), 10);
}
