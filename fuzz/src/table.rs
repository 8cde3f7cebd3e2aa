//! CSV and its relatives. An input is a byte of options, then the file.

use std::io::Write;

use crate::support::{Outcome, fixture, use_as_data, use_as_inputs};

pub fn seeds() -> Vec<Vec<u8>> {
    let pump = String::from_utf8(fixture("examples/data/pump.csv")).unwrap();
    let lines = pump.split_inclusive('\n').step_by(40);
    let pump: String = lines.map(|line| line.split_once(',').unwrap().1).collect();
    let utf16 = ['\u{feff}'].into_iter().chain(pump.chars()).flat_map(|c| (c as u16).to_le_bytes());
    let rows = |row: fn(usize) -> String| (0..12).map(row).collect::<String>().into_bytes();
    let seeds = [
        (0, pump.clone().into_bytes()),
        (0, pump.replace(',', ";").replace('.', ",").replace('\n', "\r\n").into_bytes()),
        (0, utf16.collect()),
        (0, rows(|i| format!("{}\t-{}e-1\t\"a \"\"{}\"\"\"\n", i % 5, i % 7, i % 2))),
        (0b001, rows(|i| format!("{},0,255,{},7\n", i % 2, i * i))),
        (0b110, rows(|i| format!("{}.5 {} {} {}\n", i % 5, i / 4, i % 3, i / 2 % 2))),
    ];
    seeds.map(|(flags, file)| [vec![flags], file].concat()).into()
}

pub fn run(input: &[u8]) -> Outcome {
    let (&flags, bytes) = input.split_first().ok_or("no options")?;
    use_as_inputs(bytes);
    let mut file = tempfile::NamedTempFile::with_suffix(".csv")?;
    file.write_all(bytes)?;
    use_as_data(file.path(), flags)
}
