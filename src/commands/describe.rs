//! Facts that several commands state, in text and in JSON.

use std::slice;

use mulshift_data::Dataset;
use mulshift_deploy::{Cost, Verdict};
use mulshift_export::Program;
use mulshift_hardware::Target;
use mulshift_machine::Counters;
use mulshift_quantize::{Conversion, Model};
use serde_json::{Value, json};

use crate::ui::{Page, Table, bytes, count, duration, percent};

pub fn target(target: &Target) -> String {
    format!("{}: {target}", target.name)
}

pub fn sizes(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("-")
}

pub fn model(model: &Model) -> String {
    let mut parts = vec![sizes(&model.sizes())];
    if let Conversion::Pixels { pool, kept, .. } = model.conversion() {
        parts.extend((*pool > 1).then(|| format!("pooled {pool}×{pool}")));
        let pooled = model.conversion().pooled_values();
        parts.extend(kept.as_ref().map(|_| format!("{} of {pooled} inputs kept", model.inputs())));
    }
    parts.extend(model.layers().iter().any(|layer| layer.mask.is_some()).then(|| "pruned".into()));
    parts.push(format!("{} of parameters", bytes(model.parameter_bytes())));
    parts.push(format!("{} MACs", count(model.macs())));
    parts.join(", ")
}

pub fn data(page: &mut Page, dataset: &Dataset) {
    page.facts("data", dataset.notes());
}

pub fn memory(program: &Program) -> String {
    let plan = program.plan();
    let of = |used: u32, size: Option<u32>| match size {
        Some(size) => format!("{} of {}", count(used), bytes(size)),
        None => bytes(used),
    };
    let dtcm = format!("DTCM {}", of(plan.dtcm_bytes, plan.dtcm_capacity));
    let itcm = format!("ITCM {}", of(plan.itcm_bytes, Some(program.target().itcm.size)));
    let parts = [dtcm].into_iter().chain((plan.itcm_bytes > 0).then_some(itcm));
    format!("{}, batch {}", parts.collect::<Vec<_>>().join(", "), plan.batch)
}

/// Cycles for one sample, marked where they are an estimate.
pub fn cycles(per_sample: f64, target: &Target) -> String {
    marked(per_sample, target.cycles_are_estimates())
}

pub fn marked(cycles: f64, is_estimate: bool) -> String {
    about(is_estimate) + &count(cycles.round())
}

/// The time of some cycles at the target's clock.
pub fn time(cycles: f64, target: &Target) -> String {
    about(target.cycles_are_estimates()) + &duration(cycles / target.clock_hz as f64)
}

fn about(is_estimate: bool) -> String {
    if is_estimate { "≈ " } else { "" }.into()
}

pub const ESTIMATES: &str = "≈ marks an estimate from the Coral timing model";

/// What a reader must know about the cycles of this model on these machines.
pub fn cycle_notes(model: &Model, machines: &[Target]) -> impl Iterator<Item = &'static str> {
    let estimated = machines.iter().any(Target::cycles_are_estimates);
    let is_table = matches!(model.conversion(), Conversion::Table { .. });
    let notes = [
        estimated.then_some(ESTIMATES),
        is_table.then_some("a table's conversion from float is C or Rust, and was not timed"),
    ];
    notes.into_iter().flatten()
}

/// Where a pass's cycles go.
pub fn cost(page: &mut Page, cost: &Cost, program: &Program, machine: &Target) {
    let model = program.model();
    let headings =
        ["per sample", "cycles", "load", "compute", "store", "instructions", "array use", "time"];
    let mut table = Table::new(headings);
    let mut row = |name: String, counters: Counters, macs: Option<usize>| {
        let work = counters.accelerator;
        let part =
            |total| if total > 0 { cycles(cost.per_sample(total), machine) } else { "-".into() };
        let used = macs.and_then(|macs| cost.utilisation(counters, macs, machine));
        table.row([
            name,
            part(counters.cycles),
            part(work.load),
            part(work.compute),
            part(work.store),
            format!("{:.1}", cost.per_sample(counters.instructions)),
            used.map_or("-".into(), percent),
            time(cost.per_sample(counters.cycles), machine),
        ]);
    };
    row("conversion".into(), cost.conversion, None);
    if cost.layers.len() == model.layers().len() {
        for (index, (layer, &counters)) in model.layers().iter().zip(&cost.layers).enumerate() {
            row(
                format!("layer {index}, {}×{}", layer.inputs(), layer.outputs()),
                counters,
                Some(layer.macs()),
            );
        }
    }
    row("argmax".into(), cost.argmax, None);
    row("kernel".into(), cost.kernel(), Some(model.macs()));
    row("end to end".into(), cost.end_to_end(), None);
    page.table(&table).facts("note", cycle_notes(model, slice::from_ref(machine)));
}

pub fn cost_json(cost: Option<&Cost>, program: &Program, machine: &Target) -> Value {
    let model = program.model();
    let stage = |cost: &Cost, counters: Counters, macs: usize| {
        json!({
            "cycles": cost.per_sample(counters.cycles),
            "load": cost.per_sample(counters.accelerator.load),
            "compute": cost.per_sample(counters.accelerator.compute),
            "store": cost.per_sample(counters.accelerator.store),
            "instructions": cost.per_sample(counters.instructions),
            "utilisation": cost.utilisation(counters, macs, machine),
        })
    };
    let layers = cost.filter(|cost| cost.layers.len() == model.layers().len()).map(|cost| {
        let layers = cost.layers.iter().zip(model.layers());
        layers.map(|(&counters, layer)| stage(cost, counters, layer.macs())).collect::<Vec<_>>()
    });
    json!({
        "cycles_per_sample": cost.map(Cost::cycles_per_sample),
        "end_to_end_cycles_per_sample": cost.map(Cost::end_to_end_cycles_per_sample),
        "cycles_are_estimates": machine.cycles_are_estimates(),
        "instructions_per_sample": cost.map(|cost| cost.per_sample(cost.kernel().instructions)),
        "seconds_per_sample": cost.map(|cost| cost.end_to_end_cycles_per_sample() / machine.clock_hz as f64),
        "utilisation": cost.and_then(|cost| cost.utilisation(cost.kernel(), model.macs(), machine)),
        "layer_costs": layers,
    })
}

pub fn verdict_json(verdict: &Verdict, program: &Program, machine: &Target) -> Value {
    let names = json!({ "target": program.target().name, "machine": machine.name });
    joined([names, json!(verdict), cost_json(verdict.cost.as_ref(), program, machine)])
}

/// The place and the cause of a failed verification.
pub fn mismatch(page: &mut Page, verdict: &Verdict) {
    if let Some(first) = &verdict.first_mismatch {
        let unknown = "None of the known defects reproduces these differences.";
        page.gap()
            .fact("first", first)
            .fact("cause", verdict.likely_cause.as_deref().unwrap_or(unknown));
    }
}

/// One object with the keys of all these.
pub fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let entries =
        objects.into_iter().flat_map(|object| object.as_object().cloned().unwrap_or_default());
    Value::Object(entries.collect())
}
