//! The outcome of a verification.

use mulshift_export::{Directed, Program};
use mulshift_hardware::Core;
use serde::Serialize;

use crate::{
    Cost,
    compare::Tally,
    explain::{Case, Cell, Trial, read_back},
    mismatch::{Mismatch, Stage},
};

/// What was compared, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// Samples of the data that were run.
    pub samples: usize,
    /// Layer outputs of those samples that were compared one by one.
    pub values_compared: usize,
    /// Converted inputs that were compared one by one.
    pub inputs_compared: usize,
    /// Layers' CRCs that were compared, where the source does not give the values.
    pub checksums_compared: usize,
    /// Layer outputs of the directed vectors that were compared.
    pub directed_values_compared: usize,
    /// Differences of every kind.
    pub mismatches: usize,
    /// The share of the samples that the host gets right, if they have labels.
    pub host_accuracy: Option<f64>,
    /// The share of the samples that the hardware gets right, if they have labels.
    pub target_accuracy: Option<f64>,
    /// The first difference.
    pub first_mismatch: Option<Mismatch>,
    /// A sentence that names what accounts for the differences, if anything does.
    pub likely_cause: Option<String>,
    /// Samples in a full pass.
    pub batch: usize,
    /// The address at which the weights were found.
    pub weights_address: Option<u32>,
    /// What the full passes cost, if the source counts cycles.
    #[serde(skip)]
    pub cost: Option<Cost>,
}

/// What a source tells of the stored weights.
#[derive(Clone, Debug, Default)]
pub(crate) enum Weights {
    #[default]
    Unknown,
    /// The cells that differ, with what they hold.
    ReadBack(Vec<(Cell, i8)>),
    Checksum {
        expected: u32,
        actual: u32,
    },
}

/// Everything that running one firmware gave.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub tally: Tally,
    pub cost: Option<Cost>,
    pub weights: Weights,
    pub weights_address: Option<u32>,
    /// Samples in a full pass, where that is fewer than the plan's.
    pub batch: Option<usize>,
}

impl Verdict {
    /// Whether host and hardware agree on everything that was compared.
    pub fn passed(&self) -> bool {
        self.mismatches == 0
    }

    /// `directed` has what the same hardware made of each set of directed vectors.
    pub(crate) fn new(
        program: &Program,
        findings: &Findings,
        directed: &[(&Directed, Findings)],
    ) -> Self {
        let Findings { tally, weights, weights_address, .. } = findings;
        let main = Trial::new(program, tally);
        let directed = directed
            .iter()
            .map(|(case, findings)| (case.name, Trial::new(&case.program, &findings.tally)));
        let directed: Vec<_> = directed.collect();
        let directed_first = directed.iter().find_map(|(name, trial)| {
            Some(Mismatch { vectors: Some(name.to_string()), ..trial.tally.first.clone()? })
        });
        let in_values = tally.mismatches
            + directed.iter().map(|(_, trial)| trial.tally.mismatches).sum::<usize>();
        let in_weights = weights
            .mismatch(main, *weights_address)
            .or_else(|| misplaced(program, (*weights_address)?));
        let mismatches = if in_values > 0 { in_values } else { usize::from(in_weights.is_some()) };
        let first_mismatch = tally.first.clone().or(directed_first).or(in_weights);

        let case = Case {
            main,
            directed: directed.iter().map(|&(_, trial)| trial).collect(),
            weights: *weights_address,
            corrupt: match weights {
                Weights::ReadBack(corrupt) => Some(corrupt),
                Weights::Checksum { expected, actual } if expected == actual => Some(&[]),
                _ => None,
            },
        };
        let likely_cause =
            first_mismatch.as_ref().and_then(|first| likely_cause(first, &case, weights));
        let share = |correct| (tally.labelled > 0).then(|| correct as f64 / tally.labelled as f64);
        Self {
            samples: tally.samples,
            values_compared: tally.values,
            inputs_compared: tally.inputs,
            checksums_compared: tally.checksums,
            directed_values_compared: directed.iter().map(|(_, trial)| trial.tally.values).sum(),
            mismatches,
            host_accuracy: share(tally.host_correct),
            target_accuracy: share(tally.target_correct),
            first_mismatch,
            likely_cause,
            batch: findings.batch.unwrap_or(main.plan.batch),
            weights_address: *weights_address,
            cost: findings.cost.clone(),
        }
    }
}

impl Weights {
    /// Checks a copy of the weights from the target's memory.
    pub fn compare(program: &Program, stored: &[u8]) -> Self {
        let intact = stored == program.weights();
        Self::ReadBack(if intact {
            Vec::new()
        } else {
            read_back(program.model(), program.plan(), stored)
        })
    }

    fn mismatch(&self, trial: Trial, address: Option<u32>) -> Option<Mismatch> {
        match *self {
            Self::Unknown => None,
            Self::Checksum { expected, actual } => {
                (expected != actual).then(|| Mismatch::new(Stage::Weights, expected, actual))
            }
            Self::ReadBack(ref corrupt) => corrupt.first().map(|&(cell, actual)| Mismatch {
                layer: Some(cell.layer),
                column: Some(cell.column),
                address: address
                    .zip(cell.offset(trial.plan))
                    .map(|(base, offset)| base + offset as u32),
                ..Mismatch::new(Stage::Weights, cell.get(trial.model.layers()), actual)
            }),
        }
    }
}

fn misplaced(program: &Program, weights: u32) -> Option<Mismatch> {
    let machine = program.machine();
    let last = weights.wrapping_add(program.weights().len() as u32 - 1);
    let inside = machine.dtcm.contains(weights) && machine.dtcm.contains(last);
    (machine.core != Core::Portable && !inside)
        .then(|| Mismatch::new(Stage::Placement, machine.dtcm.base, weights))
}

fn likely_cause(first: &Mismatch, case: &Case, weights: &Weights) -> Option<String> {
    let mut causes = match first.stage {
        Stage::Placement => vec![
            "the values agree, but the linker put the weights outside the DTCM; export with a \
             --section that the linker script places there"
                .into(),
        ],
        Stage::Input | Stage::InputChecksum => {
            vec!["the input conversion differs, before any layer runs".into()]
        }
        Stage::Class => vec!["the outputs agree, but the class is not their first maximum".into()],
        Stage::Cycles => vec!["the RTL and its timing model disagree".into()],
        _ => case.causes(),
    };
    if causes.is_empty()
        && matches!(weights, Weights::Checksum { expected, actual } if expected != actual)
    {
        causes.push(
            "the weights are corrupt, or were not loaded: their CRC is not the model's".into(),
        );
    }
    let mut sentence = match causes.as_slice() {
        [] => return None,
        [cause] => format!("{cause}."),
        _ => format!("Several causes fit: {}.", causes.join("; or ")),
    };
    sentence[..1].make_ascii_uppercase();
    Some(sentence)
}
