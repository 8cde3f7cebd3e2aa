//! Memory regions, and sizes as people write them.

use serde::{Deserialize, Deserializer, Serialize, de::Error};

/// A range of addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The first address.
    pub base: u32,
    /// The length in bytes. Files may write it with a unit: `"128 KiB"`.
    #[serde(deserialize_with = "size")]
    pub size: u32,
}

impl Region {
    /// The first address past the region.
    pub fn end(self) -> u64 {
        u64::from(self.base) + u64::from(self.size)
    }

    /// Whether `address` lies inside.
    pub fn contains(self, address: u32) -> bool {
        address.wrapping_sub(self.base) < self.size
    }
}

/// Reads `65536`, `0x10000`, `64K`, `64 KB` or `64 KiB`. As in linker scripts, K is always 1,024.
pub fn parse_size(text: &str) -> Result<u32, String> {
    let bytes = match text.trim().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => parse_size::Config::new().with_binary().parse_size(text.trim()).ok(),
    };
    bytes
        .and_then(|bytes| u32::try_from(bytes).ok())
        .ok_or_else(|| format!("`{text}` is not a size below 4 GiB, such as 65536 or 64KiB"))
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a size below 4 GiB, such as 65536 or \"64 KiB\"")]
    enum Size {
        Bytes(u32),
        Text(String),
    }
    match Size::deserialize(deserializer)? {
        Size::Bytes(bytes) => Ok(bytes),
        Size::Text(text) => parse_size(&text).map_err(D::Error::custom),
    }
}
