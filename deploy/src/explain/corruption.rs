//! Finding corrupt weights: by reading them back, or from their effect on the outputs.

use mulshift_export::Plan;
use mulshift_quantize::{Layer, Model};

use super::trial::Trial;
use crate::observed::Seen;

/// The search for a corrupt byte gives up on more columns than one bus word holds.
const MAX_COLUMNS: usize = 4;

/// One byte of the stored weights and biases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub layer: usize,
    pub column: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Weight { row: usize },
    Bias { byte: usize },
}

impl Cell {
    /// Every cell of one column.
    fn column(model: &Model, layer: usize, column: usize) -> impl Iterator<Item = Self> {
        let weights = (0..model.layers()[layer].inputs()).map(|row| Part::Weight { row });
        weights.chain((0..4).map(|byte| Part::Bias { byte })).map(move |part| Self {
            layer,
            column,
            part,
        })
    }

    /// Where it lies in the weights, unless it is in a tile of zeros.
    pub fn offset(self, plan: &Plan) -> Option<usize> {
        let layer = &plan.layers[self.layer];
        match self.part {
            Part::Weight { row } => layer.weights.offset_of(row, self.column),
            Part::Bias { byte } => Some(layer.bias_offset(self.column) + byte),
        }
    }

    pub fn get(self, layers: &[Layer]) -> i8 {
        let layer = &layers[self.layer];
        match self.part {
            Part::Weight { row } => layer.weights[(row, self.column)],
            Part::Bias { byte } => layer.bias[self.column].to_le_bytes()[byte] as i8,
        }
    }

    fn set(self, layers: &mut [Layer], value: i8) {
        let layer = &mut layers[self.layer];
        match self.part {
            Part::Weight { row } => layer.weights[(row, self.column)] = value,
            Part::Bias { byte } => {
                layer.bias[self.column] = with_byte(layer.bias[self.column], byte, value)
            }
        }
    }

    /// Its address, or its offset where the address is unknown, and what it is.
    pub fn describe(self, plan: &Plan, weights: Option<u32>) -> String {
        let Self { layer, column, part } = self;
        let offset = self.offset(plan).unwrap_or_default() as u32;
        let place = match weights {
            Some(base) => format!("address {:#010x}", base.wrapping_add(offset)),
            None => format!("offset {offset:#x} of the weights"),
        };
        match part {
            Part::Weight { row } => {
                format!("{place} (layer {layer}, input {row}, output {column})")
            }
            Part::Bias { .. } => format!("{place} (layer {layer}, the bias of output {column})"),
        }
    }
}

fn with_byte(word: i32, byte: usize, value: i8) -> i32 {
    let mut bytes = word.to_le_bytes();
    bytes[byte] = value as u8;
    i32::from_le_bytes(bytes)
}

/// The cells whose bytes in `stored`, a copy of the weights from the target, are not the model's.
/// They come in order of address.
pub(crate) fn read_back(model: &Model, plan: &Plan, stored: &[u8]) -> Vec<(Cell, i8)> {
    let layers = model.layers();
    let columns = layers
        .iter()
        .enumerate()
        .flat_map(|(index, layer)| (0..layer.outputs()).map(move |c| (index, c)));
    let cells = columns.flat_map(|(layer, column)| Cell::column(model, layer, column));
    let corrupt = |cell: Cell| {
        let actual = stored[cell.offset(plan)?] as i8;
        (actual != cell.get(layers)).then_some((cell, actual))
    };
    let mut corrupt: Vec<_> = cells.filter_map(corrupt).collect();
    corrupt.sort_by_key(|(cell, _)| cell.offset(plan));
    corrupt
}

/// Whether the model with these bytes gives everything that was seen.
pub(super) fn accounts_for(trial: Trial, changes: &[(Cell, i8)]) -> bool {
    let mut layers = trial.model.layers().to_vec();
    changes.iter().for_each(|&(cell, value)| cell.set(&mut layers, value));
    trial.reproduced_by(&layers, |_| None)
}

/// For each differing column of layer `index`, the cells of which one, if corrupt, would give its
/// outputs. It is empty unless the first cells together give everything that was seen.
pub(super) fn infer(trial: Trial, index: usize) -> Option<Vec<Vec<Cell>>> {
    let layer = &trial.model.layers()[index];
    let datapath = trial.datapath(layer, None);
    let mut cases = Vec::new();
    let mut columns = std::collections::BTreeSet::new();
    for witness in trial.witnesses() {
        let inputs = trial.inputs_of(index, witness);
        let expected = &datapath.run(&inputs)[..layer.outputs()];
        let actual = recover(&witness.layers[index], expected)?;
        columns.extend((0..actual.len()).filter(|&column| actual[column] != expected[column]));
        cases.push((inputs, actual));
        if columns.len() > MAX_COLUMNS {
            return None;
        }
    }
    let suspects = |column: usize| {
        let sums: Vec<_> =
            cases.iter().map(|(inputs, _)| datapath.accumulator(inputs, column)).collect();
        let fits = |cell: Cell, value: i8| {
            cases.iter().zip(&sums).all(|((inputs, actual), sum)| {
                let change = match cell.part {
                    Part::Weight { row } => {
                        i64::from(inputs[row])
                            * (i64::from(value) - i64::from(layer.weights[(row, column)]))
                    }
                    Part::Bias { byte } => {
                        i64::from(with_byte(layer.bias[column], byte, value))
                            - i64::from(layer.bias[column])
                    }
                };
                datapath.output(sum + change) == actual[column]
            })
        };
        let stored = Cell::column(trial.model, index, column)
            .filter(|cell| cell.offset(trial.plan).is_some());
        let found = stored
            .filter_map(|cell| Some((cell, (i8::MIN..=i8::MAX).find(|&value| fits(cell, value))?)));
        found.collect::<Vec<_>>()
    };
    let suspects: Vec<_> = columns.into_iter().map(suspects).collect();
    let firsts: Option<Vec<_>> = suspects.iter().map(|cells| cells.first().copied()).collect();
    accounts_for(trial, &firsts?).then(|| {
        suspects.iter().map(|cells| cells.iter().map(|&(cell, _)| cell).collect()).collect()
    })
}

/// The outputs behind what was seen. A checksum gives them away if at most one of them differs.
fn recover(seen: &Seen, expected: &[i8]) -> Option<Vec<i8>> {
    match seen {
        Seen::Nothing => None,
        Seen::Values(values) => Some(values.clone()),
        Seen::Checksum(_) if seen.admits(expected) => Some(expected.to_vec()),
        Seen::Checksum(_) => (0..expected.len()).find_map(|column| {
            let mut values = expected.to_vec();
            let fits = (i8::MIN..=i8::MAX).any(|value| {
                values[column] = value;
                seen.admits(&values)
            });
            fits.then_some(values)
        }),
    }
}
