//! The clocked model: it equals the fast one, and shows what happens inside.

use std::fs;

use mulshift_machine::Machine;
use mulshift_machine::systolic::{Probes, clocked};
use tempfile::NamedTempFile;
use vcd::{Command, Value};

use super::programs::{assert_agrees, random_target};
use super::{run, target};

#[test]
fn it_equals_the_fast_model_in_values_cycles_and_activity() {
    let shapes = [(4, 4), (8, 16), (32, 32)];
    let named = shapes.into_iter().flat_map(|(r, c)| [0, 4].map(|depth| target(r, c, 32, depth)));
    for (seed, target) in (0..).zip(named.chain((0..300).map(random_target))) {
        let model = clocked(&target, Probes::default()).unwrap();
        let [actual, expected] = assert_agrees(&target, model, seed);
        assert_eq!(actual, expected, "seed {seed}");
    }
}

/// Multiplies two samples by a 4×4 tile, with every weight and input 3, and returns what the probe
/// wrote.
fn probed(attach: fn(&mut Probes, Box<fs::File>)) -> String {
    let (target, file, mut probes) =
        (target(4, 4, 2, 0), NamedTempFile::new().unwrap(), Probes::default());
    attach(&mut probes, Box::new(file.reopen().unwrap()));
    let machine = Machine::with_coprocessor(&target, clocked(&target, probes).unwrap()).unwrap();
    run(machine, &target, "li a1, 4; lwbuf s0, a1; matmul s0, a1; fence", &[3; 16]).unwrap();
    fs::read_to_string(file.path()).unwrap()
}

#[test]
fn the_trace_shows_each_sample_crossing_one_diagonal_a_cycle() {
    let trace = probed(|probes, file| probes.trace = Some(file));
    let lines: Vec<_> = trace.lines().skip_while(|line| !line.contains("matmul")).collect();
    assert_eq!(lines[1], "         8           matmul  read  0x90000000  ........");
    let waves: Vec<_> = lines[3..].iter().map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(
        waves.join(" "),
        "0....... 10...... .10..... ..10.... ...10... ....10.. .....10. ......10 .......1"
    );
}

#[test]
fn the_waveform_parses_and_shows_a_sum_growing_down_a_column() {
    let text = probed(|probes, file| probes.vcd = Some(file));
    let mut parser = vcd::Parser::new(text.as_bytes());
    let header = parser.parse_header().unwrap();
    let sum = |row| ["e203_subsys_nice_core".into(), format!("pe_{row}_1"), "sum".into()];
    let column: Vec<_> = (0..4).map(|row| header.find_var(&sum(row)).unwrap().code).collect();

    let (mut nanoseconds, mut changes) = (0, Vec::new());
    for command in parser {
        match command.unwrap() {
            Command::Timestamp(time) => nanoseconds = time,
            Command::ChangeVector(id, bits) if nanoseconds > 0 && column.contains(&id) => {
                let value = bits.iter().fold(0, |all, bit| all << 1 | u32::from(bit == Value::V1));
                changes.push((nanoseconds / 30, value));
            }
            _ => {}
        }
    }
    assert_eq!(changes, [(12, 9), (13, 18), (14, 27), (15, 36)]);
}
