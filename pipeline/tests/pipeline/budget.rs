//! The budget search gives networks that really fit.

use mulshift_data::{Dataset, Features, Reading, Samples, Schema, Shape};
use mulshift_export::compile;
use mulshift_hardware::Target;
use mulshift_pipeline::budget::{Budget, BudgetError, Price, Search};
use mulshift_pipeline::{Error, training::common_arithmetic};
use mulshift_quantize::{Conversion, FloatModel, quantize};
use mulshift_train::{Network, Options, Start, Trainer};
use ndarray::Array2;

/// A few digits, on which a search takes a moment.
fn digits() -> (Schema, Samples, Samples) {
    let mnist = Dataset::open(None, None, &Reading::default()).unwrap();
    let (train, test) = mnist.test().unwrap().head(1500).hold_out(0.2, 0);
    (mnist.schema().clone(), train, test)
}

fn search<'a>(
    budget: Budget,
    schema: &'a Schema,
    samples: &'a Samples,
    targets: &'a [Target],
) -> Search<'a> {
    let training = Options { epochs: Some(10), ..Options::default() };
    Search { budget, schema, samples, training, targets, export: Default::default() }
}

fn bytes(most: usize) -> Budget {
    Budget { max_bytes: Some(most), max_cycles: None }
}

fn cycles(most: u64) -> Budget {
    Budget { max_bytes: None, max_cycles: Some(most) }
}

/// The trained choice, and what the search said that it would cost.
fn choose_and_train(search: &Search) -> (FloatModel, Price) {
    let choice = search.run(|_| {}).unwrap();
    assert!(choice.trials.len() <= Search::MOST_TRIALS);
    let (start, arithmetic) =
        (Start::New(choice.best.network), common_arithmetic(search.targets).unwrap());
    let mut trainer =
        Trainer::new(start, search.schema, search.samples, &search.training, arithmetic).unwrap();
    trainer.finish().unwrap();
    (trainer.model().unwrap(), choice.best.price)
}

#[test]
fn a_byte_budget_is_nearly_filled_and_never_passed() {
    let (schema, train, test) = digits();
    for most in [1000, 12_300] {
        let search = search(bytes(most), &schema, &train, &[]);
        let (model, promised) = choose_and_train(&search);
        let stored = quantize(&model, None, model.rounding).unwrap().model.parameter_bytes();
        assert_eq!(stored, promised.parameter_bytes);
        assert!((most * 6 / 10..=most).contains(&stored), "{stored} of {most}");
        assert!(model.accuracy(&test) > 0.6, "within {most}");
    }
}

#[test]
fn a_cycle_budget_holds_for_the_trained_model_on_every_kind_of_machine() {
    let (schema, train, test) = digits();
    for (name, most) in [("systolic", 1000), ("zvt", 500), ("scalar", 30_000)] {
        let targets = [Target::load(name).unwrap()];
        let search = search(cycles(most), &schema, &train, &targets);
        let (model, promised) = choose_and_train(&search);
        let [real, promised] = [search.check(&model, &test).unwrap(), promised]
            .map(|it| it.end_to_end_cycles_per_sample.unwrap());
        assert!(
            promised / 2.0 < real && real <= promised && promised <= most as f64,
            "{name}: {real}, {promised}"
        );

        let tighter = Search { budget: cycles(real as u64 - 1), ..search };
        assert!(matches!(
            tighter.check(&model, &test),
            Err(Error::Budget(BudgetError::Exceeded { .. }))
        ));
    }
}

#[test]
fn the_targets_memory_bounds_a_generous_budget() {
    let (schema, train, _) = digits();
    let targets = [Target::load("zvt-32k").unwrap()];
    let mut search = search(bytes(1 << 20), &schema, &train, &targets);
    search.export.reserve = 20_000;
    let model = quantize(&choose_and_train(&search).0, None, &targets[0]).unwrap().model;
    let dtcm_bytes = compile(&model, &targets[0], &search.export).unwrap().plan().dtcm_bytes;
    assert!((29_000..=32_768).contains(&dtcm_bytes), "{dtcm_bytes}");
}

#[test]
fn a_table_is_searched_alike_on_any_number_of_threads() {
    let values =
        Array2::from_shape_fn((300, 3), |(row, column)| (row * (7 + 4 * column) % 31) as f32);
    let labels = values.rows().into_iter().map(|row| u32::from(row[0] > row[1])).collect();
    let samples = Samples { features: Features::Values(values), labels };
    let columns = ["a", "b", "c"].map(String::from).into();
    let schema = Schema::numbered(Shape::Table { columns, window: 1 }, 2);
    let search = search(bytes(400), &schema, &samples, &[]);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| search.run(|_| {}).unwrap())
    });
    assert_eq!(one, three);
    assert!(one.best.accuracy > 0.9 && one.best.price.parameter_bytes <= 400, "{:?}", one.best);
}

#[test]
fn impossible_budgets_are_refused_with_what_it_would_take() {
    let (schema, train, _) = digits();
    let [systolic, portable] = ["systolic", "portable"].map(|name| [Target::load(name).unwrap()]);
    let refusal = |budget, targets| {
        search(budget, &schema, &train, targets).run(|_| {}).unwrap_err().to_string()
    };
    assert!(refusal(bytes(20), &[]).contains("within 20 bytes: the smallest takes"));
    assert!(refusal(cycles(5), &systolic).contains("within 5 cycles a sample: the smallest takes"));
    assert!(refusal(cycles(1000), &[]).contains("needs a --target"));
    assert!(refusal(cycles(1000), &portable).contains("needs a --target"));

    let given = Start::New(Network::dense(Conversion::pixels(28, 28), &[16]));
    let admit = |most| search(bytes(most), &schema, &train, &[]).admit(&given);
    assert_eq!(admit(12_808).unwrap().parameter_bytes, 784 * 16 + 16 * 10 + 4 * 26);
    assert!(matches!(admit(12_807), Err(Error::Budget(BudgetError::TooLarge { .. }))));
}
