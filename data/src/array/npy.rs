//! The header of NumPy's `.npy` format.

use super::Header;
use super::element::{Element, Kind};
use crate::error::{Problem, quoted, within};
use crate::input::Input;

/// The magic, a version, a length, then text such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }`.
///
/// The three fields are picked out directly: a parser of Python literals would recurse on nested brackets.
pub fn header(input: &mut Input) -> Result<Header, Problem> {
    let major_version = input.promised(8)?[6];
    let length = input.promised(if major_version == 1 { 2 } else { 4 })?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
    within(length, u16::MAX, "bytes of header")?;
    let text = String::from_utf8_lossy(&input.promised(length)?).replace('"', "'").replace(' ', "");

    let damaged = || Problem::Malformed("its NumPy header is damaged".into());
    let between = |start, end| Some(text.split_once(start)?.1.split_once(end)?.0);
    if text.contains("'descr':[") {
        return Err(Problem::Unsuitable("it is a record array; save a plain one, or a CSV".into()));
    }
    let element = element(between("'descr':'", '\'').ok_or_else(damaged)?)?;
    let dims = between("'shape':(", ')').ok_or_else(damaged)?.split_terminator(',');
    let dims = dims
        .map(|dim| dim.trim_end_matches('L').parse().map_err(|_| damaged()))
        .collect::<Result<_, _>>()?;
    Ok(Header { dims, element, column_major: text.contains("'fortran_order':True") })
}

fn element(dtype: &str) -> Result<Element, Problem> {
    let (code, count) =
        dtype.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1).unwrap_or_default();
    let (kind, size) = match (code, usize::from(count.parse::<u16>().unwrap_or(0))) {
        ("u" | "b", size @ (1 | 2 | 4 | 8)) => (Kind::Unsigned, size),
        ("i", size @ (1 | 2 | 4 | 8)) => (Kind::Signed, size),
        ("f", size @ (2 | 4 | 8)) => (Kind::Float, size),
        ("S", length @ 1..) => (Kind::Bytes, length),
        ("U", length @ 1..) => (Kind::Unicode, 4 * length),
        ("O", _) => {
            let advice = "it holds pickled Python objects; save it after .astype(float), or .astype(str) for labels";
            return Err(Problem::Unsuitable(advice.into()));
        }
        _ => {
            return Err(Problem::Unsuitable(format!(
                "its dtype {} is neither real numbers nor text",
                quoted(dtype)
            )));
        }
    };
    Ok(Element { kind, size, big_endian: dtype.starts_with('>') })
}
