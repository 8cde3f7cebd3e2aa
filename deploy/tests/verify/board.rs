//! Logs and memory dumps.

use std::fmt::Write;

use mulshift_data::Samples;
use mulshift_deploy::{Dump, Error, Stage, Verdict, verify_log};
use mulshift_export::{
    Program,
    selftest::{self, Log},
};
use mulshift_hardware::{Core, Rounding, Target};
use mulshift_machine::{Elf, Machine};
use mulshift_quantize::Model;

use crate::{assert_cause, network, preset};

/// What the self-test prints on a board that computes `model`, with weights of this CRC.
pub fn log(program: &Program, model: &Model, samples: &Samples, weights_crc: u32) -> String {
    let mut text = format!("{}\n", program.manifest());
    if program.target().core != Core::Portable {
        text += "mulshift dtcm 131072 needed 65536\n";
    }
    writeln!(text, "mulshift weights at 90000000 crc {weights_crc:08x}").unwrap();
    writeln!(
        text,
        "mulshift samples {} crc {:08x}",
        samples.len(),
        selftest::samples_crc(&samples.features)
    )
    .unwrap();
    for (index, result) in selftest::expected(model, &samples.features).iter().enumerate() {
        let crcs = result.crcs.iter().map(|crc| format!("{crc:08x}")).collect::<Vec<_>>().join(" ");
        let outputs = result.outputs.iter().map(i8::to_string).collect::<Vec<_>>().join(" ");
        writeln!(
            text,
            "mulshift sample {index} class {} crcs {crcs} outputs {outputs}",
            result.class
        )
        .unwrap();
    }
    text + &format!(
        "mulshift pass {} cycles 64 3200 32 instructions 1 2 3\nmulshift verdict PASS\n",
        samples.len()
    )
}

pub fn check_log(program: &Program, text: &str, test: &Samples) -> Result<Verdict, Error> {
    verify_log(program, &Log::parse(text.as_bytes())?, Some(test))
}

/// The program, its test split, and the log of a board that computes the model after `change`.
pub fn board(change: impl Fn(&Model) -> Model, weights_intact: bool) -> (Program, Samples, String) {
    let (program, test) = network(&preset("systolic"));
    let crc = selftest::weights_crc(&program) ^ u32::from(!weights_intact);
    let text = log(&program, &change(program.model()), &test.head(32), crc);
    (program, test, text)
}

#[test]
fn a_good_log_passes_among_boot_noise() {
    let (program, test, text) = board(Model::clone, true);
    let noisy = format!("\0\u{fffd}Nuclei SDK Build Time\n{text}done").replace('\n', "\r\n");
    let verdict = check_log(&program, &noisy, &test).unwrap();
    assert!(verdict.passed() && verdict.host_accuracy.is_some());
    assert_eq!(
        (verdict.samples, verdict.values_compared, verdict.checksums_compared),
        (32, 320, 96)
    );
    let cost = verdict.cost.unwrap();
    assert_eq!((cost.cycles_per_sample(), cost.end_to_end_cycles_per_sample()), (100.0, 103.0));
}

#[test]
fn no_part_of_a_log_passes() {
    let (program, test, text) = board(Model::clone, true);
    for length in (0..text.len() - 1).step_by(7) {
        assert!(check_log(&program, &text[..length], &test).is_err(), "{length} bytes passed");
    }
    for line in text.lines() {
        assert!(
            check_log(&program, &text.replace(line, ""), &test).is_err(),
            "it passed without {line}"
        );
    }
    assert!(check_log(&program, &text.replace("PASS", "FAIL"), &test).is_err());
    assert!(check_log(&program, &text, &test.select(&[3; 40])).is_err());
}

#[test]
fn each_changed_figure_of_a_log_is_noticed() {
    let (program, test, text) = board(Model::clone, true);
    let line = text.lines().find(|line| line.starts_with("mulshift sample 5 ")).unwrap();
    let with_word = |index: usize, word| {
        let mut words: Vec<_> = line.split(' ').collect();
        words[index] = word;
        check_log(&program, &text.replace(line, &words.join(" ")), &test)
    };
    for (index, word, stage, layer) in [
        (4, "11", Stage::Class, None),
        (6, "00000000", Stage::InputChecksum, None),
        (8, "00000000", Stage::LayerChecksum, Some(1)),
        (13, "-128", Stage::Layer, Some(2)),
    ] {
        let verdict = with_word(index, word).unwrap();
        let first = verdict.first_mismatch.unwrap();
        assert_eq!(
            (verdict.mismatches, first.stage, first.sample, first.layer),
            (1, stage, Some(5), layer)
        );
    }
    assert!(with_word(9, "00000000").is_err(), "the last CRC contradicts the outputs");
    assert!(with_word(13, "").is_err());
}

#[test]
fn a_log_is_explained_from_its_checksums() {
    let no_relu =
        |model: &Model| model.with_layers(|layers| layers[1].requantize.relu = false).unwrap();
    let (program, test, text) = board(no_relu, true);
    assert_cause(&check_log(&program, &text, &test).unwrap(), "The ReLU is dropped in layer 1.");

    let corrupt =
        |model: &Model| model.with_layers(|layers| layers[0].weights[(41, 35)] ^= -128).unwrap();
    let (program, test, text) = board(corrupt, false);
    let address = 0x9000_0000 + program.plan().layers[0].weights.offset_of(41, 35).unwrap();
    let cause =
        format!("The weights are corrupt at address {address:#x} (layer 0, input 41, output 35).");
    assert_cause(&check_log(&program, &text, &test).unwrap(), &cause);

    let (program, test, text) = board(Model::clone, false);
    let cause = "The weights are corrupt, or were not loaded: their CRC is not the model's.";
    assert_cause(&check_log(&program, &text, &test).unwrap(), cause);
}

/// The DTCM after the program's own firmware has run on `machine`.
pub fn dtcm(program: &Program, samples: &Samples, machine: &Target) -> Vec<u8> {
    let mulshift_data::Features::Pixels(pixels) = samples.head(program.plan().batch).features
    else {
        unreachable!()
    };
    let mut board = Machine::new(machine).unwrap();
    board.load(&Elf::parse(&program.elf().unwrap()).unwrap()).unwrap();
    board.write(program.plan().raw.address, pixels.as_slice().unwrap()).unwrap();
    board.run(10_000_000).unwrap();
    board.read(machine.dtcm.base, program.plan().dtcm_bytes as usize).unwrap().into()
}

fn writememh(bytes: &[u8]) -> String {
    bytes.as_chunks().0.iter().map(|&word| format!("{:08x}\n", u32::from_le_bytes(word))).collect()
}

#[test]
fn a_dump_is_compared_and_explained() {
    let (program, samples) = network(&preset("systolic"));
    let check = |file: &[u8]| Dump::parse(file)?.verify(&program);
    let good = dtcm(&program, &samples, program.target());
    for file in [good.clone(), writememh(&good).into()] {
        let verdict = check(&file).unwrap();
        assert!(verdict.passed() && verdict.host_accuracy.is_none());
        assert_eq!(verdict.values_compared, 32 * 65);
    }
    let truncating =
        dtcm(&program, &samples, &Target { rounding: Rounding::Floor, ..preset("systolic") });
    assert_cause(
        &check(writememh(&truncating).as_bytes()).unwrap(),
        "The hardware's rounding rule is floor.",
    );

    let refusal = |file: &[u8]| check(file).unwrap_err().to_string();
    let mut unknown = writememh(&good);
    unknown.replace_range(9..10, "x");
    assert!(refusal(unknown.as_bytes()).contains("0x90000007 has unknown bits"));
    assert!(refusal(writememh(&good[..good.len() / 2]).as_bytes()).contains("too short"));
    assert!(refusal(&vec![0; good.len()]).contains("counts 0 samples"));
    assert!(refusal(b"").contains("too short"));
}
