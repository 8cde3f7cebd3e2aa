//! Values and users' text, spelt as C and Rust literals.

use std::fmt::Write;

use crate::memory::{Array, Element};

/// More values than this never share a line.
const LONGEST_ROW: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Rust,
}

/// A string literal for C and for assemblers, which is also safe inside a block comment.
pub(super) fn c_string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        // `??/` is a trigraph, and every comment delimiter has a star.
        b' '..=b'~' if !b"?*".contains(&byte) => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// A Rust string literal in ASCII.
pub(super) fn rust_string(text: &str) -> String {
    format!("\"{}\"", text.escape_default())
}

/// An int32. C has no literal for the lowest.
pub(super) fn int32(value: i32, language: Language) -> String {
    if (value, language) == (i32::MIN, Language::C) {
        "INT32_MIN".into()
    } else {
        value.to_string()
    }
}

/// A finite float, in the fewest digits that read back as the same bits.
pub(super) fn float(value: f32, language: Language) -> String {
    format!("{value:?}{}", if language == Language::C { "f" } else { "" })
}

/// Indented lines of `row` values, each followed by a comma.
pub(super) fn lines(values: impl Iterator<Item = String>, row: usize, indent: usize) -> String {
    let mut text = String::new();
    for (index, value) in values.enumerate() {
        if (index % row).is_multiple_of(LONGEST_ROW) {
            text += if index > 0 { "\n" } else { "" };
            text.extend(std::iter::repeat_n(' ', indent - 1));
        }
        write!(text, " {value:>4},").expect("a string takes any text");
    }
    text
}

/// The contents of one array of the `weights`.
pub(super) fn array(array: &Array, weights: &[u8], language: Language) -> String {
    let bytes = &weights[array.range.clone()];
    let (words, row) = (bytes.as_chunks().0.iter(), array.row);
    match array.element {
        Element::I8 => lines(bytes.iter().map(|&byte| (byte as i8).to_string()), row, 8),
        Element::I32 => lines(words.map(|&word| int32(i32::from_le_bytes(word), language)), row, 8),
        Element::F32 => lines(words.map(|&word| float(f32::from_le_bytes(word), language)), row, 8),
    }
}
