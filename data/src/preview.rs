//! A sample as text.

use crate::samples::Features;
use crate::schema::Shape;

const SHADES: &[u8] = b" .:-=+*#%@";

/// Draws sample `index` for a terminal: an image in shades, or each column's name and values.
///
/// # Panics
/// If there is no such sample.
pub fn preview(features: &Features, index: usize, shape: &Shape) -> String {
    let lines: Vec<String> = match (features, shape) {
        (Features::Pixels(pixels), &Shape::Image { width, .. }) => {
            // Two characters a pixel keep the proportions.
            let shade =
                |&pixel: &u8| [char::from(SHADES[usize::from(pixel) * SHADES.len() / 256]); 2];
            pixels
                .row(index)
                .to_vec()
                .chunks(width)
                .map(|row| row.iter().flat_map(shade).collect())
                .collect()
        }
        (Features::Values(values), Shape::Table { columns, .. }) => {
            let width = columns.iter().map(|name| name.chars().count()).max().unwrap_or(0);
            let line = |(column, name): (usize, &String)| {
                let series: Vec<_> = values
                    .row(index)
                    .iter()
                    .skip(column)
                    .step_by(columns.len())
                    .map(f32::to_string)
                    .collect();
                format!("{name:width$}  {}", series.join(" "))
            };
            columns.iter().enumerate().map(line).collect()
        }
        _ => vec![format!("these samples are not {shape}")],
    };
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
