//! Laying out an x-y chart, which `chart.svg` then draws in the page's own colours.

use serde::Serialize;
use thousands::Separable;

/// Room for the tick labels and titles: left, top, right, bottom.
const MARGINS: [f64; 4] = [66.0, 34.0, 24.0, 44.0];

/// An axis and its title.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    /// Even steps of 1, 2 or 5 times a power of ten, no finer than the given one.
    Linear(f64, &'static str),
    /// Logarithmic, with a tick at each power of the base.
    Powers(f64, &'static str),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Mark {
    pub x: f64,
    pub y: f64,
    pub title: String,
    pub hollow: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Series {
    /// Its entry in the legend, if not empty.
    name: &'static str,
    style: &'static str,
    marks: Vec<Mark>,
}

impl Series {
    pub fn dots(name: &'static str, marks: Vec<Mark>) -> Self {
        Self { name, style: "dots", marks }
    }

    pub fn front(name: &'static str, marks: Vec<Mark>) -> Self {
        Self { name, style: "front", marks }
    }

    pub fn line(points: impl Iterator<Item = (f64, f64)>) -> Self {
        let marks = points.map(|(x, y)| Mark { x, y, title: String::new(), hollow: false });
        Self { name: "", style: "line", marks: marks.collect() }
    }
}

/// A chart in the picture's coordinates.
#[derive(Debug, Serialize)]
pub(crate) struct Chart {
    width: f64,
    height: f64,
    x: Scale,
    y: Scale,
    series: Vec<Series>,
}

#[derive(Debug, Serialize)]
struct Scale {
    title: &'static str,
    /// The coordinates of the first and the last tick.
    from: f64,
    to: f64,
    ticks: Vec<(f64, String)>,
}

impl Chart {
    pub fn new(
        (width, height): (f64, f64),
        x: Axis,
        y: Axis,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        let mut series: Vec<_> =
            series.into_iter().filter(|series| !series.marks.is_empty()).collect();
        let [left, top, right, bottom] = MARGINS;
        let marks = series.iter_mut().flat_map(|series| &mut series.marks);
        let (xs, ys) = marks.map(|mark| (&mut mark.x, &mut mark.y)).unzip();
        let (x, y) = (x.place(xs, left, width - right), y.place(ys, height - bottom, top));
        Self { width, height, x, y, series }
    }
}

impl Axis {
    /// Chooses ticks that cover `values`, and turns each value into its coordinate.
    fn place(self, mut values: Vec<&mut f64>, from: f64, to: f64) -> Scale {
        if let Self::Powers(base, _) = self {
            values.iter_mut().for_each(|value| **value = value.max(1.0).log2() / base.log2());
        }
        let least = values.iter().map(|value| **value).reduce(f64::min).unwrap_or(0.0);
        let most = values.iter().map(|value| **value).fold(least, f64::max);
        let (step, title) = match self {
            Self::Powers(_, title) => (1.0, title),
            Self::Linear(finest, title) => {
                let rough = ((most - least) / 5.0).max(finest);
                let power = 10_f64.powf(rough.log10().floor());
                (
                    [1.0, 2.0, 5.0]
                        .into_iter()
                        .find(|digit| digit * power >= rough)
                        .unwrap_or(10.0)
                        * power,
                    title,
                )
            }
        };
        let first = (least / step).floor();
        let last = (most / step).ceil().max(first + 1.0);
        let coordinate = |steps: f64| {
            (10.0 * (from + (steps - first) / (last - first) * (to - from))).round() / 10.0
        };
        values.into_iter().for_each(|value| *value = coordinate(*value / step));
        let label = |steps: f64| match self {
            Self::Powers(base, _) => base.powf(steps).round().separate_with_commas(),
            Self::Linear(..) => {
                format!("{:.*}", (-step.log10().floor()).max(0.0) as usize, steps * step)
            }
        };
        let ticks = (first as i64..=last as i64)
            .map(|steps| (coordinate(steps as f64), label(steps as f64)));
        Scale { title, from, to, ticks: ticks.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(axis: Axis, mut values: Vec<f64>) -> (Vec<String>, Vec<f64>) {
        let scale = axis.place(values.iter_mut().collect(), 0.0, 100.0);
        (scale.ticks.into_iter().map(|tick| tick.1).collect(), values)
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        let (ticks, places) = place(Axis::Linear(0.01, ""), vec![0.55, 1.3]);
        assert_eq!(ticks, ["0.4", "0.6", "0.8", "1.0", "1.2", "1.4"]);
        assert_eq!(places, [15.0, 90.0]);
        let (ticks, places) = place(Axis::Powers(4.0, ""), vec![16.0, 64.0, 256.0]);
        assert_eq!(ticks, ["16", "64", "256"]);
        assert_eq!(places, [0.0, 50.0, 100.0]);
    }

    #[test]
    fn a_single_value_still_has_an_axis() {
        assert_eq!(
            place(Axis::Linear(1.0, ""), vec![1.0]),
            (vec!["1".into(), "2".into()], vec![0.0])
        );
    }
}
