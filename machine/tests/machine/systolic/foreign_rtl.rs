//! Someone else's Verilog: it runs if it keeps the port's rules, and else the rule is named.

use std::fs;
use std::path::Path;

use mulshift_hardware::Target;
use mulshift_machine::systolic::Rtl;
use mulshift_machine::{Fault, Machine};

use super::{DTCM, array, run, target};

const UNRULY: &str = "tests/machine/systolic/unruly";

/// The funct7 that `codes.vh` gives this name.
fn code(name: &str) -> u8 {
    let line = include_str!("unruly/include/codes.vh").lines().find(|line| line.contains(name));
    line.and_then(|line| line.rsplit('d').next()?.parse().ok()).unwrap()
}

/// The instruction `a0 = f(a0)`.
fn instruction(funct7: u8) -> String {
    format!(".word {:#x}", u32::from(funct7) << 25 | 0x5657b)
}

fn run_unruly(text: &str) -> Result<Machine, Fault> {
    let target = target(4, 4, 1, 0);
    let design = Rtl::build(&target, Some(Path::new(UNRULY))).unwrap().coprocessor().unwrap();
    let machine = Machine::with_coprocessor(&target, design).unwrap();
    run(machine, &target, &format!("mv a0, s0; {text}"), &[1, 2, 3, 4])
}

#[test]
#[ignore = "needs Verilator"]
fn a_design_is_held_to_the_rules_of_the_port_and_nothing_else() {
    let machine = run_unruly(&instruction(9)).unwrap();
    assert_eq!((machine.register(10), machine.counters().cycles), (0x0403_0201, 7));
    let machine = run_unruly(&format!("addi a0, a0, 2; {}", instruction(code("POKE")))).unwrap();
    assert_eq!(machine.read(DTCM, 4).unwrap(), [1, 2, 0x33, 4]);

    for (name, rule) in [
        ("SILENT", "every instruction needs a response"),
        ("REFUSE", "never accepted"),
        ("EARLY", "pulse in the cycle of acceptance"),
        ("EXPOSE", "would deadlock the core"),
        ("EAGER", "while an instruction was unanswered"),
        ("HOG", "can never use memory again"),
        ("WIDE", "nice_icb_cmd_size was 3"),
        ("QUIT", "ended by itself"),
    ] {
        let text = format!("{}; sparam s0; li a0, 0; csrr a1, mcycle", instruction(code(name)));
        let text = if name == "HOG" { text.replace("sparam s0", "lw a1, 0(s0)") } else { text };
        let fault = run_unruly(&text).err().expect(name).to_string();
        assert!(fault.contains(rule), "{name}: {fault}");
    }
    let fault = run_unruly(&format!("addi a0, a0, 1; {}", instruction(9))).err().unwrap();
    assert!(fault.to_string().contains("4 bytes at 0x90000001"), "{fault}");

    let check = |funct7| {
        let mut target = target(4, 4, 1, 0);
        array(&mut target).funct7.lybuf = funct7;
        Rtl::build(&target, Some(Path::new(UNRULY))).unwrap().check_handshake()
    };
    check(9).unwrap();
    for (name, rule) in [("IMPATIENT", "before nice_rsp_ready"), ("FICKLE", "was withdrawn")] {
        let error = check(code(name)).expect_err(name).to_string();
        assert!(error.contains(rule), "{name}: {error}");
    }
}

#[test]
#[ignore = "needs Verilator"]
fn a_syntax_error_comes_with_its_place_and_a_missing_port_with_its_name() {
    let folder = tempfile::tempdir().unwrap();
    for (rest, cause) in [(";\n  wire = 1;\n", "top.v:2"), ("(input clock); endmodule", "nice_clk")]
    {
        fs::write(folder.path().join("top.v"), format!("module e203_subsys_nice_core{rest}"))
            .unwrap();
        let error = Rtl::build(&target(4, 4, 1, 0), Some(folder.path())).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn what_cannot_be_built_is_refused_with_the_cause() {
    let (systolic, scalar) = (target(4, 4, 1, 0), Target::load("scalar").unwrap());
    let empty = tempfile::tempdir().unwrap();
    for (target, folder, cause) in [
        (&scalar, None, "has no systolic coprocessor"),
        (&systolic, Some(empty.path()), "no .v or .sv file with the module e203_subsys_nice_core"),
        (&systolic, Some(Path::new("Cargo.toml")), "Cargo.toml is a file"),
        (&systolic, Some(Path::new("absent")), "absent: "),
    ] {
        let error = Rtl::build(target, folder).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
