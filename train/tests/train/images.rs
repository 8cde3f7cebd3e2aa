//! The default recipe on real images.

use std::path::Path;

use mulshift_data::{Dataset, Reading};
use mulshift_hardware::Rounding;
use mulshift_train::{DEFAULT_HIDDEN, Options};

use crate::fixtures::{Data, finished};

fn open(folder: Option<&Path>) -> Data {
    let dataset = Dataset::open(folder, None, &Reading::default()).unwrap();
    let (train, test) = (dataset.train().unwrap().clone(), dataset.test().unwrap().clone());
    Data { schema: dataset.schema().clone(), train, test }
}

#[test]
fn mnist_reaches_98_6_percent_in_int8_and_stays_level_with_float() {
    let data = open(None);
    let (mut int8, mut float) = (0.0, 0.0);
    for seed in 0..3 {
        let train = |qat| {
            finished(data.trainer(&DEFAULT_HIDDEN, Options { seed, qat, ..Options::default() }))
        };
        let accuracy = data.int8_accuracy(&train(true), Rounding::HalfUp);
        assert!(accuracy >= 0.986, "seed {seed}: {accuracy}");
        int8 += accuracy / 3.0;
        float += train(false).accuracy(&data.test) / 3.0;
    }
    assert!((int8 - float).abs() <= 0.0015, "int8 {int8}, float {float}");
}

#[test]
#[ignore = "needs Fashion-MNIST in MULSHIFT_FASHION_MNIST"]
fn fashion_mnist_is_not_warped_and_reaches_88_5_percent() {
    let folder = std::env::var_os("MULSHIFT_FASHION_MNIST").expect("MULSHIFT_FASHION_MNIST is set");
    let data = open(Some(folder.as_ref()));
    let trainer = data.trainer(&DEFAULT_HIDDEN, Options::default());
    assert_eq!(trainer.recipe().warp, None);
    let accuracy = data.int8_accuracy(&finished(trainer), Rounding::HalfUp);
    assert!(accuracy >= 0.885, "{accuracy}");
}
