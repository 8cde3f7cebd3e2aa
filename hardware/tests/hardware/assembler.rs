use mulshift_hardware::{
    MsetEncodings, Target,
    asm::assemble,
    isa::{Isa, Op, Scalar, operand::Syntax},
};

fn isa(preset: &str) -> Isa {
    Isa::new(&Target::load(preset).unwrap())
}

fn words(source: &str, isa: &Isa) -> Vec<u32> {
    let bytes = assemble(source, isa).unwrap().bytes;
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn earlier_coral() -> Target {
    let mut target = Target::load("zvt").unwrap();
    target.zvt.as_mut().unwrap().mset_encodings = MsetEncodings::Earlier;
    target
}

#[test]
fn no_word_matches_two_rows() {
    for target in Target::presets().chain([earlier_coral()]) {
        let isa = Isa::new(&target);
        for (index, a) in isa.rows().iter().enumerate() {
            assert_eq!(a.bits & !a.mask, 0, "{} fixes a bit of an operand", a.mnemonic);
            for b in &isa.rows()[..index] {
                let differ = (a.bits ^ b.bits) & a.mask & b.mask != 0;
                assert!(differ, "{} and {} overlap on {}", a.mnemonic, b.mnemonic, target.name);
            }
        }
    }
}

#[test]
fn disassembly_assembles_back_to_the_word() {
    for isa in [isa("systolic-queued"), isa("zvt"), Isa::new(&earlier_coral())] {
        for row in isa.rows() {
            let free = row.written().filter(|o| o.syntax != Syntax::Target).map(|o| o.mask());
            let free = free.fold(0, |all, mask| all | mask);
            for pattern in [0, !0, 0x5555_5555, 0x9e37_79b9] {
                let word = row.bits | pattern & free;
                let text = row.format(word, |_| "here".into());
                assert_eq!(words(&format!("here: {text}"), &isa), [word], "{text}");
            }
        }
    }
}

#[test]
fn labels_and_pseudo_instructions_resolve() {
    let source = "top: li a0, 0x12345fff\n la a1, data\n bnez a0, top\n ret\n data: .word 7, -1";
    let expected =
        [0x1234_6537, 0xfff5_0513, 0x0597, 0x0105_8593, 0xfe05_18e3, 0x8067, 7, 0xffff_ffff];
    assert_eq!(words(source, &isa("scalar")), expected);
}

#[test]
fn decoding_names_only_the_registers_in_use() {
    let isa = isa("scalar");
    let store = isa.decode(words("sw a1, -12(sp)", &isa)[0]).unwrap();
    assert_eq!(store.op, Op::Scalar(Scalar::Sw));
    assert_eq!((store.rd, store.rs1, store.rs2, store.imm), (0, 2, 11, -12));
}

#[test]
fn zvt_words_are_those_of_the_specification() {
    let source = "msetmtypei e8alt, w4; msetmtypei e32, w1; vtmms.tvv mt0, v8, v16";
    assert_eq!(words(source, &isa("zvt")), [0x9841_f057, 0x8940_f057, 0xf288_00f7]);
}

#[test]
fn mistakes_name_the_line() {
    for (source, cause) in [
        ("nop\naddi a0, a0, 2048", "line 2, `addi a0, a0, 2048`: 2048 is out of range"),
        ("j nowhere", "no label `nowhere`"),
        ("swait", "the target has no `swait`"),
        ("add a0, a1", "an operand is missing"),
        ("a:\na:", "defined twice"),
    ] {
        let error = assemble(source, &isa("systolic")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
