//! The table against an assembler that shares nothing with it.

use std::{fs, process::Command};

use mulshift_hardware::{
    Target,
    isa::{
        Isa, Row,
        operand::{Operand, Syntax},
    },
};

/// A value that every assembler accepts for the operand at `position`; `variant` varies it.
fn value(operand: &Operand, position: usize, variant: usize) -> i32 {
    match operand.syntax {
        // Aligned, distinct and never v0, since assemblers refuse overlapping groups.
        Syntax::Numbered(_) => [8, 16, 24][(position + variant) % 3],
        Syntax::Names(names) => {
            let named = (0..).zip(names).filter(|(_, name)| !["", "alt"].contains(name));
            let values: Vec<_> = named.map(|(value, _)| value).chain(operand.default).collect();
            values[variant % values.len()]
        }
        Syntax::Target => [8, -8, 2044][variant % 3],
        _ => operand.extract(0x9e37_79b9_u32.rotate_left((5 * variant + position) as u32)),
    }
}

fn word(row: &Row, variant: usize) -> u32 {
    let bits = |(position, operand): (_, &Operand)| {
        operand.insert(value(operand, position, variant)).unwrap()
    };
    row.bits | row.written().enumerate().map(bits).sum::<u32>()
}

#[test]
#[ignore = "needs clang-19 and lld-19"]
fn clang_gives_every_standard_instruction_the_same_word() {
    for (preset, architecture) in [
        ("scalar", "rv32ima_zicsr_zifencei"),
        ("zvt", "rv32imf_zifencei_zbb_zfbfmin_zve32f_zvfbfmin_zvfbfwma"),
    ] {
        let isa = Isa::new(&Target::load(preset).unwrap());
        let standard = isa.rows().iter().filter(|row| !row.op.is_custom());
        let (words, lines): (Vec<_>, Vec<_>) = standard
            .flat_map(|row| (0..8).map(move |variant| (row, word(row, variant))))
            .map(|(row, word)| (word, row.format(word, |distance| format!(". + {distance}"))))
            .unzip();

        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("all.s"), lines.join("\n") + "\n").unwrap();
        let output = Command::new("clang-19")
            .args([
                "--target=riscv32",
                &format!("-march={architecture}"),
                "-mno-relax",
                "-nostdlib",
            ])
            .args(["-fuse-ld=lld", "-Wl,--oformat=binary,--entry=0", "all.s", "-o", "all.bin"])
            .current_dir(&folder)
            .output()
            .expect("clang-19 is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let bytes = fs::read(folder.path().join("all.bin")).unwrap();
        assert_eq!(bytes.len(), 4 * words.len());
        let differences: Vec<_> = (bytes.as_chunks().0.iter().zip(words).zip(lines))
            .filter(|((theirs, ours), _)| u32::from_le_bytes(**theirs) != *ours)
            .map(|(_, line)| line)
            .collect();
        assert!(differences.is_empty(), "{differences:#?}");
    }
}
