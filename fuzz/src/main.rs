//! Every fuzz target in one libFuzzer program. `MULSHIFT_FUZZ_TARGET` picks one.

#![no_main]

mod arrays;
mod checkpoint;
mod dump;
mod elf;
mod import;
mod instructions;
mod log;
mod model;
mod numbers;
mod support;
mod table;
mod target;

use std::{alloc::System, env, fs, path::Path, sync::LazyLock};

use cap::Cap;

/// libFuzzer's own `-malloc_limit_mb` needs a sanitizer, which stable Rust lacks.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// What an input is given to. Refusing it is fine; a panic, a hang or running out of heap is not.
struct Fuzzer {
    name: &'static str,
    heap_mib: usize,
    seeds: fn() -> Vec<Vec<u8>>,
    run: fn(&[u8]) -> support::Outcome,
}

macro_rules! fuzzers {
    ($($module:ident: $heap_mib:literal),+ $(,)?) => {
        [$(Fuzzer {
            name: stringify!($module),
            heap_mib: $heap_mib,
            seeds: $module::seeds,
            run: $module::run,
        }),+]
    };
}

static CHOSEN: LazyLock<Fuzzer> = LazyLock::new(|| {
    let fuzzers = fuzzers! {
        arrays: 64,
        checkpoint: 64,
        // An address in a dump may lie anywhere in the largest DTCM.
        dump: 128,
        elf: 64,
        import: 64,
        instructions: 64,
        log: 64,
        model: 64,
        table: 128,
        // The largest machine has 288 MiB of memory.
        target: 768,
    };
    let names = fuzzers.each_ref().map(|fuzzer| fuzzer.name).join(", ");
    let name = env::var("MULSHIFT_FUZZ_TARGET").unwrap_or_default();
    let chosen = fuzzers.into_iter().find(|fuzzer| fuzzer.name == name);
    chosen.unwrap_or_else(|| panic!("{name:?} is not one of {names}"))
});

fn prepare() {
    let corpus = Path::new("corpus").join(CHOSEN.name);
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in (CHOSEN.seeds)().iter().enumerate() {
        if let Err(error) = (CHOSEN.run)(seed) {
            panic!("seed {index} is refused, so it leads nowhere: {error}");
        }
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
    ALLOCATOR.set_limit(CHOSEN.heap_mib << 20).unwrap();
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| {
    // Wording an error runs code too.
    let _message = (CHOSEN.run)(input).map_err(|error| error.to_string());
});

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let random = crc32fast::hash(&seed.to_le_bytes()) as usize;
    let changed =
        random.is_multiple_of(3).then(|| numbers::replace_one(&input[..size], random / 3));
    match changed.flatten().filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            input[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(input, size, max_size),
    }
});
