//! The Verilog of the systolic coprocessor, configured for a target.
//!
//! The E203 instantiates the top module without parameters, so a configuration is a copy of the
//! sources in which the top module's defaults are the target's.

use crate::{Accumulator, Funct7, Rounding, Target};

/// The module that the E203 instantiates.
pub const TOP_MODULE: &str = "e203_subsys_nice_core";

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../rtl/", $name)))),*] };
}

/// The top module comes first.
const DESIGN: [(&str, &str); 11] = embed![
    "e203_subsys_nice_core.v",
    "systolic_port.v",
    "systolic_queue.v",
    "systolic_controller.v",
    "systolic_input_buffer.v",
    "systolic_delay.v",
    "systolic_array.v",
    "systolic_pe.v",
    "systolic_booth.v",
    "systolic_accumulators.v",
    "systolic_output_stage.v"
];

/// One Verilog file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Its name, without a folder.
    pub name: &'static str,
    /// Its contents.
    pub text: String,
}

/// The synthesizable sources of the target's coprocessor, if it has one.
pub fn design(target: &Target) -> Option<Vec<Source>> {
    let array = target.systolic?;
    let Funct7 { sparam, lybuf, lwbuf, matmul, sybuf, swait } = array.funct7;
    let rounding = match target.rounding {
        Rounding::HalfUp => 0,
        Rounding::Floor => 1,
        Rounding::TowardZero => 2,
        Rounding::HalfAway => 3,
        Rounding::HalfEven => 4,
    };
    let numbers = [
        ("ROWS", array.rows),
        ("COLUMNS", array.columns),
        ("BATCH", array.batch),
        ("QUEUE_DEPTH", array.queue_depth),
        ("SATURATE", (array.accumulator == Accumulator::Saturate).into()),
        ("MULTIPLIER_BITS", target.multiplier_bits.into()),
        ("SIGNED_MULTIPLIER", array.signed_multiplier.into()),
        ("ROUNDING", rounding),
    ];
    let codes = [
        ("SPARAM", sparam),
        ("LYBUF", lybuf),
        ("LWBUF", lwbuf),
        ("MATMUL", matmul),
        ("SYBUF", sybuf),
        ("SWAIT", swait),
    ];
    let mut sources = DESIGN.map(|(name, text)| Source { name, text: text.into() });
    let top = &mut sources[0];
    top.set("OPCODE", &format!("7'h{:02x}", array.opcode));
    numbers.iter().for_each(|(name, value)| top.set(name, &value.to_string()));
    codes.iter().for_each(|(name, code)| top.set(name, &format!("7'd{code}")));
    Some(sources.into())
}

/// A self-checking testbench for any module with the coprocessor's ports, whose memory is the
/// target's DTCM. Its first lines say how to run it.
pub fn testbench(target: &Target) -> Source {
    let text = include_str!("../rtl/test/systolic_tb.v").into();
    let mut source = Source { name: "systolic_tb.v", text };
    source.set("BASE", &format!("32'h{:08x}", target.dtcm.base));
    source.set("MAX_WORDS", &(target.dtcm.size / 4).to_string());
    source
}

impl Source {
    /// Replaces the default of a parameter that a comma follows.
    fn set(&mut self, parameter: &str, value: &str) {
        let declaration = format!("parameter {parameter} = ");
        let start = self.text.find(&declaration).expect("a parameter") + declaration.len();
        let len = self.text[start..].find(',').expect("a comma");
        self.text.replace_range(start..start + len, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sources_as_written_are_the_blocking_preset() {
        let sources = design(&Target::load("systolic").unwrap()).unwrap();
        assert!(sources.iter().zip(DESIGN).all(|(source, (_, text))| source.text == text));
    }

    #[test]
    fn a_target_changes_the_defaults_of_the_top_module() {
        let mut target = Target::load("systolic-queued").unwrap();
        target.rounding = Rounding::HalfEven;
        let top = &design(&target).unwrap()[0].text;
        assert!(
            top.contains("parameter QUEUE_DEPTH = 4,") && top.contains("parameter ROUNDING = 4,")
        );
        assert_eq!(design(&Target::load("scalar").unwrap()), None);
    }
}
