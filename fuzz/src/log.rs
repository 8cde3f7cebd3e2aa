//! The log of the self-test. The checksums that name its model and its samples are put right.

use mulshift_deploy::{program_of, verify_log};
use mulshift_export::Program;
use mulshift_export::selftest::{self, Log, Reply};

use crate::support::{Outcome, PROGRAMS, small_program};

pub fn seeds() -> Vec<Vec<u8>> {
    let mut edited = PROGRAMS[0].target().clone();
    edited.clock_hz += 1;
    let edited = small_program(&edited).unwrap();
    PROGRAMS.iter().chain([&edited]).map(|program| passing(program).into_bytes()).collect()
}

pub fn run(input: &[u8]) -> Outcome {
    let _replies = (Reply::ready(input), Reply::parse(input));
    let mut log = Log::parse(input)?;
    let model = PROGRAMS[0].model();
    log.manifest.model = model.hash();
    log.run.samples_crc = selftest::samples_crc(&selftest::patterns(model, log.run.results.len()));
    let program = program_of(std::slice::from_ref(&log.manifest), model, &log.manifest.target)?;
    serde_json::to_string(&verify_log(&program, &log, None)?)?;
    Ok(())
}

/// What a sound board prints.
pub fn passing(program: &Program) -> String {
    let samples = selftest::patterns(program.model(), 2);
    let mut lines = vec![
        "dtcm 131072 needed 1024".into(),
        format!("weights at 90000000 crc {:08x}", selftest::weights_crc(program)),
        format!("samples 2 crc {:08x}", selftest::samples_crc(&samples)),
    ];
    for (index, result) in selftest::expected(program.model(), &samples).iter().enumerate() {
        let crcs: String = result.crcs.iter().map(|crc| format!(" {crc:08x}")).collect();
        let outputs: String = result.outputs.iter().map(|value| format!(" {value}")).collect();
        lines.push(format!("sample {index} class {} crcs{crcs} outputs{outputs}", result.class));
    }
    lines.extend(["pass 2 cycles 64 3200 32 instructions 1 2 3".into(), "verdict PASS".into()]);
    format!("{}\nmulshift {}\n", program.manifest(), lines.join("\nmulshift "))
}
