//! The port's wires and the array's registers as a value change dump.

use std::io::{self, Write};

use vcd::{IdCode, TimescaleUnit, Value};

use super::circuit::Circuit;
use crate::systolic::port::pins::{Inputs, Outputs};

/// A variable's name, width and present value.
type Signal = (&'static str, u32, u32);

/// Writes a VCD file, with the time of the target's clock.
pub struct Waveform {
    writer: vcd::Writer<Box<dyn Write + Send>>,
    half_period_ns: u64,
    /// The clock, once the header has been written.
    clock: Option<IdCode>,
    /// Each variable with its last value, in the order of `scopes`.
    variables: Vec<(IdCode, Option<u32>)>,
}

impl Waveform {
    pub fn new(out: Box<dyn Write + Send>, clock_hz: u64) -> Self {
        let half_period_ns = (500_000_000 / clock_hz).max(1);
        Self { writer: vcd::Writer::new(out), half_period_ns, clock: None, variables: Vec::new() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    /// Adds one cycle.
    pub fn sample(
        &mut self,
        cycle: u64,
        circuit: &Circuit,
        inputs: &Inputs,
        outputs: &Outputs,
    ) -> io::Result<()> {
        let Self { writer, variables, .. } = self;
        let (port, array) = (port(circuit, inputs, outputs), &circuit.array);
        let columns = array.shape.columns;
        let elements = || {
            array.elements.iter().enumerate().map(|(index, element)| {
                let tag = array.wave[index / columns + index % columns];
                [
                    ("enable", 1, tag.is_some().into()),
                    ("weight", 8, element.weight as u32),
                    ("x", 8, element.x as u32),
                    ("sum", 32, element.sum as u32),
                ]
            })
        };
        let accumulators =
            || array.written.iter().map(|&total| [("accumulated", 32, total as u32)]);

        if self.clock.is_none() {
            writer.timescale(1, TimescaleUnit::NS)?;
            writer.add_module("e203_subsys_nice_core")?;
            self.clock = Some(writer.add_wire(1, "nice_clk")?);
            for (name, bits, _) in port {
                variables.push((writer.add_wire(bits, name)?, None));
            }
            let mut scope = |name: String, signals: &[Signal]| {
                writer.add_module(&name)?;
                for (name, bits, _) in signals {
                    variables.push((writer.add_wire(*bits, name)?, None));
                }
                writer.upscope()
            };
            for (index, signals) in elements().enumerate() {
                scope(format!("pe_{}_{}", index / columns, index % columns), &signals)?;
            }
            for (column, signals) in accumulators().enumerate() {
                scope(format!("column_{column}"), &signals)?;
            }
            writer.upscope()?;
            writer.enddefinitions()?;
        }

        let clock = self.clock.expect("declared above");
        writer.timestamp(2 * cycle * self.half_period_ns)?;
        writer.change_scalar(clock, Value::V1)?;
        let signals = port.into_iter().chain(elements().flatten()).chain(accumulators().flatten());
        for ((id, last), (_, bits, value)) in variables.iter_mut().zip(signals) {
            match (last.replace(value) != Some(value), bits) {
                (false, _) => {}
                (true, 1) => writer.change_scalar(*id, value == 1)?,
                (true, _) => writer
                    .change_vector(*id, (0..bits).rev().map(|i| (value >> i & 1 == 1).into()))?,
            }
        }
        writer.timestamp((2 * cycle + 1) * self.half_period_ns)?;
        writer.change_scalar(clock, Value::V0)
    }
}

fn port(circuit: &Circuit, inputs: &Inputs, outputs: &Outputs) -> [Signal; 17] {
    let command = outputs.bus_command;
    let data = command.and_then(|command| command.write);
    [
        ("nice_active", 1, outputs.active.into()),
        ("nice_mem_holdup", 1, outputs.holdup.into()),
        ("nice_req_valid", 1, inputs.req_valid.into()),
        ("nice_req_ready", 1, outputs.req_ready.into()),
        ("nice_req_inst", 32, inputs.request.word),
        ("nice_req_rs1", 32, inputs.request.rs1),
        ("nice_req_rs2", 32, inputs.request.rs2),
        ("nice_rsp_valid", 1, outputs.response.is_some().into()),
        ("nice_rsp_ready", 1, inputs.rsp_ready.into()),
        ("nice_icb_cmd_valid", 1, command.is_some().into()),
        ("nice_icb_cmd_ready", 1, inputs.bus_willing.into()),
        ("nice_icb_cmd_addr", 32, command.map_or(0, |command| command.address)),
        ("nice_icb_cmd_read", 1, data.is_none().into()),
        ("nice_icb_cmd_wdata", 32, data.unwrap_or(0)),
        ("nice_icb_rsp_valid", 1, inputs.bus_response.is_some().into()),
        ("nice_icb_rsp_rdata", 32, inputs.bus_response.unwrap_or(0)),
        ("queue_length", 7, circuit.queue.len() as u32),
    ]
}
