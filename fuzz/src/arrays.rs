//! IDX, `.npy` and `.npz`. An input is a byte of options, then an archive or up to four arrays.

use std::fs;
use std::io::{Cursor, Write};

use memchr::memmem;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::support::{Outcome, use_as_data, use_as_inputs};

const SEPARATOR: &[u8] = b"|next|";
const NAMES: [&str; 4] = ["x_train.npy", "y_train.npy", "x_test.npy", "y_test.npy"];
/// The option that packs the arrays into an archive, whose checksums are then right.
const PACK: u8 = 0x80;

pub fn seeds() -> Vec<Vec<u8>> {
    let labels = [0, 1, 0, 1, 0, 1];
    let pixels: Vec<u8> = (0..24).map(|pixel| pixel * 10).collect();
    let floats: Vec<u8> = pixels.iter().flat_map(|&it| f32::from(it).to_le_bytes()).collect();
    let idx = |dims: &[u32], bytes: &[u8]| {
        let sizes: Vec<u8> = dims.iter().flat_map(|dim| dim.to_be_bytes()).collect();
        [&[0, 0, 8, dims.len() as u8], &sizes[..], bytes].concat()
    };
    let pairs = [
        [idx(&[6, 2, 2], &pixels), idx(&[6], &labels)],
        [npy("|u1", "True", "6, 2, 2, 1", &pixels), npy("|S1", "False", "6,", b"ababab")],
        [npy("<f4", "False", "6, 4", &floats), npy("|i1", "False", "6, 1", &labels)],
        [
            npy("<f4", "False", "6, 2, 2", &floats),
            npy("|b1", "False", "6, 2", &[0, 1, 1, 0].repeat(3)),
        ],
    ];
    let forms = |pair: &[Vec<u8>; 2]| {
        let both = pair.join(SEPARATOR);
        [
            [&[0], &both[..]].concat(),
            [&[PACK], &both[..], SEPARATOR, &both].concat(),
            [vec![0], pack(&split(&both)).unwrap()].concat(),
        ]
    };
    pairs.iter().flat_map(forms).collect()
}

pub fn run(input: &[u8]) -> Outcome {
    let (&flags, rest) = input.split_first().ok_or("no options")?;
    let (arrays, folder) = (split(rest), tempfile::tempdir()?);
    use_as_inputs(arrays[0]);
    if rest.starts_with(b"PK") {
        fs::write(folder.path().join("data.npz"), rest)?;
    } else if flags & PACK != 0 {
        fs::write(folder.path().join("data.npz"), pack(&arrays)?)?;
    } else {
        for (name, array) in NAMES.iter().zip(arrays) {
            fs::write(folder.path().join(name), array)?;
        }
    }
    use_as_data(folder.path(), flags)
}

fn split(mut rest: &[u8]) -> Vec<&[u8]> {
    let mut arrays = Vec::new();
    while let Some(end) = memmem::find(rest, SEPARATOR) {
        arrays.push(&rest[..end]);
        rest = &rest[end + SEPARATOR.len()..];
    }
    arrays.push(rest);
    arrays
}

fn pack(arrays: &[&[u8]]) -> Outcome<Vec<u8>> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, array) in NAMES.iter().zip(arrays) {
        archive.start_file(name, stored)?;
        archive.write_all(array)?;
    }
    Ok(archive.finish()?.into_inner())
}

fn npy(dtype: &str, fortran: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape})}}");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .concat()
}
