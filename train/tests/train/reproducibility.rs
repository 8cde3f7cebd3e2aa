//! One seed gives one model, whatever the threads and the interruptions.

use mulshift_hardware::Rounding;
use mulshift_train::{Error, Options, Start, Trainer};

use crate::fixtures::{Data, epochs, finished};

fn bytes(trainer: Trainer) -> Vec<u8> {
    finished(trainer).to_bytes().unwrap()
}

#[test]
fn the_thread_count_never_changes_the_bytes_and_the_seed_does() {
    let data = Data::bars(1500);
    // The wide network is large enough for batches and layers to be shared out.
    for (hidden, qat) in [(&[24, 16], true), (&[640, 400], true), (&[640, 400], false)] {
        let run = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let options = Options { seed, qat, batch_size: Some(200), ..epochs(2) };
            pool.install(|| bytes(data.trainer(hidden, options)))
        };
        let single = run(1, 0);
        assert!(single == run(2, 0) && single == run(5, 0), "{hidden:?}");
        assert!(single != run(1, 1));
    }
}

#[test]
fn a_run_resumes_from_any_epoch_to_the_same_bytes() {
    let (images, table) = (Data::bars(400), Data::clouds(&[300, 40], &[1.0; 5], 0.5));
    let trained = finished(table.trainer(&[20], epochs(2)));
    let cases = [
        (&images, Start::New(images.network(&[20, 9])), epochs(4)),
        (&images, Start::New(images.network(&[20])), Options { qat: false, ..epochs(4) }),
        (&table, Start::From(trained.into()), epochs(4)),
    ];
    for (data, start, options) in cases {
        let mut whole = data.trainer_from(start.clone(), options);
        let mut checkpoints = vec![whole.checkpoint().unwrap()];
        while !whole.is_finished() {
            whole.run_epoch().unwrap();
            checkpoints.push(whole.checkpoint().unwrap());
        }
        let expected = bytes(whole);
        for (epoch, checkpoint) in checkpoints.iter().enumerate() {
            let mut resumed = data.trainer_from(start.clone(), options);
            resumed.resume(checkpoint).unwrap();
            assert_eq!(resumed.history().len(), epoch);
            assert!(bytes(resumed) == expected, "resumed after epoch {epoch}");
        }
    }
}

#[test]
fn a_checkpoint_of_another_run_is_refused_with_the_difference() {
    let data = Data::bars(200);
    let mut trainer = data.trainer(&[8], epochs(3));
    trainer.run_epoch().unwrap();
    let checkpoint = trainer.checkpoint().unwrap();

    let mut relabelled = Data::bars(200);
    relabelled.train.labels.swap(0, 1);
    let start = Start::New(data.network(&[8]));
    let others = [
        (data.trainer(&[8], epochs(4)), "4 epochs"),
        (data.trainer(&[8], Options { seed: 9, ..epochs(3) }), "seed 9"),
        (data.trainer(&[9], epochs(3)), "network"),
        (relabelled.trainer(&[8], epochs(3)), "data"),
        (
            Trainer::new(start, &data.schema, &data.train, &epochs(3), Rounding::Floor).unwrap(),
            "floor",
        ),
    ];
    for (mut other, difference) in others {
        let error = other.resume(&checkpoint).unwrap_err();
        assert!(
            matches!(error, Error::OtherRun(_)) && error.to_string().contains(difference),
            "{error}"
        );
    }
    let mut same = data.trainer(&[8], epochs(3));
    assert!(same.resume(&bytes(trainer)).unwrap_err().to_string().contains("finished"));
    assert!(matches!(same.resume(&checkpoint[..checkpoint.len() - 1]), Err(Error::Model(_))));
}
