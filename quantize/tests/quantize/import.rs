//! Files that PyTorch and ONNX tools really saved.

use std::fs;
use std::path::Path;

use mulshift_data::{Dataset, Features, Reading, Samples, Schema, Shape};
use mulshift_hardware::Rounding;
use mulshift_quantize::{AnyModel, Error, Foreign, ImportOptions, Imported, quantize};
use ndarray::{Array2, array};
use serde_json::Value;

use crate::{assert_refused, fixture, int8_accuracy, table_schema};

fn foreign(name: &str) -> Foreign {
    match AnyModel::load(fixture(name)).unwrap() {
        AnyModel::Foreign(foreign) => foreign,
        other => panic!("{name} was taken for {other:?}"),
    }
}

fn assert_keeps_its_accuracy(name: &str, dataset: &Dataset) {
    let expected: Value =
        serde_json::from_slice(&fs::read(fixture("trained/expected.json")).unwrap()).unwrap();
    let given = |key: &str| vec![expected[name]["input"][key].as_f64().unwrap() as f32];
    let original = expected[name]["float_test_accuracy"].as_f64().unwrap();
    let (train, test) = (dataset.train().unwrap(), dataset.test().unwrap());
    let foreign = foreign(&format!("trained/{name}"));

    let options = ImportOptions { mean: given("mean"), std: given("std"), order: vec![] };
    let float = foreign.import(dataset.schema(), train, &options).unwrap().model;
    // One image's best two outputs are 2e-6 apart, so the order of the sums decides its class.
    let reproduced = float.accuracy(test);
    assert!((reproduced - original).abs() * (test.len() as f64) < 1.5, "{name}: {reproduced}");
    for rounding in [Rounding::HalfUp, Rounding::Floor] {
        let integer = int8_accuracy(&quantize(&float, Some(train), rounding).unwrap().model, test);
        println!("{name}: {reproduced} in float, {integer} in int8 with {rounding}");
        assert!(integer >= original - 0.003, "{name}: {integer} with {rounding}");
    }

    let guessed = foreign.import(dataset.schema(), train, &ImportOptions::default()).unwrap();
    assert!((guessed.model.accuracy(test) - original).abs() < 0.002, "{:?}", guessed.notes);
}

#[test]
fn mnist_models_keep_their_accuracy() {
    let mnist = Dataset::open(None, None, &Reading::default()).unwrap();
    assert_keeps_its_accuracy("sequential-deep.safetensors", &mnist);
    assert_keeps_its_accuracy("batchnorm-dropout.safetensors", &mnist);
    assert_keeps_its_accuracy("gemm-flatten-logsoftmax.onnx", &mnist);
}

#[test]
#[ignore = "needs Fashion-MNIST in MULSHIFT_FASHION_MNIST"]
fn the_fashion_model_keeps_its_accuracy() {
    let folder = std::env::var("MULSHIFT_FASHION_MNIST").unwrap();
    let fashion = Dataset::open(Some(Path::new(&folder)), None, &Reading::default()).unwrap();
    assert_keeps_its_accuracy("matmul-add.onnx", &fashion);
}

#[test]
fn an_image_model_takes_its_images_as_the_rows_of_a_table() {
    let mnist = Dataset::open(None, None, &Reading::default()).unwrap();
    let images = mnist.test().unwrap().head(500);
    let Features::Pixels(pixels) = &images.features else { panic!("not images") };
    let rows = Samples { features: Features::Values(pixels.mapv(f32::from)), ..images.clone() };
    let outputs = |schema: &Schema, samples: &Samples| {
        let foreign = foreign("trained/sequential-deep.safetensors");
        let imported = foreign.import(schema, samples, &ImportOptions::default()).unwrap();
        imported.model.run(&samples.features)
    };
    let errors = outputs(&table_schema(784, 10), &rows) - outputs(mnist.schema(), &images);
    assert!(errors.iter().all(|error| error.abs() < 1e-3));
}

fn ramp() -> Samples {
    let pixels = Array2::from_shape_fn((1, 12), |(_, i)| 21 * i as u8);
    Samples { features: Features::Pixels(pixels), labels: vec![0] }
}

fn import_for_ramp(foreign: &Foreign, classes: usize) -> Result<Imported, Error> {
    let schema = Schema::numbered(Shape::Image { height: 3, width: 4 }, classes);
    foreign.import(&schema, &ramp(), &ImportOptions::default())
}

#[test]
fn every_way_of_saving_gives_pytorchs_outputs() {
    let pytorch = array![[0.320_305_88, -0.151_648_67, -0.390_181_84]];
    for (name, tolerance) in [
        ("named.safetensors", 1e-6),
        ("named-f16.safetensors", 1e-3),
        ("named-bf16.safetensors", 1e-2),
        ("torchscript.onnx", 1e-6),
        ("dynamo.onnx", 1e-6),
    ] {
        let imported = import_for_ramp(&foreign(&format!("pytorch/{name}")), 3).unwrap();
        let errors = imported.model.run(&ramp().features) - &pytorch;
        assert!(errors.iter().all(|error| error.abs() < tolerance), "{name}: {errors}");
    }
}

#[test]
fn refusals_name_the_cause() {
    assert_refused(AnyModel::load(fixture("trained/unsupported-sigmoid.onnx")), "uses Sigmoid");
    assert_refused(AnyModel::load(fixture("pytorch/named.pt")), "save_file(torch.load(");
    assert_refused(import_for_ramp(&foreign("trained/matmul-add.onnx"), 10), "takes 784 values");
    assert_refused(import_for_ramp(&foreign("pytorch/dynamo.onnx"), 4), "4 classes");
}

#[test]
fn external_weights_must_be_whole_and_beside_the_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dynamo.onnx");
    let mut bytes = fs::read(fixture("pytorch/dynamo.onnx")).unwrap();
    fs::write(&path, &bytes).unwrap();
    assert_refused(AnyModel::load(&path), "dynamo.onnx.data: cannot read it");
    fs::write(folder.path().join("dynamo.onnx.data"), [0; 8]).unwrap();
    assert_refused(AnyModel::load(&path), "dynamo.onnx.data: the file is cut off");

    let at = bytes.windows(16).position(|part| part == b"dynamo.onnx.data").unwrap();
    bytes[at..at + 3].copy_from_slice(b"../");
    fs::write(&path, &bytes).unwrap();
    assert_refused(AnyModel::load(&path), "outside the model's folder");
}

#[test]
fn damaged_foreign_files_cause_no_panic() {
    for name in ["pytorch/torchscript.onnx", "pytorch/named.safetensors"] {
        let bytes = fs::read(fixture(name)).unwrap();
        let refused = |&(at, bits): &(usize, u8)| {
            let mut damaged = bytes.clone();
            damaged[at] ^= bits;
            let Ok(AnyModel::Foreign(foreign)) = AnyModel::from_bytes(&damaged) else {
                return true;
            };
            let imported = import_for_ramp(&foreign, 3);
            imported.and_then(|it| quantize(&it.model, Some(&ramp()), Rounding::HalfUp)).is_err()
        };
        let changes = (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0x40)]);
        assert!(changes.filter(refused).count() > 100, "{name}");
        assert_refused(AnyModel::from_bytes(&bytes[..bytes.len() / 2]), "cut off");
    }
}
