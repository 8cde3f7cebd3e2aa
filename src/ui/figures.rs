//! Figures with their units, written one way everywhere.

use std::{fmt::Display, path::Path};

use thousands::Separable;

/// A whole number with separators: `55,272`.
pub fn count(number: impl Display) -> String {
    number.separate_with_commas()
}

pub fn bytes(number: impl Display) -> String {
    format!("{} bytes", count(number))
}

pub fn percent(fraction: f64) -> String {
    format!("{:.2} %", fraction * 100.0)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.0} ns", seconds * 1e9),
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.1} s"),
    }
}

/// A path as it can be pasted into a shell.
pub fn shell_word(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
