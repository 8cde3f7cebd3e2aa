//! The header of MNIST's file format.

use super::Header;
use super::element::{Element, Kind};
use crate::error::Problem;
use crate::input::Input;

/// Two zero bytes, the element type, the number of dimensions, then each as a big-endian `u32`.
pub fn header(input: &mut Input) -> Result<Header, Problem> {
    let magic = input.promised(4)?;
    let (kind, size) = match magic[2] {
        0x08 => (Kind::Unsigned, 1),
        0x09 => (Kind::Signed, 1),
        0x0b => (Kind::Signed, 2),
        0x0c => (Kind::Signed, 4),
        0x0d => (Kind::Float, 4),
        0x0e => (Kind::Float, 8),
        code => return Err(Problem::Malformed(format!("{code:#04x} is not an IDX element type"))),
    };
    let dims = input.promised(4 * u64::from(magic[3]))?;
    let dims = dims.as_chunks().0.iter().map(|&dim| u32::from_be_bytes(dim) as usize).collect();
    Ok(Header { dims, element: Element { kind, size, big_endian: true }, column_major: false })
}
