//! Matches a foreign model's outputs to the data's classes, of which its file says nothing.

use mulshift_data::Samples;
use ndarray::{Array2, Axis, array};

use crate::evaluation::classify;
use crate::float::{FloatLayer, FloatModel};

/// Gives the `last` layer an output for each class where it has another usual number, and says so.
pub(super) fn match_number(last: &mut FloatLayer, classes: &[String]) -> Option<String> {
    let outputs = last.bias.len();
    if outputs == 1 && classes.len() == 2 {
        last.weights = last.weights.dot(&array![[0.0, 1.0]]);
        last.bias = array![0.0, last.bias[0]];
        return Some(format!("took the one output as the logit of {:?}", classes[1]));
    }
    let used = Vec::from_iter(1..outputs);
    classes.iter().cloned().eq(used.iter().map(usize::to_string)).then(|| {
        select(last, &used);
        "left out output 0, since the labels start at 1".into()
    })
}

/// Puts the outputs in the order of the classes if `trial` shows that they are in another, as when
/// training numbered its labels by first appearance. Returns the share of errors, and what was done.
pub(super) fn match_order(model: &mut FloatModel, trial: &Samples) -> (f64, Option<String>) {
    let classes = &model.schema.classes;
    let mut confusion = Array2::<usize>::zeros((classes.len(), classes.len()));
    for (class, &label) in
        classify(model.run(&trial.features).view()).into_iter().zip(&trial.labels)
    {
        confusion[(label as usize, class)] += 1;
    }
    let errors = |right: usize| 1.0 - right as f64 / trial.len() as f64;
    let as_it_is = errors(confusion.diag().sum());

    let majorities = confusion.rows().into_iter().map(|row| {
        let samples = row.sum();
        row.iter().position(|&count| 2 * count > samples)
    });
    let Some(order) = majorities.collect::<Option<Vec<usize>>>() else { return (as_it_is, None) };
    let names: Option<Vec<&String>> = (0..classes.len())
        .map(|output| order.iter().position(|&it| it == output).map(|class| &classes[class]))
        .collect();
    let reordered =
        errors(order.iter().enumerate().map(|(class, &it)| confusion[(class, it)]).sum());
    match names {
        Some(names) if 4.0 * reordered < as_it_is => {
            let note =
                format!("the outputs stand for {names:?}, and were put in the classes' order");
            select(model.layers.last_mut().expect("a valid model has a layer"), &order);
            (reordered, Some(note))
        }
        _ => (as_it_is, None),
    }
}

fn select(layer: &mut FloatLayer, outputs: &[usize]) {
    layer.weights = layer.weights.select(Axis(1), outputs).as_standard_layout().into_owned();
    layer.bias = layer.bias.select(Axis(0), outputs);
}
