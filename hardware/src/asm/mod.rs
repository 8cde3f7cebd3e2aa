//! A small assembler over the instruction table.
//!
//! Kernels are written once, as text. [`assemble`] gives their bytes, and [`Assembly::listing`]
//! gives text from which a stock assembler makes the same bytes.
//!
//! A line holds `label:`, a statement and a `# comment`, each optional; `;` separates statements.
//! Statements are the target's instructions, the usual pseudo-instructions, `la rd, label`
//! (relative to the pc), `.word n, …` and `.balign n` (filled with `nop`). Nothing is compressed
//! or relaxed, so a branch that cannot reach its label is an error.

mod listing;
mod pseudo;

use std::collections::BTreeMap;

use crate::isa::{
    Isa,
    operand::{Syntax, parse_number},
};

/// Position-independent machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    /// The code.
    pub bytes: Vec<u8>,
    /// Each label's offset in the code.
    pub labels: BTreeMap<String, u32>,
    lines: Vec<Line>,
}

/// A statement that cannot be assembled.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, `{text}`: {cause}")]
pub struct AsmError {
    line: usize,
    text: String,
    cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    number: usize,
    offset: u32,
    statement: Statement,
    comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Statement {
    Blank,
    Label(String),
    Word(i32),
    Align(u32),
    /// `la`: an `auipc` and an `addi`.
    Address {
        rd: String,
        label: String,
    },
    /// A mnemonic and its operands.
    Instruction(Vec<String>),
}

impl Statement {
    fn size(&self, offset: u32) -> u32 {
        match self {
            Self::Blank | Self::Label(_) => 0,
            Self::Word(_) | Self::Instruction(_) => 4,
            Self::Address { .. } => 8,
            Self::Align(bytes) => offset.next_multiple_of(*bytes) - offset,
        }
    }
}

/// Assembles `source` for the target whose table is `isa`.
pub fn assemble(source: &str, isa: &Isa) -> Result<Assembly, AsmError> {
    let error = |number: usize, cause| {
        let text = source.lines().nth(number).unwrap_or_default().trim().into();
        AsmError { line: number + 1, text, cause }
    };
    let (mut lines, mut labels, mut offset) = (Vec::new(), BTreeMap::new(), 0);
    for (number, text) in source.lines().enumerate() {
        let (code, mut comment) = match text.split_once('#') {
            Some((code, comment)) => (code, Some(comment.trim().to_owned())),
            None => (text, None),
        };
        for statement in parse(code).map_err(|cause| error(number, cause))? {
            if let Statement::Label(name) = &statement
                && labels.insert(name.clone(), offset).is_some()
            {
                return Err(error(number, format!("`{name}` is defined twice")));
            }
            let size = statement.size(offset);
            lines.push(Line { number, offset, statement, comment: comment.take() });
            offset += size;
        }
    }
    let mut bytes = Vec::with_capacity(offset as usize);
    for line in &lines {
        let words = encode_line(line, &labels, isa).map_err(|cause| error(line.number, cause))?;
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }
    Ok(Assembly { bytes, labels, lines })
}

fn parse(code: &str) -> Result<Vec<Statement>, String> {
    let number = |text: &str| parse_number(text).ok_or(format!("`{text}` is not a number"));
    let mut statements = Vec::new();
    for part in code.split(';') {
        let tokens: Vec<_> =
            part.split([' ', '\t', ',', '(', ')']).filter(|t| !t.is_empty()).collect();
        let mut tokens = tokens.as_slice();
        while let Some(label) = tokens.first().and_then(|token| token.strip_suffix(':')) {
            statements.push(Statement::Label(label.into()));
            tokens = &tokens[1..];
        }
        match *tokens {
            [] => {}
            [".word", ref words @ ..] => {
                for word in words {
                    statements.push(Statement::Word(number(word)?));
                }
            }
            [".balign", bytes] => match number(bytes)? as u32 {
                bytes if bytes.is_power_of_two() => statements.push(Statement::Align(bytes)),
                _ => return Err("the alignment is not a power of two".into()),
            },
            ["la", rd, label] => {
                statements.push(Statement::Address { rd: rd.into(), label: label.into() })
            }
            _ => statements.extend(pseudo::expand(tokens).into_iter().map(Statement::Instruction)),
        }
    }
    if statements.is_empty() {
        statements.push(Statement::Blank);
    }
    Ok(statements)
}

fn encode_line(line: &Line, labels: &BTreeMap<String, u32>, isa: &Isa) -> Result<Vec<u32>, String> {
    const NOP: u32 = 0x13;
    let distance = |label: &str| labels.get(label).map(|at| at.wrapping_sub(line.offset) as i32);
    Ok(match &line.statement {
        Statement::Blank | Statement::Label(_) => vec![],
        Statement::Word(word) => vec![*word as u32],
        Statement::Align(_) => vec![NOP; line.statement.size(line.offset) as usize / 4],
        Statement::Address { rd, label } => {
            let (high, low) = pseudo::split(distance(label).ok_or(format!("no label `{label}`"))?);
            vec![
                encode(&["auipc", rd, &high.to_string()], distance, isa)?,
                encode(&["addi", rd, rd, &low.to_string()], distance, isa)?,
            ]
        }
        Statement::Instruction(tokens) => vec![encode(tokens, distance, isa)?],
    })
}

fn encode(
    tokens: &[impl AsRef<str>],
    distance: impl Fn(&str) -> Option<i32>,
    isa: &Isa,
) -> Result<u32, String> {
    let mut tokens = tokens.iter().map(AsRef::as_ref);
    let mnemonic = tokens.next().unwrap_or_default();
    let row = isa.named(mnemonic).ok_or_else(|| format!("the target has no `{mnemonic}`"))?;
    let mut word = row.bits;
    for operand in row.written() {
        let value = match tokens.next() {
            None => operand.default.ok_or("an operand is missing")?,
            Some(label) if operand.syntax == Syntax::Target => {
                distance(label).ok_or_else(|| format!("no label `{label}`"))?
            }
            Some(text) => {
                operand.parse(text).ok_or_else(|| format!("`{text}` cannot stand there"))?
            }
        };
        word |= operand.insert(value).ok_or_else(|| format!("{value} is out of range"))?;
    }
    tokens.next().map_or(Ok(word), |extra| Err(format!("`{extra}` is one operand too many")))
}
