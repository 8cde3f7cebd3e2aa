//! Finding the splits of a data set from the one path that the user gives.

use std::path::{Path, PathBuf};

use crate::array::npz;
use crate::error::{Error, InFile, Problem, listed};
use crate::input::{Format, Input};
use crate::names::{Content, Role, Side, entries, file_name, words};
use crate::picture;
use crate::source::Source;

/// A data set on disk.
pub struct Located {
    pub main: Source,
    /// The test split that comes with it.
    pub test: Option<Source>,
}

/// A source that may be part of the data set.
struct Candidate {
    role: Role,
    name: String,
    source: Source,
}

pub fn locate(path: &Path) -> Result<Located, Error> {
    let metadata = path.metadata().in_file(path)?;
    let located = if metadata.is_dir() {
        in_folder(path)
    } else if metadata.is_file() {
        in_file(path)
    } else {
        // A pipe can be read only once.
        Ok(alone(Source::Table(path.into())))
    };
    located.in_file(path)
}

fn alone(main: Source) -> Located {
    Located { main, test: None }
}

fn in_file(path: &Path) -> Result<Located, Problem> {
    match Input::open(path)?.format() {
        Format::Text => Ok(alone(Source::Table(path.into()))),
        Format::Zip => in_archive(path),
        Format::Idx | Format::Npy => beside(path),
        other => Err(other.instead_of("a table, arrays or a folder")),
    }
}

fn in_archive(path: &Path) -> Result<Located, Problem> {
    let names = npz::members(path)?;
    let source = |values: &str, labels: Option<&str>| Source::Archive {
        path: path.into(),
        values: values.into(),
        labels: labels.map(String::from),
    };
    if let [only] = &names[..] {
        return Ok(alone(source(only, None)));
    }
    choose(pairs(&names, source))?.ok_or_else(|| {
        let advice = "name them x and y, or x_train, y_train, x_test and y_test";
        Problem::Unsuitable(format!(
            "cannot tell samples from labels among its arrays {}; {advice}",
            listed(&names)
        ))
    })
}

/// The array at `path` with its labels and, if it is a training split, its test split.
fn beside(path: &Path) -> Result<Located, Problem> {
    let folder = path.parent().unwrap_or(path);
    let name = file_name(path);
    let role = Role::of(&name);
    if role.content == Content::Labels {
        return Err(Problem::Unsuitable(
            "by its name it holds labels; name the samples' file or the folder".into(),
        ));
    }
    let siblings = entries(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?;
    let names = array_names(&siblings);
    let test = array_pairs(folder, &names).into_iter().find(|other| {
        role.side == Side::Train && other.role.side == Side::Test && other.role.set == role.set
    });
    let labels = labels_for(&Role { content: Content::Values, ..role }, &names)
        .map(|labels| folder.join(labels));
    Ok(Located {
        main: Source::Arrays { values: path.into(), labels },
        test: test.map(|test| test.source),
    })
}

fn in_folder(folder: &Path) -> Result<Located, Problem> {
    let paths = entries(folder)?;
    let subfolders: Vec<&PathBuf> = paths.iter().filter(|path| path.is_dir()).collect();
    let arrays = array_names(&paths);
    if let Some(located) = choose(array_pairs(folder, &arrays))? {
        return Ok(located);
    }

    let sides: Vec<_> = subfolders
        .iter()
        .filter(|path| Role::of(&file_name(path)).side != Side::Unmarked)
        .collect();
    if sides.iter().any(|path| Role::of(&file_name(path)).side == Side::Train)
        && !picture::folder::has_pictures(sides[0])
    {
        let sides = sides.iter().map(|path| Ok(candidate(path, in_folder(path)?.main)));
        return Ok(
            choose(sides.collect::<Result<_, Problem>>()?)?.expect("there is a training side")
        );
    }
    if subfolders.iter().any(|path| picture::folder::has_pictures(path)) {
        return Ok(alone(Source::Pictures(folder.into())));
    }
    let tables = paths.iter().filter(|path| path.is_file() && has_word(path, &["csv", "tsv"]));
    if let Some(located) =
        choose(tables.map(|path| candidate(path, Source::Table(path.into()))).collect())?
    {
        return Ok(located);
    }
    let archives: Vec<_> =
        paths.iter().filter(|path| path.is_file() && has_word(path, &["npz"])).collect();
    match (&archives[..], subfolders.iter().find(|path| file_name(path) == "raw")) {
        ([archive], _) => in_archive(archive),
        // torchvision's layout.
        (_, Some(raw)) => in_folder(raw),
        _ if !arrays.is_empty() => {
            Err(Problem::Unsuitable(format!("found no pair of samples and labels among {}", listed(&arrays))))
        }
        _ => Err(Problem::Unsuitable(
            "found no IDX or NumPy files, no CSV or TSV table and no subfolders of PNG or JPEG pictures".into(),
        )),
    }
}

fn candidate(path: &Path, source: Source) -> Candidate {
    let name = file_name(path);
    Candidate { role: Role::of(&name), name, source }
}

fn has_word(path: &Path, wanted: &[&str]) -> bool {
    words(&file_name(path)).iter().any(|word| wanted.contains(&word.as_str()))
}

/// The files that are arrays by their names. Their contents are judged later, where an error can name them.
fn array_names(paths: &[PathBuf]) -> Vec<String> {
    let is_array = |path: &&PathBuf| {
        let is_bare = Path::new(file_name(path).trim_end_matches(".gz")).extension().is_none();
        has_word(path, &["npy", "ubyte", "idx", "idx1", "idx2", "idx3", "idx4"])
            || is_bare && Role::of(&file_name(path)).content != Content::Unmarked
    };
    paths
        .iter()
        .filter(is_array)
        .filter(|path| path.is_file())
        .map(|path| file_name(path))
        .collect()
}

fn array_pairs(folder: &Path, names: &[String]) -> Vec<Candidate> {
    pairs(names, |values, labels| Source::Arrays {
        values: folder.join(values),
        labels: labels.map(|name| folder.join(name)),
    })
}

/// Every array of samples that has labels, and those that by their names must have.
fn pairs(names: &[String], source: impl Fn(&str, Option<&str>) -> Source) -> Vec<Candidate> {
    let pair = |name: &String| {
        let role = Role::of(name);
        let labels = labels_for(&role, names);
        let is_part = match role.content {
            Content::Values => labels.is_some() || role.side == Side::Train,
            Content::Unmarked => labels.is_some(),
            Content::Labels => false,
        };
        is_part.then(|| Candidate { role, name: name.clone(), source: source(name, labels) })
    };
    names.iter().filter_map(pair).collect()
}

fn labels_for<'a>(values: &Role, names: &'a [String]) -> Option<&'a str> {
    let in_set = |set: &str| {
        let wanted = Role { set: set.into(), side: values.side, content: Content::Labels };
        names.iter().find(|name| Role::of(name) == wanted).map(String::as_str)
    };
    in_set(&values.set)
        .or_else(|| in_set("").filter(|_| values.content == Content::Values || names.len() == 2))
}

/// The one data set among `candidates`. A validation split stands in for a missing test split.
fn choose(mut candidates: Vec<Candidate>) -> Result<Option<Located>, Problem> {
    candidates.sort_by_key(|candidate| candidate.role.side);
    let Some(first) = candidates.first().map(|first| first.role.clone()) else { return Ok(None) };
    let peers = || candidates.iter().filter(|other| other.role.side == first.side);
    if peers().any(|other| other.role != first) {
        let names = listed(peers().map(|other| &other.name));
        return Err(Problem::Unsuitable(format!(
            "it holds several data sets; name one of {names}"
        )));
    }
    let mut candidates = candidates.into_iter();
    let main = candidates.next().map(|main| main.source);
    let is_test =
        |role: &Role| first.side < Side::Test && role.side >= Side::Test && role.set == first.set;
    let test = candidates.find(|other| is_test(&other.role)).map(|test| test.source);
    Ok(main.map(|main| Located { main, test }))
}
