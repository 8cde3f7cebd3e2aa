use std::collections::BTreeSet;

use mulshift_data::{Schema, parse_inputs};

use crate::*;

/// 600 rows whose feature is their number: 400 of one class and then 200 of another, from ten interleaved subjects.
fn series() -> String {
    let row = |n| format!("{n},{},{}\n", n % 10, if n < 400 { "walk" } else { "run" });
    "v,subject,label\n".to_owned() + &(0..600).map(row).collect::<String>()
}

fn plain() -> Reading {
    Reading { ignore: vec!["subject".into()], ..Reading::default() }
}

#[test]
fn a_split_is_stratified_seeded_and_complete() {
    let with_seed = |split_seed| open_bytes(series(), &Reading { split_seed, ..plain() }).unwrap();
    let dataset = with_seed(1);
    let (train, test) = (dataset.train().unwrap(), dataset.test().unwrap());
    assert_eq!((train.class_counts(2), test.class_counts(2)), (vec![160, 320], vec![40, 80]));
    assert_eq!(&rows(train) | &rows(test), (0..600).collect());
    assert!(
        flat(&train.features)
            .iter()
            .zip(&train.labels)
            .all(|(&row, &label)| (row < 400.0) == (label == 1))
    );
    assert_eq!(with_seed(1).test().unwrap(), test);
    assert_ne!(with_seed(2).test().unwrap(), test);

    let in_order = open_bytes(
        series(),
        &Reading { split_in_order: true, test_fraction: Some(0.1), ..plain() },
    )
    .unwrap();
    assert_eq!(rows(in_order.test().unwrap()), (360..400).chain(580..600).collect());
}

#[test]
fn a_model_finds_its_held_out_rows_again_and_uses_other_data_whole() {
    let (folder, dataset) =
        (Folder::new(), open_bytes(series(), &Reading { split_seed: 9, ..plain() }).unwrap());
    let model: Schema =
        serde_json::from_str(&serde_json::to_string(dataset.schema()).unwrap()).unwrap();
    let reopen =
        |text: String| Dataset::open_for(&model, Some(&folder.write("again.csv", text)), None);
    let reversed = series()
        .lines()
        .map(|line| line.rsplit(',').collect::<Vec<_>>().join(";") + "\r\n")
        .collect();
    assert_eq!(reopen(reversed).unwrap().test().unwrap(), dataset.test().unwrap());
    assert_refused(reopen(series() + "1,1,swim\n"), "does not know: \"swim\"");
    assert_refused(Dataset::open_for(&model, None, None), "--data");
    assert_eq!(reopen("v,label\n0.5,walk\n".into()).unwrap().test().unwrap().labels, [1]);
}

#[test]
fn overlapping_windows_share_no_row_across_a_split() {
    let dataset =
        open_bytes(series(), &Reading { window: Some(8), stride: Some(2), ..plain() }).unwrap();
    let (train, test) = (dataset.train().unwrap(), dataset.test().unwrap());
    assert_eq!(flat(&train.features)[..10], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 2.0, 3.0]);
    assert_eq!(test.class_counts(2), [17, 37]);
    assert!(rows(train).is_disjoint(&rows(test)));
    let (fit, validation) = train.validation_split(dataset.schema(), 0.1, 0);
    assert!(
        rows(&fit).is_disjoint(&rows(&validation))
            && fit.len() + validation.len() == train.len() - 6
    );
    assert_eq!(parse_inputs("1\n".repeat(11).as_bytes(), dataset.schema()).unwrap().len(), 2);
    assert_refused(
        parse_inputs(b"1\n2\n", dataset.schema()),
        "2 rows, and the model takes windows of 8",
    );
    assert_refused(
        open_bytes(series(), &Reading { window: Some(500), ..plain() }),
        "no window of 500 rows",
    );
}

#[test]
fn a_group_stays_on_one_side_and_its_windows_stay_within_it() {
    let reading = Reading { window: Some(4), group: Some("subject".into()), ..Reading::default() };
    let dataset = open_bytes(series(), &reading).unwrap();
    let subjects = |samples| rows(samples).iter().map(|row| row % 10).collect::<BTreeSet<_>>();
    let (train, test) = (dataset.train().unwrap(), dataset.test().unwrap());
    assert!(subjects(train).is_disjoint(&subjects(test)) && subjects(test).len() == 2);
    assert!(flat(&train.features).chunks(4).all(|window| window[3] == window[0] + 30.0));
}

#[test]
fn rare_classes_weigh_as_much_as_common_ones() {
    let labels = vec![0, 0, 0, 0, 2];
    let samples = Samples { features: Features::Values(ndarray::Array2::zeros((5, 1))), labels };
    assert_eq!(samples.class_weights(3), [0.625, 0.0, 2.5]);
    assert!(samples.has_rare_classes(3) && !samples.select(&[0, 1, 4]).has_rare_classes(3));
}
