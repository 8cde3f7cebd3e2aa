//! Defects in simulated machines and in the firmware that they run.

use mulshift_deploy::{
    Accelerator, Error, Hardware, Stage, Verdict, Verification, measure, program_of, verify,
};
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::{Rounding, Target};
use mulshift_machine::Elf;
use mulshift_quantize::{
    accuracy, reference,
    synthetic::{self, Style},
};

use crate::{
    assert_cause,
    faulty::{Bug, Faulty},
    network, preset,
};

fn with_bug(bug: Bug) -> Verdict {
    let target = preset("systolic");
    let (program, samples) = network(&target);
    let new = || Ok(Faulty::boxed(bug));
    Verification::new(&program, &samples)
        .on(Hardware { target: &target, accelerator: Accelerator::Other(&new) })
        .unwrap()
}

#[test]
fn a_pass_counts_all_that_it_compared() {
    for name in ["systolic", "systolic-queued", "zvt", "scalar"] {
        let (program, samples) = network(&preset(name));
        let verdict = Verification::new(&program, &samples).on_target().unwrap();
        assert!(
            verdict.passed() && verdict.first_mismatch.is_none() && verdict.likely_cause.is_none()
        );
        assert_eq!(
            (verdict.samples, verdict.inputs_compared, verdict.checksums_compared),
            (50, 50 * 70, 0)
        );
        assert_eq!(verdict.values_compared, 50 * (37 + 18 + 10));
        assert!(verdict.directed_values_compared > 1000);
        assert_eq!(verdict.weights_address, Some(program.plan().weights.address));

        let inputs = program.model().conversion().convert(&samples.features);
        let expected =
            accuracy(reference::run(program.model(), inputs.view()).view(), &samples.labels);
        assert!(expected > 0.0);
        assert_eq!(
            (verdict.host_accuracy, verdict.target_accuracy),
            (Some(expected), Some(expected))
        );
    }
}

#[test]
fn machines_on_several_threads_add_up() {
    let target = preset("systolic");
    let model = synthetic::model(&[784, 64, 10], Style::Random, &target, 1);
    let (program, samples) = (
        compile(&model, &target, &Options::default()).unwrap(),
        synthetic::samples(&model, 700, 1),
    );
    let floor = Target { rounding: Rounding::Floor, ..target.clone() };
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| verify(&program, &samples, Hardware::of(&floor)).unwrap())
    });
    assert_eq!((one.samples, one.values_compared), (700, 700 * 74));
    assert_eq!(one, four);
}

#[test]
fn cycles_are_those_of_a_full_pass_however_few_the_samples() {
    let (program, samples) = network(&preset("systolic-queued"));
    let (cost, timeline) = measure(&program, &samples).unwrap();
    assert!(!timeline.is_empty() && cost.samples == 32);
    assert!(
        cost.cycles_per_sample() > 0.0
            && cost.end_to_end_cycles_per_sample() > cost.cycles_per_sample()
    );
    for count in [1, 33] {
        let verdict =
            verify(&program, &samples.head(count), Hardware::of(program.target())).unwrap();
        assert_eq!(verdict.cost.unwrap().kernel().cycles, cost.kernel().cycles);
    }
}

#[test]
fn no_samples_is_no_pass() {
    let (program, samples) = network(&preset("systolic"));
    let none = samples.head(0);
    assert!(matches!(Verification::new(&program, &none).on_target(), Err(Error::NoSamples)));
}

#[test]
fn every_other_rounding_rule_is_named() {
    for (ours, theirs) in Rounding::ALL.into_iter().flat_map(|a| Rounding::ALL.map(|b| (a, b))) {
        let [target, machine] =
            [ours, theirs].map(|rounding| Target { rounding, ..preset("systolic") });
        let (program, samples) = network(&target);
        let verdict = Verification::new(&program, &samples).on(Hardware::of(&machine)).unwrap();
        if ours == theirs {
            assert!(verdict.passed());
        } else {
            assert_cause(&verdict, &format!("The hardware's rounding rule is {theirs}."));
        }
    }
}

#[test]
fn only_the_directed_vectors_tell_half_up_from_half_even() {
    let (program, samples) = network(&preset("systolic"));
    let machine = Target { rounding: Rounding::HalfEven, ..preset("systolic") };
    assert!(verify(&program, &samples, Hardware::of(&machine)).unwrap().passed());
    let verdict = Verification::new(&program, &samples).on(Hardware::of(&machine)).unwrap();
    assert_eq!(verdict.first_mismatch.unwrap().vectors.as_deref(), Some("ties"));
}

#[test]
fn a_narrow_or_signed_multiplier_is_named() {
    let (program, samples) = network(&preset("systolic"));
    let run =
        |machine: &Target| Verification::new(&program, &samples).on(Hardware::of(machine)).unwrap();
    assert_cause(
        &run(&Target { multiplier_bits: 12, ..preset("systolic") }),
        "The multiplier is too narrow, at 12 bits.",
    );
    let mut signed = preset("systolic");
    signed.systolic.as_mut().unwrap().signed_multiplier = true;
    assert_cause(&run(&signed), "Signedness is wrong: the multiplier is read as signed.");
}

#[test]
fn each_bug_of_a_coprocessor_is_named() {
    assert!(with_bug(Bug::None).passed());
    for (bug, cause) in [
        (Bug::UnsignedWeights, "Signedness is wrong: weights are multiplied as unsigned."),
        (Bug::UnsignedInputs, "Signedness is wrong: inputs are multiplied as unsigned."),
        (Bug::Term14, "The product of an input and a weight is too narrow, at 14 bits."),
        (Bug::Product32, "The product of accumulator and multiplier is too narrow, at 32 bits."),
        (Bug::Accumulator16, "The accumulator is too narrow: it wraps at 16 bits."),
        (Bug::Accumulator18Saturating, "The accumulator is too narrow: it saturates at 18 bits."),
        (Bug::Transposed, "The weights of each tile are transposed."),
        (Bug::WeightBytes, "The byte order is reversed in each word of weights."),
        (Bug::InputBytes, "The byte order is reversed in each word of inputs."),
        (Bug::BiasBytes, "The byte order is reversed in each word of biases."),
        (Bug::OutputBytes, "The byte order is reversed in each word of outputs."),
        (Bug::NoBias, "The bias is dropped."),
        (Bug::NoRelu, "The ReLU is dropped."),
        (Bug::NoSaturation, "Outputs wrap instead of saturating."),
    ] {
        assert_cause(&with_bug(bug), cause);
    }
}

#[test]
fn an_unknown_bug_gets_no_invented_cause() {
    let verdict = with_bug(Bug::OutputsPlusOne);
    assert!(verdict.mismatches > 1000 && verdict.target_accuracy.is_some());
    assert_eq!(verdict.likely_cause, None);
}

#[test]
fn causes_that_the_evidence_cannot_separate_are_all_named() {
    // After a ReLU, truncating and rounding down are the same.
    let target = preset("systolic");
    let model = synthetic::model(&[40, 20], Style::Random, &target, 1);
    let model = model.with_layers(|layers| layers[0].requantize.relu = true).unwrap();
    let (program, samples) =
        (compile(&model, &target, &Options::default()).unwrap(), synthetic::samples(&model, 40, 1));
    let verdict =
        verify(&program, &samples, Hardware::of(&Target { rounding: Rounding::Floor, ..target }))
            .unwrap();
    let both =
        "the hardware's rounding rule is floor; or the hardware's rounding rule is toward-zero";
    assert_cause(&verdict, &format!("Several causes fit: {both}."));
}

/// The program's own firmware, with one byte of its weights changed.
fn patched(program: &Program, offset: usize, change: impl Fn(u8) -> u8) -> Elf {
    let mut elf = Elf::parse(&program.elf().unwrap()).unwrap();
    let weights =
        elf.segments.iter_mut().find(|segment| segment.address == program.plan().weights.address);
    let byte = &mut weights.unwrap().bytes[offset];
    *byte = change(*byte);
    elf
}

#[test]
fn a_changed_weight_is_found_with_its_place() {
    for name in ["systolic", "zvt", "scalar"] {
        let (program, samples) = network(&preset(name));
        let (model, plan) = (program.model(), program.plan());
        let offset = plan.layers[0].weights.offset_of(41, 35).unwrap();
        let elf = patched(&program, offset, |byte| byte ^ 0x80);
        let verdict = Verification::new(&program, &samples)
            .firmware(&elf, Hardware::of(program.target()))
            .unwrap();
        let (address, weight) =
            (plan.weights.address + offset as u32, model.layers()[0].weights[(41, 35)]);
        let place = format!("address {address:#010x} (layer 0, input 41, output 35)");
        assert_cause(
            &verdict,
            &format!(
                "The weights are corrupt at {place}, which holds {} for {weight}.",
                weight ^ -128
            ),
        );

        let inputs = model.conversion().convert(&samples.features);
        let host = reference::trace(model, inputs.view()).remove(0);
        let changed = model.with_layers(|layers| layers[0].weights[(41, 35)] ^= -128).unwrap();
        let actual = reference::trace(&changed, inputs.view()).remove(0).outputs;
        let sample =
            (0..50).find(|&sample| actual[(sample, 35)] != host.outputs[(sample, 35)]).unwrap();
        let (first, row) = (verdict.first_mismatch.unwrap(), sample % plan.batch);
        assert_eq!((first.stage, first.sample, first.layer), (Stage::Layer, Some(sample), Some(0)));
        assert_eq!(
            (first.tile, first.row, first.column),
            (Some(35 / plan.tile.columns), Some(row), Some(35))
        );
        assert_eq!(
            first.address,
            Some(plan.workspace.address + plan.layers[0].outputs.offset_of(row, 35) as u32)
        );
        assert_eq!(first.accumulator, Some(host.accumulators[(sample, 35)]));
        assert_eq!(
            (first.expected, first.actual),
            (host.outputs[(sample, 35)].into(), actual[(sample, 35)].into())
        );
    }
}

#[test]
fn a_changed_bias_fails_even_if_no_output_shows_it() {
    let (program, samples) = network(&preset("systolic"));
    let offset = program.plan().layers[2].bias_offset(4);
    let (elf, one) = (patched(&program, offset, |byte| byte ^ 1), samples.head(1));
    let verdict =
        Verification::new(&program, &one).firmware(&elf, Hardware::of(program.target())).unwrap();
    let first = verdict.first_mismatch.unwrap();
    assert_eq!(
        (verdict.mismatches, first.stage, first.layer, first.column),
        (1, Stage::Weights, Some(2), Some(4))
    );
    assert_eq!(first.address, Some(program.plan().weights.address + offset as u32));
    assert!(verdict.likely_cause.unwrap().contains("the bias of output 4"));
}

#[test]
fn firmware_of_another_model_or_target_is_refused() {
    let (program, _) = network(&preset("systolic"));
    let manifests = [program.manifest().clone()];
    let refusal = |manifests, model, target| {
        program_of(manifests, model, &preset(target)).unwrap_err().to_string()
    };
    let other = program.model().with_layers(|layers| layers[0].bias[0] += 1).unwrap();
    assert!(refusal(&manifests, &other, "systolic").contains("from another model"));
    assert!(refusal(&manifests, program.model(), "scalar").contains("exported for systolic"));
    assert!(refusal(&[], program.model(), "systolic").contains("no mulshift manifest"));
    assert_eq!(
        program_of(&manifests, program.model(), program.target()).unwrap().plan(),
        program.plan()
    );
}
