//! Rendering templates with one program's facts.

use minijinja::{
    Environment, UndefinedBehavior, Value, context, syntax::SyntaxConfig, value::Serde,
};
use mulshift_hardware::isa::Isa;

use super::{facts, literal};
use crate::{
    File, Program,
    elf::MANIFEST_SECTION,
    firmware::{Library, SymbolKind},
    memory::Memory,
};

macro_rules! templates {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../templates/", $name)))),+]
    };
}

const TEMPLATES: &[(&str, &str)] = templates![
    "c/README.md",
    "c/convert.c",
    "c/model.c",
    "c/model.h",
    "c/model.ld",
    "c/portable.c",
    "c/weights.c",
    "kernel.S",
    "link.ld",
    "operators/matrices.c",
    "operators/matrices.h",
    "operators/systolic.h",
    "rust/Cargo.toml.in",
    "rust/config.toml",
    "rust/firmware.toml.in",
    "rust/kernel.rs",
    "rust/lib.rs",
    "rust/main.rs",
    "rust/portable.rs",
    "rust/rustfmt.toml.in",
    "rust/weights.rs",
    "selftest/Makefile",
    "selftest/board.c",
    "selftest/board.h",
    "selftest/main.c",
    "selftest/samples.h",
    "start.S",
];

/// The files of one program, as they are rendered.
pub(super) struct Sources<'a> {
    pub program: &'a Program,
    environment: Environment<'static>,
    pub files: Vec<File>,
}

impl<'a> Sources<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        let syntax = syntax.trim_blocks(true).keep_trailing_newline(true).build();
        environment.set_syntax(syntax.expect("the delimiters are the default ones"));
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_loader(|name| {
            let template = TEMPLATES.iter().find(|(template, _)| *template == name);
            // A checkout on Windows may have changed the line ends.
            Ok(template.map(|(_, text)| text.replace("\r\n", "\n")))
        });
        environment.add_filter("c_string", literal::c_string);
        environment.add_filter("rust_string", literal::rust_string);
        environment.add_filter("hex", |value: u64| format!("{value:#x}"));
        for (name, value) in facts::of(program) {
            environment.add_global(name, Value::from(Serde(value)));
        }
        Self { program, environment, files: Vec::new() }
    }

    /// Adds a file. `{name}` in its path stands for the export's name.
    pub fn add(&mut self, path: &str, template: &str) {
        self.add_with(path, template, context! {});
    }

    /// Adds a file whose template needs more than the [`facts`].
    pub fn add_with(&mut self, path: &str, template: &str, values: Value) {
        let text = self.environment.get_template(template).and_then(|it| it.render(values));
        let text = text.unwrap_or_else(|error| panic!("a template is malformed: {error:#}"));
        self.files.push(File::new(path.replace("{name}", &self.program.options().name), text));
    }

    /// The contents of each array of the weights.
    pub fn values(&self, language: literal::Language) -> Vec<String> {
        let Memory { arrays, weights, .. } = &self.program.memory;
        arrays.iter().map(|array| literal::array(array, weights, language)).collect()
    }

    /// Adds the kernel as text for a stock assembler, which must enable `extensions` itself.
    pub fn add_kernel(&mut self, path: &str, library: &Library, extensions: &[&'static str]) {
        let program = self.program;
        let assembly = library.assemble(program.target());
        let symbols = library.symbols(&assembly);
        let listing = assembly.listing(&Isa::new(program.target()), |label| {
            let local = if symbols.iter().any(|symbol| symbol.label == label) { "" } else { ".L" };
            format!("{local}{}", program.symbol(label))
        });
        let symbols = symbols.iter().map(|symbol| {
            let (name, global) =
                (program.symbol(&symbol.label), symbol.kind != SymbolKind::Private);
            context! { name, global, bytes => symbol.bytes }
        });
        let symbols: Vec<_> = symbols.collect();
        let extensions: Vec<_> = extensions.iter().chain(&library.extensions).copied().collect();
        let values =
            context! { listing, symbols, extensions, manifest_section => MANIFEST_SECTION };
        self.add_with(path, "kernel.S", values);
    }
}
