//! The report's pictures of the targets: memory, cycles and the accelerator's timeline.

use mulshift_data::Samples;
use mulshift_deploy::{Cost, Hardware, measure, verify};
use mulshift_export::Program;
use mulshift_hardware::Target;
use mulshift_machine::{Counters, Span};
use mulshift_quantize::{Conversion, Model};
use serde_json::{Value, json};

use super::Check;
use crate::{
    Error,
    explore::{compile_in_enough_memory, with_queue},
};

/// The scalar kernel skips zeros, so its cycles are a mean over this many samples.
const BASELINE_SAMPLES: usize = 32;
/// A longer timeline is cut off.
const SPANS: usize = 1500;

pub(super) fn sections(model: &Model, samples: &Samples, checks: &[Check]) -> Result<Value, Error> {
    let samples = &samples.head(BASELINE_SAMPLES);
    let baseline = scalar_baseline(model, samples)?;
    let mut targets: Vec<&Check> = Vec::new();
    for check in checks {
        if targets.iter().all(|other| other.program.target() != check.program.target()) {
            targets.push(check);
        }
    }
    let array = targets
        .iter()
        .map(|check| &check.program)
        .find(|program| program.target().systolic.is_some());
    Ok(json!({
        "targets": targets.iter().map(|check| target(check, baseline.as_ref())).collect::<Vec<_>>(),
        "baseline_samples": baseline.as_ref().map(|cost| cost.samples),
        "conversion_untimed": matches!(model.conversion(), Conversion::Table { .. }),
        "timelines": array.map(|program| timelines(program, samples)).transpose()?.unwrap_or_default(),
    }))
}

/// The cost on a plain E203, unless software cannot round as the model does.
fn scalar_baseline(model: &Model, samples: &Samples) -> Result<Option<Cost>, Error> {
    let scalar =
        Target { rounding: model.rounding(), ..Target::load("scalar").expect("it is a preset") };
    let Ok(program) = compile_in_enough_memory(model, &scalar, None) else { return Ok(None) };
    Ok(verify(&program, samples, Hardware::of(&program.machine()))?.cost)
}

fn target(Check { program, verdict, .. }: &Check, baseline: Option<&Cost>) -> Value {
    let (plan, target, model) = (program.plan(), program.target(), program.model());
    let regions =
        plan.regions().into_iter().map(|(name, span)| json!({ "name": name, "span": span }));
    let stages = verdict.cost.as_ref().filter(|cost| cost.layers.len() == model.layers().len()).map(|cost| {
        let baseline = baseline.map(|baseline| (baseline, stages(baseline, model)));
        let rows = stages(cost, model).into_iter().enumerate().map(|(index, (name, counters, macs))| {
            let work = counters.accelerator;
            json!({
                "name": name,
                "cycles": cost.per_sample(counters.cycles),
                "causes": ([work.load, work.compute, work.store].map(|cycles| cost.per_sample(cycles))),
                "utilisation": macs.and_then(|macs| cost.utilisation(counters, macs, target)),
                "scalar": baseline.as_ref().map(|(cost, stages)| cost.per_sample(stages[index].1.cycles)),
            })
        });
        rows.collect::<Vec<_>>()
    });
    json!({
        "name": target.name,
        "description": target.to_string(),
        "estimate": target.cycles_are_estimates(),
        "batch": plan.batch,
        "dtcm_bytes": plan.dtcm_bytes,
        "dtcm_capacity": plan.dtcm_capacity.unwrap_or(plan.dtcm_bytes),
        "itcm_bytes": plan.itcm_bytes,
        "regions": regions.collect::<Vec<_>>(),
        "stages": stages,
    })
}

/// Each stage with its useful multiplies, and then the two totals.
fn stages(cost: &Cost, model: &Model) -> Vec<(String, Counters, Option<usize>)> {
    let layers = cost.layers.iter().zip(model.layers()).enumerate();
    let layers = layers.map(|(index, (&counters, layer))| {
        (format!("layer {index}"), counters, Some(layer.macs()))
    });
    let rest = [
        ("argmax".into(), cost.argmax, None),
        ("kernel".into(), cost.kernel(), Some(model.macs())),
        ("end to end".into(), cost.end_to_end(), None),
    ];
    [("conversion".into(), cost.conversion, None)].into_iter().chain(layers).chain(rest).collect()
}

/// One pass of the kernel on the program's array, without a queue and with one.
fn timelines(program: &Program, samples: &Samples) -> Result<Vec<Value>, Error> {
    let timeline = |(name, queued)| {
        let target = with_queue(&program.machine(), queued);
        let program =
            compile_in_enough_memory(program.model(), &target, Some(program.plan().batch))?;
        let (cost, spans) = measure(&program, samples)?;
        let start = spans.iter().map(|span| span.start).min().unwrap_or(0);
        let shifted =
            |span: &Span| Span { start: span.start - start, end: span.end - start, ..*span };
        Ok(json!({
            "name": name,
            "samples": cost.samples,
            "cycles": cost.kernel().cycles,
            "end": spans.iter().take(SPANS).map(|span| span.end - start).max().unwrap_or(1),
            "cut": spans.len() > SPANS,
            "spans": spans.iter().take(SPANS).map(shifted).collect::<Vec<_>>(),
        }))
    };
    [("blocking", false), ("queued", true)].into_iter().map(timeline).collect()
}
