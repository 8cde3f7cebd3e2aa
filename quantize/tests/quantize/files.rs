//! Model files and checkpoints: round trips, damage and compatibility.

use std::fs;

use mulshift_data::{Schema, Shape};
use mulshift_hardware::{Requantize, Rounding};
use mulshift_quantize::{
    AnyModel, Conversion, Epoch, FloatLayer, FloatModel, Layer, Model, TileMask,
};
use ndarray::array;

use crate::{assert_refused, fixture, table_schema};

/// What `version-1/model.q8` holds.
fn model() -> Model {
    let first = Layer {
        weights: array![[-128, 127, 3], [4, -5, 6], [0, 0, 9], [0, 0, -1]],
        bias: array![100_000, -7, 0],
        requantize: Requantize { mul: 40_961, shift: 23, relu: true },
        mask: Some(TileMask { rows: 2, columns: 2, kept: vec![true, true, false, true] }),
    };
    let second = Layer {
        weights: array![[1, -2], [3, -4], [5, -6]],
        bias: array![8, -9],
        requantize: Requantize { mul: 3, shift: 4, relu: false },
        mask: None,
    };
    let schema = Schema::new(Shape::Image { height: 4, width: 8 }, vec!["cat".into(), "狗".into()]);
    let conversion = Conversion::Pixels { height: 4, width: 8, pool: 2, kept: Some(vec![1]) };
    Model::new(schema, conversion, Rounding::HalfEven, vec![first, second]).unwrap()
}

/// What `version-1/checkpoint.safetensors` holds.
fn checkpoint() -> FloatModel {
    let mut first =
        FloatLayer::new(array![[0.1, -0.2, 0.0], [0.4, 0.5, 0.0]], array![1.0, 2.0, 3.0], true);
    first.output_range = Some(6.1);
    first.mask = Some(TileMask { rows: 2, columns: 2, kept: vec![true, false] });
    let second =
        FloatLayer::new(array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], array![0.0, -1.0], false);
    let conversion = Conversion::Table { offset: vec![0.3, -1e7], scale: vec![1e-3, 0.0] };
    let mut model =
        FloatModel::new(table_schema(2, 2), conversion, Rounding::Floor, vec![first, second]);
    model.history.push(Epoch { loss: 0.7, accuracy: 0.6, quantized: true });
    model.resume.tensors.insert("moments".into(), vec![1e-30, 2.0]);
    model.resume.metadata.extend([("a".into(), "1".into()), ("b".into(), "2".into())]);
    model
}

fn both_files() -> [Vec<u8>; 2] {
    [model().to_bytes(), checkpoint().to_bytes().unwrap()]
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

/// A model file whose header vouches for `body`.
fn sealed(body: &[u8]) -> Vec<u8> {
    let fields = [1, body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes);
    [b"MULSHIFT", fields.as_flattened(), body].concat()
}

#[test]
fn files_round_trip_to_the_same_bytes() {
    let [integer, float] = both_files();
    assert!(matches!(AnyModel::from_bytes(&integer), Ok(AnyModel::Integer(it)) if it == model()));
    assert!(
        matches!(AnyModel::from_bytes(&float), Ok(AnyModel::Checkpoint(it)) if it == checkpoint())
    );
    assert_eq!(both_files(), [integer, float]);
}

#[test]
fn version_1_files_still_open() {
    let path = fixture("version-1/model.q8");
    let loaded = Model::load(&path).unwrap();
    assert_eq!(loaded, model());
    // Firmware in the field carries this hash.
    assert_eq!(loaded.hash().to_le_bytes(), fs::read(path).unwrap()[16..20]);
    assert_eq!(
        FloatModel::load(fixture("version-1/checkpoint.safetensors")).unwrap(),
        checkpoint()
    );
}

#[test]
fn a_checkpoint_is_laid_out_as_pytorch_expects() {
    let bytes = checkpoint().to_bytes().unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let weight = tensors.tensor("2.weight").unwrap();
    assert_eq!(weight.shape(), [2, 3]);
    assert_eq!(
        weight.data(),
        [1_f32, 3.0, 5.0, 2.0, 4.0, 6.0].map(f32::to_le_bytes).as_flattened()
    );
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for bytes in both_files() {
        for length in 9..bytes.len() {
            assert_refused(AnyModel::from_bytes(&bytes[..length]), "cut off");
        }
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            // Only a change that JSON reads as the same number can go unnoticed.
            if let Ok(loaded) = AnyModel::from_bytes(&damaged) {
                assert!(
                    matches!(loaded, AnyModel::Checkpoint(it) if it == checkpoint()),
                    "bit {bit}"
                );
            }
        }
        assert_refused(AnyModel::from_bytes(&[&bytes[..], b"\n"].concat()), "corrupt");
    }
}

#[test]
fn damage_under_a_good_checksum_causes_no_panic() {
    let body = model().to_bytes().split_off(20);
    let refused = |&(at, value): &(usize, u8)| {
        let mut body = body.clone();
        body[at] = value;
        Model::from_bytes(&sealed(&body)).is_err()
    };
    let changes = (0..body.len()).flat_map(|at| [0, 1, 0x7f, 0xff].map(|value| (at, value)));
    assert!(changes.filter(refused).count() > body.len());
    assert_refused(
        Model::from_bytes(&sealed(&[&body[..], &[0]].concat())),
        "follow the last layer",
    );
}

#[test]
fn newer_versions_and_unknown_fields_are_refused() {
    let [mut integer, float] = both_files();
    let unknown = sealed(&replace(&integer[20..], "rounding", "channels"));
    assert_refused(Model::from_bytes(&unknown), "unknown field `channels`");
    integer[8] = 2;
    assert_refused(AnyModel::from_bytes(&integer), "model file has format version 2");
    let float = replace(&float, r#"version\":1"#, r#"version\":7"#);
    assert_refused(AnyModel::from_bytes(&float), "checkpoint has format version 7");
}

#[test]
fn missing_and_wrong_files_are_named() {
    let [integer, float] = both_files();
    assert_refused(Model::from_bytes(&float), "mulshift quantize");
    assert_refused(FloatModel::from_bytes(&integer), "an integer model");
    assert_refused(Model::load(fixture("absent.q8")), "absent.q8: cannot read it");
    assert_refused(Model::load(fixture("pytorch")), "a folder");
    assert_refused(Model::from_bytes(b""), "empty");
    assert_refused(Model::from_bytes(b"\n<!DOCTYPE html>"), "web page");
}
