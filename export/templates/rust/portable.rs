// {{ banner }}

//! The layers, in plain Rust.

use crate::{argmax, Workspace, LAYERS, STAGES, WEIGHTS};

const ROWS: usize = {{ plan.tile.rows }};
const COLUMNS: usize = {{ plan.tile.columns }};

struct Layer {
    weights: &'static [i8],
    stored: &'static [i8],
    bias: &'static [i32],
    mul: i64,
    shift: u32,
    lowest: i64,
}

static NETWORK: [Layer; LAYERS] = [
{% for layer in layers %}
    Layer { weights: &{{ "WEIGHTS.w" ~ loop.index0 if layer.stored_tiles else "[]" }}, stored: &WEIGHTS.stored{{ loop.index0 }}, bias: &WEIGHTS.b{{ loop.index0 }}, mul: {{ layer.mul }}, shift: {{ layer.shift }}, lowest: {{ 0 if layer.relu else -128 }} },
{% endfor %}
];

impl Layer {
    fn run(&self, input: &[i8], output: &mut [i8]) {
        let (mut tiles, mut stored) = (self.weights.chunks_exact(ROWS * COLUMNS), self.stored.iter());
        for (outputs, bias) in output.chunks_mut(COLUMNS).zip(self.bias.chunks_exact(COLUMNS)) {
            let mut sums: [i32; COLUMNS] = core::array::from_fn(|column| bias[column]);
            let needed = input.chunks(ROWS).filter(|_| stored.next() == Some(&1));
            for (inputs, tile) in needed.zip(&mut tiles) {
                let rows = inputs.iter().zip(tile.chunks_exact(COLUMNS));
                for (&input, weights) in rows.filter(|(&input, _)| input != 0) {
                    for (sum, &weight) in sums.iter_mut().zip(weights) {
                        *sum += i32::from(input) * i32::from(weight);
                    }
                }
            }
            for (output, sum) in outputs.iter_mut().zip(sums) {
                let product = i64::from(sum) * self.mul{{ " + ((1 << self.shift) >> 1)" if half_up }};
                *output = (product >> self.shift).clamp(self.lowest, 127) as i8;
            }
        }
    }
}

pub fn infer(workspace: &mut Workspace, count: usize) {
    for sample in 0..count {
        for (layer, stages) in NETWORK.iter().zip(STAGES.windows(2)) {
            let (from, to) = (&stages[0], &stages[1]);
            let (earlier, output) = workspace.0.split_at_mut(to.at(sample, 0));
            layer.run(&earlier[from.at(sample, 0)..][..from.values], &mut output[..to.values]);
        }
    }
}

pub fn pick(workspace: &mut Workspace, classes: &mut [u16]) {
    for (sample, class) in classes.iter_mut().enumerate() {
        *class = argmax(&workspace.outputs(sample)) as u16;
    }
}
