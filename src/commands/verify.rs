use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mulshift_data::Dataset;
use mulshift_deploy::{
    Accelerator, Board, Dump, Error, Hardware, Verdict, Verification, program_of, verify_log,
};
use mulshift_export::{
    Manifest, Program, compile,
    selftest::{BAUD, Log},
};
use mulshift_hardware::{Core, Target};
use mulshift_machine::{Elf, systolic::Rtl};
use mulshift_quantize::Model;
use serde_json::json;

use super::{Outcome, describe};
use crate::{
    files::read_file,
    options::{DataArgs, PlanArgs, first},
    ui::{self, Page, Progress, count, percent, shell_word},
};

/// Compare firmware with the host, value by value, and explain any difference
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mulshift verify model.q8 --target zvt
  mulshift verify model.q8 --target systolic --elf app.elf
  mulshift verify model.q8 --target systolic --rtl my_coprocessor --limit 64
  mulshift verify model.q8 --target systolic --serial /dev/ttyUSB1")]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// A preset or a target file; `portable` is built with $CC and run on this computer
    #[arg(long, short)]
    target: String,
    /// Compare only the first samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Run the target's firmware on this other hardware
    #[arg(long, value_name = "TARGET", conflicts_with = "outside")]
    machine: Option<String>,
    /// Leave out the directed vectors, which test ties, extremes and ragged tiles
    #[arg(long)]
    no_directed: bool,
    /// Firmware that you linked with the export
    #[arg(long, value_name = "FILE", help_heading = "Source", conflicts_with = "outside")]
    elf: Option<PathBuf>,
    /// Run the coprocessor as Verilog, under Verilator: mulshift's, or that in DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, help_heading = "Source", conflicts_with = "outside")]
    rtl: Option<Option<PathBuf>>,
    /// What the self-test printed on a board
    #[arg(long, value_name = "FILE", help_heading = "Source", group = "outside")]
    log: Option<PathBuf>,
    /// The serial port of a board that runs the self-test, to which the samples are sent
    #[arg(long, value_name = "PORT", help_heading = "Source", group = "outside")]
    serial: Option<String>,
    /// The serial port's speed
    #[arg(long, value_name = "N", help_heading = "Source", default_value_t = BAUD, requires = "serial")]
    baud: u32,
    /// The self-test's result block or the whole DTCM, as raw bytes or from $writememh
    #[arg(long, value_name = "FILE", help_heading = "Source", group = "outside")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    data: DataArgs,
}

/// What one source gave.
struct Checked {
    program: Program,
    machine: Target,
    /// What was executed, in words.
    ran: String,
    verdict: Verdict,
    dataset: Option<Dataset>,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        let (model, target) = (Model::load(&self.model)?, Target::load(&self.target)?);
        let in_file = |path: &Path| path.display().to_string();
        let checked = if let Some(path) = &self.log {
            let text = read_file(path)?;
            let log = Log::parse(&text).with_context(|| in_file(path))?;
            self.logged(&model, &target, &log, path)
        } else if let Some(path) = &self.dump {
            self.dumped(&model, &target, path)
        } else if let Some(port) = &self.serial {
            self.streamed(&model, &target, port, progress)
        } else {
            self.simulated(&model, &target, progress)
        };
        let mut page = Page::default();
        page.fact("target", describe::target(&target));
        match checked {
            Ok(checked) => Ok(self.outcome(page, &checked)),
            Err(error) if error.downcast_ref().is_some_and(Error::is_broken_handshake) => {
                let cause = format!("{error:#}");
                page.fact("cause", &cause)
                    .conclude(ui::Verdict::Mismatch, "The coprocessor breaks the NICE handshake");
                let json = json!({ "target": target.name, "mismatches": 1, "first_mismatch": null, "likely_cause": cause });
                Ok(Outcome { page, json })
            }
            Err(error) => Err(error),
        }
    }

    fn simulated(&self, model: &Model, target: &Target, progress: Progress) -> Result<Checked> {
        let file = || {
            self.elf
                .as_ref()
                .map_or_else(|| "the exported firmware".into(), |path| path.display().to_string())
        };
        let (program, elf) = match &self.elf {
            None => (compile(model, target, &self.plan.to_options())?, None),
            Some(path) => {
                let bytes = read_file(path)?;
                let elf = Elf::parse(&bytes).with_context(file)?;
                let manifests = Manifest::find_all(&bytes).with_context(file)?;
                (program_of(&manifests, model, target).with_context(file)?, Some(elf))
            }
        };
        let machine = match &self.machine {
            Some(machine) => Target::load(machine)?,
            None if target.core == Core::Portable && elf.is_some() => Target::load("scalar")?,
            None => program.machine(),
        };
        let dataset = self.data.open_for(model.schema())?;
        let rtl = self.rtl.as_ref().map(|folder| {
            let _spinner = progress.spinner("building", "the Verilog, with Verilator");
            Rtl::build(&machine, folder.as_deref())
        });
        let rtl = rtl.transpose()?;
        let (accelerator, hardware) = match (&rtl, self.rtl.iter().flatten().next()) {
            (Some(rtl), Some(folder)) => {
                (Accelerator::UserRtl(rtl), format!("with the Verilog in {}", folder.display()))
            }
            (Some(rtl), None) => {
                (Accelerator::OwnRtl(rtl), "with mulshift's Verilog, comparing cycles too".into())
            }
            (None, _) => (Accelerator::Fast, String::new()),
        };
        let on_host = machine.core == Core::Portable;
        ensure!(
            !on_host || target.core == Core::Portable,
            "--machine needs a target that has a simulator"
        );
        let verdict = self.over_samples(&program, &dataset, progress, |verification| {
            let hardware = Hardware { target: &machine, accelerator };
            match &elf {
                Some(elf) => verification.firmware(elf, hardware),
                None if on_host => verification.on_target(),
                None => verification.on(hardware),
            }
        });
        let ran = match on_host {
            true => "the exported C, built and run on this computer".into(),
            false => format!("{} on the simulated machine {} {hardware}", file(), machine.name)
                .trim_end()
                .into(),
        };
        Ok(Checked {
            verdict: verdict.with_context(file)?,
            program,
            machine,
            ran,
            dataset: Some(dataset),
        })
    }

    fn logged(&self, model: &Model, target: &Target, log: &Log, path: &Path) -> Result<Checked> {
        let file = || path.display().to_string();
        let program =
            program_of(std::slice::from_ref(&log.manifest), model, target).with_context(file)?;
        let has_data = self.data.are_given_for(model.schema());
        let dataset = has_data.then(|| self.data.open_for(model.schema())).transpose()?;
        let test = dataset.as_ref().map(Dataset::examples).transpose()?;
        let verdict = verify_log(&program, log, test).with_context(file)?;
        let ran = format!("the self-test's stored samples, as {} records them", file());
        Ok(Checked { machine: program.machine(), program, ran, verdict, dataset: None })
    }

    fn dumped(&self, model: &Model, target: &Target, path: &Path) -> Result<Checked> {
        let file = || path.display().to_string();
        let dump = Dump::parse(&read_file(path)?).with_context(file)?;
        if let Some(log) = dump.log().with_context(file)? {
            return self.logged(model, target, &log, path);
        }
        let program = compile(model, target, &self.plan.to_options())?;
        let verdict = dump.verify(&program).with_context(file)?;
        let ran = format!("one pass, as the DTCM in {} records it", file());
        Ok(Checked { machine: program.machine(), program, ran, verdict, dataset: None })
    }

    fn streamed(
        &self,
        model: &Model,
        target: &Target,
        port: &str,
        progress: Progress,
    ) -> Result<Checked> {
        let name = || port.to_owned();
        let dataset = self.data.open_for(model.schema())?;
        let mut board = Board::connect(port, self.baud).with_context(name)?;
        let program = program_of(std::slice::from_ref(&board.log().manifest), model, target)
            .with_context(name)?;
        let verdict = self
            .over_samples(&program, &dataset, progress, |verification| board.verify(verification));
        let ran = format!("the self-test on the board at {port}");
        Ok(Checked {
            verdict: verdict.with_context(name)?,
            machine: program.machine(),
            program,
            ran,
            dataset: Some(dataset),
        })
    }

    /// Runs `verify` on the test split, up to the limit, under a progress bar.
    fn over_samples(
        &self,
        program: &Program,
        dataset: &Dataset,
        progress: Progress,
        verify: impl FnOnce(Verification) -> Result<Verdict, Error>,
    ) -> Result<Verdict> {
        let samples = &*first(dataset.test()?, self.limit);
        let bar = progress.bar("verifying", samples.len());
        let progress = &|samples| bar.inc(samples as u64);
        Ok(verify(Verification { program, samples, directed: !self.no_directed, progress })?)
    }

    fn outcome(&self, mut page: Page, checked: &Checked) -> Outcome {
        let Checked { program, machine, ran, verdict, dataset } = checked;
        page.facts("machine", self.machine.as_ref().map(|_| describe::target(machine)))
            .fact("model", describe::model(program.model()));
        dataset.iter().for_each(|dataset| describe::data(&mut page, dataset));
        page.fact("ran", format!("{ran}, at batch {}", verdict.batch)).facts(
            "weights",
            verdict
                .weights_address
                .filter(|_| machine.core != Core::Portable)
                .map(|at| format!("at {at:#010x}")),
        );
        verdict.cost.iter().for_each(|cost| describe::cost(&mut page, cost, program, machine));
        let compared = [
            (verdict.values_compared, "layer outputs"),
            (verdict.inputs_compared, "converted inputs"),
            (verdict.checksums_compared, "CRCs"),
            (verdict.directed_values_compared, "outputs of directed vectors"),
        ];
        let compared = compared
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, what)| format!("{} {what}", count(*n)));
        let accuracies = verdict.host_accuracy.zip(verdict.target_accuracy);
        page.fact("compared", compared.collect::<Vec<_>>().join(", ")).facts(
            "accuracy",
            accuracies.map(|(host, target)| {
                format!("host {}, hardware {}", percent(host), percent(target))
            }),
        );
        describe::mismatch(&mut page, verdict);
        let (model, target, samples) =
            (shell_word(&self.model), shell_word(&self.target), count(verdict.samples));
        if verdict.passed() {
            page.success(format!("Bit-exact with the host: 0 mismatches in {samples} samples"))
                .next(format!(
                    "report {model} --target {target}{} -o report.html",
                    self.data.repeated()
                ));
        } else {
            page.conclude(
                ui::Verdict::Mismatch,
                format!("{} mismatches in {samples} samples", count(verdict.mismatches)),
            );
            if machine.core != Core::Portable {
                page.next(format!("export {model} --target {target} --format hex -o vectors"));
            }
        }
        let json = describe::joined([
            describe::verdict_json(verdict, program, machine),
            json!({ "ran": ran }),
        ]);
        Outcome { page, json }
    }
}
