//! The vector kernels under the fused operations. They know nothing of networks.

mod aligned;
pub mod pack;
pub mod product;

pub use aligned::Aligned;
use fearless_simd::Level;
use mulshift_quantize::Kernel;

/// 32-bit words in a vector. Every matrix is padded with zeros to a whole number of vectors.
pub const LANES: usize = 16;

/// With fewer multiplications than this, a task costs more to hand to another thread than to do.
const TASK_WORK: usize = 8 << 20;

/// `size` rounded up to whole vectors.
pub fn padded(size: usize) -> usize {
    size.next_multiple_of(LANES)
}

/// The instruction set of the inference engine's `kernel`, or the best below it that there is.
pub fn level(kernel: Kernel) -> Level {
    match kernel {
        Kernel::Portable => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Kernel::Avx2 | Kernel::AvxVnni => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
        _ => Level::new(),
    }
}

/// How many of `rows` rows, each worth `row_work` multiplications, to give to one thread.
pub fn rows_per_task(rows: usize, row_work: usize) -> usize {
    let tasks = (rows * row_work / TASK_WORK).clamp(1, rayon::current_num_threads());
    padded(rows.div_ceil(tasks))
}

/// Every instruction set that this processor has a kernel for.
#[cfg(test)]
pub fn levels() -> Vec<Level> {
    Kernel::ALL.map(level).to_vec()
}
