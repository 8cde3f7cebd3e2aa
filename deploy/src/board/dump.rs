//! Memory that a debugger or a test bench saved.

use mulshift_data::Features;
use mulshift_export::{
    Program, Span,
    selftest::{Log, LogError},
};
use mulshift_quantize::Conversion;
use ndarray::Array2;

use super::hex::{self, Image};
use crate::{
    Error, Verdict,
    compare::Host,
    observed::{Observed, Placement},
    verdict::{Findings, Weights},
};

/// No DTCM is larger.
const MAX_BYTES: usize = 16 << 20;

/// A memory dump: raw bytes, or the text of `$writememh` at any word width.
pub struct Dump(Image);

impl Dump {
    /// Reads a dump. Memory has zeros in it, and text has none.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        let is_log = !matches!(Log::parse(file), Err(LogError::NoManifest));
        Ok(Self(match str::from_utf8(file) {
            Ok(text) if !text.contains('\0') && !is_log => {
                hex::parse(text, MAX_BYTES).map_err(Error::Unusable)?
            }
            _ => file.iter().take(MAX_BYTES).copied().map(Some).collect(),
        }))
    }

    /// The self-test's result block, if the dump holds one.
    pub fn log(&self) -> Result<Option<Log>, Error> {
        let bytes: Vec<u8> = self.0.iter().map(|byte| byte.unwrap_or(0)).collect();
        match Log::parse(&bytes) {
            Err(LogError::NoManifest) => Ok(None),
            log => Ok(Some(log?)),
        }
    }

    /// Compares a dump of the DTCM, from its first address, after one pass of the program's own
    /// firmware or of its instruction stream. The samples are those that the dump holds.
    pub fn verify(&self, program: &Program) -> Result<Verdict, Error> {
        let (plan, base) = (program.plan(), program.target().dtcm.base);
        let needed = (plan.count.address + 4 - base) as usize;
        let known = self.0.get(..needed).ok_or_else(|| {
            Error::Unusable(format!(
                "it has no result block, and it is too short for the DTCM: {} bytes of {needed}",
                self.0.len()
            ))
        })?;
        let known = known.iter().zip(base..).map(|(byte, address)| {
            byte.ok_or_else(|| {
                Error::Unusable(format!(
                    "the byte at {address:#010x} has unknown bits or is missing"
                ))
            })
        });
        let dtcm = known.collect::<Result<Vec<_>, _>>()?;
        let from = |span: Span| &dtcm[(span.address - base) as usize..];

        let count =
            u32::from_le_bytes(*from(plan.count).first_chunk().expect("it was checked")) as usize;
        if !(1..=plan.batch).contains(&count) {
            return Err(Error::Unusable(format!(
                "it counts {count} samples, and a pass has 1 to {}; it must start at the DTCM's first \
                 address, and --batch and --dtcm must be the export's",
                plan.batch
            )));
        }
        let raw = Array2::from_shape_fn((count, plan.raw_stride), |(row, column)| {
            from(plan.raw)[row * plan.raw_stride + column]
        });
        let inputs = match program.model().conversion() {
            Conversion::Table { .. } => raw.mapv(u8::cast_signed),
            pixels => pixels.convert(&Features::Pixels(raw)),
        };
        let placement = Placement {
            weights: Some(plan.weights.address),
            workspace: Some(plan.workspace.address),
        };
        let weights = Weights::compare(program, &from(plan.weights)[..program.weights().len()]);
        let mut findings =
            Findings { weights, weights_address: placement.weights, ..Findings::default() };
        let observed = Observed::in_workspace(plan, from(plan.workspace), count);
        Host::new(program, inputs, &[]).compare(&observed, placement, &mut findings.tally);
        Ok(Verdict::new(program, &findings, &[]))
    }
}
