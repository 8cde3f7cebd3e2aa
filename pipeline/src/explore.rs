//! Sweeping a model over accelerator designs.

use mulshift_data::Samples;
use mulshift_deploy::{Hardware, verify};
use mulshift_export::{ExportError, Options, Program, compile};
use mulshift_hardware::{Systolic, Target, Zvt};
use mulshift_quantize::Model;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Error,
    chart::{Axis, Chart, Mark, Series},
    page,
};

/// The designs to try. Each is tried at each batch.
#[derive(Clone, Debug)]
pub struct Space {
    /// The machine that the systolic designs vary, with its array.
    pub systolic: Target,
    /// Array shapes, as rows and columns.
    pub arrays: Vec<(usize, usize)>,
    /// For each variant of an array, whether it has a command queue.
    pub queued: Vec<bool>,
    /// The machine that the Zvt designs vary, with its engine.
    pub zvt: Target,
    /// Zvt tile edges. The vector length grows with the edge, as it stands to it on that machine.
    pub tiles: Vec<usize>,
    /// Samples in a pass.
    pub batches: Vec<usize>,
}

/// The kind of accelerator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Variant {
    /// The systolic array that answers each instruction when it is done.
    Blocking,
    /// The systolic array behind a command queue.
    Queued,
    /// Coral's matrix engine.
    Zvt,
}

/// One design at one batch. Its figures are absent if it was refused.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// The kind of accelerator.
    pub variant: Variant,
    /// The array's rows, or the tile's edge.
    pub rows: usize,
    /// The array's columns, or the tile's edge.
    pub columns: usize,
    /// Samples in a pass.
    pub batch: usize,
    /// The kernel's cycles.
    pub cycles_per_sample: Option<f64>,
    /// The cycles from raw input to class.
    pub end_to_end_cycles_per_sample: Option<f64>,
    /// Whether the cycles come from an approximate model.
    pub cycles_are_estimates: bool,
    /// The share of the array's peak that the kernel reaches.
    pub utilisation: Option<f64>,
    /// The DTCM that it needs.
    pub dtcm_bytes: Option<u32>,
    /// Whether the machine has that much. A point that does not fit is run with a larger DTCM.
    pub fits: bool,
    /// The layer outputs that were compared with the host's.
    pub values_compared: usize,
    /// Whether all of them agreed.
    pub bit_exact: Option<bool>,
    /// Whether it fits and is exact, and no such point on the same core beats it on cycles and
    /// multipliers together.
    pub pareto: bool,
    /// Why it could not be built.
    pub refusal: Option<String>,
}

impl Variant {
    /// Its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Queued => "queued",
            Self::Zvt => "zvt",
        }
    }
}

impl Point {
    /// Multiply-accumulates a cycle at the peak: the measure of the hardware's size.
    pub fn multipliers(&self) -> usize {
        self.rows * self.columns
    }

    fn is_candidate(&self) -> bool {
        self.fits && self.bit_exact == Some(true)
    }

    fn beats(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|point| (point.multipliers(), point.cycles_per_sample));
        self.is_candidate()
            && self.cycles_are_estimates == other.cycles_are_estimates
            && a.0 <= b.0
            && a.1 <= b.1
            && a != b
    }
}

impl Space {
    /// Each design's machine and batch. A design that cannot exist is an error.
    pub fn designs(&self) -> Result<Vec<(Target, usize)>, Error> {
        let mut designs = Vec::new();
        for &batch in &self.batches {
            if let Some(base) = self.systolic.systolic {
                for (&(rows, columns), &queued) in
                    self.arrays.iter().flat_map(|a| self.queued.iter().map(move |q| (a, q)))
                {
                    let array = Systolic { rows, columns, batch, ..base };
                    designs.push((
                        with_queue(
                            &Target { systolic: Some(array), ..self.systolic.clone() },
                            queued,
                        ),
                        batch,
                    ));
                }
            }
            if let Some(base) = &self.zvt.zvt {
                for &te in &self.tiles {
                    let engine =
                        Zvt { te, vlen: te.saturating_mul(base.vlen / base.te), ..base.clone() };
                    designs.push((Target { zvt: Some(engine), ..self.zvt.clone() }, batch));
                }
            }
        }
        designs.iter().try_for_each(|(target, _)| target.check()).map_err(ExportError::from)?;
        Ok(designs)
    }
}

/// The same machine, with or without a command queue in front of its array.
pub(crate) fn with_queue(target: &Target, queued: bool) -> Target {
    let preset = Target::presets().filter_map(|preset| preset.systolic).find(Systolic::is_queued);
    let mut target = target.clone();
    if let Some(array) = target.systolic.as_mut().filter(|array| array.is_queued() != queued) {
        array.queue_depth = preset.filter(|_| queued).map_or(0, |preset| preset.queue_depth);
    }
    target
}

/// Compiles and verifies the model on each design, in parallel. `progress` is called after each.
pub fn explore(
    model: &Model,
    designs: &[(Target, usize)],
    samples: &Samples,
    progress: impl Fn() + Sync,
) -> Result<Vec<Point>, Error> {
    let points = designs
        .par_iter()
        .map(|(target, batch)| point(model, target, *batch, samples).inspect(|_| progress()));
    let mut points = points.collect::<Result<Vec<_>, _>>()?;
    points.sort_by_key(|point| (point.variant as u8, point.multipliers(), point.rows, point.batch));
    for index in 0..points.len() {
        points[index].pareto =
            points[index].is_candidate() && !points.iter().any(|other| other.beats(&points[index]));
    }
    Ok(points)
}

fn point(model: &Model, target: &Target, batch: usize, samples: &Samples) -> Result<Point, Error> {
    let (variant, rows, columns) = match (target.systolic, &target.zvt) {
        (Some(array), _) if array.is_queued() => (Variant::Queued, array.rows, array.columns),
        (Some(array), _) => (Variant::Blocking, array.rows, array.columns),
        (None, engine) => engine
            .as_ref()
            .map_or((Variant::Zvt, 0, 0), |engine| (Variant::Zvt, engine.te, engine.te)),
    };
    let program = compile_in_enough_memory(model, target, Some(batch));
    let verdict = program
        .as_ref()
        .ok()
        .map(|program| verify(program, samples, Hardware::of(&program.machine())));
    let verdict = verdict.transpose()?;
    let cost = verdict.as_ref().and_then(|verdict| verdict.cost.as_ref());
    let dtcm_bytes = program.as_ref().ok().map(|program| program.plan().dtcm_bytes);
    Ok(Point {
        variant,
        rows,
        columns,
        batch,
        cycles_per_sample: cost.map(|cost| cost.cycles_per_sample()),
        end_to_end_cycles_per_sample: cost.map(|cost| cost.end_to_end_cycles_per_sample()),
        cycles_are_estimates: target.cycles_are_estimates(),
        utilisation: cost.and_then(|cost| cost.utilisation(cost.kernel(), model.macs(), target)),
        dtcm_bytes,
        fits: dtcm_bytes.is_some_and(|bytes| bytes <= target.dtcm.size),
        values_compared: verdict.as_ref().map_or(0, |verdict| verdict.values_compared),
        bit_exact: verdict.as_ref().map(|verdict| verdict.passed()),
        pareto: false,
        refusal: program.err().map(|error| error.to_string()),
    })
}

/// Compiles for `target`, with a larger DTCM if the model needs one.
pub(crate) fn compile_in_enough_memory(
    model: &Model,
    target: &Target,
    batch: Option<usize>,
) -> Result<Program, ExportError> {
    let options = Options { batch, ..Options::default() };
    match compile(model, target, &options) {
        Err(ExportError::Misfit(misfit)) if misfit.memory == "DTCM" => {
            let mut larger = target.clone();
            larger.dtcm.size = misfit.needed.try_into().unwrap_or(u32::MAX);
            compile(model, &larger, &options)
        }
        program => program,
    }
}

/// The points as a CSV table.
pub fn csv(points: &[Point]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    points.iter().try_for_each(|point| writer.serialize(point)).expect("a point is a flat record");
    writer.into_inner().expect("memory takes any bytes")
}

/// The points as an SVG picture: cycles against multipliers, with each core's Pareto front.
pub fn plot(points: &[Point]) -> String {
    let mark = |point: &Point| {
        let Point { rows, columns, batch, .. } = point;
        let cycles = point.cycles_per_sample?;
        let title =
            format!("{} {rows}×{columns}, batch {batch}: {cycles:.0} cycles", point.variant.name());
        Some(Mark {
            x: point.multipliers() as f64,
            y: cycles,
            title,
            hollow: !point.is_candidate(),
        })
    };
    let marks = |wanted: &dyn Fn(&Point) -> bool| {
        let mut marks: Vec<_> =
            points.iter().filter(|point| wanted(point)).filter_map(mark).collect();
        marks.sort_by(|a, b| a.x.total_cmp(&b.x));
        marks
    };
    let variants = [
        (Variant::Blocking, "blocking"),
        (Variant::Queued, "queued"),
        (Variant::Zvt, "Zvt (estimate)"),
    ];
    let variants = variants
        .map(|(variant, name)| Series::dots(name, marks(&|point| point.variant == variant)));
    let fronts = [(false, "Pareto front"), (true, "")].map(|(estimated, name)| {
        Series::front(name, marks(&|point| point.pareto && point.cycles_are_estimates == estimated))
    });
    let x = Axis::Powers(
        4.0,
        "multipliers; each dot is a batch size, hollow if it needs a larger DTCM",
    );
    let chart = Chart::new(
        (720.0, 440.0),
        x,
        Axis::Powers(10.0, "kernel cycles a sample"),
        variants.into_iter().chain(fronts),
    );
    page::render("explore.svg", &serde_json::json!({ "chart": chart }))
}
