//! Driving a user's firmware.
//!
//! It boots as it would on a board, up to its first use of the model. From there the host calls the
//! functions that the firmware itself calls, with its own samples.

use mulshift_export::Program;
use mulshift_hardware::Region;
use mulshift_machine::{Elf, Machine, Stop};
use mulshift_quantize::Conversion;
use ndarray::Array2;

use super::{
    Hardware,
    driver::{Batch, Driver},
    probe::{Pass, Probe},
    symbols::Symbols,
};
use crate::{Error, observed::Evidence};

/// Firmware that has not used the model by now has at least finished its start-up code.
const BOOT_CYCLES: u64 = 200_000_000;
const RA: u8 = 1;
const SP: u8 = 2;
const A0: u8 = 10;

pub(super) struct Linked<'a> {
    probe: Probe<'a>,
    symbols: Symbols<'a>,
    is_table: bool,
    /// Whether the firmware uses `NAME_run` rather than the zero-copy form.
    copies: bool,
    stack: u32,
    /// Where calls return to.
    exit: u32,
    /// The host's buffers, which lie past the end of the real DTCM.
    raw: u32,
    inputs: u32,
    results: u32,
}

impl<'a> Linked<'a> {
    pub fn new(hardware: Hardware, elf: &'a Elf, program: &'a Program) -> Result<Self, Error> {
        let (plan, dtcm) = (program.plan(), hardware.target.dtcm);
        let bytes = |per_sample: usize| (plan.batch * per_sample).next_multiple_of(16) as u32;
        let raw = (dtcm.end() as u32).next_multiple_of(16);
        let inputs = raw + bytes(4 * plan.raw_stride);
        let results = inputs + bytes(plan.raw_stride);
        let spare = results + bytes(plan.outputs().values.max(2)) - dtcm.end() as u32;
        let sections = elf.sections.iter().filter(|section| section.size > 0);
        sections
            .into_iter()
            .try_for_each(|s| within(dtcm, &s.name, s.address, s.address.saturating_add(s.size)))?;

        let mut probe = Probe::new(hardware.machine(spare)?, elf, program)?;
        let symbols = Symbols::new(elf, program);
        let copies = boot(&mut probe, symbols.address("run"))?;
        let stack = probe.machine.register(SP);
        within(dtcm, "the stack", stack.wrapping_sub(1), stack)?;
        // Nothing returns to the entry point, so it can stand for the host.
        probe.machine.add_breakpoint(elf.entry);
        let is_table = matches!(program.model().conversion(), Conversion::Table { .. });
        Ok(Self { probe, symbols, is_table, copies, stack, exit: elf.entry, raw, inputs, results })
    }

    fn call(&mut self, function: u32, arguments: &[u32]) -> Result<u32, Error> {
        let registers =
            (A0..).zip(arguments.iter().copied()).chain([(RA, self.exit), (SP, self.stack)]);
        registers.for_each(|(register, value)| self.probe.machine.set_register(register, value));
        self.probe.run(function, Some(self.exit))?;
        Ok(self.probe.machine.register(A0))
    }

    /// `NAME_convert`, `NAME_run` and `NAME_argmax`. The host stands in for one that is not linked.
    fn copying_pass(&mut self, samples: &Batch) -> Result<Pass, Error> {
        let (count, plan) = (samples.range.len(), self.probe.plan);
        let (raw_bytes, width) = (samples.raw().len() / count, plan.outputs().values);
        self.probe.machine.write(self.raw, samples.raw())?;
        for (index, converted) in samples.converted().chunks(plan.inputs.values).enumerate() {
            let input = self.inputs + (index * plan.raw_stride) as u32;
            match self.symbols.address("convert") {
                Some(convert) => {
                    _ = self.call(convert, &[self.raw + (index * raw_bytes) as u32, input])?
                }
                None => self.probe.machine.write(input, converted)?,
            }
        }
        self.call(self.symbols.require("run")?, &[self.inputs, self.results, count as u32])?;
        let classes = self.symbols.address("argmax").map(|argmax| {
            let class =
                |index| Ok(self.call(argmax, &[self.results + (index * width) as u32])? as usize);
            (0..count).map(class).collect::<Result<_, Error>>()
        });
        let mut pass = self.probe.end_pass(samples.range.start, count, classes.transpose()?)?;
        // The outputs that count are those that the caller gets.
        let outputs = self.probe.machine.read(self.results, count * width)?;
        let outputs = Array2::from_shape_fn((count, width), |(row, column)| {
            outputs[row * width + column] as i8
        });
        pass.observed.layers[plan.layers.len() - 1] = Evidence::Values(outputs);
        Ok(pass)
    }

    /// The outermost of the zero-copy functions that are linked.
    fn zero_copy_pass(&mut self, samples: &Batch) -> Result<Pass, Error> {
        let (count, workspace) = (samples.range.len(), self.probe.workspace_address()?);
        let (symbols, raw, classes) = (self.symbols, self.raw, self.results);
        self.probe.machine.write(raw, samples.raw())?;
        let mut picked = true;
        if let Some(classify) = symbols.address("classify") {
            self.call(classify, &[workspace, raw, classes, count as u32])?;
        } else {
            let weights =
                self.probe.placement.weights.map_or_else(|| symbols.require("weights"), Ok)?;
            let arguments = |last| [weights, workspace, count as u32, last];
            match (symbols.address("load"), symbols.address("kernel_convert")) {
                (Some(load), _) => _ = self.call(load, &[workspace, raw, count as u32])?,
                (None, Some(convert)) if !self.is_table => {
                    _ = self.call(convert, &arguments(raw))?
                }
                _ => self.write_inputs(samples, workspace)?,
            }
            self.call(symbols.require("kernel")?, &arguments(0))?;
            match symbols.address("kernel_argmax") {
                Some(argmax) => _ = self.call(argmax, &arguments(classes))?,
                None => picked = false,
            }
        }
        let classes = picked.then(|| self.probe.classes(classes, count)).transpose()?;
        self.probe.end_pass(samples.range.start, count, classes)
    }

    fn write_inputs(&mut self, samples: &Batch, workspace: u32) -> Result<(), Error> {
        let buffer = self.probe.plan.inputs;
        for (index, &value) in samples.converted().iter().enumerate() {
            let offset = buffer.offset_of(index / buffer.values, index % buffer.values);
            self.probe.machine.write(workspace + offset as u32, &[value])?;
        }
        Ok(())
    }

    /// Whether the firmware's own conversion is among the functions that are called.
    fn converts(&self) -> bool {
        let linked = |suffix| self.symbols.get(suffix).is_some();
        match self.copies {
            true => linked("convert"),
            false => {
                linked("classify") || linked("load") || linked("kernel_convert") && !self.is_table
            }
        }
    }
}

impl Driver for Linked<'_> {
    fn machine(&mut self) -> &mut Machine {
        &mut self.probe.machine
    }

    fn batch(&self) -> usize {
        self.probe.plan.batch
    }

    fn pass(&mut self, samples: Batch) -> Result<Pass, Error> {
        self.probe.begin_pass();
        let mut pass =
            if self.copies { self.copying_pass(&samples) } else { self.zero_copy_pass(&samples) }?;
        if !self.converts() {
            pass.observed.inputs = Evidence::Missing;
        }
        Ok(pass)
    }
}

/// Runs until the model is first used, and tells whether that is through `run`.
fn boot(probe: &mut Probe, run: Option<u32>) -> Result<bool, Error> {
    run.into_iter().for_each(|run| probe.machine.add_breakpoint(run));
    let stop = probe.machine.run(BOOT_CYCLES).map_err(Box::new)?;
    run.into_iter().for_each(|run| probe.machine.remove_breakpoint(run));
    let at_kernel = stop == Stop::Breakpoint && probe.marks.contains(&probe.machine.pc());
    if at_kernel {
        probe.note_placement();
    }
    Ok(run.is_some() && !at_kernel)
}

/// Refuses memory that was linked for a larger DTCM, which the E203 would silently drop.
fn within(dtcm: Region, what: &str, start: u32, end: u32) -> Result<(), Error> {
    const NEARBY: u32 = 16 << 20;
    if start.wrapping_sub(dtcm.base) < NEARBY && u64::from(end) > dtcm.end() {
        return Err(Error::Unusable(format!(
            "the firmware has {what} up to {end:#010x}, but the DTCM ends at {:#010x}; link it for \
             a DTCM of {} KiB",
            dtcm.end(),
            dtcm.size / 1024
        )));
    }
    Ok(())
}
