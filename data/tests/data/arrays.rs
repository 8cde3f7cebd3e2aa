use mulshift_data::{Shape, parse_inputs};

use crate::*;

const IMAGES: [u8; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

/// Writes two 2×3 images labelled 1 and 2 for each side, under names such as `{side}-{content}-idx{rank}-ubyte`.
fn write_set(folder: &Folder, pattern: &str, pack: fn(&[u8]) -> Vec<u8>) {
    for side in ["train", "test"] {
        for (content, rank, bytes) in
            [("images", "3", idx(&[2, 2, 3], &IMAGES)), ("labels", "1", idx(&[2], &[1, 2]))]
        {
            folder.write(
                &pattern
                    .replace("{side}", side)
                    .replace("{content}", content)
                    .replace("{rank}", rank),
                pack(&bytes),
            );
        }
    }
}

#[test]
fn idx_is_found_under_any_usual_name_and_unpacked_by_content() {
    for pattern in [
        "{side}-{content}-idx{rank}-ubyte",
        "{side}-{content}.idx{rank}-ubyte.gz",
        "raw/{side}_{content}.idx",
    ] {
        for pack in [gzip, <[u8]>::to_vec] {
            let folder = Folder::new();
            write_set(&folder, pattern, pack);
            let dataset = open(folder.path()).unwrap();
            assert_eq!(dataset.schema().shape, Shape::Image { height: 2, width: 3 });
            assert_eq!(
                [pixels(dataset.train().unwrap()), pixels(dataset.test().unwrap())],
                [IMAGES; 2]
            );
        }
    }
}

#[test]
fn damaged_idx_is_named_with_its_cause_but_not_read_just_to_evaluate() {
    let whole = idx(&[2, 2, 3], &IMAGES);
    for (bytes, cause) in [
        (b"<!DOCTYPE html><html>404".to_vec(), "HTML"),
        (whole[..20].to_vec(), "cut off"),
        (gzip(&whole)[..25].to_vec(), "cut off"),
        ([&whole[..], &[0]].concat(), "longer than its header"),
        (idx(&[1, 2, 3], &IMAGES[..6]), "1 samples but 2 labels"),
        (Vec::new(), "empty"),
    ] {
        let folder = Folder::new();
        write_set(&folder, "{side}-{content}-idx{rank}-ubyte.gz", gzip);
        let model = open(folder.path()).unwrap().schema().clone();
        folder.write("train-images-idx3-ubyte.gz", bytes);
        assert_refused(open(folder.path()), cause);
        assert_refused(
            Dataset::open_for(&model, Some(folder.path()), None).unwrap().train(),
            "train-images",
        );
    }
}

#[test]
fn emnist_is_transposed_and_keeps_its_labels_from_one() {
    let folder = Folder::new();
    write_set(&folder, "emnist-letters-{side}-{content}-idx{rank}-ubyte.gz", gzip);
    write_set(&folder, "emnist-digits-{side}-{content}-idx{rank}-ubyte.gz", gzip);
    assert_refused(open(folder.path()), "several data sets");

    let path = folder.path().join("emnist-letters-train-images-idx3-ubyte.gz");
    let letters = open(&path).unwrap();
    assert_eq!(letters.schema().classes, ["1", "2"]);
    assert_eq!(letters.test().unwrap().labels, [0, 1]);
    assert_eq!(pixels(letters.test().unwrap())[..6], [1, 4, 2, 5, 3, 6]);

    let as_stored =
        Dataset::open(Some(&path), None, &Reading { transpose: Some(false), ..Reading::default() })
            .unwrap();
    assert_eq!(
        pixels(Dataset::open_for(as_stored.schema(), Some(&path), None).unwrap().test().unwrap()),
        IMAGES
    );
}

#[test]
fn keras_layout_is_read() {
    let (x, y) = (npy("|u1", "False", "(2, 2, 3)", IMAGES), npy("|u1", "False", "(2,)", [5, 0]));
    let archive = npz(&[("x_test", &x), ("x_train", &x), ("y_train", &y), ("y_test", &y)]);
    let dataset = open_bytes(&archive, &Reading::default()).unwrap();
    assert_eq!(
        (pixels(dataset.test().unwrap()), &dataset.test().unwrap().labels[..]),
        (&IMAGES[..], &[1, 0][..])
    );
    assert_refused(open_bytes(&archive[..archive.len() / 2], &Reading::default()), "not a whole");
    assert_refused(
        open_bytes(npz(&[("a", &x), ("b", &y)]), &Reading::default()),
        "\"a.npy\", \"b.npy\"",
    );
}

#[test]
fn every_dtype_order_and_form_of_labels_gives_the_same_samples() {
    let values: [i16; 8] = [-1, 2, 3, 4, 5, 6, 7, 300];
    let xs = [
        npy("<f4", "False", "(4, 2)", values.iter().flat_map(|&v| f32::from(v).to_le_bytes())),
        npy(">f8", "False", "(4, 2)", values.iter().flat_map(|&v| f64::from(v).to_be_bytes())),
        npy(
            "<f2",
            "False",
            "(4, 2)",
            values.iter().flat_map(|&v| half::f16::from_f32(v.into()).to_le_bytes()),
        ),
        npy("<i8", "False", "(4, 2)", values.iter().flat_map(|&v| i64::from(v).to_le_bytes())),
        npy(
            "<i2",
            "True",
            "(4, 2)",
            [0, 2, 4, 6, 1, 3, 5, 7].iter().flat_map(|&at| values[at].to_le_bytes()),
        ),
    ];
    let ys = [
        npy("|b1", "False", "(4,)", [0, 1, 0, 1]),
        npy("<f8", "False", "(4, 1)", [0.0, 1.0, 0.0, 1.0].into_iter().flat_map(f64::to_le_bytes)),
        npy("|u1", "False", "(4, 2)", [1, 0, 0, 1, 1, 0, 0, 1]),
        npy(
            "<U2",
            "False",
            "(4,)",
            "0\x001\x000\x001\x00".chars().flat_map(|c| u32::from(c).to_le_bytes()),
        ),
        npy("|S1", "False", "(4,)", *b"0101"),
    ];
    let names = [
        ("X", "y"),
        ("arr_0", "arr_1"),
        ("data", "target"),
        ("walk", "walk_labels"),
        ("features", "labels"),
    ];
    for ((x, y), (x_name, y_name)) in xs.iter().zip(&ys).zip(names) {
        let folder = Folder::new();
        folder.write(&format!("{y_name}.npy"), y);
        for path in [
            folder.write(&format!("{x_name}.npy"), x),
            folder.write("set.npz", npz(&[(x_name, x), (y_name, y)])),
        ] {
            let dataset = Dataset::open(Some(&path), Some(&path), &Reading::default()).unwrap();
            assert_eq!(dataset.schema().classes, ["0", "1"], "{x_name}");
            assert_eq!(flat(&dataset.test().unwrap().features), values.map(f32::from), "{x_name}");
            assert_eq!(dataset.test().unwrap().labels, [0, 1, 0, 1], "{x_name}");
            assert_eq!(flat(&parse_inputs(x, dataset.schema()).unwrap()), values.map(f32::from));
        }
    }
}

#[test]
fn float_arrays_are_images_only_if_they_look_like_images() {
    let shape_of = |shape: &str, value: f32| {
        let x = npy("<f4", "False", shape, (0..4 * 64).flat_map(|_| value.to_le_bytes()));
        let archive = npz(&[("x", &x), ("y", &npy("|u1", "False", "(4,)", [0, 1, 0, 1]))]);
        open_bytes(archive, &Reading::default()).map(|dataset| dataset.schema().shape.clone())
    };
    assert_eq!(shape_of("(4, 1, 8, 8)", 0.5).unwrap(), Shape::Image { height: 8, width: 8 });
    assert_eq!(shape_of("(4, 32, 2)", 0.5).unwrap(), Shape::unnamed(2, 32));
    assert_eq!(shape_of("(4, 8, 8)", -0.5).unwrap(), Shape::unnamed(8, 8));
    assert_eq!(shape_of("(4, 64)", 0.5).unwrap(), Shape::unnamed(64, 1));
    assert_refused(shape_of("(4, 64)", f32::NAN), "element [0, 0] is NaN");
}

#[test]
fn a_lone_matrix_has_its_labels_in_the_last_column() {
    let dataset =
        open_bytes(npy("|u1", "False", "(4, 2)", [9, 3, 8, 4, 7, 3, 6, 4]), &Reading::default())
            .unwrap();
    assert_eq!(dataset.schema().classes, ["3", "4"]);
    assert_refused(open_bytes(npy("|O", "False", "(4, 2)", []), &Reading::default()), "pickled");
}
