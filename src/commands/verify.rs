use std::path::PathBuf;

use anyhow::Result;
use mulshift_deploy::{Hardware, verify};
use mulshift_export::compile;
use mulshift_hardware::Target;
use mulshift_quantize::Model;

use super::{Outcome, describe};
use crate::{
    options::{DataArgs, PlanArgs},
    ui::{Page, Progress, Verdict, count},
};

/// Compare firmware with the host, value by value
#[derive(clap::Args)]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// A preset or a target file
    #[arg(long, short)]
    target: String,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self, _progress: Progress) -> Result<Outcome> {
        let (model, target) = (Model::load(&self.model)?, Target::load(&self.target)?);
        let program = compile(&model, &target, &self.plan.to_options())?;
        let dataset = self.data.open_for(model.schema())?;
        let machine = program.machine();
        let verdict = verify(&program, dataset.test()?, Hardware::of(&machine))?;
        let mut page = Page::default();
        verdict.cost.iter().for_each(|cost| describe::cost(&mut page, cost, &program, &machine));
        describe::mismatch(&mut page, &verdict);
        let passed = if verdict.passed() { Verdict::Success } else { Verdict::Mismatch };
        page.conclude(passed, format!("{} mismatches", count(verdict.mismatches)));
        Ok(Outcome { page, json: describe::verdict_json(&verdict, &program, &machine) })
    }
}
