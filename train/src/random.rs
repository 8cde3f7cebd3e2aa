//! Every random number comes from the seed and its place in the run, never from what was drawn before.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// What numbers are drawn for.
#[derive(Clone, Copy)]
pub enum Draw {
    Weights,
    Order { epoch: usize },
    Warps { epoch: usize, part: usize },
}

/// The generator for one purpose.
pub fn generator(seed: u64, draw: Draw) -> Pcg64Mcg {
    let place = match draw {
        Draw::Weights => 0,
        Draw::Order { epoch } => (epoch as u64 + 1) << 32,
        Draw::Warps { epoch, part } => ((epoch as u64 + 1) << 32) + part as u64 + 1,
    };
    Pcg64Mcg::seed_from_u64(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ place)
}
