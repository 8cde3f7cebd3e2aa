//! A stream of bytes, unpacked if it is gzip, and the format that its first bytes show.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Take};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Problem, within};
use crate::limits::{EXPANSION, EXPANSION_ALLOWANCE, UNPACKED_BYTES};

const HEAD_BYTES: u64 = 1 << 16;

/// What a file's first bytes say it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Idx,
    Npy,
    Zip,
    Picture,
    Text,
    /// Nothing that can be read, as a phrase that says what it is.
    Other(&'static str),
}

impl Format {
    fn of(head: &[u8]) -> Self {
        let start = head.trim_ascii_start();
        let is_markup = |tag: &str| {
            start.get(..tag.len()).is_some_and(|s| s.eq_ignore_ascii_case(tag.as_bytes()))
        };
        match head {
            [] => Self::Other("empty"),
            [0, 0, 0x08..=0x0e, 1..=4, ..] => Self::Idx,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => Self::Picture,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Self::Text,
            [0x80, 2..=5, ..] => Self::Other("a Python pickle; save its arrays with numpy.savez"),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Other("an Excel workbook; save it as CSV"),
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Other("a Parquet file; save it as CSV"),
            _ if head.starts_with(b"version https://git-lfs") => {
                Self::Other("a Git LFS pointer; run git lfs pull")
            }
            _ if is_markup("<!doctype") || is_markup("<html") || is_markup("<?xml") => {
                Self::Other("an HTML or XML page, as a failed download leaves")
            }
            _ if head.iter().take(1024).any(|&byte| byte == 0) => {
                Self::Other("binary data in no known format")
            }
            _ => Self::Text,
        }
    }

    /// The error for finding this format where `wanted` should be.
    pub fn instead_of(self, wanted: &str) -> Problem {
        let found = match self {
            Self::Idx => "an IDX file",
            Self::Npy => "a NumPy array",
            Self::Zip => "a zip archive",
            Self::Picture => "a single picture",
            Self::Text => "text",
            Self::Other(found) => found,
        };
        Problem::Malformed(format!("expected {wanted}, but the file is {found}"))
    }
}

/// The unpacked bytes of a file.
pub struct Input<'a> {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + 'a>,
    /// The most that can be read: a header that promises more is wrong.
    most: u64,
    packed: bool,
}

impl<'a> Input<'a> {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            within(metadata.len(), UNPACKED_BYTES, "bytes")?;
        }
        Self::stored(file, if metadata.is_file() { metadata.len() } else { UNPACKED_BYTES })
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, Problem> {
        Self::stored(bytes, bytes.len() as u64)
    }

    /// Wraps a `reader` that unpacks `packed_bytes`.
    pub fn unpacking(reader: impl Read + 'a, packed_bytes: u64) -> Result<Self, Problem> {
        Self::new(reader, most_unpacked(packed_bytes), true)
    }

    fn stored(reader: impl Read + 'a, bytes: u64) -> Result<Self, Problem> {
        let input = Self::new(reader, bytes, false)?;
        if !input.head().starts_with(&[0x1f, 0x8b]) {
            return Ok(input);
        }
        let decoder = MultiGzDecoder::new(BufReader::new(input).take(u64::MAX));
        Self::unpacking(Gunzip { decoder, unpacked: 0 }, bytes)
    }

    fn new(mut reader: impl Read + 'a, most: u64, packed: bool) -> Result<Self, Problem> {
        let mut head = Vec::new();
        reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { head: Cursor::new(head), rest: Box::new(reader), most, packed })
    }

    /// The first bytes, however much has been read.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    pub fn format(&self) -> Format {
        Format::of(self.head())
    }

    /// Reads the `count` bytes that a header promises.
    pub fn promised(&mut self, count: u64) -> Result<Vec<u8>, Problem> {
        within(count, UNPACKED_BYTES, "bytes once unpacked")?;
        let cut_off = || {
            Problem::Malformed(format!("it is cut off: its header calls for {count} more bytes"))
        };
        if count > self.most {
            return Err(if self.packed { expands_too_much().into() } else { cut_off() });
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(count).unwrap_or(usize::MAX))?;
        self.take(count).read_to_end(&mut bytes)?;
        if (bytes.len() as u64) < count { Err(cut_off()) } else { Ok(bytes) }
    }

    /// Checks that nothing is left, which also checks a packed stream's checksum.
    pub fn finish(mut self) -> Result<(), Problem> {
        match self.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(Problem::Malformed("it is longer than its header says".into())),
        }
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.rest.read(buffer),
            count => Ok(count),
        }
    }
}

/// Unpacks gzip, and stops as soon as the stream has grown too much.
struct Gunzip<'a> {
    decoder: MultiGzDecoder<Take<BufReader<Input<'a>>>>,
    unpacked: u64,
}

impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |error| io::Error::other(format!("its gzip stream is cut off or damaged ({error})"));
        let count = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.unpacked > most_unpacked(packed) { Err(expands_too_much()) } else { Ok(count) }
    }
}

fn most_unpacked(packed_bytes: u64) -> u64 {
    packed_bytes.saturating_mul(EXPANSION).clamp(EXPANSION_ALLOWANCE, UNPACKED_BYTES)
}

fn expands_too_much() -> io::Error {
    io::Error::other(format!(
        "it would unpack to more than the limit of {EXPANSION} times its size or {UNPACKED_BYTES} bytes; \
         if it is whole and you trust it, store it uncompressed"
    ))
}
