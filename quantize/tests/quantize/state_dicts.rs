//! Order, activations and normalisation, which a state dictionary leaves unsaid.

use mulshift_data::{Features, Samples, Schema};
use mulshift_hardware::Rounding;
use mulshift_quantize::{AnyModel, Error, ImportOptions, Imported, quantize};
use ndarray::Array2;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::{assert_refused, int8_accuracy, table_schema};

type Tensor = (String, Vec<usize>, Vec<f32>);

fn linear(name: &str, inputs: usize, outputs: usize) -> Vec<Tensor> {
    vec![(format!("{name}.weight"), vec![outputs, inputs], vec![0.5; inputs * outputs])]
}

fn norm(name: &str, width: usize, mean: f32) -> Vec<Tensor> {
    let part = |part, value| (format!("{name}.{part}"), vec![width], vec![value; width]);
    vec![part("running_mean", mean), part("running_var", 4.0)]
}

/// Two columns that differ in range by 10,000 times. The class tells which is relatively larger.
fn table() -> Samples {
    let cell = |row: usize, column: usize| [row / 30, row % 30][column] as f32;
    let value = |(row, column)| [2e4 + 1e3 * cell(row, 0), 0.1 * cell(row, 1)][column];
    let rows: Vec<usize> = (0..900).filter(|&row| cell(row, 0) != cell(row, 1)).collect();
    let labels = (0..900).map(|row| u32::from(cell(row, 0) > cell(row, 1))).collect();
    Samples { features: Features::Values(Array2::from_shape_fn((900, 2), value)), labels }
        .select(&rows)
}

fn import(modules: &[Vec<Tensor>], options: &ImportOptions) -> Result<Imported, Error> {
    import_for(&table_schema(2, 2), modules, options)
}

fn import_for(
    schema: &Schema,
    modules: &[Vec<Tensor>],
    options: &ImportOptions,
) -> Result<Imported, Error> {
    let views = modules.iter().flatten().map(|(name, shape, values)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    match AnyModel::from_bytes(&safetensors::serialize(views, None).unwrap())? {
        AnyModel::Foreign(foreign) => foreign.import(schema, &table(), options),
        other => panic!("taken for {other:?}"),
    }
}

#[test]
fn the_order_is_told_from_numbers_shapes_and_running_means() {
    for (modules, order) in [
        (vec![linear("fc10", 2, 2), linear("fc2", 2, 2)], "fc2,relu,fc10"),
        (
            vec![linear("in", 2, 3), linear("h1", 3, 3), linear("h2", 3, 3), linear("head", 3, 2)],
            "in,relu,h1,relu,h2,relu,head",
        ),
        (vec![linear("0", 2, 3), norm("1", 3, 1.0), linear("3", 3, 2)], "0,1,relu,3"),
        (vec![linear("0", 2, 3), norm("2", 3, 1.0), linear("3", 3, 2)], "0,relu,2,3"),
        (vec![norm("0", 2, 1.0), linear("1", 2, 2)], "0,1"),
        (vec![linear("fc1", 2, 8), norm("bn1", 8, -1.0), linear("fc2", 8, 2)], "fc1,bn1,relu,fc2"),
        (vec![linear("fc1", 2, 8), norm("bn1", 8, 1.0), linear("fc2", 8, 2)], "fc1,relu,bn1,fc2"),
    ] {
        let notes = import(&modules, &ImportOptions::default()).unwrap().notes;
        assert!(notes[0].contains(&format!("--order {order}, ")), "{notes:?} is not {order}");
    }
}

#[test]
fn an_ambiguous_order_must_be_given() {
    let modules =
        [linear("in", 2, 3), linear("up", 3, 3), linear("down", 3, 3), linear("out", 3, 2)];
    let with_order = |order: &str| {
        let order = order.split_terminator(',').map(String::from).collect();
        import(&modules, &ImportOptions { order, ..Default::default() })
    };
    assert_refused(with_order(""), "ambiguous, so give it with --order");
    assert_refused(with_order("in,up,out"), "leaves out \"down\"");
    assert_refused(with_order("in,up,down,out,fc"), "names \"fc\"");
    assert_refused(with_order("in,up,out,down"), "a layer of 3 inputs follows one of 2");
    let relus =
        |order| Vec::from_iter(with_order(order).unwrap().model.layers.iter().map(|it| it.relu));
    assert_eq!(relus("in,up,down,out"), [true, true, true, false]);
    assert_eq!(relus("in,up,relu,down,out"), [false, true, false, false]);
}

#[test]
fn other_modules_are_refused_by_name() {
    let refusal = |name: &str, shape: Vec<usize>| {
        import(&[vec![(name.into(), shape, vec![0.0; 2])]], &ImportOptions::default())
    };
    assert_refused(refusal("conv1.weight", vec![2, 1, 1, 1]), "\"conv1\" is a convolution");
    assert_refused(refusal("ln.weight", vec![2]), "\"ln\" looks like a LayerNorm");
    assert_refused(refusal("rnn.weight_ih_l0", vec![2, 1]), "rnn.weight_ih_l0");
}

#[test]
fn a_table_model_takes_raw_or_normalised_values() {
    let logit = |weights: [f32; 2], bias: f32| {
        [vec![("weight".into(), vec![1, 2], weights.into()), ("bias".into(), vec![1], vec![bias])]]
    };
    let given = ImportOptions { mean: vec![2e4, 0.0], std: vec![1e3, 0.1], order: vec![] };
    for (modules, options) in [
        (logit([1e-3, -10.0], -20.0), ImportOptions::default()),
        (logit([1.0, -1.0], 0.0), given),
        (logit([1.0, -1.0], 0.0), ImportOptions::default()),
    ] {
        let float = import(&modules, &options).unwrap().model;
        assert_eq!(float.accuracy(&table()), 1.0);
        let model = quantize(&float, Some(&table()), Rounding::HalfUp).unwrap().model;
        assert_eq!(int8_accuracy(&model, &table()), 1.0);
    }
    let zero = ImportOptions { std: vec![0.0], ..Default::default() };
    assert_refused(import(&logit([1.0; 2], 0.0), &zero), "--std must be above 0");
}

#[test]
fn outputs_are_matched_to_the_classes() {
    // For each output, how strongly it stands for the second class.
    let import = |signs: &[f32], classes: [&str; 2]| {
        let weights = signs.iter().flat_map(|sign| [1e-3 * sign, -10.0 * sign]).collect();
        let bias = signs.iter().map(|sign| -20.0 * sign).collect();
        let layer = vec![
            ("weight".into(), vec![signs.len(), 2], weights),
            ("bias".into(), vec![signs.len()], bias),
        ];
        let schema = Schema { classes: classes.map(String::from).into(), ..table_schema(2, 2) };
        let imported = import_for(&schema, &[layer], &ImportOptions::default())?;
        Ok::<_, Error>((imported.model.accuracy(&table()), imported.notes.join("\n")))
    };
    for (signs, classes, expected, note) in [
        (&[1.0, -1.0][..], ["off", "on"], 1.0, r#"stand for ["on", "off"]"#),
        (&[0.0, -1.0, 1.0], ["1", "2"], 1.0, "left out output 0"),
        (&[0.0, 0.0], ["off", "on"], 0.5, "hardly better than guessing"),
    ] {
        let (accuracy, notes) = import(signs, classes).unwrap();
        assert!(accuracy == expected && notes.contains(note), "{accuracy}: {notes}");
    }
    assert!(!import(&[-1.0, 1.0], ["off", "on"]).unwrap().1.contains("stand for"));
    assert_refused(import(&[0.0, -1.0, 1.0], ["0", "1"]), "3 outputs");
}
