//! How the self-test fits into what the plan leaves it.

use mulshift_hardware::Core;
use mulshift_quantize::Conversion;

use crate::Program;

/// Enough samples to exercise a kernel whose batch is small.
const FEWEST_STORED: usize = 8;
/// The most memory that stored samples take beside the code.
const STORED_BYTES: usize = 32 << 10;
/// What the C code may take beside the kernel, unoptimised.
const CODE_BYTES: usize = 12 << 10;
/// Small variables, and the padding between sections.
const VARIABLES_BYTES: usize = 48;

/// The sizes of the self-test's arrays.
pub(crate) struct Budget {
    pub stack_bytes: usize,
    /// Samples in one pass, and so in one request.
    pub frame_samples: usize,
    pub stored_samples: usize,
    /// The length of the log on Coral.
    pub results_bytes: usize,
}

impl Budget {
    pub fn new(program: &Program) -> Self {
        let (plan, target) = (program.plan(), program.target());
        let is_table = matches!(program.model().conversion(), Conversion::Table { .. });
        let sample_bytes = plan.raw_stride * if is_table { 4 } else { 1 };
        let stack_bytes = if target.core == Core::Coral { 384 } else { 1024 };
        let taken =
            (plan.weights.bytes + plan.workspace.bytes) as usize + stack_bytes + VARIABLES_BYTES;
        let room =
            plan.dtcm_capacity.map_or(usize::MAX, |bytes| (bytes as usize).saturating_sub(taken));

        if target.core == Core::Coral {
            // The stored samples and the log share the DTCM. These are the longest lines.
            let header = program.manifest().to_string().len() + 240;
            let line = 40 + 9 * (plan.layers.len() + 1) + 5 * plan.outputs().values;
            let fitting = room.saturating_sub(header) / (sample_bytes + 2 + line);
            let samples = fitting.clamp(1, plan.batch);
            let results_bytes = header + samples * line;
            return Self {
                stack_bytes,
                frame_samples: samples,
                stored_samples: samples,
                results_bytes,
            };
        }
        let beside_code = match target.core {
            Core::Portable => STORED_BYTES,
            _ => ((target.itcm.size - plan.itcm_bytes) as usize).saturating_sub(CODE_BYTES),
        };
        let fitting = beside_code.min(STORED_BYTES) / sample_bytes;
        Self {
            stack_bytes,
            frame_samples: (room / (sample_bytes + 2)).clamp(1, plan.batch),
            stored_samples: fitting.clamp(1, plan.batch.max(FEWEST_STORED)),
            results_bytes: 0,
        }
    }
}
