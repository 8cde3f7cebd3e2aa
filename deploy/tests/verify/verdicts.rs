//! A failing verdict's counts, places and causes, against figures worked out apart from it.

use mulshift_deploy::{Dump, Hardware, Stage, Verdict, Verification, verify};
use mulshift_export::{Program, compile, directed_vectors, selftest};
use mulshift_hardware::{Rounding, Target};
use mulshift_machine::Elf;
use mulshift_quantize::{Model, classify, reference};

use crate::{
    assert_cause,
    board::{board, check_log, dtcm, log},
    network, preset,
};

/// The verdict on a good dump, after the bytes at these offsets of the workspace have changed.
fn spoiled_dump(offsets: impl Fn(&Program) -> Vec<usize>) -> (Program, Verdict) {
    let (program, samples) = network(&preset("systolic"));
    let mut dump = dtcm(&program, &samples, program.target());
    let workspace = (program.plan().workspace.address - program.target().dtcm.base) as usize;
    offsets(&program).into_iter().for_each(|offset| dump[workspace + offset] ^= 1);
    let verdict = Dump::parse(&dump).unwrap().verify(&program).unwrap();
    (program, verdict)
}

#[test]
fn every_differing_value_counts_once_and_the_earliest_is_placed() {
    let (program, verdict) = spoiled_dump(|program| {
        let at = |stage, row, column| program.plan().layer_inputs(stage).offset_of(row, column);
        vec![at(0, 3, 60), at(0, 3, 69), at(1, 3, 0), at(2, 3, 5), at(2, 3, 6), at(2, 31, 17)]
    });
    assert_cause(&verdict, "The input conversion differs, before any layer runs.");
    let (plan, first) = (program.plan(), verdict.first_mismatch.unwrap());
    assert_eq!(verdict.mismatches, 6);
    assert_eq!(
        (first.stage, first.sample, first.layer, first.row, first.column),
        (Stage::Input, Some(3), None, Some(3), Some(60))
    );
    assert_eq!(first.address, Some(plan.workspace.address + plan.inputs.offset_of(3, 60) as u32));
    assert_eq!(first.expected ^ first.actual, 1);
}

#[test]
fn the_directed_vectors_add_their_counts_to_those_of_the_samples() {
    let (program, samples) = network(&preset("systolic"));
    let (samples, floor) =
        (samples.head(2), Target { rounding: Rounding::Floor, ..preset("systolic") });
    let alone = |program, samples| verify(program, samples, Hardware::of(&floor)).unwrap();
    let cases = directed_vectors(program.target()).unwrap();
    let directed: Vec<_> = cases.iter().map(|case| alone(&case.program, &case.samples)).collect();
    let sum = |count: fn(&Verdict) -> usize| directed.iter().map(count).sum::<usize>();

    let verdict = Verification::new(&program, &samples).on(Hardware::of(&floor)).unwrap();
    let in_samples = alone(&program, &samples).mismatches;
    assert_eq!(verdict.mismatches, in_samples + sum(|it| it.mismatches));
    assert_eq!(verdict.directed_values_compared, sum(|it| it.values_compared));
    assert_eq!(verdict.first_mismatch.unwrap().vectors, None);
}

#[test]
fn a_fault_that_the_directed_vectors_do_not_share_is_sought_in_the_firmware() {
    let (program, samples) = network(&preset("systolic"));
    let no_relu = program.model().with_layers(|layers| layers[1].requantize.relu = false).unwrap();
    let faulty = compile(&no_relu, program.target(), program.options()).unwrap();
    let elf = Elf::parse(&faulty.elf().unwrap()).unwrap();
    let verdict =
        Verification::new(&program, &samples).firmware(&elf, Hardware::of(program.target()));
    assert_cause(&verdict.unwrap(), "The ReLU is dropped in layer 1.");
}

#[test]
fn each_side_is_scored_on_its_own_classes() {
    let (program, mut test) = network(&preset("systolic"));
    let inputs = program.model().conversion().convert(&test.features);
    let classes = classify(reference::run(program.model(), inputs.view()).view());
    test.labels = classes.iter().map(|&class| class as u32).collect();
    // With every output the same, the board always picks class 0.
    let constant = program.model().with_layers(|layers| layers[2].requantize.mul = 0).unwrap();
    test.labels[..8].fill(0);
    test.labels[8..32].iter_mut().filter(|label| **label == 0).for_each(|label| *label = 1);
    let host = (0..32).filter(|&row| classes[row] == test.labels[row] as usize).count();
    assert!(host > 16);

    let text = log(&program, &constant, &test.head(32), selftest::weights_crc(&program));
    let verdict = check_log(&program, &text, &test).unwrap();
    assert_eq!(verdict.host_accuracy, Some(host as f64 / 32.0));
    assert_eq!(verdict.target_accuracy, Some(8.0 / 32.0));
}

#[test]
fn a_wrong_class_in_a_later_pass_is_placed_and_named() {
    let (program, test, text) = board(Model::clone, true);
    let pass = |samples| format!("mulshift pass {samples} cycles 64 3200 32 instructions 1 2 3\n");
    let class = selftest::expected(program.model(), &test.features)[21].class;
    let text = text
        .replace(&pass(32), &pass(16))
        .replace("mulshift sample 16 ", &(pass(16) + "mulshift sample 16 "))
        .replace(&format!("sample 21 class {class} "), "sample 21 class 11 ");
    let verdict = check_log(&program, &text, &test).unwrap();
    assert_cause(&verdict, "The outputs agree, but the class is not their first maximum.");
    let first = verdict.first_mismatch.unwrap();
    assert_eq!((first.sample, first.expected, first.actual), (Some(21), class as i64, 11));
}

#[test]
fn weights_with_the_right_crc_are_not_blamed() {
    let corrupt =
        |model: &Model| model.with_layers(|layers| layers[0].weights[(41, 35)] ^= -128).unwrap();
    let (program, test, text) = board(corrupt, true);
    let verdict = check_log(&program, &text, &test).unwrap();
    assert_eq!((verdict.passed(), verdict.likely_cause), (false, None));
}

#[test]
fn weights_must_lie_wholly_in_the_dtcm_if_there_is_one() {
    let verdict_at = |target, address: &dyn Fn(u32) -> u32| {
        let (program, test) = network(&preset(target));
        let text = log(&program, program.model(), &test.head(1), selftest::weights_crc(&program));
        let place = format!("weights at {:08x}", address(program.weights().len() as u32));
        check_log(&program, &text.replace("weights at 90000000", &place), &test).unwrap()
    };
    let (start, end) = (0x9000_0000, 0x9002_0000);
    assert!(verdict_at("systolic", &|bytes| end - bytes).passed());
    assert!(verdict_at("portable", &|_| start).passed());
    for outside in
        [verdict_at("systolic", &|bytes| end - bytes + 1), verdict_at("systolic", &|_| start - 1)]
    {
        assert!(outside.likely_cause.unwrap().contains("outside the DTCM"));
        assert_eq!(
            (outside.mismatches, outside.first_mismatch.unwrap().stage),
            (1, Stage::Placement)
        );
    }
}
