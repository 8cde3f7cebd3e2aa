//! Seeded data sets, and shorthands for training on them.

use mulshift_data::{Features, Samples, Schema, Shape};
use mulshift_hardware::Rounding;
use mulshift_quantize::{Arithmetic, Conversion, Engine, FloatModel, accuracy, quantize};
use mulshift_train::{Network, Options, Start, Trainer};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub struct Data {
    pub schema: Schema,
    pub train: Samples,
    pub test: Samples,
}

impl Data {
    /// Holds a fifth of the samples out.
    pub fn new(shape: Shape, features: Features, labels: Vec<u32>) -> Self {
        let schema = Schema::numbered(shape, *labels.iter().max().unwrap() as usize + 1);
        let (train, test) = Samples { features, labels }.hold_out(0.2, 1);
        Self { schema, train, test }
    }

    pub fn table(values: Array2<f32>, labels: Vec<u32>) -> Self {
        let columns = (0..values.ncols()).map(|column| format!("x{column}")).collect();
        Self::new(Shape::Table { columns, window: 1 }, Features::Values(values), labels)
    }

    /// A cloud for each class, with as many rows as `counts` says. At a `spread` of 1 they overlap.
    pub fn clouds(counts: &[usize], units: &[f32], spread: f32) -> Self {
        let rng = &mut Pcg64Mcg::seed_from_u64(2);
        let centres = Array2::from_shape_simple_fn((counts.len(), units.len()), || {
            rng.random_range(-1.0..1.0)
        });
        let labels: Vec<u32> =
            (0..).zip(counts).flat_map(|(class, &count)| vec![class; count]).collect();
        let values = Array2::from_shape_fn((labels.len(), units.len()), |(row, column)| {
            let noise: f32 = (0..3).map(|_| rng.random_range(-spread..spread)).sum();
            (5.0 + centres[(labels[row] as usize, column)] + noise) * units[column]
        });
        Self::table(values, labels)
    }

    /// Noisy 18×21 images of a bar that leans one of five ways.
    pub fn bars(count: usize) -> Self {
        let (height, width) = (18, 21);
        let rng = &mut Pcg64Mcg::seed_from_u64(3);
        let labels: Vec<u32> = (0..count as u32).map(|sample| sample % 5).collect();
        let lean = |&label: &u32| (label as f32 * 0.6 + rng.random_range(-0.35..0.35)).sin_cos();
        let leans: Vec<_> = labels.iter().map(lean).collect();
        let pixels = Array2::from_shape_fn((count, height * width), |(sample, pixel)| {
            let (y, x) = ((pixel / width) as f32 - 8.5, (pixel % width) as f32 - 10.0);
            let on_bar = (x * leans[sample].0 - y * leans[sample].1).abs() < 2.0;
            if on_bar { rng.random_range(100..=255) } else { 0 }
        });
        Self::new(Shape::Image { height, width }, Features::Pixels(pixels), labels)
    }

    pub fn network(&self, hidden: &[usize]) -> Network {
        Network::dense(Conversion::fit(&self.train, &self.schema.shape), hidden)
    }

    pub fn trainer(&self, hidden: &[usize], options: Options) -> Trainer<'_> {
        self.trainer_from(Start::New(self.network(hidden)), options)
    }

    pub fn trainer_from(&self, start: Start, options: Options) -> Trainer<'_> {
        Trainer::new(start, &self.schema, &self.train, &options, Rounding::HalfUp).unwrap()
    }

    /// The integer model's accuracy on the held-out samples.
    pub fn int8_accuracy(&self, model: &FloatModel, arithmetic: impl Into<Arithmetic>) -> f64 {
        let model = quantize(model, Some(&self.train), arithmetic).unwrap().model;
        let inputs = model.conversion().convert(&self.test.features);
        accuracy(Engine::new(&model).run(inputs.view()).view(), &self.test.labels)
    }
}

pub fn epochs(epochs: usize) -> Options {
    Options { epochs: Some(epochs), ..Options::default() }
}

pub fn finished(mut trainer: Trainer) -> FloatModel {
    trainer.finish().unwrap();
    trainer.model().unwrap()
}
