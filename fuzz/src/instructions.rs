//! The decoder, the disassembler and both processors, whose traced and fast paths must agree.
//!
//! An input is a byte that picks the machine, then instructions. Each is the number of a row and a
//! word that fills its operands, or a number past the rows and any word.

use std::sync::LazyLock;

use mulshift_hardware::{CornerCases, Target, Zvt, ZvtExtension, asm::assemble, isa::Isa};
use mulshift_machine::{Counters, Machine};

use crate::support::Outcome;

const MEMORY_BYTES: u32 = 4096;
const MOST_INSTRUCTIONS: usize = 48;
const CYCLES: u64 = 300;

static MACHINES: LazyLock<[(Target, Isa); 5]> = LazyLock::new(|| {
    let preset = |name| Target::load(name).unwrap();
    let specified = |vlen, te| {
        let mut engine = preset("zvt").zvt.unwrap();
        engine.extensions.extend([ZvtExtension::Zvtofp8fmm, ZvtExtension::Zvtfp16fmm]);
        let engine = Zvt { vlen, te, corner_cases: CornerCases::Specification, ..engine };
        Target { zvt: Some(engine), ..preset("zvt") }
    };
    let [blocking, queued, coral] = ["systolic", "systolic-queued", "zvt"].map(preset);
    [blocking, queued, coral, specified(32, 4), specified(256, 64)].map(|mut target| {
        (target.itcm.size, target.dtcm.size) = (MEMORY_BYTES, MEMORY_BYTES);
        target.external.iter_mut().for_each(|region| region.size = MEMORY_BYTES);
        target.check().unwrap();
        let isa = Isa::new(&target);
        (target, isa)
    })
});

/// Every row of every machine, after each way to set its units up.
pub fn seeds() -> Vec<Vec<u8>> {
    let lengths = "msettm x0, x7; msettn x0, x7; msettk x0, x7";
    let coral = [
        format!("msetmtypei e8, w4; {lengths}"),
        format!("msetmtypei e16alt, w2; {lengths}"),
        "vsetvli x0, x7, e32, m2, ta, ma".into(),
    ];
    let (e203, mut seeds) = ([String::new()], Vec::new());
    for (index, (target, isa)) in (0..).zip(&*MACHINES) {
        for setup in if target.zvt.is_some() { &coral[..] } else { &e203 } {
            let setup = assemble(setup, isa).unwrap().bytes;
            let setup = setup.as_chunks().0.iter().map(|&word| (u16::MAX, word));
            // Registers 8, 16 and 24 suit every size of group.
            let word = 0x0288_0400_u32.to_le_bytes();
            let rows: Vec<_> = (0..isa.rows().len() as u16).map(|row| (row, word)).collect();
            for rows in rows.chunks(16) {
                let code = setup.clone().chain(rows.iter().copied());
                let code = code.flat_map(|(row, word)| row.to_le_bytes().into_iter().chain(word));
                seeds.push([index].into_iter().chain(code).collect());
            }
        }
    }
    seeds
}

pub fn run(input: &[u8]) -> Outcome {
    let (&index, instructions) = input.split_first().ok_or("no machine")?;
    let (target, isa) = &MACHINES[usize::from(index) % MACHINES.len()];
    let mut code = Vec::new();
    for &[low, high, word @ ..] in instructions.as_chunks::<6>().0.iter().take(MOST_INSTRUCTIONS) {
        let word = u32::from_le_bytes(word);
        let row = isa.rows().get(usize::from(u16::from_le_bytes([low, high])));
        let word = row.map_or(word, |row| row.bits | word & !row.mask);
        assert_eq!(isa.decode(word).is_none(), isa.disassemble(word, word).starts_with(".word"));
        assert!(isa.expand(word as u16).is_none_or(|word| isa.decode(word).is_some()));
        code.extend(word.to_le_bytes());
    }
    assert_eq!(execute(target, &code, false), execute(target, &code, true));
    Ok(())
}

/// Runs `code`, going on after each fault, and gives what the host can see afterwards.
fn execute(target: &Target, code: &[u8], traced: bool) -> (Vec<u32>, Vec<u8>, Counters) {
    let (start, data) = (target.itcm.base, target.dtcm.base);
    let mut machine = Machine::new(target).unwrap();
    machine.write(start, code).unwrap();
    machine.write(data, &code.repeat(4)).unwrap();
    let values = [data, 1, start, data + MEMORY_BYTES - 4, u32::MAX, 1 << 31, 0x0004_0004, 33];
    (0..32).for_each(|number| machine.set_register(number, values[usize::from(number % 8)]));

    let mut next = start;
    while ((next - start) as usize) < code.len() {
        machine.set_pc(next);
        let end = match traced {
            true => machine.run_traced(CYCLES, |step| assert!(step.cycle < 1 << 32, "{step}")),
            false => machine.run(CYCLES),
        };
        let Err(fault) = end else { break };
        assert!(!fault.to_string().is_empty());
        next = (fault.pc.clamp(next, start + MEMORY_BYTES) & !3) + 4;
    }
    let registers = (0..32).map(|number| machine.register(number)).collect();
    (registers, machine.read(data, MEMORY_BYTES as usize).unwrap().into(), machine.counters())
}
