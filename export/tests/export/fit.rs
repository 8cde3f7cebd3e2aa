//! The memory plan, and what is refused.

use mulshift_data::{Schema, Shape};
use mulshift_export::{ExportError, Misfit, Options, Program, compile};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::{
    Conversion, Model,
    synthetic::{self, Style},
};

pub fn model(sizes: &[usize]) -> Model {
    synthetic::model(sizes, Style::Random, Rounding::HalfUp, 1)
}

fn default_network() -> Model {
    model(&[784, 64, 32, 32, 32, 10])
}

pub fn build(model: &Model, target: &str, options: Options) -> Result<Program, ExportError> {
    compile(model, &Target::load(target).unwrap(), &options)
}

pub fn misfit(model: &Model, target: &str, options: Options) -> Misfit {
    match build(model, target, options) {
        Err(ExportError::Misfit(misfit)) => misfit,
        other => panic!("{:?}", other.map(|program| program.plan().batch)),
    }
}

#[test]
fn the_plan_finds_every_weight_and_bias() {
    for target in Target::presets() {
        for sizes in [[31, 33, 15], [32, 16, 17], [65, 7, 32]] {
            let model = synthetic::pruned(&model(&sizes), (32, 32), 0.3, 4);
            let program = compile(&model, &target, &Options::default()).unwrap();
            let stored = program.weights();
            for (layer, plan) in model.layers().iter().zip(&program.plan().layers) {
                for ((row, column), &weight) in layer.weights.indexed_iter() {
                    let found =
                        plan.weights.offset_of(row, column).map_or(0, |at| stored[at] as i8);
                    assert_eq!(found, weight, "{} at {row}, {column}", target.name);
                }
                for (column, bias) in layer.bias.iter().enumerate() {
                    assert_eq!(stored[plan.bias_offset(column)..][..4], bias.to_le_bytes());
                }
            }
        }
    }
}

#[test]
fn regions_and_buffers_are_aligned_and_apart() {
    for target in Target::presets() {
        for batch in [1, 3, 33] {
            let options = Options { batch: Some(batch), reserve: 1001, ..Options::default() };
            let program = compile(&model(&[37, 9, 33, 5]), &target, &options).unwrap();
            let plan = program.plan();
            let mut next = target.dtcm.base;
            for (name, span) in plan.regions() {
                assert_eq!((span.address, span.address % 16), (next, 0), "{name}");
                next = span.end();
            }
            assert_eq!(next - target.dtcm.base, plan.dtcm_bytes);
            assert!(plan.reserve.bytes >= 1001 && plan.raw.bytes as usize >= 37 * batch);

            let mut taken = vec![false; plan.workspace.bytes as usize];
            for buffer in (0..=3).map(|stage| plan.layer_inputs(stage)) {
                for (sample, value) in ndarray::indices((batch, buffer.values)) {
                    let at = buffer.offset_of(sample, value);
                    assert!(buffer.range().contains(&at), "{}", target.name);
                    assert!(!std::mem::replace(&mut taken[at], true), "{}", target.name);
                }
            }
        }
    }
}

#[test]
fn tiles_of_zeros_are_not_stored() {
    let dense = model(&[128, 64]);
    let clear = |layers: &mut Vec<mulshift_quantize::Layer>| {
        layers[0].weights.slice_mut(ndarray::s![32..96, ..32]).fill(0);
    };
    let sparse = dense.with_layers(clear).unwrap();
    for target in Target::presets() {
        let bytes = |model| compile(model, &target, &Options::default()).unwrap().weights().len();
        assert_eq!(bytes(&dense) - bytes(&sparse), 64 * 32, "{}", target.name);
    }
}

#[test]
fn the_batch_shrinks_to_the_largest_that_fits() {
    for (target, reserve) in [("systolic", 20_000), ("systolic-queued", 50_000), ("zvt", 60_000)] {
        let options = Options { reserve, ..Options::default() };
        let full = build(&default_network(), target, Options::default()).unwrap().plan().batch;
        let program = build(&default_network(), target, options.clone()).unwrap();
        let batch = program.plan().batch;
        assert!(batch > 1 && batch < full, "{target} has batch {batch}");
        assert_eq!(program.options().batch, Some(batch));
        let refused =
            misfit(&default_network(), target, Options { batch: Some(batch + 1), ..options });
        assert_eq!(refused.ways_out[0], format!("use --batch {batch} or less"));
    }
}

#[test]
fn the_default_widths_fit_a_stock_e203() {
    let batches = |model: &Model| {
        let stock = || Options { dtcm: Some(64 << 10), ..Options::default() };
        let batch = |target| build(model, target, stock()).unwrap().plan().batch;
        ["systolic", "systolic-queued", "scalar"].map(batch)
    };
    assert_eq!(batches(&default_network()), [1, 3, 1]);

    let schema = Schema::numbered(Shape::Image { height: 28, width: 28 }, 10);
    let pooling = Conversion::Pixels { height: 28, width: 28, pool: 2, kept: None };
    let pooled = synthetic::model_for(
        schema,
        pooling,
        &[64, 32, 32, 32],
        Style::Random,
        Rounding::HalfUp,
        1,
    );
    assert_eq!(batches(&pooled.unwrap()), [32, 32, 1]);
}

#[test]
fn a_partial_batch_on_the_blocking_array_takes_less_than_a_pass() {
    let program = build(&model(&[784, 128, 10]), "systolic", Options::default()).unwrap();
    assert!(program.plan().batch >= 10, "{}", program.plan().batch);
}

#[test]
fn each_way_out_of_a_misfit_works() {
    let network = default_network();
    let refused = misfit(&network, "zvt-32k", Options::default());
    let message = refused.to_string();
    assert!(message.contains(&format!("{} bytes over", refused.needed - 32_768)), "{message}");
    assert!(message.contains("--max-bytes") && message.contains("--target zvt"), "{message}");
    assert_eq!(refused.parts.iter().map(|(_, bytes)| bytes).sum::<u64>(), refused.needed);

    let options = Options { reserve: 100_000, ..Options::default() };
    let refused = misfit(&network, "systolic", options.clone());
    let reserve = 100_000 - refused.excess() as u32;
    assert_eq!(refused.ways_out[0], format!("lower --reserve to {reserve}"));
    assert!(refused.ways_out[2].ends_with("--dtcm 256K"), "{refused}");
    build(&network, "systolic", Options { reserve, ..options.clone() }).unwrap();
    build(&network, "systolic", Options { dtcm: Some(256 << 10), ..options }).unwrap();
}

#[test]
fn portable_has_no_limit_unless_one_is_set() {
    let large = model(&[784, 512, 10]);
    assert_eq!(build(&large, "portable", Options::default()).unwrap().plan().dtcm_capacity, None);
    let limited = Options { dtcm: Some(100_000), ..Options::default() };
    assert_eq!(misfit(&large, "portable", limited).available, 100_000);
}

#[test]
fn code_that_overflows_the_itcm_is_refused() {
    let mut target = Target::load("systolic").unwrap();
    let needed =
        compile(&default_network(), &target, &Options::default()).unwrap().plan().itcm_bytes;
    target.itcm.size = needed;
    compile(&default_network(), &target, &Options::default()).unwrap();
    target.itcm.size -= 4;
    let message =
        compile(&default_network(), &target, &Options::default()).unwrap_err().to_string();
    assert!(message.contains("4 bytes over") && message.contains("ITCM"), "{message}");
}

#[test]
fn arithmetic_that_the_target_cannot_do_is_refused() {
    let systolic = Target::load("systolic").unwrap();
    let refusal =
        |model: &Model, target: &Target| compile(model, target, &Options::default()).err();
    let even = Target { rounding: Rounding::HalfEven, ..systolic.clone() };
    assert!(matches!(refusal(&model(&[4, 4]), &even), Some(ExportError::Rounding { .. })));

    let with_mul =
        |mul| model(&[4, 4]).with_layers(|layers| layers[0].requantize.mul = mul).unwrap();
    let mut signed = Target { multiplier_bits: 12, ..systolic };
    signed.systolic.as_mut().unwrap().signed_multiplier = true;
    assert!(refusal(&with_mul(2047), &signed).is_none());
    let refused = refusal(&with_mul(2048), &signed);
    assert!(matches!(refused, Some(ExportError::Multiplier { limit: 2047, .. })));
}

#[test]
fn unusable_options_are_refused_by_name() {
    let name = |name: &str| ("--name", Options { name: name.into(), ..Options::default() });
    let section =
        |it: &str| ("--section", Options { section: Some(it.into()), ..Options::default() });
    let batch = |batch| ("--batch", Options { batch: Some(batch), ..Options::default() });
    let dtcm = |bytes| ("--dtcm", Options { dtcm: Some(bytes), ..Options::default() });
    let names =
        ["2-layer.v1", "模型", "", "../up", "_x", "a__b", "stdint", &"x".repeat(49)].map(name);
    let sections = ["", ".data\");", ".a b", ".bss", ".bss.weights"].map(section);
    let sizes = [batch(0), batch(usize::MAX), dtcm(0), dtcm(u32::MAX)];
    for (option, options) in names.into_iter().chain(sections).chain(sizes) {
        let message = build(&model(&[4, 4]), "systolic", options.clone()).unwrap_err().to_string();
        assert!(message.starts_with(option), "{options:?}: {message}");
    }
    let reserve = Options { reserve: u32::MAX, ..Options::default() };
    assert!(misfit(&model(&[4, 4]), "portable", reserve).excess() > 0);
}
