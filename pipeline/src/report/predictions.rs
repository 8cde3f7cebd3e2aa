//! The report's pictures of the model's answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{GrayImage, ImageFormat, imageops};
use mulshift_data::{Features, MNIST_CREDIT, Origin, Samples, Schema, Shape};
use mulshift_quantize::{Evaluation, classify};
use ndarray::ArrayView2;
use serde_json::{Value, json};

/// With more classes, the matrix gives way to each class's recall and commonest mistake.
const MATRIX_CLASSES: usize = 30;
const PICTURES: usize = 60;
const PICTURE_EDGE: u32 = 96;
const ROWS: usize = 20;
const COLUMNS: usize = 12;

pub(super) fn confusion(evaluation: &Evaluation, labels: &[String]) -> Value {
    let is_matrix = labels.len() <= MATRIX_CLASSES;
    let rows = evaluation.confusion.iter().enumerate().map(|(class, counts)| {
        let mistakes = counts
            .iter()
            .zip(labels)
            .enumerate()
            .filter(|&(other, (&n, _))| other != class && n > 0);
        json!({
            "label": labels[class],
            "samples": counts.iter().sum::<usize>(),
            "recall": evaluation.recall[class],
            "counts": if is_matrix { counts.as_slice() } else { &[] },
            "taken_for": mistakes.map(|(_, pair)| pair).max(),
        })
    });
    json!({ "is_matrix": is_matrix, "rows": rows.collect::<Vec<_>>() })
}

/// The misclassified samples of which the model was surest.
pub(super) fn mistakes(schema: &Schema, samples: &Samples, outputs: ArrayView2<i8>) -> Value {
    let classes = classify(outputs);
    let truth = |sample: usize| samples.labels[sample] as usize;
    let mut wrong: Vec<_> =
        (0..samples.len()).filter(|&sample| classes[sample] != truth(sample)).collect();
    let output = |sample, class| i32::from(outputs[(sample, class)]);
    wrong.sort_by_key(|&sample| output(sample, truth(sample)) - output(sample, classes[sample]));

    let describe = |&sample: &usize| {
        let shown = match (&samples.features, &schema.shape) {
            (Features::Pixels(pixels), &Shape::Image { height, width }) => {
                json!(png(pixels.row(sample).to_vec(), width, height))
            }
            (Features::Values(values), _) => {
                values.row(sample).iter().take(COLUMNS).map(f32::to_string).collect()
            }
            _ => Value::Null,
        };
        let (label, prediction) =
            (&schema.classes[truth(sample)], &schema.classes[classes[sample]]);
        json!({ "sample": sample, "label": label, "prediction": prediction, "shown": shown })
    };
    let columns = match &schema.shape {
        Shape::Image { .. } => None,
        Shape::Table { columns, window } => {
            Some(Vec::from_iter(columns.iter().cycle().take(COLUMNS.min(columns.len() * window))))
        }
    };
    let listed = wrong.iter().take(if columns.is_some() { ROWS } else { PICTURES });
    json!({
        "count": wrong.len(),
        "columns": columns,
        "cut": schema.shape.values() > COLUMNS,
        "samples": listed.map(describe).collect::<Vec<_>>(),
    })
}

pub(super) fn credit(schema: &Schema) -> Option<&'static str> {
    (schema.origin == Origin::BuiltIn).then_some(MNIST_CREDIT)
}

fn png(pixels: Vec<u8>, width: usize, height: usize) -> String {
    let mut picture =
        GrayImage::from_raw(width as u32, height as u32, pixels).expect("a sample has its shape");
    let shrink = picture.width().max(picture.height()).div_ceil(PICTURE_EDGE);
    if shrink > 1 {
        picture = imageops::thumbnail(
            &picture,
            picture.width().div_ceil(shrink),
            picture.height().div_ceil(shrink),
        );
    }
    let mut file = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut file, ImageFormat::Png).expect("memory takes any picture");
    BASE64_STANDARD.encode(file.into_inner())
}
