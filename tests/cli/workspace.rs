//! An empty folder in which to run commands.

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::OnceLock,
};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mulshift");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `digits.safetensors` and `digits.q8`: the default network, briefly trained on MNIST.
    pub fn with_digits() -> Self {
        static FILES: OnceLock<[Vec<u8>; 2]> = OnceLock::new();
        const NAMES: [&str; 2] = ["digits.safetensors", "digits.q8"];
        let files = FILES.get_or_init(|| {
            let first = Self::new();
            first.json("train --epochs 3 --no-augment -o digits.safetensors");
            first.json("quantize digits.safetensors -o digits.q8");
            NAMES.map(|name| first.read(name))
        });
        let workspace = Self::new();
        NAMES.iter().zip(files).for_each(|(name, bytes)| workspace.write(name, bytes));
        workspace
    }

    /// With `plant.csv`: 600 rows whose columns differ in range by 100,000 times, in these classes.
    pub fn with_table(labels: [&str; 3]) -> Self {
        let mut table = String::from("drift,pressure,offset,state\n");
        let mut state = 1_u32;
        let mut random = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            f64::from(state >> 8) / f64::from(1 << 24)
        };
        for _ in 0..600 {
            let (a, b, c) = (random(), random(), random());
            let label =
                labels[if a + b < 0.8 { 0 } else { 1 + usize::from(c > b) }].replace('"', "\"\"");
            writeln!(
                table,
                "{:.5},{:.1},{:.3},\"{label}\"",
                a * 0.01,
                90_000.0 + b * 1000.0,
                c - 5.0
            )
            .unwrap();
        }
        let workspace = Self::new();
        workspace.write("plant.csv", table);
        workspace
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes a preset, with one piece of text replaced, as a target file.
    pub fn edit_target(&self, preset: &str, from: &str, to: &str, file: &str) {
        let text = self.page(&format!("targets {preset}"));
        assert!(text.contains(from));
        self.write(file, text.replace(from, to));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        command
    }

    /// Runs mulshift, which must end with this status.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let Output { status: actual, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(actual.code(), Some(status), "mulshift {arguments}\n{stdout}{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn page(&self, arguments: &str) -> String {
        self.run(arguments, 0).0
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.page(&format!("{arguments} --json"))).unwrap()
    }

    /// The JSON of a comparison that finds a mismatch.
    #[track_caller]
    pub fn mismatch(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), 1).0).unwrap()
    }

    /// Runs a command that must be refused with a message that has all of `words`.
    #[track_caller]
    pub fn refused(&self, arguments: &str, words: &[&str]) {
        let (_, message) = self.run(arguments, 2);
        assert!(words.iter().all(|word| message.contains(word)), "mulshift {arguments}\n{message}");
    }

    /// Runs a script that must succeed, with mulshift on its path, and returns its output.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let outside = std::env::var_os("PATH").unwrap();
        let folders = Path::new(BINARY)
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&outside));
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c", script]).current_dir(self.0.path());
        shell.env("PATH", std::env::join_paths(folders).unwrap()).env("REPOSITORY", REPOSITORY);
        let Output { status, stdout, stderr } = shell.output().unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(status.success(), "{script}\n{stdout}{stderr}");
        stdout
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
