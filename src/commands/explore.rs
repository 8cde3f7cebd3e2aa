use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use mulshift_hardware::Target;
use mulshift_pipeline::{
    explore::{self, Point, Space},
    output::Folder,
};
use mulshift_quantize::Model;
use serde_json::json;

use super::{Outcome, describe};
use crate::{
    options::{DataArgs, parse_dimensions},
    ui::{Page, Progress, Table, Verdict, count, percent},
};

/// Sweep array shapes, queueing, batches and Zvt tile sizes for a model
#[derive(clap::Args)]
#[command(
    after_help = "Given only --arrays or only --tiles, it sweeps only that kind of accelerator.

Example:
  mulshift explore model.q8 --arrays 16,16x32,32 --batches 1,32 -o sweep"
)]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// Systolic arrays, as ROWSxCOLUMNS or one edge [default: 4,8,16,32,64]
    #[arg(long, value_name = "SHAPES", value_delimiter = ',', value_parser = parse_dimensions)]
    arrays: Vec<(usize, usize)>,
    /// Variants of each array
    #[arg(long, value_delimiter = ',', value_parser = ["blocking", "queued"], default_value = "blocking,queued")]
    variants: Vec<String>,
    /// Zvt tile edges; the vector length grows with them [default: 8,16,32]
    #[arg(long, value_name = "EDGES", value_delimiter = ',')]
    tiles: Vec<usize>,
    /// Samples in a pass
    #[arg(long, value_name = "SIZES", value_delimiter = ',', default_value = "1,4,16,32")]
    batches: Vec<usize>,
    /// A systolic or Zvt target to vary in place of the preset; repeat it for both
    #[arg(long, short)]
    target: Vec<String>,
    /// Test samples that each point runs
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// The folder for explore.csv, explore.json and explore.svg
    #[arg(long, short, value_name = "DIR", default_value = "mulshift-out")]
    output: PathBuf,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        let model = Model::load(&self.model)?;
        let space = self.space(&model)?;
        let designs = space.designs()?;
        let (samples, kind) = self.data.samples_to_time(&model, self.limit as usize)?;
        let bar = progress.bar("exploring", designs.len());
        let points = explore::explore(&model, &designs, &samples, || bar.inc(1))?;
        drop(bar);
        if let Some(refusals) =
            points.iter().map(|point| point.refusal.as_ref()).collect::<Option<Vec<_>>>()
        {
            bail!(
                "no design can run the model: {}",
                refusals.first().map_or("there are none", |first| first)
            );
        }

        let mismatching = points.iter().filter(|point| point.bit_exact == Some(false)).count();
        let json = json!({ "samples": samples.len(), "mismatching_points": mismatching, "points": points });
        let mut folder = Folder::default();
        folder.add("explore.csv", explore::csv(&points));
        folder.add("explore.json", format!("{json:#}\n").into());
        folder.add("explore.svg", explore::plot(&points).into());
        // No export's name has a hyphen, so this ledger is the sweep's alone.
        folder.write(&self.output, "design-sweep")?;

        let bases = [(&space.systolic, &space.arrays.len()), (&space.zvt, &space.tiles.len())];
        let bases: Vec<_> =
            bases.into_iter().filter(|base| *base.1 > 0).map(|base| base.0.clone()).collect();
        let mut refusals: Vec<_> =
            points.iter().filter_map(|point| point.refusal.as_ref()).collect();
        refusals.dedup();
        let mut page = Page::default();
        page.facts("varying", bases.iter().map(describe::target))
            .fact("model", describe::model(&model))
            .fact("ran", format!("each point on {} {kind}", samples.len()))
            .table(&table(&points))
            .fact(
                "note",
                "* is on its core's Pareto front of cycles and multipliers; ! needs a larger DTCM",
            )
            .facts("", describe::cycle_notes(&model, &bases))
            .facts("refused", refusals)
            .fact(
                "wrote",
                format!("{}: explore.csv, explore.json, explore.svg", self.output.display()),
            );
        let ran = points.iter().filter(|point| point.bit_exact.is_some()).count();
        match mismatching {
            0 => page.success(format!("Bit-exact at all {ran} points that ran")),
            _ => page.conclude(
                Verdict::Mismatch,
                format!("{mismatching} of {ran} points differ from the host"),
            ),
        };
        page.next("targets systolic > my-array.toml");
        Ok(Outcome { page, json })
    }

    fn space(&self, model: &Model) -> Result<Space> {
        let preset = |name| {
            Ok::<_, anyhow::Error>(Target { rounding: model.rounding(), ..Target::load(name)? })
        };
        let (mut systolic, mut zvt) = (preset("systolic")?, preset("zvt")?);
        let (mut wants_arrays, mut wants_tiles) = (!self.arrays.is_empty(), !self.tiles.is_empty());
        for name in &self.target {
            let target = Target::load(name)?;
            ensure!(
                target.systolic.is_some() || target.zvt.is_some(),
                "target {name} has no accelerator to vary"
            );
            let (base, wanted) = if target.zvt.is_some() {
                (&mut zvt, &mut wants_tiles)
            } else {
                (&mut systolic, &mut wants_arrays)
            };
            (*base, *wanted) = (target, true);
        }
        if !wants_arrays && !wants_tiles {
            // Coral rounds in software, so it cannot run every model.
            (wants_arrays, wants_tiles) = (true, zvt.check().is_ok());
        }
        Ok(Space {
            arrays: chosen(
                &self.arrays,
                wants_arrays,
                &[4, 8, 16, 32, 64].map(|edge| (edge, edge)),
            ),
            tiles: chosen(&self.tiles, wants_tiles, &[8, 16, 32]),
            queued: self.variants.iter().map(|variant| variant == "queued").collect(),
            batches: self.batches.clone(),
            systolic,
            zvt,
        })
    }
}

fn chosen<T: Clone>(given: &[T], wanted: bool, default: &[T]) -> Vec<T> {
    if given.is_empty() && wanted { default.into() } else { given.into() }
}

fn table(points: &[Point]) -> Table {
    let headings = [
        "design",
        "",
        "batch",
        "kernel cycles",
        "end to end",
        "array use",
        "DTCM bytes",
        "exact",
        "",
    ];
    let mut table = Table::new(headings).text_columns(2);
    for point in points {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let cycles = |cycles: Option<f64>| {
            or_dash(cycles.map(|n| describe::marked(n, point.cycles_are_estimates)))
        };
        table.row([
            point.variant.name().into(),
            format!("{}×{}", point.rows, point.columns),
            point.batch.to_string(),
            cycles(point.cycles_per_sample),
            cycles(point.end_to_end_cycles_per_sample),
            or_dash(point.utilisation.map(percent)),
            or_dash(
                point
                    .dtcm_bytes
                    .map(|bytes| format!("{}{}", if point.fits { "" } else { "! " }, count(bytes))),
            ),
            or_dash(point.bit_exact.map(|exact| if exact { "yes" } else { "NO" }.into())),
            if point.pareto { "*" } else { "" }.into(),
        ]);
    }
    table
}
