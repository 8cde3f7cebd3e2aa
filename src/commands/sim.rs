use std::{
    io::{BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use mulshift_data::limits;
use mulshift_hardware::Target;
use mulshift_machine::{
    Elf, Machine, Profile, Step, Stop,
    systolic::{Probes, Rtl, clocked},
};
use mulshift_pipeline::output::PendingFile;
use serde_json::json;

use super::{Outcome, describe, variables::VariableArgs};
use crate::{
    files::{keep_apart, read_file},
    ui::{Page, Progress, Table, count, percent, shell_word},
};

const A0: u8 = 10;
/// Cycles between looks at the UART.
const SLICE: u64 = 20_000_000;

/// Run any bare-metal RV32 program on a target's machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mulshift sim firmware.elf --target systolic --profile
  mulshift sim kernel.elf --target zvt --set input=@input.bin --get result:i32")]
pub struct Args {
    /// The program
    elf: PathBuf,
    /// A preset or a target file
    #[arg(long, short)]
    target: String,
    /// Stop with an error after this many cycles
    #[arg(long, value_name = "N", default_value_t = limits::SIMULATED_CYCLES)]
    max_cycles: u64,
    /// Write each instruction with its cycle, disassembly and result
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Show the cycles of each function
    #[arg(long)]
    profile: bool,
    /// Fault on reading memory that nothing has written, which on hardware holds anything
    #[arg(long)]
    strict_memory: bool,
    /// Feed UART0 from a file, or from standard input with `-`
    #[arg(long, value_name = "FILE")]
    uart_input: Option<PathBuf>,
    /// Write a waveform of the systolic array's port and processing elements
    #[arg(long, value_name = "FILE.vcd")]
    vcd: Option<PathBuf>,
    /// Write a line for each cycle in which the systolic array is busy
    #[arg(long, value_name = "FILE")]
    array_trace: Option<PathBuf>,
    /// Run the coprocessor as Verilog, under Verilator: mulshift's, or that in DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, conflicts_with_all = ["vcd", "array_trace"])]
    rtl: Option<Option<PathBuf>>,
    #[command(flatten)]
    variables: VariableArgs,
}

impl Args {
    /// With `live`, UART output goes to standard output as it comes.
    pub fn run(&self, progress: Progress, live: bool) -> Result<Outcome> {
        let target = Target::load(&self.target)?;
        let file = || self.elf.display().to_string();
        let elf = Elf::parse(&read_file(&self.elf)?).with_context(file)?;
        let outputs = [&self.trace, &self.vcd, &self.array_trace];
        outputs.into_iter().flatten().try_for_each(|path| keep_apart(path, [&self.elf]))?;
        let [trace, vcd, array_trace] =
            outputs.map(|path| path.as_deref().map(PendingFile::create));
        let traces = [trace.transpose()?, vcd.transpose()?, array_trace.transpose()?];
        let [trace, vcd, array_trace] =
            traces.each_ref().map(|file| file.as_ref().map(writer).transpose());
        let mut machine = self.machine(&target, Probes { vcd: vcd?, trace: array_trace? })?;
        if self.strict_memory {
            machine.check_unwritten_reads();
        }
        machine.load(&elf).with_context(file)?;
        self.variables.set(&mut machine, &elf).with_context(file)?;

        let mut watch = Watch {
            trace: trace?,
            profile: self.profile.then(Profile::default),
            uart: Vec::new(),
            live,
        };
        let end = self.simulate(&mut machine, &mut watch);
        if live && watch.uart.last().is_some_and(|&byte| byte != b'\n') {
            let _ = writeln!(std::io::stdout());
        }
        // A trace is most wanted when the run has failed.
        watch.trace.iter_mut().try_for_each(Write::flush).context("cannot write the trace")?;
        traces.into_iter().flatten().try_for_each(PendingFile::commit)?;
        let ending = end.with_context(file)?;
        machine.strays().into_iter().for_each(|strays| progress.warn(strays));

        let (counters, a0) = (machine.counters(), machine.register(A0));
        let seconds = describe::time(counters.cycles as f64, &target);
        let mut page = Page::default();
        page.fact("target", describe::target(&target))
            .fact("executed", format!("{} instructions", count(counters.instructions)))
            .fact(
                "cycles",
                format!("{}, {seconds}", describe::cycles(counters.cycles as f64, &target)),
            )
            .facts("note", target.cycles_are_estimates().then_some(describe::ESTIMATES));
        let variables = self.variables.get(&machine, &elf, &mut page).with_context(file)?;
        let profile = watch.profile.map(|profile| profile.by_function(machine.functions()));
        if let Some(functions) = &profile {
            let mut table = Table::new(["function", "instructions", "cycles", "share"]);
            for function in functions {
                let share = percent(function.cycles as f64 / counters.cycles.max(1) as f64);
                let name = function.name.clone().unwrap_or_else(|| "(no symbol)".into());
                table.row([
                    name,
                    count(function.instructions),
                    describe::cycles(function.cycles as f64, &target),
                    share,
                ]);
            }
            page.table(&table);
        } else {
            page.next(format!(
                "sim {} --target {} --profile",
                shell_word(&self.elf),
                shell_word(&self.target)
            ));
        }
        page.success(format!("The program {ending} with a0 = {a0:#010x} ({})", a0 as i32));
        let json = json!({
            "target": target.name,
            "a0": a0,
            "instructions": counters.instructions,
            "cycles": counters.cycles,
            "cycles_are_estimates": target.cycles_are_estimates(),
            "ending": ending,
            "accelerator": counters.accelerator,
            "uart": String::from_utf8_lossy(&watch.uart),
            "symbols": variables,
            "profile": profile,
        });
        Ok(Outcome { page, json })
    }

    fn machine(&self, target: &Target, probes: Probes) -> Result<Machine> {
        let coprocessor = match &self.rtl {
            Some(folder) => Rtl::build(target, folder.as_deref())?.coprocessor()?,
            None if probes.vcd.is_none() && probes.trace.is_none() => {
                return Ok(Machine::new(target)?);
            }
            None => clocked(target, probes).with_context(|| {
                format!("target {} has no systolic array to watch", target.name)
            })?,
        };
        Ok(Machine::with_coprocessor(target, coprocessor)?)
    }

    /// Runs to the end, and says how it came.
    fn simulate(&self, machine: &mut Machine, watch: &mut Watch) -> Result<&'static str> {
        let mut input: Box<dyn Read> = match &self.uart_input {
            None => Box::new(std::io::empty()),
            Some(path) if path == Path::new("-") => Box::new(std::io::stdin()),
            Some(path) => Box::new(
                std::fs::File::open(path)
                    .with_context(|| format!("cannot read {}", path.display()))?,
            ),
        };
        let (mut received, mut closed) = ([0; 4096], false);
        loop {
            let left = self.max_cycles.saturating_sub(machine.counters().cycles);
            match watch.run(machine, left.clamp(1, SLICE))? {
                Stop::Halted => return Ok("halted"),
                Stop::Idle => return Ok("went idle"),
                Stop::AwaitingInput => match input.read(&mut received)? {
                    0 if std::mem::replace(&mut closed, true) => return Ok("waits for UART input"),
                    0 => machine.close_uart(),
                    length => machine.send_uart(&received[..length]),
                },
                Stop::CycleLimit | Stop::Breakpoint
                    if machine.counters().cycles < self.max_cycles => {}
                Stop::CycleLimit | Stop::Breakpoint => {
                    let pc = machine.pc();
                    let function =
                        machine.functions().describe(pc).map(|name| format!(" ({name})"));
                    bail!(
                        "still running at pc {pc:#010x}{} when it reached the limit of {} cycles; --max-cycles sets that",
                        function.unwrap_or_default(),
                        count(self.max_cycles)
                    );
                }
            }
        }
    }
}

fn writer(file: &PendingFile) -> Result<Box<dyn Write + Send>> {
    Ok(Box::new(BufWriter::new(file.writer()?)))
}

/// What is kept of a run as it goes.
struct Watch {
    trace: Option<Box<dyn Write + Send>>,
    profile: Option<Profile>,
    uart: Vec<u8>,
    live: bool,
}

impl Watch {
    fn run(&mut self, machine: &mut Machine, cycles: u64) -> Result<Stop> {
        let mut written = Ok(());
        let stop = if self.trace.is_none() && self.profile.is_none() {
            machine.run(cycles)
        } else {
            machine.run_traced(cycles, |step: &Step| {
                self.profile.iter_mut().for_each(|profile| profile.record(step));
                if let (Some(trace), Ok(())) = (&mut self.trace, &written) {
                    written = writeln!(trace, "{step}");
                }
            })
        };
        written.context("cannot write the trace")?;
        let output = machine.take_uart_output();
        if self.live {
            let mut stdout = std::io::stdout();
            let _ = stdout.write_all(&output).and_then(|()| stdout.flush());
        }
        self.uart.extend(output);
        ensure!(
            self.uart.len() as u64 <= limits::FILE_BYTES,
            "the program printed more than {} bytes",
            limits::FILE_BYTES
        );
        Ok(stop?)
    }
}
