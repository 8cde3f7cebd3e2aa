//! Simulated cycles of the default network, which do not depend on the host.

use mulshift_data::{Dataset, Reading};
use mulshift_export::{Options, compile};
use mulshift_quantize::{Model, synthetic};

use crate::{
    models::{default_network, image, program, samples, target},
    simulation::{Cost, check_pass},
};

/// One image in plain C at `-O2`, measured on the E203's RTL.
const PLAIN_C_CYCLES: u64 = 1_374_966;
const PLAIN_C_INSTRUCTIONS: u64 = 386_455;

fn cost(model: &Model, target_name: &str, batch: usize) -> Cost {
    let options = Options { batch: Some(batch), ..Options::default() };
    let program = compile(model, &target(target_name), &options).unwrap();
    let cost = check_pass(&program, &samples(model, batch));
    let Cost { kernel_cycles, kernel_instructions, cycles } = cost;
    println!(
        "{target_name}, {:?}, batch {batch}: kernel {kernel_cycles} cycles and \
         {kernel_instructions} instructions, {cycles} cycles end to end",
        model.sizes()
    );
    cost
}

#[test]
fn the_blocking_array_is_near_its_bus_bound() {
    let cost = cost(&default_network(), "systolic", 32);
    assert!(cost.kernel_cycles <= 32 * 1100);
    assert!(cost.kernel_instructions * 24_000 < 32 * PLAIN_C_INSTRUCTIONS);
    // Conversion cannot take less than a load, two operations and a store for each word.
    assert!(cost.cycles - cost.kernel_cycles <= 32 * (784 + 50));
}

#[test]
fn the_queue_makes_full_and_small_batches_cheaper() {
    assert!(cost(&default_network(), "systolic-queued", 32).kernel_cycles <= 32 * 975);
    let queued = cost(&default_network(), "systolic-queued", 1).kernel_cycles;
    assert!(queued <= 15_500);
    assert!(2 * queued < cost(&default_network(), "systolic", 1).kernel_cycles);
}

#[test]
fn dropped_inputs_and_pruned_tiles_cost_nothing() {
    let full = cost(&default_network(), "systolic", 32);
    let pruned = cost(&synthetic::pruned(&default_network(), (32, 32), 0.6, 1), "systolic", 32);
    assert!(10 * pruned.kernel_cycles < 6 * full.kernel_cycles);
    let middle = cost(&image(28, 28, 1, Some((50..146).collect()), &[32], 10), "systolic", 32);
    assert!(middle.cycles - middle.kernel_cycles <= 32 * (384 + 50));
    let pooled = cost(&image(28, 28, 2, None, &[32], 10), "systolic", 32);
    assert!(pooled.cycles - pooled.kernel_cycles <= 32 * (196 * 8 + 50));
}

#[test]
fn the_scalar_kernel_takes_under_a_tenth_of_plain_c_on_mnist() {
    let images =
        Dataset::open(None, None, &Reading::default()).unwrap().test().unwrap().features.head(32);
    let program = program(&default_network(), "scalar");
    let costs: Vec<_> = (0..32).map(|at| check_pass(&program, &images.select(&[at]))).collect();
    let mean = |cycles: fn(&Cost) -> u64| costs.iter().map(cycles).sum::<u64>() / 32;
    let (kernel, whole) = (mean(|cost| cost.kernel_cycles), mean(|cost| cost.cycles));
    println!("scalar, batch 1: kernel {kernel} cycles, {whole} cycles end to end");
    assert!(10 * kernel <= PLAIN_C_CYCLES);
}
