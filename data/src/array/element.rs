//! The element types of arrays.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    /// UTF-8, padded with zeros.
    Bytes,
    /// UTF-32, padded with zeros.
    Unicode,
}

#[derive(Clone, Copy)]
pub struct Element {
    pub kind: Kind,
    /// In bytes: 1, 2, 4 or 8 for numbers.
    pub size: usize,
    pub big_endian: bool,
}

impl Element {
    pub fn is_text(self) -> bool {
        matches!(self.kind, Kind::Bytes | Kind::Unicode)
    }

    /// One element's value. Text has none, and gives NaN.
    pub fn number(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match (self.kind, self.size) {
            (Kind::Unsigned, _) => bits as f64,
            (Kind::Signed, size) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64,
            (Kind::Float, 2) => half::f16::from_bits(bits as u16).to_f64(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, _) => f64::from_bits(bits),
            (Kind::Bytes | Kind::Unicode, _) => f64::NAN,
        }
    }

    /// One element as a label.
    pub fn text(self, bytes: &[u8]) -> String {
        let character =
            |unit| char::from_u32(self.bits(unit) as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let text: String = match self.kind {
            Kind::Bytes => String::from_utf8_lossy(bytes).into(),
            Kind::Unicode => bytes.chunks_exact(4).map(character).collect(),
            Kind::Float if self.size <= 4 => return (self.number(bytes) as f32 + 0.0).to_string(),
            // Adding zero makes -0 and 0 one label.
            _ => return (self.number(bytes) + 0.0).to_string(),
        };
        text.trim_end_matches('\0').to_owned()
    }

    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        }
    }
}
