//! Work that spans mulshift's stages: outputs, the budget search, sweeps and the report.
