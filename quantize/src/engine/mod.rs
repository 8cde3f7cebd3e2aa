//! The fast engine: chooses a kernel and shares samples among threads.

mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::model::Model;

/// Samples that go through the layers together, so that their values stay in the cache. It is a
/// whole number of tiles.
const BLOCK: usize = 96;

/// With fewer multiply-accumulates than this, waking another thread costs more than it saves.
const WORTH_SHARING: usize = 8 << 20;

/// The instructions that an [`Engine`] uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// AVX-512 with VNNI.
    Avx512Vnni,
    /// AVX2 with AVX-VNNI.
    AvxVnni,
    /// AVX2.
    Avx2,
    /// Plain Rust, written for the compiler to vectorise.
    Portable,
}

impl Kernel {
    /// Every kernel, fastest first.
    pub const ALL: [Self; 4] = [Self::Avx512Vnni, Self::AvxVnni, Self::Avx2, Self::Portable];

    /// The name in reports and in `MULSHIFT_SIMD`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512Vnni => "avx512-vnni",
            Self::AvxVnni => "avx-vnni",
            Self::Avx2 => "avx2",
            Self::Portable => "portable",
        }
    }

    /// The kernel that `MULSHIFT_SIMD` names, or else the fastest. The processor may not have it.
    pub fn wanted() -> Self {
        let name = std::env::var("MULSHIFT_SIMD").unwrap_or_default();
        Self::ALL.into_iter().find(|kernel| kernel.name() == name).unwrap_or(Self::ALL[0])
    }

    fn prepare(self, model: &Model) -> Option<Box<dyn Network>> {
        match self {
            Self::Portable => Some(Box::new(portable::Portable::new(model))),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Some(x86::network(x86::Avx2::<false>::detect()?, model)),
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => Some(x86::network(x86::Avx2::<true>::detect()?, model)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni => Some(x86::network(x86::Avx512::detect()?, model)),
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }
}

/// A model's layers, laid out for one kernel.
trait Network: Send + Sync {
    /// Runs whole samples that lie end to end through a range of the layers.
    fn run(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]);
}

/// Runs a [`Model`] fast, with exactly the outputs of [`reference`](mod@crate::reference).
///
/// Large batches are shared among the threads of rayon's current pool.
pub struct Engine {
    kernel: Kernel,
    network: Box<dyn Network>,
    sizes: Vec<usize>,
}

impl Engine {
    /// Prepares `model` for the fastest kernel that this processor has, or for a slower one if the
    /// environment variable `MULSHIFT_SIMD` gives its [name](Kernel::name).
    pub fn new(model: &Model) -> Self {
        let wanted = Kernel::wanted();
        let mut kernels = Kernel::ALL.into_iter().skip_while(|&kernel| kernel != wanted);
        kernels.find_map(|it| Self::with_kernel(model, it)).expect("the portable kernel")
    }

    /// Prepares `model` for `kernel`, if this processor has it.
    pub fn with_kernel(model: &Model, kernel: Kernel) -> Option<Self> {
        Some(Self { kernel, network: kernel.prepare(model)?, sizes: model.sizes() })
    }

    /// The kernel in use.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The last layer's outputs for converted `inputs`, one sample a row.
    ///
    /// # Panics
    /// If the rows are not of the model's [`inputs`](Model::inputs).
    pub fn run(&self, inputs: ArrayView2<i8>) -> Array2<i8> {
        self.run_layers(0..self.sizes.len() - 1, inputs)
    }

    /// Like [`run`](Self::run), for samples that lie end to end, and without allocating the outputs.
    pub fn run_into(&self, inputs: &[i8], outputs: &mut [i8]) {
        self.share(0..self.sizes.len() - 1, inputs, outputs);
    }

    /// Every layer's outputs for converted `inputs`, one sample a row.
    pub fn trace(&self, inputs: ArrayView2<i8>) -> Vec<Array2<i8>> {
        let mut outputs: Vec<Array2<i8>> = Vec::new();
        for layer in 0..self.sizes.len() - 1 {
            let inputs = outputs.last().map_or(inputs.view(), |previous| previous.view());
            outputs.push(self.run_layers(layer..layer + 1, inputs));
        }
        outputs
    }

    fn run_layers(&self, layers: Range<usize>, inputs: ArrayView2<i8>) -> Array2<i8> {
        let mut outputs = Array2::zeros((inputs.nrows(), self.sizes[layers.end]));
        let inputs = inputs.as_standard_layout();
        let flat = inputs.as_slice().expect("standard layout");
        self.share(layers, flat, outputs.as_slice_mut().expect("a new array"));
        outputs
    }

    fn share(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]) {
        let sizes = &self.sizes[layers.start..=layers.end];
        let (width, classes) = (sizes[0], sizes[layers.len()]);
        let samples = outputs.len() / classes;
        assert!(
            inputs.len() == samples * width && outputs.len() == samples * classes,
            "the samples are not of the model's size"
        );
        let run = |(inputs, outputs)| self.network.run(layers.clone(), inputs, outputs);
        let macs: usize = sizes.windows(2).map(|pair| pair[0] * pair[1]).sum();
        if samples.saturating_mul(macs) < WORTH_SHARING || rayon::current_num_threads() == 1 {
            inputs.chunks(BLOCK * width).zip(outputs.chunks_mut(BLOCK * classes)).for_each(run);
        } else {
            let block = samples.div_ceil(rayon::current_num_threads()).min(BLOCK);
            let outputs = outputs.par_chunks_mut(block * classes);
            inputs.par_chunks(block * width).zip(outputs).for_each(run);
        }
    }
}
