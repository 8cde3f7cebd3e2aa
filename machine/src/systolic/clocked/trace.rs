//! A line of text for each cycle, in which samples draw diagonal streaks as they cross the array.

use std::io::{self, Write};

use super::circuit::Circuit;
use crate::systolic::port::pins::{BusCommand, Inputs, Outputs};

pub fn header(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "     cycle  accepts  runs    bus               sample (base 36) at row + column")
}

/// Writes nothing for an idle cycle.
pub fn line(
    out: &mut dyn Write,
    cycle: u64,
    circuit: &Circuit,
    inputs: &Inputs,
    outputs: &Outputs,
) -> io::Result<()> {
    let accepts = match inputs.req_valid && outputs.req_ready {
        true => circuit.offered(inputs).map_or("unknown", |command| command.mnemonic),
        false if outputs.active => "",
        false => return Ok(()),
    };
    let runs = circuit.tile.map_or("", |at| at.command.mnemonic);
    let bus = match outputs.bus_command {
        Some(BusCommand { address, write: None, .. }) => format!("read  {address:#010x}"),
        Some(BusCommand { address, .. }) => format!("write {address:#010x}"),
        None => String::new(),
    };
    let wave: String = (circuit.array.wave.iter())
        .map(|tag| tag.and_then(|tag| char::from_digit(tag.sample as u32 % 36, 36)).unwrap_or('.'))
        .collect();
    writeln!(out, "{cycle:10}  {accepts:7}  {runs:6}  {bus:16}  {wave}")
}
