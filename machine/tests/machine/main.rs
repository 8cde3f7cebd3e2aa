//! The machines, driven through their public interface.

mod coral;
mod generator;
#[cfg(unix)]
mod qemu;
mod random_programs;
mod rtl_cases;
mod support;
mod systolic;
