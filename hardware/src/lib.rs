//! Target descriptions, the instruction table and the RTL of mulshift's accelerators.
