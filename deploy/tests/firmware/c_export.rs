//! The C interface, built by GCC and Clang as C and as C++.

use mulshift_data::Features;
use mulshift_export::{Format, Options, Program, compile, identifier};
use mulshift_hardware::{Requantize, Rounding, Target};
use mulshift_quantize::{
    Layer, Model,
    synthetic::{self, Style},
};

use crate::{
    kernels::edge_model,
    models::{self, MACHINES, samples, target},
    simulation::{Board, classes, raw_bytes, stages},
    toolchain::{Compiler, Project, STRICT},
};

const SANITIZE: &str = "-fsanitize=undefined -fsanitize-undefined-trap-on-error";
const LIBGCC: &str =
    "$(riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -print-libgcc-file-name)";

/// The export with `driver.c`, and the macros that it needs.
fn with_driver(program: &Program, samples: &Features) -> (Project, String) {
    let project = Project::new(program, Format::C);
    project.write("driver.c", include_str!("drivers/driver.c"));
    let raw = if matches!(samples, Features::Pixels(_)) { "uint8_t" } else { "float" };
    (project, format!("-DRAW={raw} -DSAMPLES={}", samples.len()))
}

/// The outputs, and then the classes twice.
fn expected(model: &Model, samples: &Features) -> Vec<u8> {
    let outputs = stages(model, samples).pop().unwrap();
    let classes = classes(&outputs).repeat(2).into_iter().flat_map(u16::to_le_bytes);
    outputs.iter().map(|&output| output as u8).chain(classes).collect()
}

fn check_on_host(model: &Model, samples: &Features, compiler: &str) {
    let target = Target { rounding: model.rounding(), ..target("portable") };
    let program = compile(model, &target, &Options { batch: Some(3), ..Options::default() });
    let (project, macros) = with_driver(&program.unwrap(), samples);
    project.write("raw", raw_bytes(samples));
    let output = project.run(&format!("{compiler} {STRICT} {macros} *.c && ./a.out < raw"));
    let labels = model.schema().classes.iter().flat_map(|label| format!("{label}|").into_bytes());
    assert_eq!(output, expected(model, samples).into_iter().chain(labels).collect::<Vec<_>>());
}

fn check_on_machine(program: &Program, samples: &Features, compiler: Compiler, flags: &str) {
    let (project, macros) = with_driver(program, samples);
    // Only a table's conversion may need anything from outside, and only soft float.
    let library = if matches!(samples, Features::Values(_)) { LIBGCC } else { "" };
    let (compile, link) = (compiler.for_machine(program), compiler.linking(program));
    project.run(&format!("{compile} {flags} {macros} -c *.c"));
    project.run(&format!(
        "{link} -T model_selftest/link.ld model_selftest/start.S *.o *.S -T model.ld {library}"
    ));
    let mut board = Board::new(program, &project.read("a.out"));
    let (count, raw) = (samples.len(), raw_bytes(samples));
    for skew in [0_u32, 1] {
        let padding = vec![0; skew as usize * raw.len() / count / samples.values()];
        board.write("raw", &[&padding[..], &raw].concat());
        board.write("skew", &skew.to_le_bytes());
        board.run_main();
        let outputs = board.read("outputs", count * program.model().outputs());
        let actual = [outputs, board.read("classes", 4 * count)].concat();
        assert_eq!(
            actual,
            expected(program.model(), samples),
            "{compiler:?}, {}",
            program.manifest()
        );
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn images_match_on_every_machine() {
    let models =
        [models::ragged_image(), models::image(5, 7, 1, None, &[6], 3), models::all_tied()];
    let flags =
        ["-std=c99 -O2", "-std=c99 -O0", "-x c++ -std=c++11 -Os -fno-exceptions", "-std=c17 -O3"];
    let mut flags = flags.iter().cycle();
    for (name, model) in MACHINES.iter().flat_map(|name| models.iter().map(move |it| (name, it))) {
        let (program, flags) = (models::program(model, name), flags.next().unwrap());
        for compiler in Compiler::BOTH {
            check_on_machine(&program, &samples(model, 37), compiler, flags);
        }
    }
    let sliced = models::sliced();
    check_on_machine(&sliced, &samples(sliced.model(), 12), Compiler::Gcc, "-std=c99 -O2");
}

#[test]
#[ignore = "needs gcc, riscv64-unknown-elf-gcc, clang-19 and lld"]
fn tables_convert_as_on_the_host_for_any_float() {
    // One layer that hands each input on, so that every converted value is an output.
    let identity = |layers: &mut Vec<Layer>| {
        layers[0].weights.indexed_iter_mut().for_each(|((i, j), it)| *it = (i == j).into());
        layers[0].bias.fill(0);
        layers[0].requantize = Requantize { mul: 1, shift: 0, relu: false };
    };
    let table = models::table();
    let schema = mulshift_data::Schema::numbered(table.schema().shape.clone(), 5);
    let model = synthetic::model_for(
        schema,
        table.conversion().clone(),
        &[],
        Style::Random,
        Rounding::HalfUp,
        0,
    );
    let (model, rows) =
        (model.unwrap().with_layers(identity).unwrap(), models::awkward_rows(&table));
    for compiler in Compiler::BOTH {
        check_on_host(
            &model,
            &rows,
            &format!("{} -O3 -ffp-contract=fast -march=native", compiler.native()),
        );
        for name in MACHINES {
            check_on_machine(&models::program(&model, name), &rows, compiler, "-std=c99 -O2");
        }
    }
}

#[test]
#[ignore = "needs gcc and clang-19"]
fn portable_c_matches_without_undefined_behaviour() {
    let mut models = vec![models::ragged_image(), models::all_tied(), models::table()];
    for (seed, rounding) in [(1, Rounding::HalfUp), (2, Rounding::Floor)] {
        let sizes = [33, 16, 15, 17, 32, 2, 31];
        models.extend(
            [Style::Extreme, Style::Ties]
                .map(|style| synthetic::table_model(&sizes, style, rounding, seed)),
        );
        for (mul, shift) in [(u16::MAX, 31), (u16::MAX, 16), (1 << 15, 17), (3, 15), (1, 0)] {
            models.push(edge_model(Requantize { mul, shift, relu: false }, rounding));
        }
    }
    for (model, compiler) in models.iter().zip(Compiler::BOTH.iter().cycle()) {
        let compiler = format!("{} -std=c99 {SANITIZE}", compiler.native());
        check_on_host(model, &samples(model, 50), &compiler);
    }
}

#[test]
#[ignore = "needs g++ and clang-19"]
fn labels_stay_text_and_c_plus_plus_links_against_c() {
    let table = models::table();
    let mut schema = table.schema().clone();
    schema.classes =
        ["say \"hi\" */ /* \\", "模型\n1??/", "%s {{ x }} \u{202e}"].map(String::from).into();
    let model =
        Model::new(schema, table.conversion().clone(), table.rounding(), table.layers().into())
            .unwrap();
    let rows = samples(&model, 5);
    check_on_host(&model, &rows, "g++ -std=c++11");
    check_on_host(&model, &rows, "clang-19 -std=c99");
    let (project, macros) = with_driver(&models::program(&model, "portable"), &rows);
    project.run(&format!("gcc -c model*.c && g++ {STRICT} {macros} driver.c *.o"));
}

#[test]
#[ignore = "needs clang-19 and lld"]
fn portable_c_links_for_cortex_m_with_no_library() {
    let project = Project::new(&models::program(&models::ragged_image(), "portable"), Format::C);
    for (cpu, level) in [("cortex-m3", "-Os"), ("cortex-m4", "-O2"), ("cortex-m33", "-O0")] {
        project.run(&format!(
            "clang-19 --target=arm-none-eabi -mcpu={cpu} -std=c99 {STRICT} {level} -ffreestanding \
             -nostdlib -fuse-ld=lld -Wl,-e,model_run *.c"
        ));
    }
    let project = Project::new(&models::program(&models::table(), "portable"), Format::C);
    project.run(&format!(
        "clang-19 --target=arm-none-eabi -mcpu=cortex-m0 -std=c99 {STRICT} -ffreestanding -c *.c"
    ));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn awkward_names_compile_once_they_are_identifiers() {
    for text in ["2-layer.v1", "int", "模型", "Board"] {
        let name = identifier(text);
        let program = compile(&models::all_tied(), &target("systolic"), &models::named(&name));
        Project::new(&program.unwrap(), Format::C)
            .run(&format!("make -s -C {name}_selftest CFLAGS=-O0"));
    }
}
