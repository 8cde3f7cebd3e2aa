//! The Coral machine.

#[cfg(unix)]
mod against_qemu;
mod cases;
mod compiled;
mod configuration;
mod floats;
mod multiplies;
mod platform;
mod rig;
mod shortcuts;
mod tiles;
mod timing;
mod values;
