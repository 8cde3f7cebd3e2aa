//! Runs the samples on standard input through an exported crate.

use std::io::{Read, Write};

use model_mlp::*;

fn main() {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).unwrap();
    let value = |bytes: &[u8]| Raw::from_le_bytes(bytes.try_into().unwrap());
    let values: Vec<_> = bytes.chunks(size_of::<Raw>()).map(value).collect();
    let raw: &[[Raw; INPUTS]] = values.as_chunks().0;

    let mut shared = vec![0x55; WORKSPACE_BYTES + 16];
    assert!(Workspace::within(&mut shared[..WORKSPACE_BYTES - 1]).is_none());
    let workspace = Workspace::within(&mut shared[1..]).unwrap();
    let (mut inputs, mut outputs) = (vec![[0; INPUTS]; raw.len()], vec![[0; OUTPUTS]; raw.len()]);
    raw.iter().zip(&mut inputs).for_each(|(raw, input)| convert(raw, input));
    workspace.run(&inputs, &mut outputs);
    let mut classes = vec![0; raw.len()];
    workspace.classify(raw, &mut classes);

    let mut report = Vec::new();
    for ((input, output), class) in inputs.iter().zip(&outputs).zip(classes) {
        report.extend(input[..CONVERTED].iter().chain(output).map(|&value| value as u8));
        report.extend([class as u8, argmax(output) as u8]);
    }
    report.extend(LABELS.concat().bytes());
    std::io::stdout().write_all(&report).unwrap();
}
