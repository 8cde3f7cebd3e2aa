//! One module for each command: its options, its work and its page.

mod describe;
pub mod eval;
pub mod explore;
pub mod export;
mod float_model;
pub mod inspect;
mod ladder;
pub mod predict;
pub mod quantize;
pub mod report;
pub mod run;
pub mod sim;
pub mod targets;
pub mod train;
mod training;
mod variables;
pub mod verify;

use crate::ui::Page;

/// A command's result, for people and for programs.
pub struct Outcome {
    pub page: Page,
    pub json: serde_json::Value,
}
