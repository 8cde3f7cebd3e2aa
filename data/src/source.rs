//! One split of a data set on disk, and the reader for it.

use std::path::{Path, PathBuf};

use crate::array::{Array, npz};
use crate::error::{Error, InFile, Problem};
use crate::input::Input;
use crate::names::file_name;
use crate::pool::{Pool, Request};
use crate::{picture, table};

pub enum Source {
    Table(PathBuf),
    /// IDX or `.npy` files.
    Arrays {
        values: PathBuf,
        labels: Option<PathBuf>,
    },
    /// Members of an `.npz`.
    Archive {
        path: PathBuf,
        values: String,
        labels: Option<String>,
    },
    /// A folder with a subfolder of pictures for each class.
    Pictures(PathBuf),
}

impl Source {
    pub fn path(&self) -> &Path {
        match self {
            Self::Table(path)
            | Self::Arrays { values: path, .. }
            | Self::Archive { path, .. }
            | Self::Pictures(path) => path,
        }
    }

    /// The samples, brought into line with the request's model if it has one.
    pub fn read(&self, request: Request) -> Result<Pool, Error> {
        let path = self.path();
        let reading = request.reading;
        let picks_columns =
            !reading.ignore.is_empty() || !reading.keep.is_empty() || reading.group.is_some();
        if picks_columns && request.model.is_none() && !matches!(self, Self::Table(_)) {
            return Err(Problem::Unsuitable(
                "--ignore, --keep and --group are for CSV and TSV tables".into(),
            ))
            .in_file(path);
        }
        let mut name = file_name(path);
        let pool = match self {
            Self::Table(_) => Input::open(path)
                .and_then(|input| table::read(input, request, true))
                .in_file(path)?,
            Self::Arrays { labels, .. } => {
                read_arrays(path, labels.as_deref(), Array::open, request, path)?
            }
            Self::Archive { values, labels, .. } => {
                name = format!("{name}/{values}");
                let open = |member: &Path| npz::read(path, &member.to_string_lossy());
                read_arrays(values.as_ref(), labels.as_ref().map(Path::new), open, request, path)?
            }
            Self::Pictures(_) => picture::folder::read(path, request)?,
        };
        let mut pool = match request.model {
            Some(model) => pool.conform(model).in_file(path)?,
            None => pool,
        };
        pool.notes.insert(0, format!("read {} {}", pool.features.len(), pool.shape));
        pool.notes.iter_mut().for_each(|note| *note = format!("{name}: {note}"));
        Ok(pool)
    }
}

/// Opens `values` and `labels` with `open`. What is wrong with their meaning is reported at `path`.
fn read_arrays(
    values: &Path,
    labels: Option<&Path>,
    open: impl Fn(&Path) -> Result<Array, Error>,
    request: Request,
    path: &Path,
) -> Result<Pool, Error> {
    let Some(labels) = labels else {
        return open(values)?.into_labelled_rows(request).in_file(path);
    };
    let labels_path = if values == path { labels.to_owned() } else { path.join(labels) };
    let labels = open(labels)?.into_labels().in_file(&labels_path)?;
    let is_emnist = file_name(values).to_lowercase().starts_with("emnist");
    open(values)?
        .into_pool(labels, request, request.reading.transpose.unwrap_or(is_emnist))
        .in_file(path)
}
