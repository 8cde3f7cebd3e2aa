//! What the name of a file, folder or array says about its part in a data set.

use std::io;
use std::path::{Path, PathBuf};

/// A split of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Train,
    Unmarked,
    Test,
    Validation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Values,
    Labels,
    Unmarked,
}

/// `emnist-letters-train-images-idx3-ubyte.gz` is the values of the training side of the set `emnist-letters`.
#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    pub set: String,
    pub side: Side,
    pub content: Content,
}

impl Role {
    pub fn of(name: &str) -> Self {
        let (mut side, mut content, mut set) = (Side::Unmarked, Content::Unmarked, Vec::new());
        // `numpy.savez(path, x, y)` gives these two names.
        let name = name.replace("arr_0", "x").replace("arr_1", "y");
        let spaced = ["train", "test"].iter().fold(words(&name).join(" "), |name, side| {
            ["x", "y"].iter().fold(name, |name, axis| {
                name.replace(&format!("{axis}{side}"), &format!("{axis} {side}"))
            })
        });
        for word in spaced.split(' ') {
            match word {
                "train" | "training" => side = Side::Train,
                "test" | "testing" | "t10k" => side = Side::Test,
                "val" | "valid" | "validation" => side = Side::Validation,
                "y" | "label" | "labels" | "target" | "targets" => content = Content::Labels,
                "x" | "image" | "images" | "imgs" | "features" | "data" | "inputs" | "samples" => {
                    content = if content == Content::Labels { content } else { Content::Values };
                }
                "idx" | "idx1" | "idx2" | "idx3" | "idx4" | "ubyte" | "npy" | "gz" | "csv"
                | "tsv" => {}
                _ => set.push(word),
            }
        }
        Self { set: set.join("-"), side, content }
    }
}

/// The words of a name in lower case, split at punctuation and where a capital follows a small letter.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// The last part of a path, as text.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// What a folder holds, sorted, without what file managers and archivers hide there.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !file_name(path).starts_with('.') && file_name(path) != "__MACOSX");
    paths.sort();
    Ok(paths)
}
