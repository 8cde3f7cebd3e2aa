//! Verilog as the coprocessor of a simulated core, through Verilator.

mod build;
mod process;

use std::io;
use std::path::{Path, PathBuf};

use mulshift_hardware::isa::{Isa, Op};
use mulshift_hardware::{Systolic, Target, rtl};

use super::port::Port;
use crate::coprocessor::{Coprocessor, CoprocessorError, Request};
use crate::memory::Memory;
use process::Process;

/// Why Verilog cannot be simulated.
#[derive(Debug, thiserror::Error)]
pub enum RtlError {
    /// The target has no coprocessor for the Verilog to be.
    #[error("target {0} has no systolic coprocessor, so there is no RTL to run")]
    NoCoprocessor(String),
    /// Verilator is not installed.
    #[error(
        "running RTL needs Verilator 5, make and a C++ compiler, and `verilator` is not on the \
         PATH; install them with `apt install verilator make g++` or `brew install verilator`"
    )]
    NoVerilator,
    /// The user's folder holds no usable design.
    #[error("{} {cause}", folder.display())]
    Folder {
        /// The folder.
        folder: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// Verilator or the C++ compiler refused the design, with these messages.
    #[error(
        "Verilator cannot build the design (it needs version 5, make and a C++ compiler):\n{0}"
    )]
    Build(String),
    /// A file cannot be read, written or run.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl RtlError {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }
}

/// A compiled design, from which any number of coprocessors can be started.
///
/// Builds are kept in `mulshift/rtl` in the user's cache folder, under a hash of their sources.
#[derive(Clone, Debug)]
pub struct Rtl {
    target: Target,
    array: Systolic,
    executable: PathBuf,
}

impl Rtl {
    /// Builds mulshift's own Verilog for the target, or else the Verilog in `folder`, whose top
    /// module must be an `e203_subsys_nice_core`.
    pub fn build(target: &Target, folder: Option<&Path>) -> Result<Self, RtlError> {
        let (array, own) = (target.systolic.zip(rtl::design(target)))
            .ok_or_else(|| RtlError::NoCoprocessor(target.name.clone()))?;
        let files = match folder {
            Some(folder) => build::read_folder(folder)?,
            None => {
                own.into_iter().map(|source| (source.name.into(), source.text.into())).collect()
            }
        };
        let no_home =
            || RtlError::at(Path::new("the user's cache folder"))(io::ErrorKind::NotFound.into());
        let cache = dirs::cache_dir().ok_or_else(no_home)?.join("mulshift").join("rtl");
        let executable = build::executable(&files, &cache)?;
        Ok(Self { target: target.clone(), array, executable })
    }

    /// Starts the design from reset. It reports every broken rule of the port as an error.
    ///
    /// Its [`Activity`](crate::Activity) has no compute cycles, which the port does not show.
    pub fn coprocessor(&self) -> Result<Box<dyn Coprocessor>, CoprocessorError> {
        Ok(Box::new(self.port()?))
    }

    /// Checks the rules that firmware seldom exercises: each instruction and an unknown one are
    /// answered, and responses and memory commands are held while the core is not ready for them.
    pub fn check_handshake(&self) -> Result<(), CoprocessorError> {
        let Systolic { rows, columns, batch, .. } = self.array;
        let (base, stride) = (self.target.dtcm.base, rows.max(columns));
        let mut memory = Memory::single(base, (stride * (rows + batch)) as u32);
        let isa = Isa::new(&self.target);
        let own = isa.rows().iter().filter(|row| matches!(row.op, Op::Systolic(_)));
        let mut words: Vec<u32> = own.map(|row| row.bits).collect();
        let unused = (0..128).rev().find(|code| words.iter().all(|word| word >> 25 != *code));
        words.extend(unused.map(|code| code << 25 | u32::from(self.array.opcode)));

        let mut port = self.port()?.stalling();
        let mut cycle = 0;
        // Several rounds, so that each kind of response is likely to meet a stall.
        for &word in words.iter().cycle().take(4 * words.len()) {
            let request = Request { word, rs1: base, rs2: stride as u32 };
            cycle = port.issue(request, cycle, &mut memory)?.accepted + 1;
        }
        port.memory_free(cycle, &mut memory).map(drop)
    }

    fn port(&self) -> Result<Port<Process>, CoprocessorError> {
        let process = Process::spawn(&self.executable).map_err(|error| {
            CoprocessorError::Simulator(format!(
                "cannot run {}: {error}",
                self.executable.display()
            ))
        })?;
        Ok(Port::new(process, &self.target, self.array))
    }
}
