//! Replacing a set of files in a folder that may also hold the user's own.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    file::{OutputError, PendingFile, Staged, at, parent},
    ledger::Ledger,
};

/// Holds the ledgers, the lock and files that are not yet complete.
const STATE: &str = ".mulshift";

/// The files that one command puts in a folder.
///
/// Writing it replaces what the same owner wrote there before and removes what has gone stale. It
/// refuses to replace any other file.
#[derive(Debug, Default)]
pub struct Folder {
    stamp: String,
    files: BTreeMap<String, Vec<u8>>,
    subfolders: BTreeMap<String, Folder>,
    recognises: Option<fn(&[u8]) -> bool>,
}

impl Folder {
    /// An empty set. `stamp` identifies what it is made from: earlier files with the same stamp
    /// are still right, so they stay even when this set lacks them.
    pub fn new(stamp: impl Into<String>) -> Self {
        Self { stamp: stamp.into(), ..Self::default() }
    }

    /// Lets files that `recognises` accepts be replaced even though no ledger lists them.
    pub fn replacing(self, recognises: fn(&[u8]) -> bool) -> Self {
        Self { recognises: Some(recognises), ..self }
    }

    /// Adds a file, at a relative path with `/` between its parts.
    pub fn add(&mut self, path: impl Into<String>, bytes: Vec<u8>) {
        self.files.insert(path.into(), bytes);
    }

    /// Adds a subfolder, which can later be replaced on its own.
    pub fn add_folder(&mut self, name: impl Into<String>, folder: Self) {
        self.subfolders.insert(name.into(), folder);
    }

    /// The paths and contents of the files, without the subfolders'.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    /// Refuses now what [`Self::write`] would refuse, so that long work is not done in vain.
    pub fn check(&self, root: &Path, owner: &str) -> Result<(), OutputError> {
        self.stage(root, owner, &mut Change::default())
    }

    /// Writes the files into `root`. Runs into one folder take turns.
    pub fn write(&self, root: &Path, owner: &str) -> Result<(), OutputError> {
        let mut change = Change::default();
        self.stage(root, owner, &mut change)?;
        change.apply()
    }

    /// Does everything that can fail for want of space, and changes nothing that the user sees.
    fn stage(&self, root: &Path, owner: &str, change: &mut Change) -> Result<(), OutputError> {
        let staging = change.lock(root)?;
        let stage =
            |path: PathBuf, bytes: &[u8]| PendingFile::create_in(&staging, path)?.fill(bytes);
        let ledger_path = root.join(STATE).join(format!("{owner}.json"));
        let old = Ledger::read(&ledger_path);
        let still_right = !self.stamp.is_empty() && old.stamp == self.stamp;
        let mut new = if still_right { old.clone() } else { Ledger::default() };
        new.stamp.clone_from(&self.stamp);

        for (name, bytes) in &self.files {
            new.files.remove(name);
            new.claim(name, bytes);
            let path = root.join(name);
            match read(&path)? {
                // Leaving it untouched spares the user's build a recompilation.
                Some(present) if present == *bytes => continue,
                Some(present)
                    if !old.claims(name, &present)
                        && !self.recognises.is_some_and(|f| f(&present)) =>
                {
                    return Err(OutputError::Foreign(path));
                }
                _ => fs::create_dir_all(parent(&path)).map_err(at(&path))?,
            }
            change.files.push(stage(path, bytes)?);
        }
        for name in old.files.keys().filter(|name| !new.files.contains_key(*name)) {
            let path = root.join(name);
            match read(&path)? {
                Some(present) if !old.claims(name, &present) => {
                    return Err(OutputError::Foreign(path));
                }
                Some(_) => change.stale.push((root.into(), path)),
                None => {}
            }
        }

        new.subfolders.extend(self.subfolders.keys().cloned());
        for (name, folder) in &self.subfolders {
            folder.stage(&root.join(name), owner, change)?;
        }
        for folder in old.subfolders.difference(&new.subfolders).map(|name| root.join(name)) {
            if folder.is_dir() && !folder.is_symlink() {
                Self::default().stage(&folder, owner, change)?;
                change.abandoned.push((folder, owner.into()));
            }
        }
        change.ledgers_before.push(stage(ledger_path.clone(), &old.with(&new).to_bytes())?);
        change.ledgers_after.push(stage(ledger_path, &new.to_bytes())?);
        Ok(())
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, OutputError> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => fs::read(path).map(Some).map_err(at(path)),
        Ok(_) => Err(OutputError::Foreign(path.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(at(path)(error)),
    }
}

/// Renames and removals, in an order in which the ledgers are true at every moment.
#[derive(Default)]
struct Change {
    ledgers_before: Vec<Staged>,
    files: Vec<Staged>,
    /// Each with the folder that its ledger describes.
    stale: Vec<(PathBuf, PathBuf)>,
    ledgers_after: Vec<Staged>,
    /// Subfolders in which an owner no longer has files.
    abandoned: Vec<(PathBuf, String)>,
    /// Last, so that staged files are dropped while the locks are held.
    locks: Vec<fs::File>,
}

impl Change {
    /// Waits for `root`, and returns a staging folder cleared of what a killed run left.
    fn lock(&mut self, root: &Path) -> Result<PathBuf, OutputError> {
        let state = root.join(STATE);
        fs::create_dir_all(&state).map_err(at(root))?;
        let lock = fs::File::create(state.join("lock")).map_err(at(root))?;
        lock.lock().map_err(at(root))?;
        self.locks.push(lock);
        for entry in fs::read_dir(&state).map_err(at(root))?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                fs::remove_file(entry.path()).map_err(at(root))?;
            }
        }
        Ok(state)
    }

    fn apply(self) -> Result<(), OutputError> {
        self.ledgers_before.into_iter().chain(self.files).try_for_each(Staged::rename)?;
        for (root, path) in &self.stale {
            fs::remove_file(path).map_err(at(path))?;
            // `remove_dir` takes only empty folders.
            let mut folders = path.ancestors().skip(1).take_while(|folder| folder != root);
            let _ = folders.try_for_each(fs::remove_dir);
        }
        self.ledgers_after.into_iter().try_for_each(Staged::rename)?;
        for (folder, owner) in &self.abandoned {
            let state = folder.join(STATE);
            fs::remove_file(state.join(format!("{owner}.json"))).map_err(at(&state))?;
            if fs::read_dir(&state).map_err(at(&state))?.count() == 1 {
                let _ = fs::remove_dir_all(&state).and_then(|()| fs::remove_dir(folder));
            }
        }
        Ok(())
    }
}
