//! Opening a float model, mulshift's own or another tool's, together with its data.
