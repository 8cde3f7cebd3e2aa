//! Bit-exact models of the E203 with a systolic array and of Coral NPU with Zvt.
