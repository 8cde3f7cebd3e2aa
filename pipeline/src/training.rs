//! Training for targets: the fit is checked first, and an interrupted run can resume.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use mulshift_data::{Dataset, Schema};
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::{
    Arithmetic, FloatModel, Model, Quantized, quantize,
    synthetic::{self, Style},
};
use mulshift_train::{Start, Trainer};

use crate::{Error, output::write_file};

/// Time between checkpoints: the most work that an interruption loses, beyond one epoch.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// The arithmetic that all `targets` can do. They must round alike, since one model serves them all.
pub fn common_arithmetic(targets: &[Target]) -> Result<Arithmetic, Error> {
    if let Some([a, b]) = targets.array_windows().find(|[a, b]| a.rounding != b.rounding) {
        return Err(Error::Roundings([a, b].map(|target| (target.name.clone(), target.rounding))));
    }
    let narrowest = targets.iter().min_by_key(|target| target.max_multiplier());
    Ok(narrowest.map_or(Rounding::default().into(), Arithmetic::from))
}

/// A model of the shape that training will give, with arbitrary weights. It takes as much memory
/// and as many cycles as the trained one can.
pub fn stand_in(start: &Start, schema: &Schema, arithmetic: Arithmetic) -> Result<Model, Error> {
    let (conversion, hidden, masks): (_, Vec<_>, _) = match start {
        Start::New(network) => (&network.conversion, network.hidden.clone(), network.masks.clone()),
        Start::From(model) => {
            let masks = model.layers.iter().map(|layer| layer.mask.clone()).collect();
            (&model.conversion, model.sizes()[1..model.layers.len()].into(), masks)
        }
    };
    let dense = synthetic::model_for(
        schema.clone(),
        conversion.clone(),
        &hidden,
        Style::Random,
        arithmetic,
        0,
    )?;
    Ok(dense.with_layers(|layers| {
        for (layer, mask) in layers.iter_mut().zip(masks) {
            let outputs = layer.outputs();
            for (index, weight) in layer.weights.indexed_iter_mut() {
                *weight *= i8::from(mask.as_ref().is_none_or(|mask| mask.keeps(index, outputs)));
            }
            layer.mask = mask;
        }
    })?)
}

/// Quantizes, reading the training split only if some range must be measured on it.
pub fn to_integers(
    float: &FloatModel,
    dataset: &Dataset,
    arithmetic: Arithmetic,
) -> Result<Quantized, Error> {
    let calibration = float.needs_calibration().then(|| dataset.train()).transpose()?;
    Ok(quantize(float, calibration, arithmetic)?)
}

/// The model's program for each target, unless one of them cannot hold it.
pub fn compile_for(
    model: &Model,
    targets: &[Target],
    options: &Options,
) -> Result<Vec<Program>, Error> {
    targets.iter().map(|target| Ok(compile(model, target, options)?)).collect()
}

/// The file that lets an unfinished training carry on.
#[derive(Clone, Debug)]
pub struct Checkpoint(PathBuf);

impl Checkpoint {
    /// The checkpoint of a training whose result goes to `output`, which it never touches.
    pub fn beside(output: &Path) -> Self {
        Self(output.with_added_extension("resume"))
    }

    /// Where it is kept.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Brings `trainer` to where the checkpoint was made, and tells whether there was one.
    pub fn restore(&self, trainer: &mut Trainer) -> Result<bool, Error> {
        let refuse = |cause: String| Error::Resume { path: self.0.clone(), cause };
        match fs::read(&self.0) {
            Ok(bytes) => {
                trainer.resume(&bytes).map(|()| true).map_err(|error| refuse(error.to_string()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(refuse(error.to_string())),
        }
    }

    /// Runs the remaining epochs, calling `progress` after each and saving now and then.
    pub fn train(
        &self,
        trainer: &mut Trainer,
        mut progress: impl FnMut(&Trainer),
    ) -> Result<(), Error> {
        let mut saved = Instant::now();
        while !trainer.is_finished() {
            trainer.run_epoch()?;
            progress(trainer);
            if saved.elapsed() >= CHECKPOINT_INTERVAL && !trainer.is_finished() {
                write_file(&self.0, &trainer.checkpoint()?)?;
                saved = Instant::now();
            }
        }
        Ok(())
    }

    /// Removes it, once the result is safely written. A short training never made one.
    pub fn discard(self) {
        let _ = fs::remove_file(self.0);
    }
}
