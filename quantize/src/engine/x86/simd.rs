//! What the x86 kernels ask of an instruction set.

use super::GROUP;
use super::job::{Buffers, Job};
use super::stage::Stage;

/// An instruction set. A value of the type proves that the processor has it.
///
/// The methods on vectors are fast only when inlined into [`enabled`](Self::enabled).
pub trait Simd: Copy + Send + Sync + 'static {
    /// [`LANES`](Self::LANES) 32-bit lanes.
    type Vector: bytemuck::Pod + Send + Sync;
    const LANES: usize;
    /// Bytes in a vector, and outputs in a full panel of four vectors.
    const BYTES: usize = Self::LANES * GROUP;

    /// Calls [`Job::run`] with the numbers that suit the instructions and registers.
    fn run(job: Job<Self>, buffers: &mut Buffers);

    /// Calls `work` in a function of its own that may use the instructions.
    fn enabled<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, group: i32) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn has_negative_byte(self, bytes: Self::Vector) -> bool;

    /// A bit for each lane that is not zero.
    fn non_zero_lanes(self, lanes: Self::Vector) -> u64;

    /// Lists the `inputs` that are not zero and returns their number. Both lists have `LANES`
    /// entries to spare.
    fn list_non_zero(self, inputs: &[i8], indices: &mut [u32], values: &mut [i8]) -> usize;

    /// Makes groups of one byte from each of four rows. Of each 16 bytes in the rows, the first four
    /// go to the first vector, and so on.
    fn interleave(self, rows: [Self::Vector; GROUP]) -> [Self::Vector; 4];

    /// Adds to each lane of `sums` the products of its four `inputs` and `weights`. `SIGNED` inputs
    /// count as 128 more than they are, and others must not be negative.
    fn dot<const SIGNED: bool>(
        self,
        sums: Self::Vector,
        inputs: Self::Vector,
        weights: Self::Vector,
    ) -> Self::Vector;

    /// The high word of each lane times `factor`.
    fn high_words(self, sums: Self::Vector, factor: i32) -> Self::Vector;

    /// Each lane scaled and rounded by any rule, but not yet saturated.
    fn scale(self, sums: Self::Vector, stage: &Stage) -> Self::Vector;

    /// The lanes in order as bytes: `(halves + 1) >> 1`, held between `least` and 127.
    fn narrow(self, halves: [Self::Vector; 4], least: i8) -> Self::Vector;

    /// The vector at the start of `bytes`.
    #[inline(always)]
    fn load(self, bytes: &[i8]) -> Self::Vector {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&bytes[..Self::BYTES]))
    }
}

/// Calls `body` with each index below `COUNT`. A loop that the compiler declined to unroll would
/// move the vectors that it indexes out of their registers.
#[inline(always)]
pub fn unrolled<const COUNT: usize>(mut body: impl FnMut(usize)) {
    const { assert!(COUNT <= 6) };
    macro_rules! each {
        ($($index:literal)*) => { $(if const { $index < COUNT } { body($index) })* };
    }
    each!(0 1 2 3 4 5);
}
