//! What a program costs on its target.

use std::ops::Add;

use mulshift_hardware::Target;
use mulshift_machine::Counters;
use serde::Serialize;

/// Cycles and instructions of whole passes, by stage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// The samples in those passes.
    pub samples: usize,
    /// From raw samples to the kernel's start: conversion, pooling and packing.
    pub conversion: Counters,
    /// Each layer; or, where the source cannot tell them apart, the whole kernel.
    pub layers: Vec<Counters>,
    /// From the kernel's end to the classes.
    pub argmax: Counters,
}

impl Cost {
    /// From converted inputs in their buffer to outputs in the DTCM.
    pub fn kernel(&self) -> Counters {
        self.layers.iter().copied().fold(Counters::default(), Add::add)
    }

    /// From raw samples to classes.
    pub fn end_to_end(&self) -> Counters {
        self.conversion + self.kernel() + self.argmax
    }

    /// One sample's share of a total.
    pub fn per_sample(&self, total: u64) -> f64 {
        total as f64 / self.samples as f64
    }

    /// The kernel's cycles for one sample.
    pub fn cycles_per_sample(&self) -> f64 {
        self.per_sample(self.kernel().cycles)
    }

    /// The cycles for one sample, from raw input to class.
    pub fn end_to_end_cycles_per_sample(&self) -> f64 {
        self.per_sample(self.end_to_end().cycles)
    }

    /// The share of the array's peak that a stage with `macs` useful multiplies a sample reaches.
    /// A machine without an array has none.
    pub fn utilisation(&self, stage: Counters, macs: usize, machine: &Target) -> Option<f64> {
        let systolic = machine.systolic.map(|array| array.rows * array.columns);
        // A full int8 tile multiply has a depth of four and takes four cycles.
        let peak = systolic.or(machine.zvt.as_ref().map(|engine| engine.te * engine.te))?;
        Some(macs as f64 / (peak as f64 * self.per_sample(stage.cycles.max(1))))
    }

    /// The cost of both sets of passes, either of which may be absent.
    pub(crate) fn sum(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).reduce(|a, b| Self {
            samples: a.samples + b.samples,
            conversion: a.conversion + b.conversion,
            layers: a.layers.iter().zip(&b.layers).map(|(&a, &b)| a + b).collect(),
            argmax: a.argmax + b.argmax,
        })
    }
}
