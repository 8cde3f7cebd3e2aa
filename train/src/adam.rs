//! AdamW, fused into one pass over the parameters.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::simd::{Aligned, LANES};

const MEAN_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;

/// Floors that stand in for epsilon, and keep the moments of unused weights from becoming denormal.
const SMALLEST_MEAN: f32 = 1e-20;
const SMALLEST_SQUARE: f32 = 1e-18;

/// The moving averages of each parameter's gradient and of its square.
pub struct Moments {
    pub mean: Aligned<f32>,
    pub square: Aligned<f32>,
}

impl Moments {
    pub fn zeros(len: usize) -> Self {
        Self { mean: Aligned::zeros(len), square: Aligned::zeros(len) }
    }
}

/// One step of the optimizer.
#[derive(Clone, Copy)]
pub struct Step {
    /// The learning rate.
    pub rate: f32,
    /// The weight decay.
    pub decay: f32,
    /// Makes up for moments that started at zero.
    correction: f32,
}

impl Step {
    /// The step that follows `taken` others.
    pub fn new(taken: usize, rate: f32, decay: f32) -> Self {
        let filled = |decay: f32| 1.0 - decay.powf((taken + 1) as f32);
        Self { rate, decay, correction: filled(SQUARE_DECAY).sqrt() / filled(MEAN_DECAY) }
    }

    /// The same step at a multiple of its rate.
    pub fn scaled(self, factor: f32) -> Self {
        Self { rate: self.rate * factor, ..self }
    }

    /// The same step with no weight decay.
    pub fn without_decay(self) -> Self {
        Self { decay: 0.0, ..self }
    }

    /// Updates `values` and their moments. Returns the largest new magnitude, NaN being the largest.
    pub fn apply(
        self,
        level: Level,
        gradient: &[f32],
        values: &mut [f32],
        (mean, square): (&mut [f32], &mut [f32]),
    ) -> f32 {
        let (rate, kept) = (-self.rate * self.correction, 1.0 - self.rate * self.decay);
        dispatch!(level, simd => {
            let zero = f32x16::splat(simd, 0.0);
            let mut largest = zero.to_bits();
            let moments = mean.chunks_exact_mut(LANES).zip(square.chunks_exact_mut(LANES));
            let vectors = gradient.chunks_exact(LANES).zip(values.chunks_exact_mut(LANES));
            for ((gradient, values), (mean, square)) in vectors.zip(moments) {
                let g = f32x16::from_slice(simd, gradient);
                let m = f32x16::from_slice(simd, mean).mul_add(MEAN_DECAY, g * (1.0 - MEAN_DECAY));
                let m = m.abs().simd_lt(SMALLEST_MEAN).select(zero, m);
                let v = f32x16::from_slice(simd, square) * SQUARE_DECAY;
                let v = (g * (1.0 - SQUARE_DECAY)).mul_add(g, v).max(SMALLEST_SQUARE);
                let value = (m / v.sqrt()).mul_add(rate, f32x16::from_slice(simd, values) * kept);
                m.store_slice(mean);
                v.store_slice(square);
                value.store_slice(values);
                largest = largest.max(value.abs().to_bits());
            }
            f32::from_bits(largest.reduce_max())
        })
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Result, Var};
    use candle_nn::{AdamW, Optimizer, ParamsAdamW};

    use super::*;
    use crate::simd::levels;

    #[test]
    fn steps_equal_those_of_the_stock_optimizer() -> Result<()> {
        for level in levels() {
            let mut values: Vec<f32> = (0..32).map(|i| i as f32 / 8.0 - 2.06).collect();
            let stock = Var::new(&values[..], &Device::Cpu)?;
            let settings = ParamsAdamW { lr: 0.01, weight_decay: 0.3, ..Default::default() };
            let mut optimizer = AdamW::new(vec![stock.clone()], settings)?;
            let Moments { mut mean, mut square } = Moments::zeros(values.len());
            for taken in 0..30 {
                let gradient: Vec<_> = values.iter().map(|value| 2.0 * value).collect();
                let step = Step::new(taken, 0.01, 0.3);
                let largest = step.apply(level, &gradient, &mut values, (&mut mean, &mut square));
                assert_eq!(largest, mulshift_quantize::largest_magnitude(&values));
                optimizer.backward_step(&stock.sqr()?.sum_all()?)?;
            }
            for (value, expected) in values.iter().zip(stock.to_vec1::<f32>()?) {
                assert!((value - expected).abs() < 1e-4, "{level:?}: {value} for {expected}");
            }
        }
        Ok(())
    }

    #[test]
    fn the_moments_of_an_unused_weight_never_become_denormal() {
        let (mut values, mut mean, mut square) = ([1.0; LANES], [1.0; LANES], [1e-17; LANES]);
        for _ in 0..60_000 {
            Step::new(9, 0.0, 0.0).apply(
                Level::new(),
                &[0.0; LANES],
                &mut values,
                (&mut mean, &mut square),
            );
            assert!(!mean[0].is_subnormal() && square[0].is_normal());
        }
    }
}
