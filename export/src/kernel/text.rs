//! Writing assembly text.

use std::fmt;

/// Assembly text, as `mulshift_hardware::asm` reads it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text(String);

/// Appends formatted lines to a [`Text`]: `emit!(text, "li t0, {value}", "ret")`.
macro_rules! emit {
    ($text:expr, $($line:literal),+ $(,)?) => {{
        $($text.line(format_args!($line));)+
    }};
}
pub(crate) use emit;

/// Whether `value` fits an I-type or S-type immediate.
pub(crate) fn is_immediate(value: isize) -> bool {
    (-2048..2048).contains(&value)
}

impl Text {
    /// Appends one line.
    pub fn line(&mut self, line: impl fmt::Display) {
        self.0 += &format!("{line}\n");
    }

    /// Appends other text.
    pub fn append(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    /// `rd = rs + value`, by way of `spare` if the value is large. `spare` may be `rd` but not `rs`.
    pub fn add(&mut self, rd: &str, rs: &str, value: isize, spare: &str) {
        if !is_immediate(value) {
            emit!(self, "li {spare}, {value}", "add {rd}, {rs}, {spare} # {rs} + {value}");
        } else if value != 0 || rd != rs {
            emit!(self, "addi {rd}, {rs}, {value}");
        }
    }

    /// `rd = base + offset`, for two different registers.
    pub fn address(&mut self, rd: &str, base: &str, offset: usize) {
        self.add(rd, base, offset as isize, rd);
    }

    /// Goes back to `label` while `register` is not zero, however long `body` is.
    pub fn repeat(&mut self, label: &str, body: &Self, register: &str) {
        emit!(self, "{label}:");
        self.append(body);
        // A line is at most two instructions, and a branch reaches back 1,024.
        if body.lines() < 512 {
            emit!(self, "bnez {register}, {label}");
        } else {
            emit!(self, "beqz {register}, {label}_done", "j {label}", "{label}_done:");
        }
    }

    /// How many lines it has.
    pub fn lines(&self) -> usize {
        self.0.lines().count()
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
