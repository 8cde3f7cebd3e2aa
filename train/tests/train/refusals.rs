//! What cannot be trained gets an error, and never a model.

use mulshift_hardware::Rounding;
use mulshift_train::{Error, Options, Recipe, Start, Trainer};

use crate::fixtures::{Data, epochs, finished};

#[test]
fn a_loss_that_is_not_finite_leaves_no_model() {
    let data = Data::bars(300);
    for qat in [true, false] {
        let sane = *data.trainer(&[16, 16], Options { qat, ..epochs(3) }).recipe();
        let (start, recipe) =
            (Start::New(data.network(&[16, 16])), Recipe { learning_rate: 1e30, ..sane });
        let mut trainer =
            Trainer::with_recipe(start, &data.schema, &data.train, recipe, Rounding::HalfUp)
                .unwrap();
        assert!(matches!(trainer.finish(), Err(Error::Diverged { epoch: 1 })));
        assert!(matches!(trainer.model(), Err(Error::Diverged { .. })));
        assert!(trainer.checkpoint().is_err() && trainer.run_epoch().is_err());
    }
}

#[test]
fn impossible_runs_are_refused_with_the_cause() {
    let (data, other) = (Data::bars(100), Data::clouds(&[20, 20], &[1.0; 3], 0.5));
    let refusal = |start, samples, options: Options| {
        let result = Trainer::new(start, &data.schema, samples, &options, Rounding::HalfUp);
        result.err().expect("a refusal").to_string()
    };
    let new = |hidden: &[usize]| Start::New(data.network(hidden));
    let foreign = Start::From(finished(other.trainer(&[4], epochs(1))).into());
    let (none, mut mislabelled) = (data.train.head(0), data.train.clone());
    mislabelled.labels[3] = 5;
    let refusals = [
        (refusal(new(&[8]), &data.train, epochs(0)), "0 epochs"),
        (
            refusal(new(&[8]), &data.train, Options { batch_size: Some(0), ..epochs(1) }),
            "batch size",
        ),
        (refusal(new(&[8, 0]), &data.train, epochs(1)), "not 0"),
        (refusal(new(&[usize::MAX, 2]), &data.train, epochs(1)), "wide"),
        (refusal(new(&[16_000; 3]), &data.train, epochs(1)), "parameters"),
        (refusal(new(&[4; 99]), &data.train, epochs(1)), "100 layers"),
        (refusal(new(&[8]), &none, epochs(1)), "no samples"),
        (refusal(new(&[8]), &mislabelled, epochs(1)), "5 classes"),
        (refusal(new(&[8]), &other.train, epochs(1)), "18×21 images"),
        (refusal(foreign, &data.train, epochs(1)), "18×21 images"),
    ];
    for (message, cause) in refusals {
        assert!(message.contains(cause), "{message:?} does not mention {cause:?}");
    }
}

#[test]
fn awkward_sizes_train() {
    let data = Data::clouds(&[9, 8], &[1.0], 0.1);
    for (hidden, batch_size) in [(&[][..], 1), (&[1], 3), (&[15, 16, 17], 5), (&[65], 1_000_000)] {
        let model =
            finished(data.trainer(hidden, Options { batch_size: Some(batch_size), ..epochs(30) }));
        assert_eq!(model.sizes(), [&[1], hidden, &[2]].concat());
        assert!(model.history[29].loss < model.history[0].loss, "{hidden:?}");
    }
}
