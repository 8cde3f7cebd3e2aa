//! The mulshift compiler: memory plan, RISC-V kernels, and C, Rust, ELF and hex output.
