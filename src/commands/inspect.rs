use std::path::PathBuf;

use anyhow::Result;
use mulshift_deploy::{Hardware, verify};
use mulshift_export::compile;
use mulshift_hardware::{Core, Requantize, Target};
use mulshift_quantize::{Layer, Model};
use serde_json::{Value, json};

use super::{Outcome, describe};
use crate::{
    options::{DataArgs, PlanArgs},
    ui::{Page, Table, bytes, count, shell_word},
};

/// The scalar kernel's cycles depend on the data, so they are a mean over at least this many samples.
const TIMED: usize = 64;

/// Show a model's layers and, for a target, its memory and cycles
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mulshift inspect model.q8 --target systolic --batch 1")]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// A preset or a target file
    #[arg(long, short)]
    target: Option<String>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self) -> Result<Outcome> {
        let model = Model::load(&self.model)?;
        let target = self.target.as_deref().map(Target::load).transpose()?;
        let schema = model.schema();
        let mut page = Page::default();
        page.facts("target", target.iter().map(describe::target))
            .fact("model", describe::model(&model))
            .fact("", format!("rounds {}, hash {:08x}", model.rounding(), model.hash()))
            .fact("data", format!("{}, {} classes", schema.shape, schema.classes.len()))
            .table(&layer_table(&model));
        let mut json = json!({
            "sizes": model.sizes(),
            "parameter_bytes": model.parameter_bytes(),
            "macs": model.macs(),
            "rounding": model.rounding(),
            "hash": format!("{:08x}", model.hash()),
            "labels": schema.classes,
            "layers": model.layers().iter().map(layer_json).collect::<Vec<_>>(),
        });
        let file = shell_word(&self.model);
        if let Some((target, name)) = target.zip(self.target.as_ref()) {
            json = describe::joined([json, self.on_target(&model, &target, &mut page)?]);
            page.next(format!("export {file} --target {} -o firmware", shell_word(name)));
        } else {
            page.success("No input can overflow an accumulator")
                .next(format!("inspect {file} --target systolic"));
        }
        Ok(Outcome { page, json })
    }

    fn on_target(&self, model: &Model, target: &Target, page: &mut Page) -> Result<Value> {
        let program = compile(model, target, &self.plan.to_options())?;
        let plan = program.plan();
        let mut map = Table::new(["DTCM", "address", "size"]);
        let mut regions = Vec::new();
        for (name, span) in plan.regions() {
            map.row([name.into(), format!("{:#010x}", span.address), bytes(span.bytes)]);
            regions.push(json!({ "name": name, "address": span.address, "bytes": span.bytes }));
        }
        page.table(&map);
        let mut cost = None;
        if target.core != Core::Portable {
            let (samples, kind) =
                self.data.samples_to_time(model, plan.batch * TIMED.div_ceil(plan.batch))?;
            cost = verify(&program, &samples, Hardware::of(&program.machine()))?.cost;
            cost.iter().for_each(|cost| describe::cost(page, cost, &program, target));
            page.fact("timed", format!("on {} {kind}", samples.len()));
        }
        page.fact("memory", describe::memory(&program))
            .success(format!("The model fits {}", target.name));
        let memory = json!({
            "target": target.name,
            "batch": plan.batch,
            "dtcm_bytes": plan.dtcm_bytes,
            "itcm_bytes": plan.itcm_bytes,
            "regions": regions,
        });
        Ok(describe::joined([memory, describe::cost_json(cost.as_ref(), &program, target)]))
    }
}

fn layer_table(model: &Model) -> Table {
    let mut table =
        Table::new(["layer", "inputs", "outputs", "mul", "shift", "ReLU", "MACs", "bytes"]);
    for (index, layer) in model.layers().iter().enumerate() {
        let Requantize { mul, shift, relu } = layer.requantize;
        table.row([
            index.to_string(),
            layer.inputs().to_string(),
            layer.outputs().to_string(),
            mul.to_string(),
            shift.to_string(),
            (if relu { "yes" } else { "no" }).into(),
            count(layer.macs()),
            count(layer.parameter_bytes()),
        ]);
    }
    table
}

fn layer_json(layer: &Layer) -> Value {
    let sizes =
        json!({ "inputs": layer.inputs(), "outputs": layer.outputs(), "macs": layer.macs() });
    describe::joined([sizes, json!(layer.requantize)])
}
