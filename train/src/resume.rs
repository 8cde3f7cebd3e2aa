//! The state that an unfinished run keeps in its checkpoint.

use mulshift_data::{Features, Samples};
use mulshift_quantize::{Arithmetic, FloatModel, Resume};

use crate::error::Error;
use crate::mlp::Mlp;
use crate::recipe::Recipe;
use crate::simd::Aligned;

/// Everything that decides a run's result. A checkpoint resumes only the run that wrote it.
pub struct Identity([(&'static str, String); 5]);

impl Identity {
    pub fn new(
        start: &FloatModel,
        samples: &Samples,
        recipe: &Recipe,
        arithmetic: Arithmetic,
    ) -> Self {
        let mut network = crc32fast::Hasher::new();
        network
            .update(format!("{:?}", (&start.conversion, &start.schema, start.sizes())).as_bytes());
        for layer in &start.layers {
            layer
                .weights
                .iter()
                .chain(&layer.bias)
                .for_each(|it| network.update(&it.to_le_bytes()));
        }
        let mut data = crc32fast::Hasher::new();
        data.update(bytemuck::cast_slice(&samples.labels));
        data.update(match &samples.features {
            Features::Pixels(pixels) => pixels.as_slice().unwrap_or_default(),
            Features::Values(values) => bytemuck::cast_slice(values.as_slice().unwrap_or_default()),
        });
        let Arithmetic { rounding, multiplier_bits } = arithmetic;
        let parts = [
            ("data", format!("{} samples with checksum {:08x}", samples.len(), data.finalize())),
            ("recipe", recipe.to_string()),
            ("start", format!("a network with checksum {:08x}", network.finalize())),
            ("target", format!("{rounding} rounding with a {multiplier_bits}-bit multiplier")),
            ("settings", format!("{recipe:?}")),
        ];
        Self(parts)
    }

    /// The state of this run, whose network is now `mlp`.
    pub fn save(self, mlp: &mut Mlp) -> Resume {
        let tensors = moments(mlp).map(|(name, values)| (name, values.to_vec())).collect();
        Resume { tensors, metadata: self.0.map(|(name, value)| (name.to_owned(), value)).into() }
    }

    /// Refuses a state that another run saved.
    pub fn check(&self, saved: &Resume) -> Result<(), Error> {
        for (name, ours) in &self.0 {
            let difference = match saved.metadata.get(*name) {
                Some(theirs) if theirs == ours => continue,
                Some(theirs) => {
                    format!("differs in its {name}: it has {theirs}, and this run has {ours}")
                }
                None => "is a finished model, with no training left to do".to_owned(),
            };
            return Err(Error::OtherRun(difference));
        }
        Ok(())
    }
}

/// Gives `mlp` the optimizer's state.
pub fn restore(mlp: &mut Mlp, saved: &Resume) -> Result<(), Error> {
    for (name, values) in moments(mlp) {
        let saved = saved.tensors.get(&name).filter(|saved| saved.len() == values.len());
        values.copy_from_slice(saved.ok_or_else(|| Error::OtherRun(format!("lacks {name}")))?);
    }
    Ok(())
}

fn moments(mlp: &mut Mlp) -> impl Iterator<Item = (String, &mut Aligned<f32>)> {
    mlp.layers.iter_mut().enumerate().flat_map(|(index, layer)| {
        let (weights, bias) = (&mut layer.weight_moments, &mut layer.bias_moments);
        let parts = [
            ("weight.mean", &mut weights.mean),
            ("weight.square", &mut weights.square),
            ("bias.mean", &mut bias.mean),
            ("bias.square", &mut bias.square),
        ];
        parts.map(|(name, values)| (format!("{index}.{name}"), values))
    })
}
