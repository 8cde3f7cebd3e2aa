//! Reading the self-test's lines, among whatever else a terminal or a memory dump holds.

use std::{borrow::Cow, iter::Peekable, str::FromStr, vec};

use mulshift_hardware::Core;

use crate::{MAX_BATCH, Manifest, ManifestError};

/// One complete self-test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// What the firmware was built from.
    pub manifest: Manifest,
    /// The bytes of DTCM that worked, up to the size that the export assumes. Not on `portable`.
    pub dtcm_found: Option<u32>,
    /// Where the weights are.
    pub weights_address: u32,
    /// The CRC of the weights as they are in memory.
    pub weights_crc: u32,
    /// The stored samples.
    pub run: Run,
    /// The firmware's own verdict, from CRCs that were stored with it.
    pub passed: bool,
}

/// Some samples, and what the firmware made of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The [`samples_crc`](super::samples_crc) of the raw samples.
    pub samples_crc: u32,
    /// One for each sample, and at least one. Their lengths are as logged, so check them.
    pub results: Vec<SampleResult>,
    /// The passes that they took.
    pub passes: Vec<Pass>,
}

/// One sample's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleResult {
    /// Its class.
    pub class: usize,
    /// The CRC-32 of its converted inputs, and then of each layer's outputs.
    pub crcs: Vec<u32>,
    /// The last layer's outputs.
    pub outputs: Vec<i8>,
}

/// What one pass cost, calls included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// Its samples.
    pub samples: usize,
    /// From raw values to the first layer's inputs.
    pub convert: Cost,
    /// The layers.
    pub kernel: Cost,
    /// From outputs to classes.
    pub argmax: Cost,
}

/// The change in two counters. Both are 0 where there are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// `mcycle`.
    pub cycles: u32,
    /// `minstret`, which on the E203 leaves out mispredicted branches.
    pub instructions: u32,
}

/// The firmware's answer to a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It ran the samples.
    Ran(Run),
    /// The request arrived damaged, so send it again.
    Retry,
}

/// Why text is not a complete log or reply.
#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// No self-test starts in it.
    #[error(
        "it has no `mulshift-manifest` line, so it is not the self-test's output from its start"
    )]
    NoManifest,
    /// The manifest cannot be read.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// It ends early.
    #[error("it is cut off before its `mulshift {0}` line")]
    CutOff(&'static str),
    /// A line is damaged or out of place.
    #[error("line {line} should be a `mulshift {expected}` line, but is damaged or out of place")]
    Garbled {
        /// Its number, from 1.
        line: usize,
        /// The kind of line that belongs there.
        expected: &'static str,
    },
    /// The firmware refused to run.
    #[error(
        "the board has {found} bytes of DTCM and the firmware needs {needed}; \
         enlarge the DTCM, or export with --dtcm {found}"
    )]
    DtcmTooSmall {
        /// The bytes that work.
        found: u32,
        /// The bytes that the firmware uses.
        needed: u32,
    },
}

impl Log {
    /// The last self-test in a captured log or a memory dump.
    pub fn parse(bytes: &[u8]) -> Result<Self, LogError> {
        // PowerShell's `>` saves UTF-16.
        let bytes = &*match encoding_rs::Encoding::for_bom(bytes) {
            Some((encoding, _)) if Manifest::rfind(bytes).is_none() => {
                Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes())
            }
            _ => Cow::Borrowed(bytes),
        };
        let start = Manifest::rfind(bytes).ok_or(LogError::NoManifest)?;
        let manifest = Manifest::find_all(&bytes[start..])?.remove(0);
        let mut lines = Lines::new(bytes, start);
        let mut dtcm_found = None;
        if manifest.target.core != Core::Portable {
            let (found, needed) = lines
                .read("dtcm", |words| Some((words.number()?, words.key("needed")?.number()?)))?;
            if found < needed {
                return Err(LogError::DtcmTooSmall { found, needed });
            }
            dtcm_found = Some(found);
        }
        let (weights_address, weights_crc) = lines
            .read("weights", |words| Some((words.key("at")?.hex()?, words.key("crc")?.hex()?)))?;
        let run = lines.run()?;
        let passed = lines.read("verdict", |words| match words.0.next()? {
            "PASS" => Some(true),
            "FAIL" => Some(false),
            _ => None,
        })?;
        Ok(Self { manifest, dtcm_found, weights_address, weights_crc, run, passed })
    }
}

impl Reply {
    /// If `bytes` end with the firmware waiting for a request, the most samples that it may hold.
    pub fn ready(bytes: &[u8]) -> Option<usize> {
        let text = bytes.strip_suffix(b"\n")?;
        let last = text.rsplit(|&byte| byte == b'\n').next()?;
        Lines::new(last, 0).read("ready", Words::number).ok().filter(|&samples| samples > 0)
    }

    /// Reads what the firmware sent between a request and being [`ready`](Self::ready) again.
    pub fn parse(bytes: &[u8]) -> Result<Self, LogError> {
        let mut lines = Lines::new(bytes, 0);
        if lines.next_is("retry") { Ok(Self::Retry) } else { lines.run().map(Self::Ran) }
    }
}

/// The firmware's lines, each with its number and without what precedes its kind.
struct Lines<'a>(Peekable<vec::IntoIter<(usize, &'a [u8])>>);

impl<'a> Lines<'a> {
    fn new(bytes: &'a [u8], start: usize) -> Self {
        const PREFIX: &[u8] = b"mulshift ";
        let first = 1 + memchr::memchr_iter(b'\n', &bytes[..start]).count();
        let finder = memchr::memmem::Finder::new(PREFIX);
        let mut lines = Vec::new();
        for (number, line) in (first..).zip(bytes[start..].split(|&byte| byte == b'\n')) {
            // Some terminals save a bare CR as the line end.
            for part in line.split(|&byte| byte == b'\r') {
                lines.extend(finder.find(part).map(|at| (number, &part[at + PREFIX.len()..])));
            }
        }
        Self(lines.into_iter().peekable())
    }

    fn next_is(&mut self, kind: &str) -> bool {
        self.0.peek().is_some_and(|(_, line)| line.starts_with(kind.as_bytes()))
    }

    /// Reads the next line, which must be of this `kind` and hold no more than `fields` takes.
    fn read<T>(
        &mut self,
        kind: &'static str,
        fields: impl FnOnce(&mut Words<'a>) -> Option<T>,
    ) -> Result<T, LogError> {
        let (line, text) = self.0.next().ok_or(LogError::CutOff(kind))?;
        let value = str::from_utf8(text).ok().and_then(|text| {
            let mut words = Words(text.split_ascii_whitespace().peekable());
            fields(words.key(kind)?).filter(|_| words.0.next().is_none())
        });
        value.ok_or(match self.0.peek() {
            Some(_) => LogError::Garbled { line, expected: kind },
            None => LogError::CutOff(kind),
        })
    }

    fn run(&mut self) -> Result<Run, LogError> {
        let (count, samples_crc) = self.read("samples", |words| {
            let count = words.number().filter(|count| (1..=MAX_BATCH).contains(count))?;
            Some((count, words.key("crc")?.hex()?))
        })?;
        let (mut results, mut passes) = (Vec::new(), Vec::new());
        while results.len() < count {
            let first = results.len();
            while results.len() == first || (results.len() < count && self.next_is("sample ")) {
                results.push(self.read("sample", |words| words.sample(results.len()))?);
            }
            passes.push(self.read("pass", |words| words.pass(results.len() - first))?);
        }
        Ok(Run { samples_crc, results, passes })
    }
}

struct Words<'a>(Peekable<std::str::SplitAsciiWhitespace<'a>>);

impl Words<'_> {
    fn key(&mut self, key: &str) -> Option<&mut Self> {
        (self.0.next()? == key).then_some(self)
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.0.next_if(|word| word.parse::<T>().is_ok())?.parse().ok()
    }

    fn hex(&mut self) -> Option<u32> {
        u32::from_str_radix(self.0.next_if(|word| word.len() == 8)?, 16).ok()
    }

    fn sample(&mut self, number: usize) -> Option<SampleResult> {
        self.number().filter(|&found: &usize| found == number)?;
        let class = self.key("class")?.number()?;
        self.key("crcs")?;
        let crcs = std::iter::from_fn(|| self.hex()).collect();
        self.key("outputs")?;
        Some(SampleResult { class, crcs, outputs: std::iter::from_fn(|| self.number()).collect() })
    }

    fn pass(&mut self, samples: usize) -> Option<Pass> {
        self.number().filter(|&found: &usize| found == samples)?;
        let mut steps = |key| Some([self.key(key)?.number()?, self.number()?, self.number()?]);
        let (cycles, instructions) = (steps("cycles")?, steps("instructions")?);
        let [convert, kernel, argmax] =
            [0, 1, 2].map(|step| Cost { cycles: cycles[step], instructions: instructions[step] });
        Some(Pass { samples, convert, kernel, argmax })
    }
}
