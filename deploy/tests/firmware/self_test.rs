//! The self-test firmware, its log and its streaming protocol.

use mulshift_data::Features;
use mulshift_export::{
    Format, Options, Program, compile,
    selftest::{self, Log, LogError, Reply},
};
use mulshift_hardware::Core;
use mulshift_machine::{Elf, Machine, Stop};

use crate::{
    models::{self, MACHINES, samples, target},
    simulation::{Board, CYCLE_LIMIT, check_pass},
    toolchain::{Compiler, Project},
};

fn build(program: &Program, compiler: Compiler) -> Vec<u8> {
    let project = Project::new(program, Format::C);
    project.run(&format!("make -s -C model_selftest CC={}", compiler.cross()));
    project.read("model_selftest/selftest.elf")
}

/// Runs until the firmware waits or ends, and returns what it has logged.
fn output(board: &mut Board, program: &Program) -> Vec<u8> {
    if program.target().core == Core::Coral {
        // A failed self-test ends in a fault on Coral, and the log says why.
        let _ = board.machine.run(CYCLE_LIMIT);
        return board
            .read("model_results", board.elf.symbol("model_results").unwrap().size as usize)
            .into();
    }
    assert_eq!(board.run(), Stop::AwaitingInput);
    board.machine.take_uart_output()
}

fn assert_passed(log: &Log, program: &Program, stored: &Features) {
    assert_eq!((&log.manifest, log.passed), (program.manifest(), true));
    assert_eq!(log.weights_crc, selftest::weights_crc(program));
    assert_eq!(log.run.samples_crc, selftest::samples_crc(stored));
    assert_eq!(log.run.results, selftest::expected(program.model(), stored));
}

fn assert_reply(reply: &[u8], program: &Program, sent: &Features) {
    let Reply::Ran(run) = Reply::parse(reply).unwrap() else { panic!("the request was refused") };
    assert_eq!(run.results, selftest::expected(program.model(), sent));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19, lld and make"]
fn the_default_network_passes_and_reports_its_cycles() {
    let model = models::default_network();
    let images = samples(&model, 40);
    for (name, compiler) in MACHINES.iter().flat_map(|name| Compiler::BOTH.map(|it| (name, it))) {
        let program = models::program(&model, name).with_samples(&images);
        let mut board = Board::new(&program, &build(&program, compiler));
        let log = Log::parse(&output(&mut board, &program)).unwrap();
        assert_passed(&log, &program, &images.head(log.run.results.len()));
        assert_eq!(log.dtcm_found, program.plan().dtcm_capacity);
        assert_eq!(log.weights_address, board.address("model_weights"));

        let pass = log.run.passes[0];
        assert_eq!(pass.samples, program.plan().batch);
        let built_in = check_pass(&program, &images.head(pass.samples)).kernel_cycles;
        let call = u64::from(pass.kernel.cycles) - built_in;
        assert!(call < 100, "the call took {call} cycles on {name}");
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn it_passes_in_exactly_the_planned_memory() {
    for (name, model) in
        MACHINES.iter().flat_map(|name| [(name, models::table()), (name, models::ragged_image())])
    {
        for batch in [None, Some(if model.inputs() > 32 { 3 } else { 1 })] {
            let roomy =
                compile(&model, &target(name), &Options { batch, ..Options::default() }).unwrap();
            let exact = Options { dtcm: Some(roomy.plan().dtcm_bytes), ..roomy.options().clone() };
            let program = compile(&model, &target(name), &exact).unwrap();
            let mut board = Board::new(&program, &build(&program, Compiler::Gcc));
            let log = Log::parse(&output(&mut board, &program)).unwrap();
            assert_passed(&log, &program, &selftest::patterns(&model, log.run.results.len()));
        }
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn it_fits_corals_itcm_with_many_classes() {
    let program =
        models::program(&models::image(10, 10, 2, Some(vec![0, 2, 5]), &[20], 900), "zvt");
    let mut board = Board::new(&program, &build(&program, Compiler::Gcc));
    assert!(Log::parse(&output(&mut board, &program)).unwrap().passed);
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn it_serves_requests_and_survives_damaged_ones() {
    for model in [models::ragged_image(), models::table()] {
        let program = models::program(&model, "systolic-queued");
        let mut board = Board::new(&program, &build(&program, Compiler::Gcc));
        let boot = output(&mut board, &program);
        assert_eq!(Reply::ready(&boot), Some(32));
        let mut ask = |bytes: &[u8]| {
            board.machine.send_uart(bytes);
            output(&mut board, &program)
        };
        for count in [32, 1, 7] {
            let sent = samples(&model, count);
            assert_reply(
                &ask(&[b"noise\xa5m", &selftest::request(&sent)[..]].concat()),
                &program,
                &sent,
            );
        }
        let mut damaged = selftest::request(&samples(&model, 2));
        damaged[9] ^= 1;
        assert_eq!(Reply::parse(&ask(&damaged)).unwrap(), Reply::Retry);
        assert_eq!(
            Reply::parse(&ask(&selftest::request(&samples(&model, 33)))).unwrap(),
            Reply::Retry
        );
        assert!(Log::parse(&ask(&selftest::request(&samples(&model, 0)))).unwrap().passed);
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn it_fails_on_a_changed_weight_and_on_other_rounding() {
    let model = models::ragged_image();
    for name in MACHINES {
        let program = models::program(&model, name);
        let mut board = Board::new(&program, &build(&program, Compiler::Gcc));
        board.write("model_weights", &[!program.weights()[0]]);
        let log = Log::parse(&output(&mut board, &program)).unwrap();
        assert!(!log.passed && log.weights_crc != selftest::weights_crc(&program));
    }
    let program = models::program(&model, "systolic");
    let mut board = Board::new(&program, &build(&program, Compiler::Gcc));
    let floor = mulshift_hardware::Target {
        rounding: mulshift_hardware::Rounding::Floor,
        ..program.machine()
    };
    board.machine = Machine::new(&floor).unwrap();
    board.machine.load(&board.elf).unwrap();
    let log = Log::parse(&output(&mut board, &program)).unwrap();
    assert!(!log.passed && log.weights_crc == selftest::weights_crc(&program));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn it_notices_a_stock_dtcm() {
    let program = models::program(&models::default_network(), "systolic");
    let mut stock = program.machine();
    stock.dtcm.size = 64 << 10;
    let mut machine = Machine::new(&stock).unwrap();
    machine.load(&Elf::parse(&build(&program, Compiler::Gcc)).unwrap()).unwrap();
    assert_eq!(machine.run(CYCLE_LIMIT).unwrap(), Stop::Halted);
    let error = Log::parse(&machine.take_uart_output()).unwrap_err();
    assert!(matches!(error, LogError::DtcmTooSmall { found: 65_536, .. }), "{error}");
}

#[test]
#[ignore = "needs gcc, clang-19 and make"]
fn the_portable_one_runs_on_the_host() {
    for (model, compiler) in [models::ragged_image(), models::table()].iter().zip(Compiler::BOTH) {
        let program = models::program(model, "portable");
        let (project, sent) = (Project::new(&program, Format::C), samples(model, 1));
        project.write("request", selftest::request(&sent));
        project.run(&format!("make -s -C model_selftest CC={}", compiler.native()));
        let boot = project.run("model_selftest/selftest < /dev/null");
        assert_passed(&Log::parse(&boot).unwrap(), &program, &selftest::patterns(model, 8));
        assert_reply(
            &project.run("model_selftest/selftest < request")[boot.len()..],
            &program,
            &sent,
        );
    }
}
