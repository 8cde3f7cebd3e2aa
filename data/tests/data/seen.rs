//! A model is never scored on what it was trained on, whatever became of the file.

use mulshift_data::Schema;
use rand::{Rng, SeedableRng};

use crate::*;

/// A table whose one feature is the row's number.
fn table(numbers: impl IntoIterator<Item = u32>) -> String {
    let row = |n| format!("{n},{}\n", if n % 1000 < 400 { "walk" } else { "run" });
    "v,label\n".to_owned() + &numbers.into_iter().map(row).collect::<String>()
}

fn trained_on(text: &str) -> Dataset {
    open_bytes(text, &Reading::default()).unwrap()
}

/// Opens `text` for the model of `training`, as it comes back from a file.
fn evaluate(training: &Dataset, text: &str, folder: &Folder) -> Dataset {
    let model: Schema =
        serde_json::from_str(&serde_json::to_string(training.schema()).unwrap()).unwrap();
    Dataset::open_for(&model, Some(&folder.write("again.csv", text)), None).unwrap()
}

fn tested(dataset: &Dataset) -> BTreeSet<u32> {
    rows(dataset.test().unwrap())
}

#[test]
fn the_order_of_rows_does_not_change_the_split() {
    let (first, sorted) = (trained_on(&table(0..600)), table((0..600).rev()));
    assert_eq!(tested(&trained_on(&sorted)), tested(&first));
    let again = evaluate(&first, &sorted, &Folder::new());
    assert_eq!(tested(&again), tested(&first));
    assert_noted(&again, "120 are held out");
}

#[test]
fn an_edited_file_is_tested_on_its_held_out_and_new_rows() {
    let (folder, training) = (Folder::new(), trained_on(&table(0..600)));
    let edited = table(50..630).replace("\n77,walk", "\n77,run");
    let again = evaluate(&training, &edited, &folder);
    let unseen = tested(&training).into_iter().filter(|&row| row >= 50).chain(600..630);
    assert_eq!(tested(&again), unseen.collect());
    assert_noted(&again, "left out");
    assert_eq!(again.train().unwrap().len(), 580);

    let one = *rows(training.train().unwrap()).first().unwrap();
    let mixed = evaluate(&training, &table((1000..3000).chain([one])), &folder);
    assert_eq!(tested(&mixed), (1000..3000).collect());
}

#[test]
fn training_data_alone_calibrates_but_is_tested_only_when_named() {
    let folder = Folder::new();
    let (train, test) =
        (folder.write("a.csv", table(0..600)), folder.write("b.csv", table(600..700)));
    let training = Dataset::open(Some(&train), Some(&test), &Reading::default()).unwrap();
    let again = evaluate(&training, &table(0..600), &folder);
    assert_eq!(again.train().unwrap().len(), 600);
    assert_refused(again.test(), "--test-data");
    assert_eq!(tested(&evaluate(&training, &table(600..700), &folder)), (600..700).collect());

    let named = Dataset::open_for(training.schema(), None, Some(&train)).unwrap();
    assert_eq!(tested(&named), (0..600).collect());
    assert_noted(&named, "flatter");
    let on_itself = Dataset::open(Some(&train), Some(&train), &Reading::default()).unwrap();
    assert_noted(&on_itself, "flatter");
    assert_refused(evaluate(&on_itself, &table(0..600), &folder).test(), "--test-data");
}

#[test]
fn new_data_that_repeats_rows_by_its_nature_is_used_whole() {
    for values in [4, 100, 400, 5000] {
        let draw = |seed| {
            let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
            table((0..500).map(|_| random.next_u32() % values * 333))
        };
        let training = trained_on(&draw(0));
        for seed in 1..10 {
            assert_eq!(evaluate(&training, &draw(seed), &Folder::new()).test().unwrap().len(), 500);
        }
    }
}

#[test]
fn a_large_table_is_remembered_in_half_a_byte_a_row() {
    let (folder, training) = (Folder::new(), trained_on(&table(0..100_000)));
    assert!(serde_json::to_string(training.schema()).unwrap().len() < 80_000 / 2 * 4 / 3 + 1000);
    let few = tested(&evaluate(&training, &table(0..100), &folder));
    assert!(few.is_subset(&tested(&training)));
    assert_eq!(tested(&evaluate(&training, &table(100_000..120_000), &folder)).len(), 20_000);
}

#[test]
fn windows_that_shift_still_avoid_the_training_rows() {
    let reading = Reading { window: Some(8), ..Reading::default() };
    let training = open_bytes(table(0..600), &reading).unwrap();
    let again = tested(&evaluate(&training, &table(3..650), &Folder::new()));
    assert!(again.is_disjoint(&rows(training.train().unwrap())) && again.len() > 150);
}

#[test]
fn fine_tuning_is_tested_on_rows_that_neither_training_saw() {
    let (folder, first) = (Folder::new(), trained_on(&table(0..600)));
    let tune = |text| {
        Dataset::open_like(first.schema(), Some(&folder.write("more.csv", text)), None).unwrap()
    };
    assert_eq!(tune(table(0..600)).schema(), first.schema());

    let second = tune(table(200..1200));
    let trained = &rows(first.train().unwrap()) | &rows(second.train().unwrap());
    assert!(tested(&second).is_disjoint(&trained) && tested(&second).len() == 200);
    assert_eq!(tested(&evaluate(&second, &table(200..1200), &folder)), tested(&second));
    assert!(tested(&evaluate(&second, &table(0..300), &folder)).is_disjoint(&trained));
}

#[test]
fn rows_left_out_of_a_fine_tunings_test_stay_out() {
    let reading = Reading { split_in_order: true, ..Reading::default() };
    let (folder, first) = (Folder::new(), open_bytes(table(0..600), &reading).unwrap());
    let rotated = table((360..600).chain(0..360));
    let path = folder.write("rotated.csv", &rotated);
    let second = Dataset::open_like(first.schema(), Some(&path), None).unwrap();
    assert_eq!(tested(&second), (320..360).chain(560..600).collect());
    assert_eq!(tested(&evaluate(&second, &rotated, &folder)), tested(&second));
}

#[test]
fn a_copy_of_the_built_in_training_images_is_recognised() {
    let (mnist, folder) = (mnist(), Folder::new());
    let digits = mnist.train().unwrap().head(50);
    let labels: Vec<u8> = digits.labels.iter().map(|&label| label as u8).collect();
    folder.write("labels.idx", idx(&[50], &labels));
    let images = folder.write("images.idx", idx(&[50, 28, 28], pixels(&digits)));
    assert_refused(
        Dataset::open_for(mnist.schema(), Some(&images), None).unwrap().test(),
        "trained on",
    );
}

/// Saved models carry hashes, so the hashing must never change.
#[test]
fn the_record_of_rows_is_stable() {
    let origin = serde_json::to_string(&trained_on(&table(397..403)).schema().origin).unwrap();
    assert_eq!(
        origin,
        r#"{"Own":{"tested_on":8505765719472967518,"trained_on":[{"rows":4,"repeated":0,"probes":20,"bits":"hi6ExBC+cJ822XZYVrfKHQ=="}]}}"#
    );
}
