use md5::{Digest, Md5};
use mulshift_data::{Dataset, Shape, preview};

use crate::*;

#[test]
fn mnist_has_the_published_sums_and_reads_back_as_another_reader_sees_it() {
    let (built_in, folder) = (mnist(), Folder::new());
    let (train, test) = (built_in.train().unwrap(), built_in.test().unwrap());
    let images = |samples: &Samples| idx(&[samples.len(), 28, 28], pixels(samples));
    let labels =
        |samples: &Samples| samples.labels.iter().map(|&label| label as u8).collect::<Vec<_>>();
    for (name, bytes, sum) in [
        ("train-images-idx3-ubyte", images(train), "6bbc9ace898e44ae57da46a324031adb"),
        (
            "train-labels-idx1-ubyte",
            idx(&[60_000], &labels(train)),
            "a25bea736e30d166cdddb491f175f624",
        ),
        ("t10k-images-idx3-ubyte", images(test), "2646ac647ad5339dbf082846283269ea"),
        (
            "t10k-labels-idx1-ubyte",
            idx(&[10_000], &labels(test)),
            "27ae3e4e09519cfbb04c329615203637",
        ),
    ] {
        assert_eq!(
            Md5::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            sum,
            "{name}"
        );
        folder.write(name, bytes);
    }

    let oracle = ::mnist::MnistBuilder::new().base_path(folder.path().to_str().unwrap()).finalize();
    let read = open(folder.path()).unwrap();
    assert!(
        pixels(read.train().unwrap()) == oracle.trn_img
            && pixels(read.test().unwrap()) == oracle.tst_img
    );
    assert!(
        labels(read.train().unwrap()) == oracle.trn_lbl
            && labels(read.test().unwrap()) == oracle.tst_lbl
    );
    assert_eq!(read.schema().framing, built_in.schema().framing);
    assert_noted(&built_in, "LeCun");
}

#[test]
fn mnist_saved_as_rows_is_a_table_that_an_image_model_can_still_take() {
    let mnist = mnist();
    let digits = mnist.test().unwrap().head(200);
    let row = |(label, image): (&u32, &[u8])| {
        image.iter().fold(label.to_string(), |row, p| format!("{row},{p}")) + "\n"
    };
    let folder = Folder::new();
    let path = folder.write(
        "digits.csv",
        digits.labels.iter().zip(pixels(&digits).chunks(784)).map(row).collect::<String>(),
    );
    let table = open(&path).unwrap();
    assert!(matches!(table.schema().shape, Shape::Table { .. }));
    assert_eq!(
        (table.schema().shape.values(), &table.schema().classes),
        (784, &mnist.schema().classes)
    );
    assert!(
        *Dataset::open_for(mnist.schema(), Some(&path), None).unwrap().test().unwrap() == digits
    );
}

#[test]
fn a_preview_draws_the_image() {
    let image = Features::Pixels(ndarray::array![[255, 0, 0, 128]]);
    assert_eq!(preview(&image, 0, &Shape::Image { height: 2, width: 2 }), "@@\n  ++\n");
}

#[test]
#[ignore = "needs Fashion-MNIST in MULSHIFT_FASHION_MNIST"]
fn fashion_mnist_is_read_and_not_mistaken_for_the_built_in_data() {
    let fashion = open(std::env::var("MULSHIFT_FASHION_MNIST").unwrap().as_ref()).unwrap();
    assert_eq!(fashion.train().unwrap().class_counts(10), [6000; 10]);
    assert_eq!(fashion.test().unwrap().labels[..3], [9, 2, 1]);
    assert_refused(Dataset::open_for(fashion.schema(), None, None), "--data");
}
