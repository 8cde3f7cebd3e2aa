//! Work that spans mulshift's stages.

pub mod output;
