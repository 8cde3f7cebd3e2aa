//! The binary, used as people use it, each test in a folder of its own.

mod boards;
mod faults;
mod guides;
mod looking;
mod own_data;
mod spine;
mod workspace;
