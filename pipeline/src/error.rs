//! Why a job that spans the stages could not be done.

use std::path::PathBuf;

use mulshift_hardware::Rounding;

use crate::{allowance::BudgetError, output::OutputError};

/// The error of whichever stage failed, or of the way in which stages were combined.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The data cannot be read.
    #[error(transparent)]
    Data(#[from] mulshift_data::Error),
    /// The model is invalid, or cannot be quantized.
    #[error(transparent)]
    Quantize(#[from] mulshift_quantize::Error),
    /// Training failed.
    #[error(transparent)]
    Train(#[from] mulshift_train::Error),
    /// The model cannot be compiled for a target.
    #[error(transparent)]
    Export(#[from] mulshift_export::ExportError),
    /// The firmware could not be run.
    #[error(transparent)]
    Deploy(#[from] mulshift_deploy::Error),
    /// No network fits the budget.
    #[error(transparent)]
    Budget(#[from] BudgetError),
    /// An output could not be written.
    #[error(transparent)]
    Output(#[from] OutputError),
    /// Two targets, given by name, round differently.
    #[error(
        "target {} rounds {} and target {} rounds {}, so one model cannot serve both; run them separately",
        .0[0].0, .0[0].1, .0[1].0, .0[1].1
    )]
    Roundings([(String, Rounding); 2]),
    /// A checkpoint cannot be resumed.
    #[error("cannot resume from {}: {cause}", path.display())]
    Resume {
        /// The checkpoint.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}
