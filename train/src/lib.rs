//! Quantization-aware training of dense classifiers, in candle.
//!
//! A [`Trainer`] takes a [`Start`], which is a [`Network`] or a model to fine-tune, and the user's
//! [`Options`], from which it decides a [`Recipe`] that suits the data. The caller steps it epoch by
//! epoch. Its forward pass is the target's integer arithmetic, so the accuracy that it reports is
//! the integer model's.
//!
//! ```
//! use mulshift_data::{Features, Samples, Schema, Shape};
//! use mulshift_hardware::Rounding;
//! use mulshift_quantize::Conversion;
//! use mulshift_train::{Network, Options, Start, Trainer};
//! use ndarray::Array2;
//!
//! // Is it warmer than 20 degrees?
//! let degrees = Array2::from_shape_fn((40, 1), |(row, _)| row as f32);
//! let labels = degrees.iter().map(|&degrees| u32::from(degrees > 20.0)).collect();
//! let samples = Samples { features: Features::Values(degrees), labels };
//! let schema = Schema::numbered(Shape::Table { columns: vec!["degrees".into()], window: 1 }, 2);
//!
//! let start = Start::New(Network::dense(Conversion::fit(&samples, &schema.shape), &[16]));
//! let mut trainer = Trainer::new(start, &schema, &samples, &Options::default(), Rounding::HalfUp)?;
//! while !trainer.is_finished() {
//!     println!("loss {}", trainer.run_epoch()?.loss);
//! }
//! assert!(trainer.accuracy(&samples)?.qat > Some(0.9));
//! let safetensors = trainer.model()?.to_bytes()?;
//! # Ok::<(), mulshift_train::Error>(())
//! ```

mod adam;
mod batches;
mod dense;
mod error;
mod layer;
mod loss;
mod mlp;
mod network;
mod random;
mod recipe;
mod resume;
mod simd;
mod storage;
mod strokes;
mod trainer;
mod warp;

pub use error::Error;
pub use network::{DEFAULT_HIDDEN, Network, Start};
pub use recipe::{Effort, Options, Recipe};
pub use trainer::{Accuracy, Trainer};
pub use warp::Warp;
