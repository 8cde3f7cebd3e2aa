//! The text that `$readmemh` reads.

use std::fmt::Write;

/// One word a line, most significant digit first. The byte at the lowest address is the least
/// significant, and zeros fill the last word.
pub fn words(bytes: &[u8], bits: usize) -> String {
    let mut text = String::new();
    for word in bytes.chunks(bits / 8) {
        let value = word.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        writeln!(text, "{value:0digits$x}", digits = bits / 4).expect("a string takes any text");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_little_endian_and_the_last_is_padded() {
        let bytes = [1, 2, 3, 4, 0xf5];
        assert_eq!(words(&bytes, 8), "01\n02\n03\n04\nf5\n");
        assert_eq!(words(&bytes, 32), "04030201\n000000f5\n");
        assert_eq!(words(&bytes, 64), "000000f504030201\n");
    }
}
