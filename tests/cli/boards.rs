//! Firmware that users build, and boards that run it.

use crate::workspace::{Workspace, number};

/// An application that uses the copying interface, built so that unused functions are dropped.
const APPLICATION: &str = r#"
#include "model.h"
static uint8_t raw[MODEL_INPUTS];
static int8_t input[MODEL_INPUTS], output[MODEL_OUTPUTS];
int main(void) {
    model_convert(raw, input);
    model_run(input, output, 1);
    return model_argmax(output) > MODEL_OUTPUTS;
}"#;
const LINK: &str = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -O2 -nostdlib -ffreestanding \
    -ffunction-sections -fdata-sections -Wl,--gc-sections -T model_selftest/link.ld \
    model_selftest/start.S *.c *.S -o app.elf";

fn with_self_test(target: &str) -> Workspace {
    let workspace = Workspace::with_digits();
    workspace.shell(&format!(
        "mulshift export digits.q8 --target {target} -o . && make -C model_selftest"
    ));
    workspace
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19, lld, make and a C compiler"]
fn compiled_firmware_matches_the_host_on_every_target() {
    for target in ["systolic", "systolic-queued", "zvt", "scalar"] {
        let workspace = with_self_test(target);
        let verify = format!(
            "verify digits.q8 --target {target} --elf model_selftest/selftest.elf --limit 100"
        );
        assert_eq!(workspace.json(&verify)["values_compared"], 17_000);
        workspace.shell("make -B -C model_selftest CC=clang-19");
        assert_eq!(workspace.json(&verify)["values_compared"], 17_000);
    }
    let workspace = Workspace::with_digits();
    for compiler in ["gcc", "clang-19"] {
        let verdict = workspace
            .shell(&format!("CC={compiler} mulshift verify digits.q8 --target portable --quiet"));
        assert!(verdict.contains("0 mismatches in 10,000 samples"), "{verdict}");
    }
    workspace.shell("! CC=no-such-compiler mulshift verify digits.q8 --target portable 2> error");
    assert!(workspace.text("error").contains("no-such-compiler"));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn an_application_is_checked_through_the_functions_that_it_calls() {
    let workspace = Workspace::with_digits();
    workspace.write("app.c", APPLICATION);
    workspace
        .shell(&format!("mulshift export digits.q8 --target systolic --batch 8 -o . && {LINK}"));
    let verify = "verify digits.q8 --target systolic --elf app.elf --limit 40";
    let verdict = workspace.json(verify);
    assert_eq!((&verdict["batch"], &verdict["inputs_compared"]), (&8.into(), &(40 * 784).into()));
    assert_eq!(number(&verdict["weights_address"]) as u32 >> 20, 0x900);
    workspace.refused(
        "verify digits.q8 --target zvt --elf app.elf",
        &["app.elf", "exported for systolic"],
    );
    workspace.edit_target("systolic", "128 KiB", "48 KiB", "small.toml");
    workspace.refused(
        &format!("{verify} --machine small.toml"),
        &["app.elf", "link it for a DTCM of 48 KiB"],
    );

    // The last maximum is not the first, and no layer shows that.
    workspace.shell(&format!(
        "sed -i 's/output\\[i\\] > output\\[best\\]/output[i] < output[best]/' model.c && {LINK}"
    ));
    assert_eq!(workspace.mismatch(verify)["first_mismatch"]["stage"], "class");
    workspace.shell("riscv64-unknown-elf-strip app.elf");
    workspace.refused(verify, &["app.elf", "stripped"]);
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn weights_outside_the_dtcm_fail() {
    let workspace = Workspace::with_digits();
    workspace.write("app.c", APPLICATION);
    workspace.shell(&format!(
        "mulshift export digits.q8 --target systolic --section .text.weights -o . && {LINK}"
    ));
    let verdict = workspace.mismatch("verify digits.q8 --target systolic --elf app.elf --limit 4");
    assert_eq!(verdict["first_mismatch"]["stage"], "placement");
    assert_eq!(number(&verdict["weights_address"]) as u32 >> 20, 0x800);
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn a_boards_log_is_compared_with_the_host() {
    let workspace = with_self_test("systolic");
    workspace.edit_target("systolic", "half-up", "floor", "floor.toml");
    workspace.shell(
        "mulshift sim model_selftest/selftest.elf --target systolic | sed 's/$/\\r/' > board.log
        mulshift sim model_selftest/selftest.elf --target floor.toml > floor.log
        head -n 20 board.log > cut.log
        mulshift train --epochs 1 --layers 8 -o model.safetensors && mulshift quantize model.safetensors -o other.q8",
    );
    let verdict = workspace.json("verify digits.q8 --target systolic --log board.log");
    assert_eq!((&verdict["samples"], &verdict["checksums_compared"]), (&32.into(), &160.into()));
    assert!((1000.0..1100.0).contains(&number(&verdict["cycles_per_sample"])));
    let verdict = workspace.mismatch("verify digits.q8 --target systolic --log floor.log");
    assert!(verdict["likely_cause"].as_str().unwrap().contains("rounding rule is floor"));
    workspace.refused("verify digits.q8 --target systolic --log cut.log", &["cut.log", "cut off"]);
    workspace.refused(
        "verify other.q8 --target systolic --log board.log",
        &["board.log", "another model"],
    );
    workspace.json("report digits.q8 --target systolic --log board.log -o report.html");
    assert!(workspace.text("report.html").contains("the board, first 32"));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc and make"]
fn corals_result_block_is_read_from_a_dump() {
    let workspace = with_self_test("zvt");
    workspace.json("sim model_selftest/selftest.elf --target zvt --get model_results=@results.bin");
    assert_eq!(workspace.json("verify digits.q8 --target zvt --dump results.bin")["samples"], 16);
    workspace.write("cut.bin", &workspace.read("results.bin")[..1000]);
    workspace.refused("verify digits.q8 --target zvt --dump cut.bin", &["cut.bin", "cut off"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs riscv64-unknown-elf-gcc, make and socat"]
fn samples_stream_over_a_pseudo_terminal_to_a_simulated_board() {
    let workspace = with_self_test("systolic");
    workspace.edit_target("systolic", "half-up", "floor", "floor.toml");
    let stream = |machine: &str, limit: usize| {
        let board =
            format!("mulshift sim model_selftest/selftest.elf --target {machine} --uart-input -");
        let json = workspace.shell(&format!(
            "socat PTY,link=port,rawer EXEC:'{board}' > /dev/null 2>&1 & trap 'kill $!; wait' EXIT
            until [ -e port ]; do sleep 0.05; done
            mulshift verify digits.q8 --target systolic --serial ./port --limit {limit} --json || true"
        ));
        serde_json::from_str::<serde_json::Value>(&json).unwrap()
    };
    let verdict = stream("systolic", 1000);
    assert_eq!(
        (&verdict["samples"], &verdict["mismatches"]),
        (&1000.into(), &0.into()),
        "{verdict}"
    );
    assert!(
        stream("floor.toml", 40)["likely_cause"]
            .as_str()
            .unwrap()
            .contains("rounding rule is floor")
    );
    workspace.refused("verify digits.q8 --target systolic --serial ./no-port", &["./no-port"]);
}

#[test]
#[ignore = "needs Verilator and Icarus Verilog"]
fn verilog_runs_under_verilator_and_icarus() {
    let workspace = Workspace::with_digits();
    let fast = workspace.json("verify digits.q8 --target systolic --limit 64");
    let rtl = workspace.json("verify digits.q8 --target systolic --limit 64 --rtl");
    assert_eq!(rtl["cycles_per_sample"], fast["cycles_per_sample"]);
    workspace.shell(
        "mulshift export digits.q8 --target systolic --format hex -o . && cd model_hex
        iverilog -o tb systolic_tb.v rtl/*.v && vvp tb +vectors=directed/ties",
    );
    let ties = "model_hex/directed/ties";
    let dump = workspace
        .json(&format!("verify {ties}/model.q8 --target systolic --dump {ties}/result32.hex"));
    assert_eq!(dump["samples"], 32);
    let mut without = workspace.command("verify digits.q8 --target systolic --rtl");
    let output =
        without.env("PATH", "").env("XDG_CACHE_HOME", workspace.path("cache")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install verilator"));
}
