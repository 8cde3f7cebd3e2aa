//! The machines, driven through their public interface.

mod coral;
mod devices;
mod elf_files;
mod generator;
mod memories;
mod nice_port;
#[cfg(unix)]
mod qemu;
mod random_programs;
mod rtl_cases;
mod support;
mod systolic;
mod traps;
mod watching;
