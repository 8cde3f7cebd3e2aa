//! Exported firmware, run on the machines and compared with the reference engine.

mod c_export;
mod figures;
mod kernels;
mod linking;
mod models;
mod operators;
mod rust_export;
mod self_test;
mod simulation;
mod toolchain;
