use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use mulshift_export::{Format, Options, compile};
use mulshift_hardware::Target;
use mulshift_pipeline::package;
use mulshift_quantize::Model;
use serde_json::json;

use super::{Outcome, describe};
use crate::{
    options::{DataArgs, PlanArgs},
    ui::{Page, Table, bytes, shell_word},
};

/// Write a model as C, Rust, an ELF, Verilog memory images or NumPy arrays
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mulshift export model.q8 --target systolic --name digits --reserve 16K -o firmware"
)]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// A preset or a target file
    #[arg(long, short)]
    target: String,
    /// The folder to write; files in it that mulshift did not write are left alone
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Any of c, rust, elf, hex and npz [default: c,rust,elf]
    #[arg(long, value_delimiter = ',', value_name = "FORMATS")]
    format: Vec<Format>,
    #[command(flatten)]
    plan: PlanArgs,
    /// The prefix of every file, symbol and macro
    #[arg(long, default_value = "model")]
    name: String,
    /// The linker section of the weights [default: one that stock scripts put in DTCM]
    #[arg(long)]
    section: Option<String>,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self) -> Result<Outcome> {
        let (model, target) = (Model::load(&self.model)?, Target::load(&self.target)?);
        let options = Options {
            name: self.name.clone(),
            section: self.section.clone(),
            ..self.plan.to_options()
        };
        let mut program = compile(&model, &target, &options)?;
        let formats =
            if self.format.is_empty() { program.default_formats() } else { self.format.clone() };
        if formats.contains(&Format::C) && self.data.are_given_for(model.schema()) {
            // The self-test stores the first test samples, or else patterns.
            program =
                program.with_samples(&self.data.open_for(model.schema())?.examples()?.features);
        }
        let folder = package::export(&program, &formats)?;
        folder.write(&self.output, &self.name)?;

        let mut entries = BTreeMap::<&str, usize>::new();
        for (path, contents) in folder.files() {
            *entries.entry(path.split_inclusive('/').next().unwrap_or(path)).or_default() +=
                contents.len();
        }
        let mut table = Table::new(["file", "size"]);
        entries.into_iter().for_each(|(name, size)| table.row([name.into(), bytes(size)]));
        let elf = self.output.join(format!("{}.elf", self.name));
        let elf = formats.contains(&Format::Elf).then(|| format!(" --elf {}", shell_word(elf)));
        let files: Vec<_> = folder.files().map(|(path, _)| path).collect();
        let mut page = Page::default();
        page.fact("target", describe::target(&target))
            .fact("model", describe::model(&model))
            .fact("memory", describe::memory(&program))
            .table(&table)
            .success(format!("Exported to {}", self.output.display()))
            .next(format!(
                "verify {} --target {}{}{}",
                shell_word(&self.model),
                shell_word(&self.target),
                if self.data.are_given_for(model.schema()) {
                    self.data.repeated()
                } else {
                    " --data DATA".into()
                },
                elf.unwrap_or_default()
            ));
        let plan = program.plan();
        let json = json!({
            "target": target.name,
            "name": self.name,
            "batch": plan.batch,
            "parameter_bytes": model.parameter_bytes(),
            "dtcm_bytes": plan.dtcm_bytes,
            "itcm_bytes": plan.itcm_bytes,
            "files": files,
        });
        Ok(Outcome { page, json })
    }
}
