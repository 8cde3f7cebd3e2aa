//! Joins a kernel's parts into functions, and those into a program that does one pass.

use mulshift_hardware::{
    Core, Requantize, Target,
    asm::{Assembly, assemble},
    isa::Isa,
};
use mulshift_quantize::Model;

use crate::{
    kernel::{Code, Text, emit},
    memory::ALIGNMENT,
    plan::Plan,
};

/// The label of the built-in firmware's entry point.
pub(crate) const ENTRY: &str = "_start";

/// The kernel's functions, as one text.
#[derive(Clone, Debug)]
pub(crate) struct Library {
    pub text: Text,
    pub extensions: Vec<&'static str>,
    /// The labels that become symbols, in order of address.
    labels: Vec<(String, SymbolKind)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolKind {
    /// A function that C and Rust call.
    Exported,
    /// A function that only the kernel calls.
    Private,
    /// A place at which the verifier stops.
    Mark,
}

/// A label, placed in assembled code.
#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub label: String,
    pub kind: SymbolKind,
    pub offset: u32,
    /// A function's length.
    pub bytes: u32,
}

impl Library {
    pub fn new(model: &Model, code: &Code) -> Self {
        let extensions = code.extensions.clone();
        let mut library = Self { text: Text::default(), extensions, labels: Vec::new() };
        library.function(
            "kernel",
            SymbolKind::Exported,
            "Runs the layers on the workspace's inputs.",
        );
        library.label("kernel_start", SymbolKind::Mark);
        library.text.append(&code.prologue);
        for (index, (text, layer)) in code.layers.iter().zip(model.layers()).enumerate() {
            let (inputs, outputs) = layer.weights.dim();
            let Requantize { mul, shift, relu } = layer.requantize;
            let relu = if relu { ", ReLU" } else { "" };
            emit!(
                library.text,
                "",
                "# Layer {index}: {inputs} inputs, {outputs} outputs, times {mul} >> {shift}{relu}."
            );
            library.text.append(text);
            library.label(&format!("layer{index}_end"), SymbolKind::Mark);
        }
        library.text.append(&code.epilogue);
        emit!(library.text, "ret");
        for (label, about, body) in [
            (
                "kernel_convert",
                "Fills the workspace's inputs from the raw samples at a3.",
                &code.convert,
            ),
            ("kernel_argmax", "Writes each sample's class to the halfwords at a3.", &code.argmax),
        ] {
            library.function(label, SymbolKind::Exported, about);
            library.text.append(body);
            emit!(library.text, "ret");
        }
        if let Some(body) = &code.pack {
            let about = "Fills the workspace's inputs from the converted samples at a3.";
            library.function("kernel_pack", SymbolKind::Exported, about);
            library.text.append(body);
            emit!(library.text, "ret");
        }
        for (label, body) in &code.subroutines {
            emit!(library.text, "");
            library.label(label, SymbolKind::Private);
            library.text.append(body);
        }
        library
    }

    fn function(&mut self, label: &str, kind: SymbolKind, about: &str) {
        emit!(self.text, "", "# {about}");
        self.label(label, kind);
    }

    fn label(&mut self, label: &str, kind: SymbolKind) {
        emit!(self.text, "{label}:");
        self.labels.push((label.into(), kind));
    }

    /// Whether it has `kernel_pack`.
    pub fn packs(&self) -> bool {
        self.labels.iter().any(|(label, _)| label == "kernel_pack")
    }

    /// The functions alone, as C and Rust firmware links them.
    pub fn assemble(&self, target: &Target) -> Assembly {
        assemble_generated(&self.text, target)
    }

    /// The functions behind start-up code that runs them once on the plan's memory and halts.
    pub fn link(&self, target: &Target, plan: &Plan) -> Assembly {
        let Plan { weights, workspace, raw, classes, count, stack, .. } = plan;
        let (weights, workspace, count, stack) =
            (weights.address, workspace.address, count.address, stack.end());
        let mut text = Text::default();
        emit!(text, "{ENTRY}:", "li sp, {stack:#x}");
        if target.core == Core::Coral {
            emit!(
                text,
                "li t0, 0x20002200",
                "csrs mstatus, t0 # the matrix, float and vector units"
            );
        }
        emit!(text, "li s0, {count:#x}", "lw s0, 0(s0)");
        for (function, argument) in [
            ("kernel_convert", Some(raw.address)),
            ("kernel", None),
            ("kernel_argmax", Some(classes.address)),
        ] {
            emit!(text, "li a0, {weights:#x}", "li a1, {workspace:#x}", "mv a2, s0");
            if let Some(address) = argument {
                emit!(text, "li a3, {address:#x}");
            }
            emit!(text, "jal {function}");
        }
        let halt = if target.core == Core::Coral { "mpause" } else { "ebreak" };
        emit!(text, "li a0, 0", "{halt}", ".balign {ALIGNMENT}");
        text.append(&self.text);
        assemble_generated(&text, target)
    }

    /// Its symbols, in code that ends with its functions.
    pub fn symbols(&self, assembly: &Assembly) -> Vec<Symbol> {
        let mut end = assembly.bytes.len() as u32;
        let place = |(label, kind): &(String, SymbolKind)| {
            let offset = assembly.labels[label];
            let is_function = *kind != SymbolKind::Mark;
            let bytes = if is_function { std::mem::replace(&mut end, offset) - offset } else { 0 };
            Symbol { label: label.clone(), kind: *kind, offset, bytes }
        };
        let mut symbols: Vec<_> = self.labels.iter().rev().map(place).collect();
        symbols.reverse();
        symbols
    }
}

fn assemble_generated(text: &Text, target: &Target) -> Assembly {
    assemble(text.as_str(), &Isa::new(target))
        .unwrap_or_else(|error| panic!("the kernel for {} is malformed: {error}", target.name))
}
