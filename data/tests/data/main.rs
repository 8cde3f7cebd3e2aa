//! The crate as its users meet it: files in, samples or a message out.

mod arrays;
mod built_in;
mod limits;
mod pictures;
mod seen;
mod splits;
mod tables;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use mulshift_data::{Dataset, Error, Features, Reading, Samples};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

fn open(path: &Path) -> Result<Dataset, Error> {
    Dataset::open(Some(path), None, &Reading::default())
}

fn open_bytes(bytes: impl AsRef<[u8]>, reading: &Reading) -> Result<Dataset, Error> {
    Dataset::open(Some(&Folder::new().write("data.csv", bytes)), None, reading)
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl ToString>, cause: &str) {
    let message =
        result.err().unwrap_or_else(|| panic!("accepted, instead of: {cause}")).to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

#[track_caller]
fn assert_noted(dataset: &Dataset, note: &str) {
    assert!(
        dataset.notes().iter().any(|line| line.contains(note)),
        "{:?} do not say {note:?}",
        dataset.notes()
    );
}

fn flat(features: &Features) -> Vec<f32> {
    match features {
        Features::Pixels(pixels) => pixels.iter().map(|&pixel| pixel.into()).collect(),
        Features::Values(values) => values.iter().copied().collect(),
    }
}

/// The distinct values, in tables whose one feature is the row's number.
fn rows(samples: &Samples) -> BTreeSet<u32> {
    flat(&samples.features).into_iter().map(|value| value as u32).collect()
}

fn pixels(samples: &Samples) -> &[u8] {
    let Features::Pixels(pixels) = &samples.features else { panic!("not images") };
    pixels.as_slice().unwrap()
}

fn mnist() -> Dataset {
    Dataset::open(None, None, &Reading::default()).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn idx(dims: &[usize], bytes: &[u8]) -> Vec<u8> {
    let sizes = dims.iter().flat_map(|&dim| (dim as u32).to_be_bytes());
    [0, 0, 8, dims.len() as u8].into_iter().chain(sizes).chain(bytes.iter().copied()).collect()
}

fn npy(
    dtype: &str,
    fortran_order: &str,
    shape: &str,
    bytes: impl IntoIterator<Item = u8>,
) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let start = b"\x93NUMPY\x01\x00".iter().copied().chain((header.len() as u16).to_le_bytes());
    start.chain(header.bytes()).chain(bytes).collect()
}

fn npz(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn png(picture: impl Into<image::DynamicImage>) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}
