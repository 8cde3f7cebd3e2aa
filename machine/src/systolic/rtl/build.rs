//! Compiling Verilog with Verilator, once for each content.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

use mulshift_hardware::rtl::TOP_MODULE;
use sha2::{Digest, Sha256};

use super::RtlError;

const HARNESS: &str = include_str!("harness.cpp");
const MAX_SOURCE_BYTES: u64 = 64 << 20;
const MAX_FOLDER_ENTRIES: usize = 100_000;
const MODULES: [&str; 2] = ["v", "sv"];
const HEADERS: [&str; 4] = ["vh", "svh", "h", "inc"];
/// Warnings are the designer's business, and delays such as the E203's `#1` mean nothing here.
/// Every path is relative, so `CURDIR` can lift the makefile's ban on folders with spaces.
const OPTIONS: &str = "--cc --exe --build -j 0 --prefix Vdesign --no-timing -Wno-fatal -Wno-lint \
    -Wno-style --x-assign 0 --x-initial 0 --unroll-count 1024 \
    -MAKEFLAGS OPT_FAST=-O1 -MAKEFLAGS OPT_GLOBAL=-O0 -MAKEFLAGS VM_PARALLEL_BUILDS=0 -MAKEFLAGS CURDIR=.";

/// A source file, by its path within the design.
pub type File = (PathBuf, Vec<u8>);

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|name| own.eq_ignore_ascii_case(name)))
}

/// The Verilog in a folder and below it.
pub fn read_folder(folder: &Path) -> Result<Vec<File>, RtlError> {
    let refuse = |cause: String| RtlError::Folder { folder: folder.into(), cause };
    if !fs::metadata(folder).map_err(RtlError::at(folder))?.is_dir() {
        return Err(refuse("is a file; give the folder that holds the design".into()));
    }
    let (mut files, mut bytes) = (Vec::new(), 0);
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for (index, entry) in walk.filter_entry(visible).enumerate() {
        let entry = entry.map_err(|error| refuse(format!("cannot be read: {error}")))?;
        let path = entry.path();
        if index == MAX_FOLDER_ENTRIES {
            return Err(refuse(format!("has more than {MAX_FOLDER_ENTRIES} entries")));
        }
        if entry.file_type().is_file() && has_extension(path, &[&MODULES[..], &HEADERS].concat()) {
            bytes += fs::metadata(path).map_err(RtlError::at(path))?.len();
            if bytes > MAX_SOURCE_BYTES {
                return Err(refuse(format!("has over {} MiB of Verilog", MAX_SOURCE_BYTES >> 20)));
            }
            let name = path.strip_prefix(folder).expect("the walk stays inside");
            files.push((name.to_owned(), fs::read(path).map_err(RtlError::at(path))?));
        }
    }
    if !files.iter().any(|(_, text)| String::from_utf8_lossy(text).contains(TOP_MODULE)) {
        return Err(refuse(format!("has no .v or .sv file with the module {TOP_MODULE}")));
    }
    // SystemVerilog wants packages before their users.
    files.sort_by_key(|(name, _)| !name.to_string_lossy().contains("pkg"));
    Ok(files)
}

/// The simulator of these sources, from the cache or else built into it.
pub fn executable(files: &[File], cache: &Path) -> Result<PathBuf, RtlError> {
    let mut hash = Sha256::new();
    let texts = [OPTIONS, HARNESS].into_iter().map(str::as_bytes);
    let sources = files.iter().flat_map(|(name, text)| [name.as_os_str().as_encoded_bytes(), text]);
    for part in texts.chain(sources) {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    let name: String = hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let executable = cache.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    if executable.exists() {
        return Ok(executable);
    }

    fs::create_dir_all(cache).map_err(RtlError::at(cache))?;
    let work = tempfile::tempdir_in(cache).map_err(RtlError::at(cache))?;
    let mut verilator = Command::new("verilator");
    verilator.current_dir(&work).args(OPTIONS.split_whitespace());
    verilator.args([
        "--top-module",
        TOP_MODULE,
        "--Mdir",
        "built",
        "-o",
        "simulator",
        "harness.cpp",
    ]);
    fs::write(work.path().join("harness.cpp"), HARNESS).map_err(RtlError::at(cache))?;
    for (name, text) in files {
        let name = Path::new("rtl").join(name);
        let folder = name.parent().expect("it is inside rtl");
        fs::create_dir_all(work.path().join(folder)).map_err(RtlError::at(cache))?;
        fs::write(work.path().join(&name), text).map_err(RtlError::at(cache))?;
        verilator.arg(format!("-I{}", folder.display()));
        verilator.args(has_extension(&name, &MODULES).then_some(&name));
    }
    succeed(verilator.output())?;
    // Renaming is atomic, so two builds of the same sources may race.
    let built = work.path().join("built/simulator").with_extension(std::env::consts::EXE_EXTENSION);
    fs::rename(built, &executable).map_err(RtlError::at(&executable))?;
    Ok(executable)
}

fn succeed(output: io::Result<Output>) -> Result<(), RtlError> {
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => RtlError::NoVerilator,
        _ => RtlError::at(Path::new("verilator"))(error),
    })?;
    if output.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&output.stderr);
    let is_error = |line: &str| ["rror", "***", "not found"].iter().any(|sign| line.contains(sign));
    let from_first_error = log.lines().skip_while(|line| !is_error(line));
    Err(RtlError::Build(from_first_error.take(20).collect::<Vec<_>>().join("\n")))
}
