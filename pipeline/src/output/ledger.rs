//! The record of which files in a folder mulshift wrote.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Component, Path},
};

use serde::{Deserialize, Serialize};

/// What one owner, such as the export named `model`, has in a folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// Identifies what the files were made from. Files with another stamp are stale.
    pub stamp: String,
    /// The checksums that each file may have: two while it is being replaced.
    pub files: BTreeMap<String, BTreeSet<u32>>,
    /// Subfolders in which the same owner has a ledger.
    pub subfolders: BTreeSet<String>,
}

impl Ledger {
    /// A missing or damaged ledger claims nothing, so nothing is overwritten on its word.
    pub fn read(path: &Path) -> Self {
        let ledger =
            fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        ledger.filter(Self::stays_inside).unwrap_or_default()
    }

    fn stays_inside(&self) -> bool {
        let inside = |path: &String| {
            !path.is_empty()
                && Path::new(path).components().all(|c| matches!(c, Component::Normal(_)))
        };
        self.files.keys().chain(&self.subfolders).all(inside)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("a ledger is JSON")
    }

    pub fn claim(&mut self, path: &str, bytes: &[u8]) {
        self.files.entry(path.into()).or_default().insert(checksum(bytes));
    }

    pub fn claims(&self, path: &str, bytes: &[u8]) -> bool {
        self.files.get(path).is_some_and(|checksums| checksums.contains(&checksum(bytes)))
    }

    /// The ledger that holds while `self` gives way to `next`. It has no stamp, so that after an
    /// interruption every file counts as stale.
    pub fn with(&self, next: &Self) -> Self {
        let mut both = Self { stamp: String::new(), ..self.clone() };
        for (path, checksums) in &next.files {
            both.files.entry(path.clone()).or_default().extend(checksums);
        }
        both.subfolders.extend(next.subfolders.iter().cloned());
        both
    }
}

/// Ignores carriage returns, which version control adds and removes on Windows.
fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    bytes.split(|&byte| byte == b'\r').for_each(|part| crc.update(part));
    crc.finalize()
}
