//! ELF files: parsed, searched for manifests, and run for a while on each machine.

use mulshift_export::Manifest;
use mulshift_machine::{Elf, Profile};

use crate::support::{Outcome, PROGRAMS, boot, fixture};

pub fn seeds() -> Vec<Vec<u8>> {
    let compiled = ["switch", "system", "itcm_table"]
        .map(|name| fixture(&format!("machine/tests/machine/fixtures/e203/{name}.elf")));
    PROGRAMS.iter().map(|program| program.elf().unwrap()).chain(compiled).collect()
}

pub fn run(input: &[u8]) -> Outcome {
    let elf = Elf::parse(input)?;
    let _manifests = Manifest::find_all(input).map_err(|error| error.to_string());
    for symbol in &elf.symbols {
        elf.bytes_at(symbol.address, symbol.range().len());
    }
    let [e203, coral, _] = PROGRAMS.each_ref().map(|program| program.target());
    let mut machine = boot(e203, &elf).or_else(|_| boot(coral, &elf))?;
    let mut profile = Profile::default();
    machine.run_traced(200, |step| profile.record(step))?;
    profile.by_function(machine.functions());
    machine.run(2000)?;
    Ok(())
}
