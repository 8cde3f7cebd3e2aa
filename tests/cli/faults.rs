//! Bad input and interruptions.

use std::{process::Stdio, thread, time::Duration};

use crate::workspace::Workspace;

#[test]
fn a_missing_cut_off_or_corrupt_model_is_refused_and_earlier_outputs_stay() {
    let workspace = Workspace::with_digits();
    workspace.json("export digits.q8 --target systolic --format elf -o out");
    let (elf, model) = (workspace.read("out/model.elf"), workspace.read("digits.q8"));
    for name in ["digits.q8", "digits.safetensors"] {
        let mut bytes = workspace.read(name);
        workspace.write(&format!("cut-{name}"), &bytes[..bytes.len() / 2]);
        bytes[30_000] ^= 1;
        workspace.write(&format!("corrupt-{name}"), bytes);
        workspace.write(&format!("empty-{name}"), "");
    }
    for damage in ["missing", "cut", "corrupt", "empty"] {
        let (q8, checkpoint) =
            (format!("{damage}-digits.q8"), format!("{damage}-digits.safetensors"));
        for command in [
            "eval",
            "inspect",
            "verify --target zvt",
            "export --target systolic -o out",
            "report -o out.html",
            "explore",
        ] {
            workspace.refused(&format!("{command} {q8}"), &[&q8]);
        }
        workspace.refused(&format!("quantize {checkpoint} -o digits.q8"), &[&checkpoint]);
    }
    workspace.refused("eval digits.safetensors", &["digits.safetensors", "quantize"]);
    workspace.refused("quantize digits.q8", &["digits.q8", "integer model"]);
    assert!(workspace.read("out/model.elf") == elf && workspace.read("digits.q8") == model);
    let (json, _) = workspace.run("eval missing.q8 --json", 2);
    assert!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["error"].is_string());
}

#[test]
fn a_misfit_is_refused_before_training_with_the_excess_and_a_way_out() {
    let workspace = Workspace::new();
    for command in ["run", "train"] {
        let arguments = format!("{command} --target zvt-32k --epochs 100000 -o out");
        workspace.refused(&arguments, &["zvt-32k", "bytes over", "--max-bytes", "--target zvt"]);
    }
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 0);
}

#[test]
fn impossible_options_are_refused_by_name() {
    let workspace = Workspace::with_digits();
    workspace.edit_target("zvt", "half-up", "half-even", "even.toml");
    workspace.edit_target("systolic", "half-up", "floor", "floor.toml");
    for (arguments, words) in [
        ("run --target even.toml", &["even.toml", "rounds in software"][..]),
        ("run --target floor.toml --target zvt", &["floor", "half-up"]),
        ("run --target zvt --target zvt", &["two targets"]),
        ("run --target systolik", &["systolik", "systolic-queued"]),
        ("train --layers 64,0 -o new", &["--layers"]),
        ("train --layers 99999999 -o new", &["limit"]),
        ("train --epochs 0 -o new", &["0 epochs"]),
        ("train --mean 0.5 -o new", &["--from"]),
        ("train --data nowhere.csv -o new", &["nowhere.csv"]),
        ("train -o .", &["not a regular file"]),
        ("export digits.q8 --target zvt --name 2-layer.v1 -o out", &["--name"]),
        ("export digits.q8 --target portable --format elf -o out", &["portable"]),
        ("verify digits.q8 --target zvt --limit 0", &["--limit"]),
        ("verify digits.q8 --target zvt --batch 0", &["--batch"]),
        ("verify digits.q8 --target zvt --rtl", &["no systolic coprocessor"]),
        ("explore digits.q8 --arrays 30", &["multiple of 4"]),
    ] {
        workspace.refused(arguments, words);
    }
}

#[test]
fn the_users_files_are_never_overwritten() {
    let workspace = Workspace::with_digits();
    workspace.write("project/model.h", "mine");
    workspace
        .refused("export digits.q8 --target systolic -o project", &["model.h", "did not write"]);
    assert!(
        workspace.text("project/model.h") == "mine" && !workspace.path("project/model.c").exists()
    );
    workspace.write("project/model.safetensors", "mine");
    workspace.refused("run --epochs 100000 -o project", &["model.safetensors", "did not write"]);

    // An output must not take the place of an input.
    let checkpoint = workspace.read("digits.safetensors");
    workspace.refused("quantize digits.safetensors -o ./digits.safetensors", &["also an input"]);
    workspace.refused("report digits.q8 -o digits.q8", &["also an input"]);
    workspace.refused("eval digits.q8 --outputs digits.q8", &["also an input"]);
    assert!(workspace.read("digits.safetensors") == checkpoint);
}

#[test]
fn a_later_export_leaves_nothing_of_an_earlier_one() {
    let workspace = Workspace::with_digits();
    workspace.json("export digits.q8 --target systolic --format c,elf,hex -o out");
    workspace.json("export digits.q8 --target portable --format c -o out");
    for stale in ["model_kernel.S", "model.elf", "model.ld", "model_hex", "model_operators"] {
        assert!(!workspace.path("out").join(stale).exists(), "{stale} is still there");
    }
    assert!(workspace.text("out/model.h").contains("any processor"));
}

#[test]
fn a_killed_training_resumes_to_the_same_bytes() {
    let workspace = Workspace::new();
    let recipe = "train --epochs 100 --layers 32 --threads 1";
    let train = &format!("{recipe} -o model.safetensors");
    workspace.write("model.safetensors", "earlier");
    let mut first = workspace.command(train).stdout(Stdio::null()).spawn().unwrap();
    while !workspace.path("model.safetensors.resume").exists() {
        assert_eq!(first.try_wait().unwrap(), None, "it ended before its first checkpoint");
        thread::sleep(Duration::from_millis(5));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(workspace.text("model.safetensors"), "earlier");

    workspace.refused(&format!("{train} --resume --seed 9"), &["cannot resume", "seed"]);
    assert!(workspace.json(&format!("{train} --resume"))["resumed_after_epoch"].is_u64());
    assert!(!workspace.path("model.safetensors.resume").exists());
    workspace.json(&format!("{recipe} -o whole.safetensors"));
    assert!(workspace.read("model.safetensors") == workspace.read("whole.safetensors"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let workspace = Workspace::with_digits();
    workspace.json("export digits.q8 --target zvt -o out");
    // A limit on the size of files fails a write as a full disk does.
    let statuses = workspace.shell(
        "cp -r out before; cp digits.q8 before.q8; trap '' XFSZ
        (ulimit -f 40
         mulshift export digits.q8 --target systolic -o out || echo $?
         mulshift quantize digits.safetensors -o digits.q8 || echo $?)
        diff -r out before; cmp digits.q8 before.q8",
    );
    assert_eq!(statuses, "2\n2\n");
}
