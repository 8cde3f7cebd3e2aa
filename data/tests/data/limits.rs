use mulshift_data::{Schema, Shape, limits, parse_inputs};
use rand::{Rng, SeedableRng};

use crate::*;

fn model() -> Schema {
    Schema::numbered(Shape::Image { height: 2, width: 2 }, 2)
}

#[test]
fn a_header_cannot_ask_for_memory_that_the_file_does_not_fill() {
    let mut picture = png(image::GrayImage::new(1, 1));
    picture[16..24].copy_from_slice(&[60_000_u32.to_be_bytes(); 2].concat());
    let checksum = crc32fast::hash(&picture[12..29]);
    picture[29..33].copy_from_slice(&checksum.to_be_bytes());
    for (bytes, cause) in [
        (idx(&[1 << 31; 3], &[]), "limit"),
        (idx(&[1500, 1025, 1024], &[]), "values in a sample"),
        (idx(&[limits::SAMPLES + 1, 1, 1], &[]), "100000000 samples"),
        (idx(&[1 << 20, 64, 64], &[]), "cut off"),
        (gzip(&idx(&[1 << 20, 64, 64], &[])), "limit"),
        (npy("<f8", "False", "(18446744073709551615, 9)", []), "limit"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "limit"),
        (picture, "limit"),
    ] {
        assert_refused(parse_inputs(&bytes, &model()), cause);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let read = |bytes: &[u8]| open_bytes(bytes, &Reading::default());
    assert_refused(read(&gzip(&[b'\n'; 1 << 20]).repeat(1000)), "500 times its size");
    assert_refused(
        read(&npz(&[("x", &npy("|u1", "False", "(5000, 4000)", vec![0; 20_000_000]))])),
        "500 times its size",
    );
    assert_refused(read(&vec![b'1'; limits::ROW_BYTES + 1]), "bytes in a row");
    assert_refused(read("1,".repeat(limits::FEATURES + 1).as_bytes()), "columns");
    assert_refused(
        read((0..5000).map(|row| format!("1,{row}\n")).collect::<String>().as_bytes()),
        "4096 classes",
    );
}

#[test]
fn damaged_files_give_an_error_or_whole_finite_samples() {
    let table = b"t\n# a,\"b\",c,d,label\r\n1.5,\"2,5\",3,4,x\n5,6,7,8,y\n5,6,7,8,y\n".to_vec();
    let models = [model(), open_bytes(&table, &Reading::default()).unwrap().schema().clone()];
    let picture = png(image::GrayImage::new(3, 2));
    let seeds = [table, idx(&[2, 2, 2], &[7; 8]), npy("<i2", "True", "(2, 4)", [1; 16]), picture];
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut below = |bound: usize| random.next_u32() as usize % bound;
    for round in 0..20_000 {
        let mut bytes = seeds[round % seeds.len()].clone();
        for _ in 0..=below(4) {
            let (at, from) = (below(bytes.len()), below(bytes.len()));
            match below(4) {
                0 => bytes[at] = below(256) as u8,
                1 => bytes.insert(at, bytes[from]),
                2 => bytes[at] = b",;\t \"\n0"[below(7)],
                _ => bytes.truncate(at.max(from) + 1),
            }
        }
        for features in models.iter().filter_map(|model| parse_inputs(&bytes, model).ok()) {
            assert!(
                features.values() == 4 && flat(&features).iter().all(|value| value.is_finite()),
                "{bytes:?}"
            );
        }
        if let Some(dataset) =
            (round % 8 == 0).then(|| open_bytes(&bytes, &Reading::default()).ok()).flatten()
        {
            assert!(
                !dataset.train().unwrap().is_empty() && !dataset.test().unwrap().is_empty(),
                "{bytes:?}"
            );
        }
    }
}

#[test]
fn a_window_that_contradicts_the_models_shape_is_refused() {
    for window in [1, 3] {
        let mut model = Schema::numbered(Shape::unnamed(2, window), 2);
        model.reading.window = Some(2);
        assert_refused(parse_inputs(&b"1,2\n".repeat(6), &model), "windows of 2 rows, but");
    }
}
