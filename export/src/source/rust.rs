//! The Rust export: a `no_std` crate, with the smallest firmware that uses it.

use minijinja::context;

use super::{literal::Language, render::Sources};
use crate::{File, Program};

pub(crate) fn files(program: &Program) -> Vec<File> {
    let mut sources = Sources::new(program);
    let rust_values = sources.values(Language::Rust);
    sources.add("{name}_rust/Cargo.toml", "rust/Cargo.toml.in");
    sources.add("{name}_rust/rustfmt.toml", "rust/rustfmt.toml.in");
    sources.add("{name}_rust/src/lib.rs", "rust/lib.rs");
    sources.add_with("{name}_rust/src/weights.rs", "rust/weights.rs", context! { rust_values });
    let Some(library) = program.library() else {
        sources.add("{name}_rust/src/kernel.rs", "rust/portable.rs");
        return sources.files;
    };
    sources.add("{name}_rust/src/kernel.rs", "rust/kernel.rs");
    // Under link-time optimisation, rustc assembles without the target's extensions.
    sources.add_kernel("{name}_rust/src/kernel.s", library, &["m"]);
    for (path, template) in [
        ("Cargo.toml", "rust/firmware.toml.in"),
        (".cargo/config.toml", "rust/config.toml"),
        ("link.ld", "link.ld"),
        ("src/main.rs", "rust/main.rs"),
        ("src/start.s", "start.S"),
    ] {
        sources.add(&format!("{{name}}_rust/firmware/{path}"), template);
    }
    for file in sources.files.iter_mut().filter(|file| file.path.ends_with(".s")) {
        file.bytes = with_hash_comments(&String::from_utf8_lossy(&file.bytes)).into();
    }
    sources.files
}

/// No C preprocessor runs on Rust's assembly, and LLVM refuses a block comment after `.insn`.
fn with_hash_comments(assembly: &str) -> String {
    let respell = |line: &str| match line.strip_suffix(" */").and_then(|it| it.split_once(" /* ")) {
        Some((code, comment)) => format!("{code} # {comment}\n"),
        None => format!("{line}\n"),
    };
    assembly.lines().map(respell).collect()
}
