//! What several targets need.

use std::{fs, path::Path, sync::LazyLock};

use mulshift_data::{Dataset, Reading, Schema, Shape, parse_inputs, preview};
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::Target;
use mulshift_machine::{Elf, Machine};
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{Conversion, Engine, Model, reference};

/// An error is a refusal of the input.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Enough for one pass of a [`small_program`] on any machine.
pub const CYCLES: u64 = 20_000;

/// A small program for a systolic array, for Zvt and for the plain core.
pub static PROGRAMS: LazyLock<[Program; 3]> = LazyLock::new(|| {
    ["systolic", "zvt-32k", "scalar"]
        .map(|name| small_program(&Target::load(name).unwrap()).unwrap())
});

/// Two small layers, two samples a pass.
pub fn small_program(target: &Target) -> Outcome<Program> {
    let model = synthetic::model(&[9, 6, 3], Style::Random, target, 1);
    Ok(compile(&model, target, &Options { batch: Some(2), ..Options::default() })?)
}

/// A file of the repository.
pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// `input` cut at its first zeros. Formats with length fields are fuzzed in parts that can grow.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |&byte| byte == 0);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

/// A machine that has loaded `elf`.
pub fn boot(target: &Target, elf: &Elf) -> Outcome<Machine> {
    let mut machine = Machine::new(target)?;
    machine.load(elf)?;
    Ok(machine)
}

/// Does with a model what the commands do: whatever loads must work.
pub fn use_model(model: &Model) {
    assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap().hash(), model.hash());
    let (schema, conversion) = (model.schema(), model.conversion());
    let features = synthetic::samples(model, 2, 1).features;
    preview(&features, 0, &schema.shape);
    let inputs = conversion.convert(&features);
    assert_eq!(Engine::new(model).run(inputs.view()), reference::run(model, inputs.view()));

    let row = vec!["1"; schema.shape.values()].join(",") + "\n";
    if let Ok(features) = parse_inputs(row.repeat(3).as_bytes(), schema) {
        conversion.convert(&features);
    }
    let target = PROGRAMS[model.hash() as usize % PROGRAMS.len()].target();
    let _fits = compile(model, target, &Options::default());
}

/// Reads `bytes` as `predict` does, for an image model and for a table's.
pub fn use_as_inputs(bytes: &[u8]) {
    for shape in [Shape::Image { height: 2, width: 2 }, Shape::unnamed(2, 2), Shape::unnamed(4, 1)]
    {
        let schema = Schema::numbered(shape, 2);
        match parse_inputs(bytes, &schema) {
            Ok(features) => drop(preview(&features, 0, &schema.shape)),
            Err(problem) => drop(problem.to_string()),
        }
    }
}

/// Opens data as `train` does and then as `eval` does, with the options that `flags` turns on.
pub fn use_as_data(path: &Path, flags: u8) -> Outcome {
    let flag = |bit: u8| flags >> bit & 1 == 1;
    let reading = Reading {
        label: flag(0).then(|| "1".into()),
        group: flag(1).then(|| "2".into()),
        window: flag(2).then_some(2),
        header: flag(3).then_some(flag(4)),
        split_in_order: flag(5),
        transpose: flag(6).then_some(true),
        ..Reading::default()
    };
    let dataset = Dataset::open(Some(path), None, &reading)?;
    let (schema, train) = (dataset.schema(), dataset.train()?);
    Conversion::fit(train, &schema.shape).convert(&dataset.test()?.features);
    let again = Dataset::open_for(schema, Some(path), None).expect("it has just been read");
    assert_eq!(again.test().unwrap().labels, dataset.test()?.labels);
    Ok(())
}
