//! Memory dumps, raw and hexadecimal. An input is a byte that picks the program, then the file.

use mulshift_deploy::Dump;
use mulshift_machine::Elf;

use crate::log;
use crate::support::{CYCLES, Outcome, PROGRAMS, boot};

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (index, program) in (0..).zip(&*PROGRAMS) {
        let (target, plan) = (program.target(), program.plan());
        let mut machine = boot(target, &Elf::parse(&program.elf().unwrap()).unwrap()).unwrap();
        machine.write(plan.raw.address, &[200; 12]).unwrap();
        machine.run(CYCLES).unwrap();
        let length = plan.count.address + 4 - target.dtcm.base;
        let dtcm = machine.read(target.dtcm.base, length as usize).unwrap();
        let results = log::passing(program) + "\0\0\0\0";
        for file in [dtcm.to_vec(), writememh(dtcm), writememh(results.as_bytes())] {
            seeds.push([vec![index], file].concat());
        }
    }
    seeds
}

pub fn run(input: &[u8]) -> Outcome {
    let (&index, file) = input.split_first().ok_or("no program")?;
    let dump = Dump::parse(file)?;
    if dump.log()?.is_none() {
        serde_json::to_string(&dump.verify(&PROGRAMS[usize::from(index) % PROGRAMS.len()])?)?;
    }
    Ok(())
}

fn writememh(bytes: &[u8]) -> Vec<u8> {
    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let words: String = words.map(|word| format!("{word:08x}\n")).collect();
    format!("/* memory */ // DTCM\n@0\n{words}").into_bytes()
}
