//! The inline-assembly wrappers, through `examples/systolic`.

use mulshift_export::{Format, Options, compile};
use mulshift_hardware::{Funct7, Systolic};

use crate::{
    models::{self, samples, target},
    simulation::{Board, classes, stages},
    toolchain::{Compiler, Project},
};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/systolic");

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19, lld and make"]
fn the_example_network_matches() {
    let mut other = target("systolic-queued");
    let funct7 = Funct7 { sparam: 9, lybuf: 8, lwbuf: 127, matmul: 0, sybuf: 1, swait: 2 };
    other.systolic = other.systolic.map(|array| Systolic {
        rows: 12,
        columns: 8,
        batch: 5,
        opcode: 0x2b,
        funct7,
        ..array
    });
    for (target, model) in [
        (target("systolic"), models::default_network()),
        (target("systolic-queued"), models::default_network()),
        (other, models::ragged_image()),
    ] {
        let batch = target.systolic.unwrap().batch;
        let images = samples(&model, batch);
        let program = compile(&model, &target, &Options::default()).unwrap().with_samples(&images);
        let project = Project::new(&program, Format::C);
        let outputs = stages(&model, &images).pop().unwrap();
        for compiler in Compiler::BOTH {
            project
                .run(&format!("make -sB -f '{EXAMPLE}/Makefile' EXPORT=. CC={}", compiler.cross()));
            let mut board = Board::new(&program, &project.read("example.elf"));
            board.run_main();
            let printed = String::from_utf8(board.machine.take_uart_output()).unwrap();
            let lines = outputs.rows().into_iter().zip(classes(&outputs)).map(|(row, class)| {
                let row: Vec<_> = row.iter().map(i8::to_string).collect();
                format!("class {class} outputs {}", row.join(" "))
            });
            let printed: Vec<_> = printed.lines().collect();
            assert_eq!(printed[..batch], lines.collect::<Vec<_>>(), "{compiler:?}, {target}");
            println!("{compiler:?}, {target}: {}", printed[batch]);
        }
    }
}
