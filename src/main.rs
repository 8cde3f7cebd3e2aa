//! The `mulshift` command line.

fn main() {}
