//! Exports on disk, and the outside tools that build them.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use mulshift_export::{Format, Program};
use mulshift_hardware::Core;
use tempfile::TempDir;

pub const STRICT: &str = "-Wall -Wextra -Werror -pedantic -Wconversion -Wshadow -fno-common";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    Clang,
}

impl Compiler {
    pub const BOTH: [Self; 2] = [Self::Gcc, Self::Clang];

    /// Its command for RISC-V.
    pub fn cross(self) -> &'static str {
        match self {
            Self::Gcc => "riscv64-unknown-elf-gcc",
            Self::Clang => "clang-19",
        }
    }

    /// Its command for the host.
    pub fn native(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang-19",
        }
    }

    /// The start of a command that compiles for a program's machine, with no library.
    pub fn for_machine(self, program: &Program) -> String {
        let march = if program.target().core == Core::Coral { "rv32imf_zicsr" } else { "rv32imac" };
        let clang = if self == Self::Clang { "--target=riscv32-unknown-elf" } else { "" };
        format!("{} {clang} -march={march} -mabi=ilp32 -ffreestanding {STRICT}", self.cross())
    }

    /// The start of a command that also links.
    pub fn linking(self, program: &Program) -> String {
        let linker = if self == Self::Clang { "-fuse-ld=lld" } else { "" };
        format!("{} -nostdlib {linker}", self.for_machine(program))
    }
}

/// A temporary folder.
pub struct Project(TempDir);

impl Project {
    pub fn new(program: &Program, format: Format) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.add(program, format);
        project
    }

    pub fn add(&self, program: &Program, format: Format) {
        program.files(format).unwrap().iter().for_each(|file| self.write(&file.path, &file.bytes));
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    /// Runs a shell command in the folder.
    pub fn try_run(&self, command: &str) -> Output {
        Command::new("sh").args(["-c", command]).current_dir(&self.0).output().unwrap()
    }

    /// Runs a command that must succeed without a warning, and returns its output.
    pub fn run(&self, command: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.try_run(command);
        let complaint = String::from_utf8_lossy(&stderr);
        assert!(status.success() && complaint.is_empty(), "{command}: {status}\n{complaint}");
        stdout
    }

    /// Runs a command that must fail, and returns its complaint.
    pub fn fail(&self, command: &str) -> String {
        let output = self.try_run(command);
        assert!(!output.status.success(), "{command} succeeded");
        String::from_utf8_lossy(&output.stderr).into()
    }
}
