//! The manual: its commands run, its links lead somewhere, and its reference has every option.

use std::{fs, path::Path};

use crate::workspace::{REPOSITORY, Workspace};

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap().replace("\r\n", "\n")
}

/// Runs a page's `sh` blocks in order. A `console` block shows what needs a board or other files.
fn run_page(name: &str) {
    let text = page(name);
    let blocks = text.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    // CI builds, installs and tests by its own steps.
    let lines: Vec<_> =
        blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo ")).collect();
    assert!(lines.iter().any(|line| line.starts_with("mulshift ")), "{name} shows no command");
    Workspace::new().shell(&format!("cp -r \"$REPOSITORY/examples\" .\n{}", lines.join("\n")));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, make, Verilator and Icarus Verilog"]
fn the_commands_of_the_readme_and_the_guides_run() {
    for name in ["README.md", "docs/firmware.md", "docs/accelerators.md", "docs/own-data.md"] {
        run_page(name);
    }
}

#[test]
fn links_between_pages_lead_to_files() {
    let docs = fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    for name in docs.filter(|name| name.ends_with(".md")).chain(["README.md".into()]) {
        assert!(
            name == "README.md" || page("README.md").contains(&name),
            "the README does not list {name}"
        );
        for link in page(&name).split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next())
        {
            let target = Path::new(REPOSITORY).join(&name).with_file_name(link);
            assert!(
                link.is_empty() || link.starts_with("http") || target.exists(),
                "{name} links to {link}"
            );
        }
    }
}

#[test]
fn the_command_reference_names_every_option() {
    let (workspace, reference) = (Workspace::new(), page("docs/commands.md"));
    for command in
        "run train quantize eval predict inspect export verify sim explore report".split(' ')
    {
        let help = workspace.page(&format!("{command} --help"));
        for option in help.split([' ', ',', '\n', ')', ']']).filter(|word| word.starts_with("--")) {
            assert!(
                option == "--help" || reference.contains(option),
                "{command} {option} is missing"
            );
        }
    }
}
