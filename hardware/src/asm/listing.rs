//! Printing assembled code for stock GNU and LLVM assemblers.

use super::{Assembly, Line, Statement};
use crate::isa::{Isa, Op, Scalar};

impl Assembly {
    /// The code as commented text that assembles to [`Self::bytes`] under `.option norvc` and
    /// `.option norelax`. `rename` gives each label its symbol.
    ///
    /// Custom instructions appear as `.insn`, with their real spelling in the comment.
    pub fn listing(&self, isa: &Isa, rename: impl Fn(&str) -> String) -> String {
        let mut listing = String::new();
        for line in &self.lines {
            let (code, spelling) = self.statement(line, isa, &rename);
            let notes: Vec<_> = spelling.iter().chain(&line.comment).map(String::as_str).collect();
            listing += &match (code.is_empty(), notes.join(": ")) {
                (_, notes) if notes.is_empty() => code,
                (true, notes) => format!("    /* {notes} */"),
                (false, notes) => format!("{code:<43} /* {notes} */"),
            };
            listing.push('\n');
        }
        listing
    }

    /// One statement's text, and its real spelling if that differs.
    fn statement(
        &self,
        line: &Line,
        isa: &Isa,
        rename: &impl Fn(&str) -> String,
    ) -> (String, Option<String>) {
        let code = match &line.statement {
            Statement::Blank => String::new(),
            Statement::Label(name) => format!("{}:", rename(name)),
            Statement::Word(word) => format!("    .word {word:#010x}"),
            Statement::Align(bytes) => {
                format!("    .balignl {bytes}, 0x00000013")
            }
            Statement::Address { rd, label } => format!("    lla {rd}, {}", rename(label)),
            Statement::Instruction(tokens) => {
                let bytes = self.bytes[line.offset as usize..].first_chunk();
                let word = u32::from_le_bytes(*bytes.expect("the line was encoded"));
                let row = isa.named(&tokens[0]).expect("the line was encoded");
                let text = row.format(word, |_| rename(&tokens[tokens.len() - 1]));
                if row.op.is_custom() {
                    return (format!("    {}", insn(word)), Some(text));
                }
                format!("    {}", shorten(row.op, text))
            }
        };
        (code, None)
    }
}

/// Any word in the R-type form of `.insn`, which older assemblers know too.
fn insn(word: u32) -> String {
    let [rd, rs1, rs2] = [7, 15, 20].map(|at| word >> at & 31);
    let (opcode, funct3, funct7) = (word & 0x7f, word >> 12 & 7, word >> 25);
    format!(".insn r {opcode:#04x}, {funct3}, {funct7:#04x}, x{rd}, x{rs1}, x{rs2}")
}

/// The familiar spelling, for the pseudo-instructions that every assembler expands alike.
fn shorten(op: Op, text: String) -> String {
    let operands: Vec<_> =
        text.split([' ', ',']).filter(|token| !token.is_empty()).skip(1).collect();
    match (op, operands.as_slice()) {
        (Op::Scalar(Scalar::Addi), [rd, "zero", value]) => format!("li {rd}, {value}"),
        (Op::Scalar(Scalar::Addi), [rd, rs, "0"]) => format!("mv {rd}, {rs}"),
        (Op::Scalar(Scalar::Jal), ["zero", label]) => format!("j {label}"),
        (Op::Scalar(Scalar::Jalr), ["zero", "0(ra)"]) => "ret".into(),
        _ => text,
    }
}
