//! Opens a data set and prints what was read: `describe [DATA]`. The table benchmark times this.

use std::path::PathBuf;
use std::process::ExitCode;

use mulshift_data::{Dataset, Error, Reading, preview};

fn main() -> ExitCode {
    match describe(std::env::args_os().nth(1).map(PathBuf::from)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn describe(data: Option<PathBuf>) -> Result<(), Error> {
    let dataset = Dataset::open(data.as_deref(), None, &Reading::default())?;
    let (schema, train, test) = (dataset.schema(), dataset.train()?, dataset.test()?);
    dataset.notes().iter().for_each(|note| eprintln!("{note}"));
    println!("{} and {} {} in classes {:?}", train.len(), test.len(), schema.shape, schema.classes);
    print!("{}", preview(&test.features, 0, &schema.shape));
    Ok(())
}
