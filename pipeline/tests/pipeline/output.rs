use std::{fs, io::Write, path::Path, thread};

use mulshift_pipeline::output::{Folder, OutputError, PendingFile, write_file};
use tempfile::tempdir;

fn folder(stamp: &str, files: &[&str]) -> Folder {
    let mut folder = Folder::new(stamp);
    for name in files {
        folder.add(*name, format!("{name} of {stamp}\n").into());
    }
    folder
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn visible(root: &Path) -> Vec<String> {
    let names = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.retain(|name| name != ".mulshift");
    names.sort();
    names
}

#[test]
fn an_abandoned_write_leaves_the_earlier_file_and_nothing_else() {
    let root = tempdir().unwrap();
    let path = root.path().join("model.q8");
    write_file(&path, b"whole").unwrap();
    PendingFile::create(&path).unwrap().writer().unwrap().write_all(b"half").unwrap();
    assert_eq!(text(&path), "whole");
    assert_eq!(visible(root.path()), ["model.q8"]);
}

#[test]
fn a_folder_is_not_replaced_by_a_file() {
    let root = tempdir().unwrap();
    let error = write_file(root.path(), b"").unwrap_err().to_string();
    assert!(error.contains("not a regular file"), "{error}");
}

#[test]
fn stale_files_go_and_the_users_stay() {
    let root = tempdir().unwrap();
    let root = root.path();
    folder("one", &["model.c", "model.S", "selftest/src/main.c"]).write(root, "model").unwrap();
    folder("other", &["other.c"]).write(root, "other").unwrap();
    fs::write(root.join("app.c"), "mine").unwrap();
    folder("two", &["model.c"]).write(root, "model").unwrap();
    assert_eq!(visible(root), ["app.c", "model.c", "other.c"]);
    assert_eq!(text(root.join("model.c")), "model.c of two\n");
}

#[test]
fn another_format_of_the_same_export_adds_to_it() {
    let root = tempdir().unwrap();
    folder("one", &["model.c"]).write(root.path(), "model").unwrap();
    folder("one", &["model.elf"]).write(root.path(), "model").unwrap();
    assert_eq!(visible(root.path()), ["model.c", "model.elf"]);
    folder("two", &["model.npz"]).write(root.path(), "model").unwrap();
    assert_eq!(visible(root.path()), ["model.npz"]);
}

#[test]
fn foreign_and_edited_files_stop_the_whole_write() {
    for (mine, next) in
        [("new.c", ["a.c", "new.c"]), ("b.c", ["a.c", "b.c"]), ("b.c", ["a.c", "c.c"])]
    {
        let root = tempdir().unwrap();
        folder("one", &["a.c", "b.c"]).write(root.path(), "model").unwrap();
        fs::write(root.path().join(mine), "mine").unwrap();
        let error = folder("two", &next).write(root.path(), "model").unwrap_err();
        assert!(matches!(error, OutputError::Foreign(path) if path.ends_with(mine)));
        assert_eq!(text(root.path().join(mine)), "mine");
        assert_eq!(text(root.path().join("a.c")), "a.c of one\n");
    }
}

#[test]
fn converted_line_endings_are_no_edit() {
    let root = tempdir().unwrap();
    folder("one", &["a.c"]).write(root.path(), "model").unwrap();
    fs::write(root.path().join("a.c"), "a.c of one\r\n").unwrap();
    folder("two", &["a.c"]).write(root.path(), "model").unwrap();
    assert_eq!(text(root.path().join("a.c")), "a.c of two\n");
}

fn run(stamp: &str, targets: &[&str]) -> Folder {
    let mut run = folder(stamp, &["model.q8"]);
    for target in targets {
        run.add_folder(*target, folder(stamp, &["model.c", "model.h"]));
    }
    run
}

#[test]
fn a_run_drops_the_targets_of_an_earlier_model() {
    let root = tempdir().unwrap();
    run("one", &["systolic", "zvt"]).write(root.path(), "model").unwrap();
    folder("mine", &["model.c"]).write(&root.path().join("firmware"), "model").unwrap();
    run("two", &["zvt"]).write(root.path(), "model").unwrap();
    assert_eq!(visible(root.path()), ["firmware", "model.q8", "zvt"]);
}

#[test]
fn simultaneous_runs_do_not_mix() {
    let root = tempdir().unwrap();
    thread::scope(|scope| {
        for stamp in ["one", "two", "three"] {
            let root = root.path();
            scope.spawn(move || {
                (0..5).for_each(|_| run(stamp, &[stamp, "zvt"]).write(root, "model").unwrap())
            });
        }
    });
    let winner = text(root.path().join("model.q8")).replace("model.q8 of ", "");
    let winner = winner.trim();
    assert_eq!(visible(root.path()), ["model.q8", winner, "zvt"]);
    assert_eq!(text(root.path().join("zvt/model.h")), format!("model.h of {winner}\n"));
}
