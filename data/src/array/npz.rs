//! NumPy's `.npz`: a zip archive of arrays.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::Array;
use crate::error::{Error, InFile, Problem};
use crate::input::Input;

/// The names of the arrays in an archive, with their `.npy`.
pub fn members(path: &Path) -> Result<Vec<String>, Problem> {
    let archive = open(path)?;
    let mut names: Vec<String> = archive.file_names().flatten().map(String::from).collect();
    let is_workbook = names.iter().any(|name| name == "xl/workbook.xml");
    names.retain(|name| name.ends_with(".npy"));
    match (names.is_empty(), is_workbook) {
        (false, _) => Ok(names),
        (true, true) => Err(Problem::Unsuitable("it is an Excel workbook; save it as CSV".into())),
        (true, false) => {
            Err(Problem::Unsuitable("it is a zip archive without NumPy arrays; unpack it".into()))
        }
    }
}

pub fn read(path: &Path, member: &str) -> Result<Array, Error> {
    let mut archive = open(path).in_file(path)?;
    let archive_bytes = path.metadata().in_file(path)?.len();
    let array = archive.by_name(member).map_err(damaged).and_then(|file| {
        let packed_bytes = file.compressed_size().min(archive_bytes);
        Array::read(Input::unpacking(file, packed_bytes)?)
    });
    array.in_file(&path.join(member))
}

fn open(path: &Path) -> Result<ZipArchive<BufReader<File>>, Problem> {
    ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged)
}

fn damaged(error: ZipError) -> Problem {
    Problem::Malformed(format!("it is not a whole, readable .npz archive ({error})"))
}
