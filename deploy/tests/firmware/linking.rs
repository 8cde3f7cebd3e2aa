//! Where linkers put an export.

use mulshift_export::{Format, Manifest, Options, Program, compile};
use mulshift_machine::Elf;

use crate::{
    models::{self, MACHINES, named, samples, target},
    simulation::{Board, classes, halfwords, raw_bytes, stages},
    toolchain::{Compiler, Project},
};

/// A script shaped like the vendors': constants stay with the code, and `.data` is copied from there.
fn vendor_script(program: &Program, extra: &str) -> String {
    let (itcm, dtcm) = (program.machine().itcm, program.machine().dtcm);
    format!(
        "ENTRY(_start)
         MEMORY {{ ilm : ORIGIN = {}, LENGTH = 64K  ram : ORIGIN = {}, LENGTH = {} }}
         SECTIONS {{
             .text : {{ *(.text .text.*) }} > ilm
             .rodata : {{ *(.rodata .rodata.*) }} > ilm
             .data : {{ *(.data.odd) *(.data .data.*) *(.sdata .sdata.* .srodata .srodata.*) }} > ram AT > ilm
             {extra}
             .bss : {{ *(.sbss .sbss.*) *(.bss .bss.*) }} > ram
         }}",
        itcm.base, dtcm.base, dtcm.size
    )
}

/// Links an export into an application that shifts everything by odd amounts.
fn link_command(project: &Project, program: &Program, compiler: Compiler, script: &str) -> String {
    project.write("vendor.ld", script);
    project.write(
        "application.c",
        "#include \"model.h\"
         __attribute__((section(\".data.odd\"))) uint8_t odd = 1;
         uint8_t pixels[MODEL_INPUTS];
         uint16_t _start(void) { uint16_t best; model_classify(&model_workspace, pixels, &best, odd); return best; }\n",
    );
    format!(
        "{} -O1 -ffunction-sections -fdata-sections -Wl,--gc-sections -T vendor.ld *.c *.S -T model.ld",
        compiler.linking(program)
    )
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn linked_kernels_are_the_verified_bytes_and_weights_land_in_dtcm() {
    for name in MACHINES {
        let program = models::program(&models::ragged_image(), name);
        let built_in = Elf::parse(&program.elf().unwrap()).unwrap();
        let project = Project::new(&program, Format::C);
        for compiler in Compiler::BOTH {
            project.run(&link_command(&project, &program, compiler, &vendor_script(&program, "")));
            let file = project.read("a.out");
            let linked = Elf::parse(&file).unwrap();
            let length = program.kernel_bytes().unwrap().len();
            let [ours, theirs] = [&built_in, &linked].map(|elf| {
                let start = elf.symbol("model_kernel").unwrap().address;
                let ends = program.symbols().layer_ends.into_iter();
                let ends: Vec<_> =
                    ends.map(|end| elf.symbol(&end).unwrap().address - start).collect();
                (start % 16, elf.bytes_at(start, length).unwrap(), ends)
            });
            assert_eq!(ours, theirs, "{compiler:?} on {name}");
            for symbol in ["model_weights", "model_workspace"] {
                let address = linked.symbol(symbol).unwrap().address;
                assert!(
                    program.machine().dtcm.contains(address) && address.is_multiple_of(16),
                    "{symbol}"
                );
            }
            assert_eq!(Manifest::find_all(&file).unwrap(), [program.manifest().clone()]);
        }
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn the_linker_fragment_refuses_weights_outside_dtcm() {
    let model = models::ragged_image();
    let in_section = |section: &str| {
        let options = Options { section: Some(section.into()), ..Options::default() };
        compile(&model, &target("systolic"), &options).unwrap()
    };
    for compiler in Compiler::BOTH {
        let program = in_section(".rodata.weights");
        let project = Project::new(&program, Format::C);
        let complaint =
            project.fail(&link_command(&project, &program, compiler, &vendor_script(&program, "")));
        assert!(complaint.contains("model_weights is not inside"), "{complaint}");
        project.run(&format!("make -s -C model_selftest CC={} CFLAGS=-O0", compiler.cross()));

        let program = in_section(".fast");
        let project = Project::new(&program, Format::C);
        let script = vendor_script(&program, ".fast : { *(.fast) } > ram");
        project.run(&link_command(&project, &program, compiler, &script));
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn two_models_share_a_program_and_a_workspace() {
    let models = [models::ragged_image(), models::image(18, 20, 1, None, &[12], 9)];
    let images = samples(&models[0], 40);
    for name in MACHINES {
        let [cat, dog] = [0, 1]
            .map(|at| compile(&models[at], &target(name), &named(["cat", "dog"][at])).unwrap());
        let project = Project::new(&cat, Format::C);
        project.add(&dog, Format::C);
        project.write(
            "application.c",
            "#include \"cat.h\"
             #include \"dog.h\"
             __attribute__((section(\".data.raw\"))) uint8_t raw[40 * CAT_INPUTS];
             uint16_t classes[80];
             static union { cat_workspace_t cat; dog_workspace_t dog; } shared;
             int main(void) {
                 cat_classify(&shared.cat, raw, classes, 40);
                 dog_classify(&shared.dog, raw, classes + 40, 40);
                 return 0;
             }\n",
        );
        for compiler in Compiler::BOTH {
            project.run(&format!(
                "{} -O1 -DCAT_NO_WORKSPACE -DDOG_NO_WORKSPACE -T cat_selftest/link.ld \
                 cat_selftest/start.S *.c *.S -T cat.ld -T dog.ld",
                compiler.linking(&cat)
            ));
            let file = project.read("a.out");
            assert_eq!(Manifest::find_all(&file).unwrap().len(), 2);
            let mut board = Board::new(&cat, &file);
            board.write("raw", &raw_bytes(&images));
            board.run_main();
            let expected =
                models.iter().flat_map(|model| classes(&stages(model, &images).pop().unwrap()));
            assert_eq!(halfwords(board.read("classes", 160)), expected.collect::<Vec<_>>());
        }
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-objdump"]
fn binutils_read_the_built_in_elf() {
    let project = Project::new(&models::program(&models::ragged_image(), "scalar"), Format::Elf);
    project.run("riscv64-unknown-elf-readelf --all --enable-checks model.elf");
    let listing =
        String::from_utf8(project.run("riscv64-unknown-elf-objdump -d -t model.elf")).unwrap();
    for expected in
        ["<model_layer0_end>:", "<model_sort_inputs>:", "F .text", "O .data.weights", "ebreak"]
    {
        assert!(listing.contains(expected), "{expected} is not in\n{listing}");
    }
}
