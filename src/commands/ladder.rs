//! The ladder of accuracies, from float to each machine, with which `run` and `report` end.

use std::fmt::Display;

use mulshift_deploy::Cost;
use mulshift_pipeline::report::{Check, Report};
use serde_json::{Value, json};

use super::describe;
use crate::ui::{Page, Table, Verdict, count, percent};

pub struct Ladder<'a>(pub &'a Report<'a>);

impl Ladder<'_> {
    /// Adds the table, what was written and the verdict.
    pub fn conclude(&self, page: &mut Page, wrote: impl Display) {
        let Report { model, samples, origin, checks, .. } = self.0;
        let heading = format!("on {} samples", count(samples.len()));
        let mut table = Table::new([
            &heading,
            "accuracy",
            "values",
            "mismatches",
            "kernel cycles",
            "end to end",
            "batch",
        ]);
        let hosts = [
            ("float", origin.as_ref().map(|origin| origin.accuracy.float)),
            ("QAT", origin.as_ref().and_then(|origin| origin.accuracy.qat)),
            ("int8 on the host", checks[0].verdict.host_accuracy),
        ];
        for (name, accuracy) in hosts {
            accuracy.into_iter().for_each(|accuracy| table.row([name.into(), percent(accuracy)]));
        }
        checks.iter().for_each(|check| table.row(row(check, samples.len())));
        let targets: Vec<_> = checks.iter().map(|check| check.program.target().clone()).collect();
        page.table(&table)
            .facts("note", describe::cycle_notes(model, &targets))
            .fact("wrote", wrote);

        let names = |passed| {
            let checks = checks.iter().filter(|check| check.verdict.passed() == passed);
            checks.map(|check| check.name.as_str()).collect::<Vec<_>>().join(" and ")
        };
        if let Some(failed) = checks.iter().find(|check| !check.verdict.passed()) {
            describe::mismatch(page, &failed.verdict);
            page.conclude(
                Verdict::Mismatch,
                format!("{} mismatches on {}", count(self.mismatches()), names(false)),
            );
        } else {
            page.success(format!("Bit-exact with the host on {}: 0 mismatches", names(true)));
        }
    }

    pub fn json(&self) -> Value {
        let Report { model, samples, origin, checks, .. } = self.0;
        let verdict = |check: &Check| {
            describe::verdict_json(&check.verdict, &check.program, check.program.target())
        };
        json!({
            "float_accuracy": origin.as_ref().map(|origin| origin.accuracy.float),
            "qat_accuracy": origin.as_ref().and_then(|origin| origin.accuracy.qat),
            "int8_accuracy": checks[0].verdict.host_accuracy,
            "parameter_bytes": model.parameter_bytes(),
            "samples": samples.len(),
            "mismatches": self.mismatches(),
            "targets": checks.iter().map(verdict).collect::<Vec<_>>(),
        })
    }

    fn mismatches(&self) -> usize {
        self.0.checks.iter().map(|check| check.verdict.mismatches).sum()
    }
}

fn row(Check { name, program, verdict }: &Check, samples: usize) -> [String; 7] {
    let cycles = |of: fn(&Cost) -> f64| {
        verdict
            .cost
            .as_ref()
            .map_or("-".into(), |cost| describe::cycles(of(cost), program.target()))
    };
    [
        if verdict.samples == samples {
            name.clone()
        } else {
            format!("{name}, first {}", verdict.samples)
        },
        verdict.target_accuracy.map_or("-".into(), percent),
        count(verdict.values_compared),
        count(verdict.mismatches),
        cycles(Cost::cycles_per_sample),
        cycles(Cost::end_to_end_cycles_per_sample),
        verdict.batch.to_string(),
    ]
}
