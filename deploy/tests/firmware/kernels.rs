//! Seeded property tests of every kernel.

use mulshift_export::{Options, compile};
use mulshift_hardware::{Accumulator, Funct7, Requantize, Rounding, Systolic, Target};
use mulshift_quantize::{
    Model,
    synthetic::{self, Style},
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;

use crate::{
    models::{self, MACHINES, image, samples, target},
    simulation::check_pass,
};

/// Checks a full pass and a partial one.
fn check(model: &Model, target: &Target, batch: Option<usize>, rng: &mut Pcg64) {
    let program = compile(model, target, &Options { batch, ..Options::default() }).unwrap();
    let batch = program.plan().batch;
    for count in [batch, rng.random_range(1..=batch)] {
        check_pass(&program, &synthetic::samples(model, count, rng.random()).features);
    }
}

/// One to six layers whose widths lie below, at and above multiples of `edges`.
fn random_model(edges: [usize; 2], target: &Target, rng: &mut Pcg64) -> Model {
    let mut sizes = vec![0; rng.random_range(2..=7)];
    sizes.fill_with(|| {
        let whole = edges.choose(rng).unwrap() * rng.random_range(0..=2);
        (whole + rng.random_range(0..=2)).saturating_sub(1).max(2)
    });
    let (style, seed) = (*Style::ALL.choose(rng).unwrap(), rng.random());
    let model = match rng.random() {
        true => synthetic::model(&sizes, style, target, seed),
        false => synthetic::table_model(&sizes, style, target, seed),
    };
    let share = *[0.0, 0.0, 0.3, 0.8].choose(rng).unwrap();
    synthetic::pruned(&model, (edges[0], edges[1]), share, seed)
}

#[test]
fn systolic_arrays_of_every_kind_match() {
    let rng = &mut Pcg64::seed_from_u64(1);
    for _ in 0..300 {
        let mut target = target(["systolic", "systolic-queued"].choose(rng).unwrap());
        target.rounding = *Rounding::ALL.choose(rng).unwrap();
        target.multiplier_bits = rng.random_range(8..=16);
        let array = target.systolic.as_mut().unwrap();
        (array.rows, array.columns) =
            *[(4, 4), (8, 16), (16, 8), (12, 20), (32, 32), (64, 4)].choose(rng).unwrap();
        array.batch = *[1, 3, 8, 32].choose(rng).unwrap();
        array.accumulator = *[Accumulator::Wrap, Accumulator::Saturate].choose(rng).unwrap();
        array.signed_multiplier = rng.random();
        array.opcode = *[0x0b, 0x2b, 0x5b, 0x7b].choose(rng).unwrap();
        if rng.random() {
            array.funct7 =
                Funct7 { sparam: 0, lybuf: 127, lwbuf: 64, matmul: 3, sybuf: 2, swait: 1 };
        }
        let edges = [array.rows, array.columns];
        let batch = rng.random::<bool>().then(|| rng.random_range(1..=2 * array.batch + 1));
        check(&random_model(edges, &target, rng), &target, batch, rng);
    }
}

#[test]
fn the_scalar_kernel_matches() {
    let rng = &mut Pcg64::seed_from_u64(2);
    for _ in 0..150 {
        let mut target = target("scalar");
        target.rounding = *[Rounding::HalfUp, Rounding::Floor].choose(rng).unwrap();
        check(&random_model([16, 8], &target, rng), &target, Some(rng.random_range(1..=5)), rng);
    }
}

/// One layer whose accumulators lie on and beside the ties, the clamps and the ends of int32.
pub fn edge_model(requantize: Requantize, rounding: Rounding) -> Model {
    let Requantize { mul, shift, .. } = requantize;
    let halves = [-258, -257, -256, -255, -3, -1, 0, 1, 3, 253, 254, 255, 256];
    let sums = halves.map(|half: i64| (half << shift) / (2 * i64::from(mul.max(1))));
    let limit = i64::from(i32::MAX) - 129;
    let bias = sums.into_iter().chain([-limit, limit]).flat_map(|sum| [sum - 1, sum]);
    let bias: Vec<_> = bias.map(|sum| sum.clamp(-limit, limit) as i32).collect();
    let model = synthetic::table_model(&[1, bias.len()], Style::Random, rounding, 0);
    let change = |layers: &mut Vec<mulshift_quantize::Layer>| {
        layers[0].weights.indexed_iter_mut().for_each(|((_, at), it)| *it = (at % 4 == 0).into());
        (layers[0].bias, layers[0].requantize) = (bias.into(), requantize);
    };
    model.with_layers(change).unwrap()
}

#[test]
fn every_shift_matches_on_ties_and_extremes() {
    let rng = &mut Pcg64::seed_from_u64(3);
    for (name, rounding) in
        MACHINES.iter().flat_map(|it| [(it, Rounding::HalfUp), (it, Rounding::Floor)])
    {
        let target = Target { rounding, ..target(name) };
        for shift in 0..=Requantize::MAX_SHIFT {
            for mul in [0, 1, 1 << 15, u16::MAX, rng.random()] {
                let model = edge_model(Requantize { mul, shift, relu: rng.random() }, rounding);
                let program =
                    compile(&model, &target, &Options { batch: Some(3), ..Options::default() });
                check_pass(&program.unwrap(), &samples(&model, 3));
            }
        }
    }
}

#[test]
fn every_conversion_matches() {
    let rng = &mut Pcg64::seed_from_u64(4);
    let shapes =
        [(2, 2), (5, 5), (6, 10), (7, 12), (8, 8), (28, 28), (2, 2052), (56, 60), (45, 47)];
    let mut narrow = target("systolic");
    narrow.systolic = narrow.systolic.map(|array| Systolic { rows: 72, columns: 4, ..array });
    for ((height, width), pool) in shapes.into_iter().flat_map(|shape| [(shape, 1), (shape, 2)]) {
        let groups = usize::div_ceil((height / pool) * (width / pool), 4) as u32;
        for share in [None, Some(0.1), Some(0.9)] {
            let kept = share.map(|share| {
                (0..groups).filter(|&group| rng.random_bool(share) || group + 1 == groups).collect()
            });
            let model = image(height, width, pool, kept, &[], 2);
            for batch in [1, 3] {
                check(&model, &target("scalar"), Some(batch), rng);
            }
            // A partial batch on a blocking array slices the inputs.
            check(&model, &narrow, Some(rng.random_range(2..=4)), rng);
        }
    }
    for name in MACHINES {
        check(&models::ragged_image(), &target(name), None, rng);
        check(&image(28, 28, 2, None, &[], 10), &target(name), None, rng);
    }
    check(&image(28, 28, 1, None, &[], 10), &narrow, Some(31), rng);
}

#[test]
fn long_scattered_layers_and_many_classes_match() {
    let rng = &mut Pcg64::seed_from_u64(5);
    let mut tiny = target("systolic-queued");
    tiny.systolic = tiny.systolic.map(|array| Systolic { rows: 4, columns: 4, batch: 2, ..array });
    let model = synthetic::model(&[2100, 24, 300], Style::Random, Rounding::HalfUp, 5);
    for share in [0.0, 0.02, 0.5, 0.97, 1.0] {
        check(&synthetic::pruned(&model, (4, 4), share, 1), &tiny, Some(5), rng);
        check(&synthetic::pruned(&model, (16, 8), share, 1), &target("scalar"), Some(2), rng);
    }
}

#[test]
fn the_first_of_equal_outputs_wins() {
    let model = models::all_tied();
    for name in MACHINES {
        let program = models::program(&model, name);
        check_pass(&program, &samples(&model, program.plan().batch));
    }
}

#[test]
fn firmware_runs_in_exactly_the_planned_bytes() {
    let model = models::ragged_image();
    for name in MACHINES {
        let plan = models::program(&model, name).plan().clone();
        let exact =
            Options { batch: Some(plan.batch), dtcm: Some(plan.dtcm_bytes), ..Options::default() };
        check_pass(&compile(&model, &target(name), &exact).unwrap(), &samples(&model, plan.batch));
        let short = Options { dtcm: Some(plan.dtcm_bytes - 1), ..exact };
        let refusal = compile(&model, &target(name), &short).unwrap_err().to_string();
        assert!(refusal.contains("1 byte over"), "{refusal}");
    }
}
