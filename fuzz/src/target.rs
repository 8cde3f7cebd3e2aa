//! The target file. Whatever machine it describes must run what is compiled for it exactly.

use mulshift_deploy::{Hardware, verify};
use mulshift_hardware::{Core, Target};
use mulshift_machine::Machine;
use mulshift_quantize::synthetic;

use crate::support::{Outcome, small_program};

pub fn seeds() -> Vec<Vec<u8>> {
    Target::presets().map(|preset| preset.to_toml().into_bytes()).collect()
}

pub fn run(input: &[u8]) -> Outcome {
    let target = Target::parse(str::from_utf8(input)?, "input")?;
    assert_eq!(Target::parse(&target.to_toml(), &target.to_string()).unwrap(), target);
    assert_eq!(Machine::new(&target).is_err(), target.core == Core::Portable);
    let program = small_program(&target)?;
    if target.core != Core::Portable {
        let samples = synthetic::samples(program.model(), 2, 1);
        assert!(verify(&program, &samples, Hardware::of(&target))?.passed());
    }
    Ok(())
}
