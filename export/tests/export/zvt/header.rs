//! `zvt.h`, built with stock compilers and compared with the instruction table.

use std::collections::BTreeSet;

use mulshift_export::zvt_header;
use mulshift_hardware::{
    MsetEncodings, Target,
    asm::assemble,
    isa::{Instruction, Isa, Op, operand::Syntax},
};
use mulshift_machine::Elf;

use super::{COMPILERS, coral, link, unlike_coral};

/// Builds `body` as the function `_start`, with the header that an export for `target` has.
fn build(compiler: &str, level: &str, target: &Target, body: &str) -> Result<Elf, String> {
    let header = zvt_header(target.zvt.as_ref().unwrap());
    let source =
        format!("#include \"zvt.h\"\n#include \"zvt.h\"\nvoid _start(void) {{\n{body}}}\n");
    link(
        &format!("{compiler} {level}"),
        &[("user.c", source.as_bytes()), ("zvt.h", header.as_bytes())],
    )
}

/// Each Zvt instruction of `isa` as assembly text, and in the header's two forms.
fn every_instruction(isa: &Isa, has_altfmt: bool) -> Vec<[String; 3]> {
    let rows = isa.rows().iter().filter(|row| matches!(row.op, Op::Zvt(_)));
    let forms = rows.map(|row| {
        let operands = row.written().enumerate().map(|(place, operand)| {
            let register = ["a3", "t1"].get(place).copied().unwrap_or_default();
            let number = [12, 25, 22][place];
            let (spelled, digits) = (operand.spell(number), number.to_string());
            let forms = match operand.syntax {
                Syntax::Integer => [register, register, "7"],
                Syntax::Base => [register, register, "0"],
                Syntax::Names(_) if place == 1 => ["w2", "2", "ZVT_W2"],
                Syntax::Names(_) if has_altfmt => ["e16alt", "1, 1", "ZVT_E16, 1"],
                Syntax::Names(_) => ["e16", "1, 0", "ZVT_E16, 0"],
                _ => [&*spelled, &digits, &digits],
            };
            forms.map(String::from)
        });
        let operands: Vec<_> = operands.collect();
        let list = |form: usize, skip: usize| {
            operands[skip..].iter().map(|forms| &*forms[form]).collect::<Vec<_>>().join(", ")
        };
        let name = row.mnemonic.replace('.', "_");
        [
            format!("{} {}", row.mnemonic, list(0, 0)),
            format!("ZVT_{}({})", name.to_uppercase(), list(1, 0)),
            // A statement returns what the instruction writes to rd.
            format!("zvt_{name}({});\n", list(2, name.starts_with("msett").into())),
        ]
    });
    forms.collect()
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn the_header_has_every_instruction_of_the_table_in_both_encodings() {
    for encodings in [MsetEncodings::Current, MsetEncodings::Earlier] {
        let target = coral(|engine| engine.mset_encodings = encodings);
        let isa = Isa::new(&target);
        let forms = every_instruction(&isa, encodings == MsetEncodings::Current);
        let all =
            |form: usize| forms.iter().map(|forms| &*forms[form]).collect::<Vec<_>>().join("\n");
        let words = |bytes: &[u8]| -> Vec<_> {
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            words
                .filter_map(|word| isa.decode(word))
                .filter(|i| matches!(i.op, Op::Zvt(_)))
                .collect()
        };
        let expected = words(&assemble(&all(0), &isa).unwrap().bytes);
        assert_eq!(expected.len(), 21);
        for compiler in COMPILERS {
            let built = |level, body: &str| {
                let elf = build(compiler, level, &target, body).unwrap();
                let text = elf.sections.iter().find(|section| section.name == ".text").unwrap();
                words(elf.bytes_at(text.address, text.size as usize).unwrap())
            };
            assert_eq!(built("-O2", &format!("__asm__ volatile({});\n", all(1))), expected);
            // The compiler chooses a statement's integer registers.
            let without_registers = |instruction: &Instruction| {
                let operands = isa.matching(instruction.word).unwrap().written();
                let integers =
                    operands.filter(|o| matches!(o.syntax, Syntax::Integer | Syntax::Base));
                integers.fold(instruction.word, |word, operand| word & !operand.mask())
            };
            for level in ["-O0", "-O2"] {
                let [actual, expected] = [&built(level, &all(2)), &expected].map(|instructions| {
                    instructions.iter().map(without_registers).collect::<BTreeSet<_>>()
                });
                assert_eq!(actual, expected, "{compiler} {level}");
            }
        }
    }
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, clang-19 and lld"]
fn an_operand_that_does_not_fit_stops_the_build() {
    let target = coral(unlike_coral);
    for compiler in COMPILERS {
        for statement in ["zvt_vtmms_tvv(1, 8, 16);", "zvt_vtzero(16);", "zvt_msetmtypei(0, 1, 3);"]
        {
            let message = build(compiler, "-O2", &target, statement).err().unwrap();
            assert!(message.contains("a Zvt operand is out of range"), "{message}");
        }
    }
}
