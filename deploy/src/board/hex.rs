//! The text that `$writememh` writes.

/// A memory, with `None` for bytes that the file leaves unknown.
pub(super) type Image = Vec<Option<u8>>;

/// Room for a word of 65,536 bits, the most that Verilog tools must support, and its underscores.
const MAX_WORD_TEXT: usize = 1 << 15;

/// The first `limit` bytes of the memory. A word's width is that of its digits, and the byte at the
/// lowest address is its least significant.
pub(super) fn parse(text: &str, limit: usize) -> Result<Image, String> {
    let (mut image, mut width, mut index) = (Image::new(), None, 0_usize);
    let mut in_comment = false;
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        for token in line
            .split('\r')
            .flat_map(|part| part.split("//").next())
            .flat_map(str::split_whitespace)
        {
            in_comment |= token.starts_with("/*");
            if in_comment {
                in_comment = !token.ends_with("*/");
                continue;
            }
            let refuse = |cause: &str| {
                format!("line {number}: {:?} {cause}", token.chars().take(40).collect::<String>())
            };
            if let Some(address) = token.strip_prefix('@') {
                index =
                    usize::from_str_radix(address, 16).map_err(|_| refuse("is not an address"))?;
                continue;
            }
            if token.len() > MAX_WORD_TEXT {
                return Err(refuse("is wider than any memory's word"));
            }
            let word =
                word(token).ok_or_else(|| refuse("is not a word of whole hexadecimal bytes"))?;
            if *width.get_or_insert(word.len()) != word.len() {
                return Err(refuse(
                    "is not as wide as the words before it, so the file is cut off or mixed",
                ));
            }
            let end = index.saturating_add(1).saturating_mul(word.len());
            if end <= limit.next_multiple_of(word.len()) {
                image.resize(image.len().max(end), None);
                image[end - word.len()..end].copy_from_slice(&word);
            }
            index = index.saturating_add(1);
        }
    }
    Ok(image)
}

fn word(token: &str) -> Option<Image> {
    let digit = |c: char| match c {
        'x' | 'X' | 'z' | 'Z' => Some(None),
        _ => c.to_digit(16).map(Some),
    };
    let digits: Vec<_> = token.chars().filter(|&c| c != '_').map(digit).collect::<Option<_>>()?;
    let (pairs, odd) = digits.as_chunks();
    let byte = |&[high, low]: &[Option<u32>; 2]| Some((high? << 4 | low?) as u8);
    (odd.is_empty() && !pairs.is_empty()).then(|| pairs.iter().rev().map(byte).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_simulators_spelling_gives_the_same_bytes() {
        let expected: Image = (1..=8).map(Some).collect();
        for text in [
            "04030201\n08070605\n",
            "// 0x00000000\r\n0403_0201\r\n\r\n08070605",
            "/* memory data file */ @1 08070605\n@0 04030201",
            "\u{feff}01 02 03 04\n05 06 07 08",
            "0807060504030201\nffffffffffffffff\n",
        ] {
            assert_eq!(parse(text, 8).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn unknown_bits_and_gaps_stay_unknown() {
        assert_eq!(parse("0x01\n@2 Zz03", 8).unwrap(), [Some(1), None, None, None, Some(3), None]);
    }

    #[test]
    fn damage_is_named_by_line() {
        assert!(parse("0102\n03", 8).unwrap_err().starts_with("line 2: \"03\" is not as wide"));
        assert!(parse("\n\nhello", 8).unwrap_err().starts_with("line 3"));
        assert!(parse(&"00".repeat(MAX_WORD_TEXT), 8).unwrap_err().contains("is wider than"));
        assert_eq!(parse("@ffffffffffffffff 00 00", 8).unwrap(), []);
    }
}
