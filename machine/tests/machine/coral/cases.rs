//! Known answers from Zvt's specification, other simulators and Coral's RTL, in the JSON Lines
//! file that `MULSHIFT_ZVT_CASES` names.

use std::panic::catch_unwind;

use mulshift_hardware::asm::assemble;
use serde_json::Value;

use super::rig::*;
use super::timing::{burst, stream};

/// ELEN is 32, so there are no 64-bit tiles.
const INAPPLICABLE: [&str; 1] = ["matmul/fp64"];

fn number(value: &Value) -> u32 {
    match value.as_str() {
        Some(text) => u32::from_str_radix(&text[2..], 16).unwrap(),
        None => value.as_u64().unwrap() as u32,
    }
}

fn row(value: &Value) -> Vec<u32> {
    value.as_str().unwrap().split(' ').map(|hex| u32::from_str_radix(hex, 16).unwrap()).collect()
}

fn rows(value: &Value) -> Vec<Vec<u32>> {
    value.as_array().unwrap().iter().map(row).collect()
}

fn mnemonic(inputs: &Value) -> &str {
    inputs["mnemonic"].as_str().unwrap()
}

/// Runs one configuration step, with rd in a0.
fn step(rig: &mut Rig, step: &Value) {
    let get = |key: &str| number(&step[key]);
    rig.run(&match step["op"].as_str().unwrap() {
        "msetmtype" => {
            format!("li a1, {}; li a2, {}; msetmtype a1, a2", get("mtype"), get("vtype"))
        }
        "msetmtypei" => {
            format!("msetmtypei {}, {}", get("vsew") + 4 * get("altfmt"), get("mtwiden"))
        }
        "vsetvl" => format!("li a1, {}; li a2, {}; vsetvl a0, a1, a2", get("avl"), get("vtype")),
        op => format!("li a1, {}; {op} a0, a1", get("value")),
    });
}

/// Runs the steps and sets the fields of `mstatus`, with an address in a0 and zero in a1.
fn prepare(rig: &mut Rig, inputs: &Value) {
    inputs["steps"].as_array().unwrap().iter().for_each(|each| step(rig, each));
    let get = |key: &str, default| inputs.get(key).map_or(default, number);
    let status = get("ms", 1) << 29 | get("fs", 1) << 13 | get("vs", 1) << 9;
    rig.run(&format!(
        "csrwi vstart, {}; li a0, {status}; csrw mstatus, a0; li a0, {DTCM}; li a1, 0",
        get("vstart", 0)
    ));
}

fn opcode(rig: &mut Rig, inputs: &Value, expected: &Value) {
    let row = rig.isa.named(mnemonic(inputs)).unwrap();
    // The opcode list leaves rd free where the specification and Coral fix it at zero.
    let rd = if row.mnemonic.starts_with("msetmtype") { 0xf80 } else { 0 };
    assert_eq!((row.bits, row.mask), (number(&expected["match"]), number(&expected["mask"]) | rd));
}

fn encoding(rig: &mut Rig, inputs: &Value, expected: &Value) {
    let mut operands = ["tile", "rd", "vd", "rs1", "rs2", "vs2", "vs1"];
    if mnemonic(inputs).starts_with("vtle") || mnemonic(inputs).starts_with("vtse") {
        operands.swap(3, 4);
    }
    let spell = |key: &str| {
        let prefix = if key == "tile" {
            "mt"
        } else if key.starts_with('v') {
            "v"
        } else {
            "x"
        };
        inputs.get(key).map(|value| format!("{prefix}{value}"))
    };
    let operands: Vec<_> = operands.into_iter().filter_map(spell).collect();
    let code =
        assemble(&format!("{} {}", mnemonic(inputs), operands.join(", ")), &rig.isa).unwrap();
    assert_eq!(code.bytes, number(&expected["word"]).to_le_bytes());
}

fn mset(rig: &mut Rig, inputs: &Value, expected: &Value) {
    for (index, each) in inputs["steps"].as_array().unwrap().iter().enumerate() {
        step(rig, each);
        for (key, value) in expected["after"][index].as_object().unwrap() {
            let actual = match key.as_str() {
                "mtype" => rig.csr(MTYPE),
                "vtype" => rig.csr(VTYPE),
                "altfmt" => rig.csr(VTYPE) >> 8 & 1,
                _ => rig.a0(),
            };
            assert_eq!(actual, number(value), "{key} after step {index}");
        }
    }
}

fn trap(rig: &mut Rig, inputs: &Value, expected: &Value) {
    prepare(rig, inputs);
    let word = number(&inputs["word"]);
    let raised =
        rig.exception(&format!(".word {word}")).map(|exception| exception.cause_and_value());
    assert_eq!(raised, expected["mcause"].as_u64().map(|mcause| (mcause as u32, word)));
}

fn status(rig: &mut Rig, inputs: &Value, expected: &Value) {
    prepare(rig, inputs);
    let operands = match mnemonic(inputs) {
        "vtdiscard" => "",
        "vtzero" => "mt0",
        "msetmtypei" => "e8, w4",
        "vtmv.v.t" => "v8, a1",
        "vtmv.t.v" => "a1, v8",
        name if name.ends_with(".tvv") => "mt0, v8, v16",
        name if name.starts_with("mset") => "a1, a1",
        _ => "a1, (a0)",
    };
    let status = rig.run(&format!("{} {operands}", mnemonic(inputs))).csr(MSTATUS);
    for (key, at) in [("ms", 29), ("fs", 13), ("vs", 9), ("sd", 31)] {
        assert_eq!(status >> at & 3, number(&expected[key]), "{key}");
    }
}

fn matmul(rig: &mut Rig, inputs: &Value, expected: &Value) {
    let get = |key: &str| number(&inputs[key]) as usize;
    assert_eq!(get("sew") * get("twiden"), 32);
    let c = rig.multiply(&Multiply {
        mnemonic: mnemonic(inputs),
        bits: get("sew"),
        altfmt: get("altfmt") == 1,
        tile: get("tile"),
        lengths: ["tm", "tn", "tk"].map(get),
        frm: get("frm") as u32,
        a: rows(&inputs["a"]),
        b: rows(&inputs["b"]),
        c: rows(&inputs["c"]),
    });
    assert_eq!(c, rows(&expected["c"]));
    if let Some(flags) = expected.get("fflags") {
        assert_eq!(rig.csr(FFLAGS), number(flags));
    }
}

fn transfer(rig: &mut Rig, inputs: &Value, expected: &Value) {
    let (name, slice, bits) =
        (mnemonic(inputs), number(&inputs["tss"]), number(&inputs["width"]) as usize);
    let into_tile = name == "vtmv.t.v" || name.starts_with("vtle");
    let [inside, outside] =
        if into_tile { ["dst", "src"] } else { ["src", "dst"] }.map(|key| row(&inputs[key]));
    rig.set_slice(slice, bits, &inside);
    rig.set_vector(8, bits, &outside);
    rig.write(DTCM, bits, &outside);
    let operands = match name {
        "vtmv.v.t" => "v8, a1",
        "vtmv.t.v" => "a1, v8",
        _ => "a1, (a0)",
    };
    let configure = configure(8, false, [16, number(&inputs["vl"]) as usize, 4]);
    let vstart = number(&inputs["vstart"]);
    rig.run(&format!(
        "{configure} li a0, {DTCM}; li a1, {slice}; csrwi vstart, {vstart}; {name} {operands}"
    ));
    assert_eq!(rig.csr(VSTART), number(&expected["vstart"]));
    let wanted = row(&expected["dst"]);
    let actual = match name {
        _ if into_tile => rig.slice(slice, bits, wanted.len()),
        "vtmv.v.t" => rig.vector(8, bits, wanted.len()),
        _ => rig.read(DTCM, bits, wanted.len()),
    };
    assert_eq!(actual, wanted);
}

/// The totals include another program's start-up code, so each is compared by its distance from
/// the farthest case of its kernel.
fn cycles(case: &Value, all: &[Value]) {
    let total = |case: &Value| i64::from(number(&case["expected"]["total"]));
    let model = |case: &Value| {
        let tk = number(&case["inputs"]["tk"]);
        let steps = u64::from(number(&case["inputs"]["k"]) / tk);
        if case["inputs"]["kernel"] == "stream" {
            return stream(DTCM, steps, tk as usize) as i64;
        }
        let (cycles, window) = burst(steps);
        assert_eq!(window, u64::from(number(&case["expected"]["array_window"])));
        cycles as i64
    };
    let peers = all.iter().filter(|other| other["inputs"]["kernel"] == case["inputs"]["kernel"]);
    let farthest = peers.max_by_key(|other| total(other).abs_diff(total(case))).unwrap();
    let (measured, estimated) = (total(case) - total(farthest), model(case) - model(farthest));
    assert!((estimated - measured).abs() * 50 <= measured.abs(), "{estimated} for {measured}");
}

fn check(case: &Value, all: &[Value]) {
    let check = match case["kind"].as_str().unwrap() {
        "opcode" => opcode,
        "encoding" => encoding,
        "mset" => mset,
        "trap" => trap,
        "status" => status,
        "matmul" => matmul,
        "move" => transfer,
        "cycles" => return cycles(case, all),
        other => panic!("unknown kind {other}"),
    };
    if case["applies"] != "spec" {
        check(&mut Rig::new(), &case["inputs"], &case["expected"]);
    }
    if case["applies"] != "coral" {
        check(&mut Rig::with(specification), &case["inputs"], &case["expected"]);
    }
}

#[test]
#[ignore = "needs the case file that MULSHIFT_ZVT_CASES names"]
fn every_applicable_case_passes() {
    let path = std::env::var_os("MULSHIFT_ZVT_CASES").expect("MULSHIFT_ZVT_CASES is set");
    let text = std::fs::read_to_string(path).unwrap();
    let all: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let applicable: Vec<_> =
        all.iter().filter(|case| INAPPLICABLE.iter().all(|id| case["id"] != *id)).collect();
    let failed: Vec<_> = (applicable.iter())
        .filter(|case| catch_unwind(|| check(case, &all)).is_err())
        .map(|case| &case["id"])
        .collect();
    println!("ran {} of {} cases; not applicable: {INAPPLICABLE:?}", applicable.len(), all.len());
    assert!(!applicable.is_empty() && failed.is_empty(), "{failed:#?}");
}
