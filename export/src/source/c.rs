//! The C export: what a project links, the self-test, and material for writing operators.

use minijinja::context;
use mulshift_data::{Features, Shape};
use mulshift_hardware::Systolic;

use super::{
    literal::{self, Language},
    render::Sources,
};
use crate::{File, Program, kernel::zvt, selftest};

pub(crate) fn files(program: &Program) -> Vec<File> {
    let mut sources = Sources::new(program);
    let c_values = sources.values(Language::C);
    sources.add("{name}.h", "c/model.h");
    sources.add("{name}.c", "c/model.c");
    sources.add_with("{name}_weights.c", "c/weights.c", context! { c_values });
    sources.add("{name}_README.md", "c/README.md");
    if let Some(library) = program.library() {
        sources.add_kernel("{name}_kernel.S", library, &[]);
        sources.add("{name}.ld", "c/model.ld");
        sources.add("{name}_selftest/start.S", "start.S");
        sources.add("{name}_selftest/link.ld", "link.ld");
    }
    add_self_test(&mut sources);
    if let Some(array) = program.target().systolic {
        add_operators(&mut sources, array);
    }
    if let Some(engine) = &program.target().zvt {
        let path = format!("{}/zvt.h", program.symbol("operators"));
        sources.files.push(File::new(path, zvt::header(engine)));
    }
    sources.files
}

fn add_self_test(sources: &mut Sources) {
    let program = sources.program;
    let stored = selftest::stored_samples(program);
    let row = match &program.model().schema().shape {
        Shape::Image { width, .. } => *width,
        Shape::Table { columns, .. } => columns.len(),
    };
    let samples = match &stored {
        Features::Pixels(pixels) => literal::lines(pixels.iter().map(u8::to_string), row, 4),
        Features::Values(values) => {
            literal::lines(values.iter().map(|&value| literal::float(value, Language::C)), row, 4)
        }
    };
    let values = context! {
        samples,
        stored_samples => stored.len(),
        weights_crc => selftest::weights_crc(program),
        results_crc => selftest::results_crc(&selftest::expected(program.model(), &stored)),
        results_bytes => selftest::Budget::new(program).results_bytes,
        baud => selftest::BAUD,
        sync => u32::from_be_bytes(selftest::SYNC),
    };
    for file in ["main.c", "samples.h", "board.c", "board.h", "Makefile"] {
        let path = format!("{{name}}_selftest/{file}");
        sources.add_with(&path, &format!("selftest/{file}"), values.clone());
    }
}

fn add_operators(sources: &mut Sources, array: Systolic) {
    let model = sources.program.model();
    // A hidden width is one layer's columns and the next one's rows, so it is whole tiles of both.
    let pad = |(stage, width): (usize, usize)| {
        let whole = |padded: &usize| {
            (stage == model.layers().len() || padded.is_multiple_of(array.rows))
                && (stage == 0 || padded.is_multiple_of(array.columns))
        };
        (width..).find(whole).expect("numbers have common multiples")
    };
    let padded: Vec<_> = model.sizes().into_iter().enumerate().map(pad).collect();
    let matrices = model.layers().iter().map(|layer| {
        let rows = layer.weights.rows().into_iter();
        let rows: Vec<_> =
            rows.map(|row| row.iter().map(i8::to_string).collect::<Vec<_>>().join(", ")).collect();
        let bias: Vec<_> =
            layer.bias.iter().map(|&bias| literal::int32(bias, Language::C)).collect();
        context! { rows, bias => bias.join(", ") }
    });
    let matrices: Vec<_> = matrices.collect();
    sources.add("{name}_operators/systolic.h", "operators/systolic.h");
    sources.add_with(
        "{name}_operators/{name}_matrices.h",
        "operators/matrices.h",
        context! { padded },
    );
    sources.add_with(
        "{name}_operators/{name}_matrices.c",
        "operators/matrices.c",
        context! { matrices },
    );
}
