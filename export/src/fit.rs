//! Choosing the batch and placing the regions, or saying why the model does not fit.

use mulshift_hardware::{Core, Target};
use mulshift_quantize::Model;

use crate::{
    ExportError, Misfit, Options, conversion,
    kernel::{Kernel, Layout},
    memory::ALIGNMENT,
    plan::{Plan, Span},
};

/// The sizes of the DTCM's regions at one batch.
struct Candidate {
    batch: usize,
    layout: Layout,
    /// In the order of [`Plan::regions`], each a multiple of the alignment.
    sizes: [u64; 7],
}

impl Candidate {
    fn bytes(&self) -> u64 {
        self.sizes.iter().sum()
    }
}

/// One model on one target.
pub(crate) struct Fit<'a> {
    pub model: &'a Model,
    pub target: &'a Target,
    pub options: &'a Options,
    pub kernel: &'a dyn Kernel,
}

impl Fit<'_> {
    /// The plan at the batch that was asked for, or else at the largest that fits. Its
    /// `itcm_bytes` is left for the caller, who has the code.
    pub fn plan(&self) -> Result<(Plan, Layout), ExportError> {
        let wanted = self.candidate(self.options.batch.unwrap_or(self.kernel.full_batch()))?;
        if wanted.bytes() <= self.available() {
            return Ok(self.place(wanted));
        }
        let smallest = self.candidate(1)?;
        if smallest.bytes() > self.available() {
            let refused = if self.options.batch.is_some() { &wanted } else { &smallest };
            return Err(self.misfit(refused, None).into());
        }
        let (mut fits, mut too_large) = (smallest, wanted.batch);
        while fits.batch + 1 < too_large {
            match self.candidate(fits.batch.midpoint(too_large))? {
                middle if middle.bytes() <= self.available() => fits = middle,
                middle => too_large = middle.batch,
            }
        }
        match self.options.batch {
            Some(_) => Err(self.misfit(&wanted, Some(fits.batch)).into()),
            None => Ok(self.place(fits)),
        }
    }

    fn capacity(&self) -> Option<u32> {
        self.options.dtcm.or(Some(self.target.dtcm.size).filter(|&size| size > 0))
    }

    fn available(&self) -> u64 {
        self.capacity().unwrap_or(u32::MAX).min(u32::MAX - self.target.dtcm.base).into()
    }

    fn candidate(&self, batch: usize) -> Result<Candidate, ExportError> {
        let mut layout = self.kernel.lay_out(self.model, batch)?;
        conversion::store(self.model.conversion(), &mut layout.memory);
        // The HBird SDK's stack is 2 KiB. Coral's is 128 bytes, too few to call anything.
        let stack = if self.target.core == Core::E203 { 2048 } else { 1024 };
        let sizes = [
            layout.memory.weights.len() as u64,
            layout.memory.workspace_bytes as u64,
            conversion::raw_bytes(self.model.conversion(), batch),
            batch as u64 * 2,
            4,
            self.options.reserve.into(),
            stack,
        ];
        let sizes = sizes.map(|bytes| bytes.next_multiple_of(ALIGNMENT as u64));
        Ok(Candidate { batch, layout, sizes })
    }

    fn place(&self, candidate: Candidate) -> (Plan, Layout) {
        let dtcm_bytes = candidate.bytes() as u32;
        let Candidate { batch, layout, sizes } = candidate;
        let mut next = self.target.dtcm.base;
        let [weights, workspace, raw, classes, count, reserve, stack] = sizes.map(|bytes| {
            let span = Span { address: next, bytes: bytes as u32 };
            next = span.end();
            span
        });
        let plan = Plan {
            batch,
            tile: self.kernel.tile(),
            itcm_bytes: 0,
            dtcm_bytes,
            dtcm_capacity: self.capacity(),
            weights,
            workspace,
            raw,
            classes,
            count,
            reserve,
            stack,
            raw_stride: self.model.conversion().raw_values(),
            inputs: layout.inputs,
            layers: layout.layers.clone(),
        };
        (plan, layout)
    }

    fn misfit(&self, refused: &Candidate, fitting_batch: Option<usize>) -> Misfit {
        let [weights, workspace, raw, classes, count, reserve, stack] = refused.sizes;
        let (needed, available) = (refused.bytes(), self.available());
        let excess = needed - available;
        let mut ways_out = Vec::new();
        if let Some(batch) = fitting_batch {
            ways_out.push(format!("use --batch {batch} or less"));
        }
        if reserve >= excess {
            ways_out.push(format!("lower --reserve to {}", (reserve - excess) / 16 * 16));
        }
        // Padding grows no faster than the weights that it pads.
        let budget = self.model.parameter_bytes() as u64 * weights.saturating_sub(excess) / weights;
        ways_out.push(match budget / 100 * 100 {
            0 => "train a model with fewer inputs or narrower --layers".into(),
            bytes => format!("train a smaller model (narrower --layers, or --max-bytes {bytes})"),
        });
        let roomier = |preset: &Target| {
            (preset.core, preset.systolic, &preset.zvt)
                == (self.target.core, self.target.systolic, &self.target.zvt)
                && u64::from(preset.dtcm.size) >= needed
                && self.options.dtcm.is_none()
        };
        ways_out.push(match Target::presets().find(roomier) {
            Some(preset) => format!("use --target {}", preset.name),
            None => format!(
                "enlarge the DTCM and say so with --dtcm {}K",
                needed.next_power_of_two().div_ceil(1024)
            ),
        });
        let parts = [
            ("weights", weights),
            ("workspace", workspace),
            ("samples", raw + classes + count),
            ("reserve", reserve),
            ("stack", stack),
        ];
        Misfit {
            target: self.target.name.clone(),
            memory: "DTCM",
            batch: refused.batch,
            needed,
            available,
            parts: parts.into_iter().filter(|&(_, bytes)| bytes > 0).collect(),
            ways_out,
        }
    }
}
