//! The proportions of a network's layers, and the widest network that has them and fits.

use mulshift_export::Tile;
use mulshift_quantize::{Conversion, TileMask};
use mulshift_train::Network;

use super::pricer::Pricer;
use crate::{Error, allowance::Price};

/// Widths are multiples of this.
const STEP: usize = 4;

/// The proportions of a network.
pub struct Design {
    /// Each hidden layer's width, as a share of the first one's.
    widths: &'static [f32],
    /// The share of the inputs that each of the first layer's neurons sees.
    band: f32,
}

impl Design {
    /// Every design. The first suits most budgets, and is used to choose the inputs.
    pub const ALL: [Self; 10] = [
        Self { widths: &[1.0, 0.45, 0.3], band: 0.5 },
        Self { widths: &[1.0, 0.3, 0.2], band: 0.3 },
        Self { widths: &[1.0, 0.45, 0.3, 0.2], band: 0.4 },
        Self { widths: &[1.0, 0.5], band: 0.5 },
        Self { widths: &[1.0, 0.25], band: 0.3 },
        Self { widths: &[1.0, 0.25], band: 0.5 },
        Self { widths: &[1.0, 0.75, 0.5], band: 1.0 },
        Self { widths: &[1.0, 0.6], band: 1.0 },
        Self { widths: &[1.0], band: 1.0 },
        Self { widths: &[], band: 1.0 },
    ];

    /// The widest network of this design that fits, if any does, with no layer wider than `limit`.
    pub fn widest(
        &self,
        conversion: &Conversion,
        limit: usize,
        pricer: &Pricer,
    ) -> Result<Option<(Network, Price)>, Error> {
        let priced = |steps: &[usize]| {
            let network = self.network(conversion, steps, pricer.tile);
            Ok(pricer.if_it_fits(&network)?.map(|price| (network, price)))
        };
        let scaled = |first: usize| -> Vec<_> {
            self.widths.iter().map(|share| (share * first as f32).ceil() as usize).collect()
        };
        let Some(mut best) = priced(&scaled(1))? else { return Ok(None) };
        let mut steps = scaled(grow(&mut best, 1, limit / STEP, |first| priced(&scaled(first)))?);

        // Hardware pays by the tile, so what is left may still widen single layers.
        for layer in 0..steps.len() {
            let most = if layer == 0 { limit / STEP } else { steps[layer - 1] };
            let with = |width| priced(&[&steps[..layer], &[width], &steps[layer + 1..]].concat());
            steps[layer] = grow(&mut best, steps[layer], most, with)?;
        }
        Ok(Some(best))
    }

    fn network(&self, conversion: &Conversion, steps: &[usize], tile: Tile) -> Network {
        let hidden: Vec<_> = steps.iter().map(|steps| steps * STEP).collect();
        // Only an image's neighbouring inputs are known to belong together.
        let first = hidden.first().filter(|_| matches!(conversion, Conversion::Pixels { .. }));
        let mask = first.and_then(|&width| banded((conversion.inputs(), width), tile, self.band));
        Network { conversion: conversion.clone(), hidden, masks: Vec::from_iter(mask.map(Some)) }
    }
}

/// Bisects for the largest size up to `most` that `attempt` accepts, starting from one that it is
/// known to accept. Keeps that size's result in `best`.
fn grow<T>(
    best: &mut T,
    mut fits: usize,
    most: usize,
    attempt: impl Fn(usize) -> Result<Option<T>, Error>,
) -> Result<usize, Error> {
    let mut too_large = most + 1;
    while fits + 1 < too_large {
        let middle = fits.midpoint(too_large);
        match attempt(middle)? {
            Some(result) => (*best, fits) = (result, middle),
            None => too_large = middle,
        }
    }
    Ok(fits)
}

/// A mask under which each column of tiles sees one band of the inputs, a `share` of them high.
///
/// The bands slide from the top of the image to its bottom, and are widened until they cover it.
fn banded(dim: (usize, usize), tile: Tile, share: f32) -> Option<TileMask> {
    let (down, across) = (dim.0.div_ceil(tile.rows), dim.1.div_ceil(tile.columns));
    let height = ((share * down as f32).round() as usize).max(down.div_ceil(across));
    if height >= down {
        return None;
    }
    let top = |column: usize| (column * (down - height) + (across - 1) / 2) / (across - 1);
    let keeps = |index: usize| {
        (top(index % across)..top(index % across) + height).contains(&(index / across))
    };
    Some(TileMask {
        rows: tile.rows,
        columns: tile.columns,
        kept: (0..down * across).map(keeps).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_leave_no_input_unseen_and_no_neuron_blind() {
        for (down, across) in (1..30).flat_map(|down| (1..12).map(move |across| (down, across))) {
            let tile = Tile { rows: 8, columns: 4 };
            let Some(mask) = banded((down * 8 - 3, across * 4), tile, 0.3) else {
                assert!(down == 1 || across == 1);
                continue;
            };
            assert!(mask.kept.contains(&false));
            assert!(mask.kept.chunks(across).all(|row| row.contains(&true)), "{down}×{across}");
            assert!(
                (0..across)
                    .all(|column| mask.kept[column..].iter().step_by(across).any(|&kept| kept))
            );
        }
    }
}
