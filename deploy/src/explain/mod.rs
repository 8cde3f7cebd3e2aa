//! Naming the cause of a mismatch.
//!
//! An explanation is run on the samples that were kept. It counts only if it reproduces all that was
//! seen of them, the values that agree with the host as well as those that do not.

mod corruption;
mod defect;
mod trial;

pub(crate) use corruption::{Cell, read_back};
use defect::Defect;
use rayon::prelude::*;
pub(crate) use trial::Trial;

/// Places that one cause lists before it only counts them.
const LISTED: usize = 3;

/// Everything that is known about a mismatch.
pub(crate) struct Case<'a> {
    /// The user's model.
    pub main: Trial<'a>,
    /// The directed vectors, on the same hardware.
    pub directed: Vec<Trial<'a>>,
    /// The address of the model's weights.
    pub weights: Option<u32>,
    /// Stored bytes that are not the model's, if the source lets them be read.
    pub corrupt: Option<&'a [(Cell, i8)]>,
}

impl Case<'_> {
    /// Each cause that accounts for the layers' differences, as a clause.
    pub fn causes(&self) -> Vec<String> {
        if let Some(corrupt) = self.corrupt.filter(|corrupt| !corrupt.is_empty()) {
            return vec![self.known_corruption(corrupt)];
        }
        let layer = self.main.first_differing_layer();
        let directed_agree = self.directed.iter().all(|trial| trial.tally.differing.is_empty());
        if layer.is_none() && directed_agree {
            return Vec::new();
        }
        let everywhere = self.defects(|defect| {
            let mut trials = self.directed.iter().chain([&self.main]);
            trials.all(|trial| trial.reproduced_by(trial.model.layers(), |_| Some(defect)))
        });
        let Some(layer) = layer.filter(|_| directed_agree && everywhere.is_empty()) else {
            return everywhere;
        };
        // The directed vectors run as their own firmware, so the fault can be in this one's code.
        let in_layers = |wanted: &(dyn Fn(usize) -> bool + Sync)| {
            let layers = self.main.model.layers();
            self.defects(|defect| self.main.reproduced_by(layers, |i| wanted(i).then_some(defect)))
        };
        let mut causes = in_layers(&|_| true);
        if causes.is_empty() {
            causes = in_layers(&|index| index == layer);
            causes.iter_mut().for_each(|cause| *cause += &format!(" in layer {layer}"));
        }
        if self.corrupt.is_none() {
            causes.extend(self.inferred_corruption(layer));
        }
        causes
    }

    /// The defects that fit, with neighbouring widths of one quantity as a range.
    fn defects(&self, fits: impl Fn(Defect) -> bool + Sync) -> Vec<String> {
        let all = Defect::all(self.main.model.rounding());
        let found: Vec<_> = all.into_par_iter().filter(|&defect| fits(defect)).collect();
        let neighbours = |a: &Defect, b: &Defect| match (*a, *b) {
            (Defect::Narrow(p, narrower), Defect::Narrow(q, wider)) => {
                p == q && narrower + 1 == wider
            }
            _ => false,
        };
        let describe = |run: &[Defect]| match *run {
            [Defect::Narrow(_, bits)] => run[0].describe(&bits.to_string()),
            [Defect::Narrow(_, least), .., Defect::Narrow(_, most)] => {
                run[0].describe(&format!("{least} to {most}"))
            }
            _ => run[0].describe(""),
        };
        found.chunk_by(neighbours).map(describe).collect()
    }

    fn known_corruption(&self, corrupt: &[(Cell, i8)]) -> String {
        let (cell, actual) = corrupt[0];
        let place = cell.describe(self.main.plan, self.weights);
        let expected = cell.get(self.main.model.layers());
        let mut cause =
            format!("the weights are corrupt at {place}, which holds {actual} for {expected}");
        if corrupt.len() > 1 {
            cause += &format!(", and in {} more bytes", corrupt.len() - 1);
        }
        if !corruption::accounts_for(self.main, corrupt) {
            cause += "; that alone does not account for every difference";
        }
        cause
    }

    fn inferred_corruption(&self, layer: usize) -> Option<String> {
        let one_of = |cells: &Vec<Cell>| {
            let places =
                cells.iter().take(LISTED).map(|cell| cell.describe(self.main.plan, self.weights));
            let mut places: Vec<_> = places.collect();
            places.extend(
                (cells.len() > LISTED).then(|| format!("{} other places", cells.len() - LISTED)),
            );
            places.join(" or ")
        };
        let places: Vec<_> = corruption::infer(self.main, layer)?.iter().map(one_of).collect();
        Some(format!("the weights are corrupt at {}", places.join(", and at ")))
    }
}
