//! Streaming samples to a board that runs the self-test.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    time::Duration,
};

use mulshift_data::Features;
use mulshift_export::selftest::{self, Log, Reply, Run};
use ndarray::Array2;

use super::log::Record;
use crate::{Error, Verdict, Verification, compare::Host, simulate::passes};

/// How long a board may stay silent.
const TIMEOUT: Duration = Duration::from_secs(5);
const ATTEMPTS: usize = 4;
/// Far more than the longest reply. Other firmware can talk for ever.
const MAX_REPLY_BYTES: u64 = 16 << 20;

/// A board that has run its self-test and waits for samples.
pub struct Board {
    line: Line,
    log: Log,
    /// The most samples in a request.
    batch: usize,
}

impl Board {
    /// Opens a serial port, and has the firmware run its self-test.
    pub fn connect(port: &str, baud: u32) -> Result<Self, Error> {
        let port = serialport::new(port, baud).timeout(TIMEOUT).open().map_err(io::Error::from)?;
        let mut line = Line(BufReader::new(port));
        let again = selftest::request(&Features::Pixels(Array2::zeros((0, 0))));
        let (log, batch) = line.ask(&again, |text| Log::parse(text).ok())?;
        Ok(Self { line, log, batch })
    }

    /// The self-test's log.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Sends every sample, and compares the answers.
    pub fn verify(&mut self, verification: Verification) -> Result<Verdict, Error> {
        let Verification { program, samples, progress, .. } = verification;
        if samples.is_empty() {
            return Err(Error::NoSamples);
        }
        let (host, mut record) = (Host::of(program, samples), Record::new(program, &self.log));
        for range in passes(samples.len(), self.batch.min(program.plan().batch)) {
            let features = samples.features.select(&Vec::from_iter(range.clone()));
            let crc = selftest::samples_crc(&features);
            let answers = |run: &Run| run.samples_crc == crc && run.results.len() == range.len();
            let (run, _) =
                self.line.ask(&selftest::request(&features), |text| match Reply::parse(text) {
                    Ok(Reply::Ran(run)) if answers(&run) => Some(run),
                    _ => None,
                })?;
            record.add(&host, range.start, &run)?;
            progress(range.len());
        }
        record.verdict()
    }
}

struct Line(BufReader<Box<dyn serialport::SerialPort>>);

impl Line {
    /// Sends `request` until a reply comes that `parse` accepts. Returns that, and the most samples
    /// that the next request may hold.
    fn ask<T>(
        &mut self,
        request: &[u8],
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<(T, usize), Error> {
        let mut heard = Vec::new();
        for _ in 0..ATTEMPTS {
            self.0.get_mut().write_all(request)?;
            // A reply to an earlier request, or the log of a board that was still booting, can come first.
            for _ in 0..ATTEMPTS {
                let Some((text, batch)) = self.reply(&mut heard)? else { break };
                if let Some(reply) = parse(&text) {
                    return Ok((reply, batch));
                } else if Reply::parse(&text).is_ok_and(|reply| reply == Reply::Retry) {
                    break;
                }
            }
        }
        Err(Error::Unusable(match Log::parse(&heard) {
            _ if heard.is_empty() => {
                "the board does not answer; check that it runs the self-test, and the wiring".into()
            }
            Err(error @ selftest::LogError::DtcmTooSmall { .. }) => error.to_string(),
            _ => {
                "the board's answers stay damaged or cut off; check --baud and the firmware's clock"
                    .into()
            }
        }))
    }

    /// What the board says up to its next `ready` line, unless it falls silent first.
    fn reply(&mut self, heard: &mut Vec<u8>) -> Result<Option<(Vec<u8>, usize)>, Error> {
        let (mut text, mut limited) = (Vec::new(), self.0.by_ref().take(MAX_REPLY_BYTES));
        let batch = loop {
            match limited.read_until(b'\n', &mut text) {
                Ok(0) => break None,
                Ok(_) if let Some(batch) = Reply::ready(&text) => break Some(batch),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::TimedOut => break None,
                Err(error) => return Err(error.into()),
            }
        };
        heard.extend(&text);
        Ok(batch.map(|batch| (text, batch)))
    }
}
