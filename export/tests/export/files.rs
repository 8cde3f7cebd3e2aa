//! What an export's files hold.

use std::{collections::BTreeSet, io::Cursor};

use mulshift_export::{
    File, Format, Manifest, ManifestError, Options, Program, compile, identifier,
};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::synthetic::{self, Style};
use ndarray::{Array0, Array1, Array2};
use ndarray_npy::NpzReader;

fn program(target: &Target, name: &str) -> Program {
    let model = synthetic::model(&[37, 9, 5], Style::Random, Rounding::HalfUp, 1);
    compile(&model, target, &Options { name: name.into(), ..Options::default() }).unwrap()
}

fn everything(program: &Program) -> Vec<File> {
    Format::ALL.into_iter().flat_map(|format| program.files(format)).flatten().collect()
}

#[test]
fn exporting_again_gives_the_same_bytes_under_the_name() {
    for target in Target::presets() {
        let files = everything(&program(&target, "digits"));
        assert!(files == everything(&program(&target, "digits")), "{}", target.name);
        let paths: BTreeSet<_> = files.iter().map(|file| &file.path).collect();
        assert_eq!(paths.len(), files.len());
        assert!(paths.iter().all(|path| path.starts_with("digits")), "{paths:?}");
        for File { path, bytes } in files.iter().filter(|file| !file.path.contains('/')) {
            let text = String::from_utf8_lossy(bytes);
            assert!(!text.contains("model_") && !text.contains("MODEL_"), "{path}");
            assert!(!text.contains(" main("), "{path}");
        }
    }
}

#[test]
fn portable_has_sources_but_no_executable() {
    let program = program(&Target::load("portable").unwrap(), "model");
    assert_eq!(program.default_formats(), [Format::C, Format::Rust]);
    for format in [Format::Elf, Format::Hex] {
        assert!(program.files(format).unwrap_err().to_string().contains("portable"));
    }
}

#[test]
fn the_npz_holds_the_integer_model() {
    let program = program(&Target::load("zvt").unwrap(), "model");
    let file = program.files(Format::Npz).unwrap().remove(0);
    let mut npz = NpzReader::new(Cursor::new(file.bytes)).unwrap();
    assert_eq!((file.path.as_str(), npz.len()), ("model.npz", 10));
    for (index, layer) in program.model().layers().iter().enumerate() {
        let weights: Array2<i8> = npz.by_name(&format!("w{index}")).unwrap();
        let bias: Array1<i32> = npz.by_name(&format!("b{index}")).unwrap();
        let mul: Array0<i64> = npz.by_name(&format!("mul{index}")).unwrap();
        let shift: Array0<i64> = npz.by_name(&format!("shift{index}")).unwrap();
        let relu: Array0<bool> = npz.by_name(&format!("relu{index}")).unwrap();
        assert_eq!((&weights, &bias), (&layer.weights, &layer.bias));
        let stage = layer.requantize;
        assert_eq!(
            (mul[()], shift[()], relu[()]),
            (stage.mul.into(), stage.shift.into(), stage.relu)
        );
    }
}

#[test]
fn a_manifest_compiles_the_same_program_again() {
    let mut custom = Target::load("systolic-queued").unwrap();
    custom.systolic.as_mut().unwrap().rows = 8;
    for target in [Target::load("zvt").unwrap(), custom] {
        let first = program(&target, "digits");
        let elf = first.elf().unwrap();
        let [Manifest { model, target, options }] = &Manifest::find_all(&elf).unwrap()[..] else {
            panic!("there is not one manifest")
        };
        assert_eq!(*model, first.model().hash());
        assert!(compile(first.model(), target, options).unwrap().elf().unwrap() == elf);
    }
}

#[test]
fn damaged_and_newer_manifests_are_refused() {
    let line = program(&Target::load("scalar").unwrap(), "model").manifest().to_string();
    let read = |text: &str| Manifest::find_all(text.as_bytes());
    let newer = line.replace("\"version\":1", "\"version\":2,\"new\":0");
    assert!(matches!(read(&newer), Err(ManifestError::Newer(2))));
    for damaged in [
        &line[..line.len() - 1],
        &line.replace("scalar", "/etc"),
        &line.replace(":\"model\"", ":\"../x\""),
    ] {
        assert!(matches!(read(damaged), Err(ManifestError::Damaged(_))), "{damaged}");
    }
}

#[test]
fn any_text_becomes_a_usable_name() {
    for (text, name) in
        [("2-layer.v1", "model_2_layer_v1"), ("int", "int"), ("模型", "model"), ("_a  b_", "a_b")]
    {
        assert_eq!(identifier(text), name);
        Options { name: name.into(), ..Options::default() }.check().unwrap();
    }
}
