//! The Coral machine.

mod cases;
mod rig;
mod timing;
