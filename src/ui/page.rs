//! The one layout of every command: labelled facts and tables, the verdict, the next command.

use std::fmt::{self, Display};

use console::{Alignment, measure_text_width, pad_str, style};

const LABEL_WIDTH: usize = 10;

/// What a command concluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Success,
    Mismatch,
}

/// A command's result, for people.
#[derive(Debug, Default)]
pub struct Page {
    lines: Vec<String>,
    verdict: Option<(Verdict, String)>,
    next: Option<String>,
}

impl Page {
    /// Adds a fact. An empty label continues the one above.
    pub fn fact(&mut self, label: &str, value: impl Display) -> &mut Self {
        self.lines.push(labelled(label, &printable(value)));
        self
    }

    /// Adds several facts under one label.
    pub fn facts(&mut self, label: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.fact(if index == 0 { label } else { "" }, value);
        }
        self
    }

    /// Adds text that is printed as it is.
    pub fn verbatim(&mut self, text: &str) -> &mut Self {
        self.lines.extend(text.lines().map(String::from));
        self
    }

    pub fn gap(&mut self) -> &mut Self {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
        self
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.gap().lines.extend(table.lines());
        self.gap()
    }

    pub fn conclude(&mut self, verdict: Verdict, sentence: impl Display) -> &mut Self {
        self.verdict = Some((verdict, printable(sentence)));
        self
    }

    pub fn success(&mut self, sentence: impl Display) -> &mut Self {
        self.conclude(Verdict::Success, sentence)
    }

    /// Suggests a command, given without the program's name.
    pub fn next(&mut self, command: impl Display) -> &mut Self {
        self.next = Some(format!("mulshift {}", printable(command)));
        self
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict.as_ref().map_or(Verdict::Success, |(verdict, _)| *verdict)
    }

    /// The page for `--quiet`: the verdict alone, where there is one.
    pub fn brief(self) -> Self {
        match self.verdict {
            Some(_) => Self { verdict: self.verdict, ..Self::default() },
            None => Self { next: None, ..self },
        }
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = self.verdict.as_ref().map(|(verdict, sentence)| match verdict {
            Verdict::Success => style(format!("✓ {sentence}")).green().bold().to_string(),
            Verdict::Mismatch => style(format!("✗ {sentence}")).red().bold().to_string(),
        });
        let next = self.next.as_ref().map(|command| labelled("next", command));
        let ending = verdict.into_iter().chain(next).collect::<Vec<_>>().join("\n");
        let body = self.lines.join("\n");
        let parts: Vec<_> =
            [body.trim_end(), &ending].into_iter().filter(|p| !p.is_empty()).collect();
        writeln!(f, "{}", parts.join("\n\n"))
    }
}

/// Columns of text on the left and of figures on the right.
#[derive(Debug)]
pub struct Table {
    text_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table whose first column is text.
    pub fn new(headings: impl IntoIterator<Item: Display>) -> Self {
        let mut table = Self { text_columns: 1, rows: Vec::new() };
        table.row(headings);
        table
    }

    pub fn text_columns(self, text_columns: usize) -> Self {
        Self { text_columns, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item: Display>) {
        self.rows.push(cells.into_iter().map(printable).collect());
    }

    fn lines(&self) -> Vec<String> {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| measure_text_width(cell)).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                let side =
                    if column < self.text_columns { Alignment::Left } else { Alignment::Right };
                pad_str(cell, width, side, None)
            });
            format!("  {}", cells.collect::<Vec<_>>().join("  ").trim_end())
        };
        let mut lines: Vec<_> = self.rows.iter().map(line).collect();
        lines[0] = style(&lines[0]).dim().to_string();
        lines
    }
}

fn labelled(label: &str, value: &str) -> String {
    format!("{} {value}", style(format!("{label:<LABEL_WIDTH$}")).cyan())
}

/// Labels and file names come from users' files, and must not steer the terminal.
fn printable(value: impl Display) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    value.to_string().chars().map(escape).collect()
}
