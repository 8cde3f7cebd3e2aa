//! Random programs, and the comparison of any coprocessor with the fast model on them.

use std::fmt::Write;

use mulshift_hardware::{Accumulator, Rounding, Systolic, Target};
use mulshift_machine::{Activity, Coprocessor, Machine};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::{DTCM, array, run, run_fast, target};

/// Tiles lie anywhere in here, so they overlap each other.
const TILES: usize = 0x8000;
/// Biases follow the tiles, and the readings of `mcycle` follow them.
const BIASES: usize = 0x800;
const COMPARED: usize = TILES + BIASES + 0x800;

/// A small array with any of the other keys of a target file.
pub fn random_target(seed: u64) -> Target {
    let random = &mut Pcg32::seed_from_u64(seed);
    let [rows, columns] = [(); 2].map(|()| *[4, 4, 8, 12, 16, 36].choose(random).unwrap());
    let depth = *[0, 0, 1, 2, 3, 4].choose(random).unwrap();
    let mut target = target(rows, columns, random.random_range(1..10), depth);
    target.rounding = *Rounding::ALL.choose(random).unwrap();
    target.multiplier_bits = *[16, 16, 12, 5].choose(random).unwrap();
    let array = array(&mut target);
    array.accumulator = *[Accumulator::Wrap, Accumulator::Saturate].choose(random).unwrap();
    array.signed_multiplier = random.random_bool(0.3);
    array.opcode = *[0x0b, 0x2b, 0x5b, 0x7b].choose(random).unwrap();
    array.funct7.matmul = random.random_range(7..128);
    target
}

fn random_data(random: &mut Pcg32) -> Vec<u8> {
    let value = |random: &mut Pcg32| match random.random_range(0..8) {
        0 => *[0x80, 0x7f, 0, 0xff].choose(random).unwrap(),
        _ => random.random(),
    };
    let mut data: Vec<u8> = (0..TILES).map(|_| value(random)).collect();
    for _ in 0..BIASES / 4 {
        let near = *[0, 0, 0, 0, i32::MAX].choose(random).unwrap();
        data.extend(near.wrapping_add(random.random_range(-20_000..20_000)).to_le_bytes());
    }
    data
}

/// Coprocessor instructions in any order, between loads, stores, delays and readings of the clock.
fn random_program(random: &mut Pcg32, array: Systolic, length: usize) -> String {
    let mut text = format!("li s1, {}\n", DTCM as usize + TILES + BIASES);
    // Registers have no reset, so the first three instructions fill them.
    for step in 0..length {
        let address = |random: &mut Pcg32, start: usize, len: usize| {
            (DTCM as usize + start + random.random_range(0..len)) & !3
        };
        let (tile, stride) = (address(random, 0, TILES / 2), 4 * random.random_range(0..64));
        let count = random.random_range(0..=array.batch) * usize::from(array.is_queued());
        let counted = format!("li a0, {tile}; li a1, {}", count << 24 | stride);
        let line = match if step < 3 { step } else { random.random_range(0..14) } {
            0 => {
                // Few multiplier bits and a matching shift give outputs in range, and ties.
                let bits = random.random_range(0..16);
                let shift = (bits + random.random_range(0..14u32)).min(31);
                let mul = random.random_range(1..2 << bits) << random.random_range(0..16 - bits);
                format!("li a0, {}; sparam a0", random.random::<u32>() << 21 | shift << 16 | mul)
            }
            1 => format!("li a0, {}; lybuf a0", address(random, TILES, BIASES / 2)),
            2 | 3 => format!("li a0, {tile}; li a1, {stride}; lwbuf a0, a1"),
            4 | 5 => format!("{counted}; matmul a0, a1"),
            6 | 7 => format!("{counted}; sybuf a0, a1"),
            8 => {
                let mut next = || ["matmul", "matmul", "sybuf"].choose(random).unwrap();
                let (first, second) = (next(), next());
                format!("{counted}; {first} a0, a1; {second} a0, a1; lybuf a0; sybuf a0, a1")
            }
            9 => format!("li a4, {tile}; lw a2, 0(a4); add a3, a3, a2"),
            10 => format!("li a4, {tile}; sw a3, 0(a4)"),
            11 => ["mul a2, a3, a3; ", "nop; "].choose(random).unwrap().repeat(stride % 7 + 1),
            12 if array.is_queued() => "swait".into(),
            _ => "csrr a2, mcycle; sw a2, 0(s1); addi s1, s1, 4".into(),
        };
        writeln!(text, "{}", line.trim_end_matches("; ")).unwrap();
    }
    text + if array.is_queued() { "swait" } else { "fence" }
}

/// Asserts that memory, registers and cycles equal the fast model's, and returns the activity of
/// the coprocessor and of the fast model.
pub fn assert_agrees(target: &Target, other: Box<dyn Coprocessor>, seed: u64) -> [Activity; 2] {
    let random = &mut Pcg32::seed_from_u64(seed);
    let (text, data) = (random_program(random, target.systolic.unwrap(), 120), random_data(random));
    let other = run(Machine::with_coprocessor(target, other).unwrap(), target, &text, &data);
    let (other, fast) = (other.unwrap(), run_fast(target, &text, &data).unwrap());
    let context = format!("seed {seed} on {:?}", target.systolic.unwrap());

    let [actual, expected] = [&other, &fast].map(|machine| machine.read(DTCM, COMPARED).unwrap());
    assert_ne!(expected[..TILES], data[..TILES], "{context}: nothing was stored");
    let difference = actual.iter().zip(expected).position(|(a, b)| a != b);
    assert_eq!(difference, None, "{context}: memory differs at this offset");
    assert_eq!(other.register(13), fast.register(13), "{context}: the core's loads");
    assert_eq!(other.counters().cycles, fast.counters().cycles, "{context}: cycles");
    [other, fast].map(|machine| machine.counters().accelerator)
}
