//! Float model in, integer model out.
//!
//! A [`FloatModel`] comes from training or from an import. [`quantize`] turns it into a [`Model`],
//! whose arithmetic is all integers and cannot overflow. The [`Engine`] runs that model fast, and
//! [`mod@reference`] runs it slowly and obviously; the two agree on every value.
//!
//! ```
//! use mulshift_hardware::Rounding;
//! use mulshift_quantize::synthetic::{self, Style};
//! use mulshift_quantize::{Engine, Model, reference};
//!
//! let model = synthetic::model(&[20, 16, 4], Style::Random, Rounding::HalfUp, 7);
//! let model = Model::from_bytes(&model.to_bytes())?;
//!
//! let samples = synthetic::samples(&model, 5, 7);
//! let inputs = model.conversion().convert(&samples.features);
//! let outputs = Engine::new(&model).run(inputs.view());
//! assert_eq!(outputs, reference::run(&model, inputs.view()));
//! # Ok::<(), mulshift_quantize::Error>(())
//! ```

mod any_model;
mod calibration;
mod checkpoint;
mod conversion;
mod engine;
mod error;
mod evaluation;
mod file;
mod float;
mod import;
mod mask;
mod model;
mod model_file;
mod quantizer;
pub mod reference;
mod scales;
mod structure;
pub mod synthetic;
mod tensors;

pub use any_model::AnyModel;
pub use conversion::{Conversion, GROUP, INPUT_SCALE};
pub use engine::{Engine, Kernel};
pub use error::Error;
pub use evaluation::{Evaluation, LayerStatistics, accuracy, argmax, classify};
pub use float::{Epoch, FloatLayer, FloatModel, Resume};
pub use import::{Foreign, ImportOptions, Imported};
pub use mask::TileMask;
pub use model::{Layer, Model};
pub use quantizer::{Quantized, quantize};
pub use scales::{Arithmetic, Extent, Scales, largest_magnitude};
