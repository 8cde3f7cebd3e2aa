//! Opening a float model, mulshift's own or another tool's, together with its data.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mulshift_data::{Dataset, Reading, Schema};
use mulshift_quantize::{AnyModel, FloatModel, ImportOptions, Imported};

use crate::options::{DataArgs, ReadingArgs};

/// What another tool's file does not say.
#[derive(clap::Args)]
#[command(next_help_heading = "Import")]
pub struct ImportArgs {
    /// What training subtracted from pixels divided by 255, or from each column of a table
    /// [default: the usual normalisations are tried on training samples]
    #[arg(long, value_name = "M", value_delimiter = ',', allow_hyphen_values = true)]
    mean: Vec<f32>,
    /// What training then divided by
    #[arg(long, value_name = "S", value_delimiter = ',')]
    std: Vec<f32>,
    /// A state dictionary's modules from input to output, where their names do not tell
    #[arg(long, value_name = "MODULES", value_delimiter = ',')]
    order: Vec<String>,
}

pub struct Opened {
    pub model: FloatModel,
    pub dataset: Dataset,
    /// What the import assumed.
    pub notes: Vec<String>,
}

impl ImportArgs {
    pub fn are_given(&self) -> bool {
        self.options() != ImportOptions::default()
    }

    /// `reopen` opens the data of a checkpoint, which remembers how it was read.
    pub fn open(
        &self,
        path: &Path,
        data: &DataArgs,
        reading: &ReadingArgs,
        reopen: fn(&DataArgs, &Schema) -> Result<Dataset>,
    ) -> Result<Opened> {
        let file = path.display();
        match AnyModel::load(path)? {
            AnyModel::Integer(_) => {
                bail!("{file} is an integer model already; give the float model that it came from")
            }
            AnyModel::Checkpoint(model) => {
                ensure!(
                    !self.are_given(),
                    "{file} is mulshift's own checkpoint, which knows its inputs; drop --mean, --std and --order"
                );
                let given = reading.to_reading();
                let mut schema = model.schema.clone();
                if given != Reading::default() {
                    schema.reading = Reading { label: schema.reading.label, ..given };
                }
                Ok(Opened { dataset: reopen(data, &schema)?, model, notes: Vec::new() })
            }
            AnyModel::Foreign(foreign) => {
                let dataset = data.open(reading)?;
                let imported = foreign.import(dataset.schema(), dataset.train()?, &self.options());
                let Imported { model, notes } = imported.with_context(|| file.to_string())?;
                Ok(Opened { model, dataset, notes })
            }
        }
    }

    fn options(&self) -> ImportOptions {
        ImportOptions { mean: self.mean.clone(), std: self.std.clone(), order: self.order.clone() }
    }
}
