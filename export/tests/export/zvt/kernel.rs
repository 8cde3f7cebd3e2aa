use mulshift_data::{Schema, Shape};
use mulshift_export::{ExportError, Format, Options, Plan, compile};
use mulshift_hardware::{Requantize, Rounding, Target, ZvtExtension};
use mulshift_quantize::{
    Conversion, Model,
    synthetic::{self, Style},
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;

use super::{
    COMPILERS, coral, link,
    pass::{Cycles, check, compiled},
    unlike_coral,
};

const DEFAULT: [usize; 6] = [784, 64, 32, 32, 32, 10];
const ROUNDINGS: [Rounding; 2] = [Rounding::HalfUp, Rounding::Floor];

/// Every VLEN and TE that a target file may give, with room for the largest tiles.
fn engines() -> impl Iterator<Item = Target> {
    let sizes = (5..=10).flat_map(|vlen| (2..=vlen - 2).map(move |te| (1 << vlen, 1 << te)));
    sizes.map(|sizes| {
        let mut target = coral(|engine| (engine.vlen, engine.te) = sizes);
        target.dtcm.size = 4 << 20;
        target
    })
}

/// A batch of each kind: one sample, a few, part of a tile, a whole tile and several tiles.
fn batches(edge: usize) -> [usize; 7] {
    [1, 2, 3, edge / 4 + 3, edge / 2, edge, 2 * edge + 1]
}

fn image_model(conversion: Conversion, hidden: &[usize], seed: u64) -> Model {
    let Conversion::Pixels { height, width, .. } = conversion else { panic!("not an image") };
    let schema = Schema::numbered(Shape::Image { height, width }, 10);
    synthetic::model_for(schema, conversion, hidden, Style::Random, Rounding::HalfUp, seed).unwrap()
}

fn pooled(height: usize, width: usize) -> Conversion {
    Conversion::Pixels { height, width, pool: 2, kept: None }
}

/// Checks a model of random shape, style and sparsity, at a random count and reading of Zvt.
fn check_random_model(mut target: Target, batch: usize, rng: &mut Pcg64) {
    let engine = target.zvt.as_mut().unwrap();
    let (edge, seed) = (engine.te, rng.random());
    if rng.random() {
        unlike_coral(engine);
    }
    target.rounding = *ROUNDINGS.choose(rng).unwrap();
    // Large tiles get one wide layer, as the reference engine is slow.
    let (layers, widest) = if edge > 32 { (2, 40) } else { (6, 5 * edge) };
    let mut sizes: Vec<_> =
        (0..=rng.random_range(1..=layers)).map(|_| rng.random_range(2..widest)).collect();
    let on_an_edge = rng.random_range(0..sizes.len());
    sizes[on_an_edge] = edge * [1, 2, 4, 8].choose(rng).unwrap() + rng.random_range(0..3) - 1;
    let style = *Style::ALL.choose(rng).unwrap();
    let mut model = match rng.random() {
        true => synthetic::model(&sizes, style, target.rounding, seed),
        false => synthetic::table_model(&sizes, style, target.rounding, seed),
    };
    if rng.random() {
        model = synthetic::pruned(&model, (8, edge), rng.random(), seed);
    }
    let count = if rng.random() { batch } else { rng.random_range(1..=batch) };
    check(&compiled(&model, &target, batch), count, seed);
}

#[test]
fn random_models_match_the_reference_at_every_batch() {
    let mut rng = Pcg64::seed_from_u64(1);
    for batch in (1..=35).cycle().take(280) {
        check_random_model(coral(|_| {}), batch, &mut rng);
    }
}

#[test]
fn random_models_match_the_reference_at_every_vlen_and_te() {
    let mut rng = Pcg64::seed_from_u64(2);
    for target in engines() {
        for batch in batches(target.zvt.as_ref().unwrap().te) {
            check_random_model(target.clone(), batch, &mut rng);
        }
    }
}

/// With no weights an accumulator is its bias, so the biases aim at each rounding boundary.
#[test]
fn every_shift_is_exact_on_ties_and_at_the_extremes() {
    let mut rng = Pcg64::seed_from_u64(3);
    for (rounding, shift) in ROUNDINGS.into_iter().flat_map(|r| (0..=31).map(move |s| (r, s))) {
        let target = Target { rounding, ..coral(|_| {}) };
        let half = (1_u32 << shift >> 1).min(65534) as u16;
        let muls = [0, 1, 3, half.saturating_sub(1), half, half + 1, 32768, 65535, rng.random()];
        let layers = muls.len() * 2;
        let model = synthetic::model(&vec![64; layers + 1], Style::Random, rounding, 0);
        let model = model.with_layers(|layers| {
            for (index, layer) in layers.iter_mut().enumerate() {
                let mul = muls[index / 2];
                let halves =
                    [-258, -257, -256, -255, -3, -2, -1, 0, 1, 2, 3, 253, 254, 255, 256, 511];
                let boundaries = halves.map(|n: i64| (n << shift >> 1) / i64::from(mul.max(1)));
                let near = boundaries.into_iter().flat_map(|acc| [acc - 1, acc, acc + 1]);
                let powers = (0..8).flat_map(|bit| [1 << (24 + bit), -1 << (24 + bit)]);
                let clamp = |acc: i64| acc.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
                layer.bias = near.chain(powers).map(clamp).collect();
                layer.weights.fill(0);
                layer.requantize = Requantize { mul, shift, relu: index % 2 == 1 };
            }
        });
        let model = model.unwrap();
        for batch in [1, 16] {
            check(&compiled(&model, &target, batch), 1, shift.into());
        }
    }
}

#[test]
fn images_are_halved_pooled_and_cropped_on_every_engine() {
    let mut rng = Pcg64::seed_from_u64(4);
    for mut target in engines() {
        let engine = target.zvt.as_mut().unwrap();
        unlike_coral(engine);
        let (edge, vlen) = (engine.te, engine.vlen);
        for (pool, drops) in [(1, false), (1, true), (2, false), (2, true)] {
            for batch in [1, 3, edge.min(24), if edge > 32 { 9 } else { edge + 2 }] {
                // Rows of less than one vector, and of several.
                let widest = *[32, 3 * vlen].choose(&mut rng).unwrap();
                let (height, width) = (rng.random_range(2..6), rng.random_range(2..widest));
                let last = ((height / pool * (width / pool)).div_ceil(4) - 1) as u32;
                let certain = rng.random_range(0..=last);
                let kept = (0..=last).filter(|&group| rng.random_bool(0.6) || group == certain);
                let kept = drops.then(|| kept.collect());
                let model = image_model(Conversion::Pixels { height, width, pool, kept }, &[], 0);
                check(&compiled(&model, &target, batch), rng.random_range(1..=batch), rng.random());
            }
        }
    }
}

#[test]
fn the_first_of_equal_outputs_is_the_class() {
    let model = synthetic::model(&[4, 300], Style::Random, Rounding::HalfUp, 0);
    for (first, output) in [(0, -128), (1, 0), (257, 127), (299, 5)] {
        let model = model.with_layers(|layers| {
            layers[0].weights.fill(0);
            layers[0].bias =
                (0..300).map(|class| if class < first { -128 } else { output }).collect();
            layers[0].requantize = Requantize { mul: 1, shift: 0, relu: false };
        });
        check(&compiled(&model.unwrap(), &coral(|_| {}), 20), 19, 0);
    }
}

#[test]
fn a_run_of_tiles_can_be_longer_than_its_field() {
    let mut target = coral(|_| {});
    target.dtcm.size = 1 << 20;
    let model = synthetic::model(&[17_000, 3], Style::Random, Rounding::HalfUp, 0);
    check(&compiled(&model, &target, 2), 2, 0);
}

#[test]
fn pruned_tiles_take_neither_memory_nor_time() {
    let dense = synthetic::model(&DEFAULT, Style::Random, Rounding::HalfUp, 0);
    let pruned = synthetic::pruned(&dense, (8, 16), 0.75, 0);
    let [dense, pruned] = [dense, pruned].map(|model| compiled(&model, &coral(|_| {}), 16));
    assert!(3 * pruned.weights().len() < dense.weights().len());
    assert!(3 * check(&pruned, 16, 0).kernel < 2 * check(&dense, 16, 0).kernel);
}

/// With `--nocapture`, this prints the table of `docs/zvt-kernels.md`.
#[test]
fn estimated_cycles_are_within_the_budget() {
    let default = synthetic::model(&DEFAULT, Style::Random, Rounding::HalfUp, 0);
    let models = [
        ("half pruned", synthetic::pruned(&default, (8, 16), 0.5, 0)),
        ("pooled", image_model(pooled(28, 28), &[80, 48, 32], 0)),
        ("default", default),
    ];
    for (name, model) in &models {
        let [one, _, _, sixteen, _] = [1, 4, 8, 16, 32].map(|batch| {
            let program = compiled(model, &coral(|_| {}), batch);
            let Cycles { kernel, end_to_end } = check(&program, batch, 0);
            let each = [kernel, end_to_end].map(|cycles| cycles.div_ceil(batch as u64));
            let Plan { itcm_bytes, dtcm_bytes, .. } = program.plan();
            println!("{name}, batch {batch}: {each:?} cycles, {itcm_bytes} + {dtcm_bytes} bytes");
            each
        });
        assert!(sixteen[0] <= 600 && sixteen[1] <= 1000, "{name}: {sixteen:?}");
        // The path for small batches makes a pass cheaper than one through whole tiles.
        assert!(one[0] < 16 * sixteen[0] * 4 / 5, "{name}: {one:?}");
    }
}

#[test]
fn the_longest_code_leaves_half_of_the_itcm() {
    let kept = Some((0..375).step_by(2).collect());
    let conversion = Conversion::Pixels { height: 20, width: 301, pool: 2, kept };
    let model = synthetic::pruned(&image_model(conversion, &[64; 63], 0), (8, 16), 0.5, 0);
    let model = model.with_layers(|layers| layers[0].requantize.shift = 0).unwrap();
    let mut target = coral(|_| {});
    target.dtcm.size = 1 << 20;
    for batch in batches(16) {
        let program = compiled(&model, &target, batch);
        assert!(program.plan().itcm_bytes <= 4096, "{} at {batch}", program.plan().itcm_bytes);
        check(&program, batch, 0);
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn stock_assemblers_make_the_same_bytes_on_every_path() {
    let kept = Some((0..150).step_by(3).collect());
    let conversions =
        [Conversion::pixels(10, 41), Conversion::Pixels { height: 9, width: 301, pool: 2, kept }];
    let models = conversions.map(|conversion| {
        let model = synthetic::pruned(&image_model(conversion, &[70], 0), (8, 16), 0.5, 0);
        model.with_layers(|layers| layers[1].requantize.shift = 0).unwrap()
    });
    for (vlen, te, batch) in [(128, 16, 1), (128, 16, 3), (128, 16, 17), (128, 32, 8), (512, 8, 8)]
    {
        let mut target = coral(|engine| (engine.vlen, engine.te) = (vlen, te));
        target.dtcm.size = 1 << 20;
        for program in models.iter().map(|model| compiled(model, &target, batch)) {
            let files = program.files(Format::C).unwrap();
            let source = files.iter().find(|file| file.path == "model_kernel.S").unwrap();
            let expected = program.kernel_bytes().unwrap();
            for compiler in COMPILERS {
                let elf = link(compiler, &[(&source.path, &source.bytes)]).unwrap();
                let start = elf.symbol(&program.symbols().kernel).unwrap().address;
                assert_eq!(elf.bytes_at(start, expected.len()), Some(expected), "{compiler}");
            }
        }
    }
}

#[test]
fn the_small_build_takes_29_000_parameter_bytes_and_refuses_the_default_model() {
    let target = Target::load("zvt-32k").unwrap();
    let model = image_model(pooled(28, 28), &[112, 48, 16], 0);
    assert!(model.parameter_bytes() >= 29_000);
    check(&compile(&model, &target, &Options::default()).unwrap(), 1, 0);

    let model = synthetic::model(&DEFAULT, Style::Random, Rounding::HalfUp, 0);
    let refusal = compile(&model, &target, &Options::default()).unwrap_err().to_string();
    assert!(refusal.contains("bytes over") && refusal.contains("--target zvt"), "{refusal}");
}

#[test]
fn what_the_engine_cannot_do_is_refused_by_name() {
    let refusal = |sizes: &[usize], target| {
        let model = synthetic::model(sizes, Style::Random, Rounding::HalfUp, 0);
        let error = compile(&model, &target, &Options::default()).unwrap_err();
        assert!(matches!(error, ExportError::Unsupported { .. }), "{error}");
        error.to_string()
    };
    let without_int8 = coral(|engine| engine.extensions = vec![ZvtExtension::Zvtbase]);
    assert!(refusal(&[4, 2], without_int8).contains("Zvti8i32mm"));
    assert!(refusal(&[131_072, 2], coral(|_| {})).contains("at most 131071 inputs"));
}
