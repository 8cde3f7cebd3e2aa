//! The coprocessor register by register, with a waveform and a trace that show the wavefront.

mod array;
mod circuit;
mod trace;
mod waveform;

use std::io::{self, Write};

use mulshift_hardware::Target;

use super::port::Port;
use super::port::pins::{Design, Inputs, Outputs, Promise};
use crate::coprocessor::{Coprocessor, CoprocessorError};
use crate::memory::Memory;
use circuit::Circuit;
use waveform::Waveform;

/// Where the clocked model writes what happens inside it. Both are flushed when a run stops.
#[derive(Default)]
pub struct Probes {
    /// A value change dump of the port and of every processing element.
    pub vcd: Option<Box<dyn Write + Send>>,
    /// A line for each busy cycle: the instruction, the bus, and where each sample is in the array.
    pub trace: Option<Box<dyn Write + Send>>,
}

/// The target's coprocessor, if it has one, as a model of each register of the Verilog.
pub fn clocked(target: &Target, probes: Probes) -> Option<Box<dyn Coprocessor>> {
    let array = target.systolic?;
    let design = Clocked {
        circuit: Circuit::new(target, array),
        outputs: Outputs::default(),
        waveform: probes.vcd.map(|out| Waveform::new(out, target.clock_hz)),
        trace: probes.trace,
    };
    Some(Box::new(Port::new(design, target, array)))
}

struct Clocked {
    circuit: Circuit,
    outputs: Outputs,
    waveform: Option<Waveform>,
    trace: Option<Box<dyn Write + Send>>,
}

impl Clocked {
    fn probe(&mut self, cycle: u64, inputs: &Inputs) -> io::Result<()> {
        if let Some(waveform) = &mut self.waveform {
            waveform.sample(cycle, &self.circuit, inputs, &self.outputs)?;
        }
        if let Some(out) = &mut self.trace {
            if cycle == 0 {
                trace::header(out)?;
            }
            trace::line(out, cycle, &self.circuit, inputs, &self.outputs)?;
        }
        Ok(())
    }
}

impl Design for Clocked {
    fn settle(
        &mut self,
        inputs: &Inputs,
        _: Promise,
        _: &Memory,
    ) -> Result<Outputs, CoprocessorError> {
        self.outputs = self.circuit.outputs(inputs);
        Ok(self.outputs)
    }

    fn clock(&mut self, cycle: u64, inputs: &Inputs) -> Result<(), CoprocessorError> {
        self.probe(cycle, inputs).map_err(unwritable)?;
        self.circuit.clock(inputs, &self.outputs);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), CoprocessorError> {
        self.waveform.iter_mut().try_for_each(Waveform::flush).map_err(unwritable)?;
        self.trace.iter_mut().try_for_each(Write::flush).map_err(unwritable)
    }
}

fn unwritable(error: io::Error) -> CoprocessorError {
    CoprocessorError::Simulator(format!("cannot write the waveform or trace: {error}"))
}
