//! Verifying a portable export: the host's C compiler builds it, and the host runs it.

use std::{env, fs, path::Path, process::Command};

use mulshift_data::{Features, Samples};
use mulshift_export::{Format, Program};
use ndarray::{ArrayView2, s};

use crate::{
    Error, Verdict,
    compare::Host,
    observed::{Evidence, Observed, Placement},
    simulate::{Batch, passes},
    verdict::Findings,
};

const DRIVER: &str = include_str!("host_build.c");

pub(crate) fn verify(program: &Program, samples: &Samples) -> Result<Verdict, Error> {
    if samples.is_empty() {
        return Err(Error::NoSamples);
    }
    let (host, folder) = (Host::of(program, samples), tempfile::tempdir()?);
    let folder = folder.path();
    let executable = build(program, &samples.features, folder)?;
    let all = Batch { features: &samples.features, inputs: &host.inputs, range: 0..samples.len() };
    fs::write(folder.join("samples"), all.raw())?;
    run(
        Command::new(folder.join(executable)).args(["samples", "results"]).current_dir(folder),
        "the compiled model",
    )?;

    let (results, sizes) = (fs::read(folder.join("results"))?, program.model().sizes());
    let shape = (samples.len(), 2 + sizes.iter().sum::<usize>());
    let results = ArrayView2::<i8>::from_shape(shape, bytemuck::cast_slice(&results))
        .map_err(|_| Error::Compiler("the compiled model stopped early".into()))?;
    let mut findings = Findings::default();
    for range in passes(samples.len(), program.plan().batch) {
        let rows = results.slice(s![range.clone(), ..]);
        let class =
            |row: ndarray::ArrayView1<i8>| u16::from_le_bytes([row[0] as u8, row[1] as u8]).into();
        let mut start = 2;
        let mut stages = sizes.iter().map(|size| {
            start += size;
            Evidence::Values(rows.slice(s![.., start - size..start]).to_owned())
        });
        let observed = Observed {
            first: range.start,
            samples: range.len(),
            inputs: stages.next().expect("a model has inputs"),
            layers: stages.collect(),
            classes: Some(rows.outer_iter().map(class).collect()),
        };
        host.compare(&observed, Placement::default(), &mut findings.tally);
    }
    Ok(Verdict::new(program, &findings, &[]))
}

/// Builds the export and the driver in `folder` with `$CC`, and returns the executable's name.
fn build(program: &Program, features: &Features, folder: &Path) -> Result<String, Error> {
    let files = program.files(Format::C)?;
    let files: Vec<_> = files.iter().filter(|file| !file.path.contains('/')).collect();
    files.iter().try_for_each(|file| fs::write(folder.join(&file.path), &file.bytes))?;
    let name = &program.options().name;
    let raw = if matches!(features, Features::Pixels(_)) { "uint8_t" } else { "float" };
    let upper = name.to_uppercase();
    let names = format!(
        "#define HEADER \"{name}.h\"\n#define LOWER_NAME {name}\n#define UPPER_NAME {upper}\n#define RAW {raw}\n"
    );
    // An export's name has no hyphen, so this one is free.
    fs::write(folder.join("host-driver.c"), names + DRIVER)?;

    let compiler =
        env::var("CC").ok().filter(|cc| !cc.trim().is_empty()).unwrap_or_else(|| "cc".into());
    let mut words = compiler.split_whitespace();
    let executable = format!("host-driver{}", env::consts::EXE_SUFFIX);
    let mut command = Command::new(words.next().expect("it is not blank"));
    command
        .args(["-std=c99", "-O3"])
        .args(words)
        .args(["-o", &executable, "host-driver.c"])
        .current_dir(folder);
    command.args(files.iter().map(|file| &file.path).filter(|path| path.ends_with(".c")));
    run(&mut command, &format!("the C compiler `{compiler}` (set CC to choose another)"))?;
    Ok(executable)
}

fn run(command: &mut Command, what: &str) -> Result<(), Error> {
    let output =
        command.output().map_err(|error| Error::Compiler(format!("cannot run {what}: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let messages = String::from_utf8_lossy(&output.stderr);
    Err(Error::Compiler(format!("{what} failed with {}\n{}", output.status, messages.trim_end())))
}
