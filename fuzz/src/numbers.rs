//! A mutation that keeps text well formed, which changes to single bytes seldom do.

/// Small counts, and the edges of types and limits.
const EDGES: &str = "0 1 2 3 4 5 8 12 16 31 32 33 64 127 128 252 255 256 1024 4096 65535 65536 \
    16777216 2147483647 2147483648 4294967280 4294967295 4294967296 9223372036854775807 \
    18446744073709551615 -1 1e-45 3e38 1e308";

/// `input` with one of its decimal numbers or JSON's `null`s replaced, if it has any.
pub fn replace_one(input: &[u8], random: usize) -> Option<Vec<u8>> {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let mut runs: Vec<_> = input.chunk_by(|a, b| kind(a) == kind(b)).collect();
    let is_number = |&run: &usize| runs[run][0].is_ascii_digit() || runs[run] == b"null";
    let numbers: Vec<_> = (0..runs.len()).filter(is_number).collect();
    let edges: Vec<_> = EDGES.split(' ').collect();
    let chosen = numbers[(random / edges.len()).checked_rem(numbers.len())?];
    runs[chosen] = edges[random % edges.len()].as_bytes();
    Some(runs.concat())
}
