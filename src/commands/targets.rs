use anyhow::Result;
use mulshift_hardware::Target;
use serde_json::json;

use super::Outcome;
use crate::ui::{Page, Table};

/// List the presets, or print one as a target file to edit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mulshift targets systolic > my-array.toml")]
pub struct Args {
    /// A preset to print, or a target file to check
    name: Option<String>,
}

impl Args {
    pub fn run(&self) -> Result<Outcome> {
        let mut page = Page::default();
        if let Some(name) = &self.name {
            let target = Target::load(name)?;
            page.verbatim(
                &Target::preset_toml(name).map_or_else(|| target.to_toml(), String::from),
            );
            return Ok(Outcome { page, json: json!(target) });
        }
        let presets: Vec<_> = Target::presets().collect();
        let mut table = Table::new(["target", "machine"]).text_columns(2);
        presets.iter().for_each(|preset| table.row([preset.name.clone(), preset.to_string()]));
        page.table(&table).next("targets systolic > my-array.toml");
        Ok(Outcome { page, json: json!({ "targets": presets }) })
    }
}
