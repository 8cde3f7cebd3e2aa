//! Pseudo-instructions, rewritten as the instructions that they stand for.

use crate::isa::operand::parse_number;

/// Mnemonic, operand count and replacement, in which `$n` is an operand.
const ALIASES: &[(&str, usize, &str)] = &[
    ("nop", 0, "addi zero zero 0"),
    ("mv", 2, "addi $0 $1 0"),
    ("not", 2, "xori $0 $1 -1"),
    ("neg", 2, "sub $0 zero $1"),
    ("seqz", 2, "sltiu $0 $1 1"),
    ("snez", 2, "sltu $0 zero $1"),
    ("beqz", 2, "beq $0 zero $1"),
    ("bnez", 2, "bne $0 zero $1"),
    ("bltz", 2, "blt $0 zero $1"),
    ("bgez", 2, "bge $0 zero $1"),
    ("bgtz", 2, "blt zero $0 $1"),
    ("blez", 2, "bge zero $0 $1"),
    ("bgt", 3, "blt $1 $0 $2"),
    ("ble", 3, "bge $1 $0 $2"),
    ("bgtu", 3, "bltu $1 $0 $2"),
    ("bleu", 3, "bgeu $1 $0 $2"),
    ("j", 1, "jal zero $0"),
    ("jal", 1, "jal ra $0"),
    ("jr", 1, "jalr zero 0 $0"),
    ("jalr", 1, "jalr ra 0 $0"),
    ("ret", 0, "jalr zero 0 ra"),
    ("fence", 0, "fence iorw iorw"),
    ("csrr", 2, "csrrs $0 $1 zero"),
    ("csrw", 2, "csrrw zero $0 $1"),
    ("csrs", 2, "csrrs zero $0 $1"),
    ("csrc", 2, "csrrc zero $0 $1"),
    ("csrwi", 2, "csrrwi zero $0 $1"),
    ("csrsi", 2, "csrrsi zero $0 $1"),
    ("csrci", 2, "csrrci zero $0 $1"),
    ("fmv.s", 2, "fsgnj.s $0 $1 $1"),
    ("vl1r.v", 2, "vl1re8.v $0 $1"),
    ("vl2r.v", 2, "vl2re8.v $0 $1"),
    ("vl4r.v", 2, "vl4re8.v $0 $1"),
    ("vl8r.v", 2, "vl8re8.v $0 $1"),
];

/// Splits a value into what `lui` or `auipc` and a following `addi` contribute.
pub(super) fn split(value: i32) -> (i32, i32) {
    let low = value << 20 >> 20;
    (value.wrapping_sub(low) >> 12 & 0xf_ffff, low)
}

/// The real instructions, each a mnemonic and its operands, for one statement's tokens.
pub(super) fn expand(tokens: &[&str]) -> Vec<Vec<String>> {
    let words = |text: String| text.split(' ').map(String::from).collect();
    if let ["li", rd, value] = tokens
        && let Some(value) = parse_number(value)
    {
        return match split(value) {
            (0, low) => vec![words(format!("addi {rd} zero {low}"))],
            (high, 0) => vec![words(format!("lui {rd} {high}"))],
            (high, low) => {
                vec![words(format!("lui {rd} {high}")), words(format!("addi {rd} {rd} {low}"))]
            }
        };
    }
    let alias =
        ALIASES.iter().find(|(name, count, _)| *name == tokens[0] && count + 1 == tokens.len());
    let Some((.., replacement)) = alias else {
        return vec![tokens.iter().map(|&token| token.into()).collect()];
    };
    let substitute = |token: &str| match token.as_bytes() {
        [b'$', digit] => tokens[usize::from(digit - b'0') + 1].into(),
        _ => token.into(),
    };
    vec![replacement.split(' ').map(substitute).collect()]
}
