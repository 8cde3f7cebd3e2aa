//! The rules that make a description a machine that can exist.

use super::{Core, Region, Systolic, Target, Zvt, ZvtExtension};
use crate::Rounding;

const MAX_TCM_BYTES: u32 = 16 << 20;
const MAX_EXTERNAL_BYTES: u64 = 256 << 20;

macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        if !$condition {
            return Err(format!($($cause)+));
        }
    };
}

/// Whether `text` is safe as a folder's name and inside a comment.
pub(super) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub(super) fn target(target: &Target) -> Result<(), String> {
    let Target { name, core, rounding, multiplier_bits: bits, .. } = target;
    require!(
        is_name(name),
        "`name` is {name:?}; use up to 64 letters, digits, `-`, `_` and `.`, led by a letter or digit"
    );
    require!((2..=16).contains(bits), "`multiplier_bits` is {bits}; it must be 2 to 16");
    require!(
        target.systolic.is_some() || matches!(rounding, Rounding::HalfUp | Rounding::Floor),
        "`rounding` is {rounding}, but a target without a systolic array rounds in software, \
         which does half-up and floor"
    );
    require!(target.systolic.is_none() || *core == Core::E203, "[systolic] needs core = \"e203\"");
    require!(
        target.zvt.is_some() == (*core == Core::Coral),
        "[zvt] and core = \"coral\" need each other"
    );
    require!(
        target.external.is_empty() || *core == Core::Coral,
        "[[external]] needs core = \"coral\""
    );
    if *core != Core::Portable {
        require!(target.clock_hz > 0, "`clock_hz` is missing or 0");
        memories(target)?;
    }
    target.systolic.iter().try_for_each(systolic)?;
    target.zvt.iter().try_for_each(zvt)
}

fn memories(target: &Target) -> Result<(), String> {
    let mut regions: Vec<(&str, Region)> = vec![("itcm", target.itcm), ("dtcm", target.dtcm)];
    for (name, Region { size, .. }) in &regions {
        require!(*size > 0, "[{name}] is missing or empty");
        require!(*size <= MAX_TCM_BYTES, "[{name}] has {size} bytes; the limit is 16 MiB");
    }
    let external: u64 = target.external.iter().map(|region| u64::from(region.size)).sum();
    require!(
        external <= MAX_EXTERNAL_BYTES,
        "[[external]] has {external} bytes; the limit is 256 MiB"
    );
    regions.extend(target.external.iter().map(|&region| ("external", region)));
    for (name, region) in &regions {
        require!(region.base % 16 == 0, "[{name}] `base` must be a multiple of 16");
        require!(region.size % 4 == 0, "[{name}] `size` must be a multiple of 4");
        require!(region.end() < 1 << 32, "[{name}] reaches the end of the 32-bit address space");
    }
    regions.sort_by_key(|(_, region)| region.base);
    for [(lower, below), (upper, above)] in regions.array_windows() {
        require!(
            below.end() <= u64::from(above.base),
            "[{lower}] ends at {:#x}, past the start of [{upper}] at {:#x}",
            below.end(),
            above.base
        );
    }
    Ok(())
}

fn systolic(array: &Systolic) -> Result<(), String> {
    for (key, size) in [("rows", array.rows), ("columns", array.columns)] {
        require!(
            (4..=256).contains(&size) && size % 4 == 0,
            "[systolic] `{key}` is {size}; it must be a multiple of 4 from 4 to 256, as a bus word \
             carries four values"
        );
    }
    let Systolic { batch, queue_depth, opcode, funct7: f, .. } = array;
    require!((1..=256).contains(batch), "[systolic] `batch` is {batch}; it must be 1 to 256");
    require!(*queue_depth <= 64, "[systolic] `queue_depth` is {queue_depth}; the limit is 64");
    require!(
        [0x0b, 0x2b, 0x5b, 0x7b].contains(opcode),
        "[systolic] `opcode` is {opcode:#04x}; only 0x0b, 0x2b, 0x5b and 0x7b reach the NICE port"
    );
    let codes = [f.sparam, f.lybuf, f.lwbuf, f.matmul, f.sybuf, f.swait];
    for (index, code) in codes.iter().enumerate() {
        require!(*code < 128, "[systolic.funct7] {code} does not fit in seven bits");
        require!(
            !codes[..index].contains(code),
            "[systolic.funct7] gives {code} to two instructions"
        );
    }
    Ok(())
}

fn zvt(engine: &Zvt) -> Result<(), String> {
    let Zvt { vlen, te, .. } = engine;
    require!(
        vlen.is_power_of_two() && (32..=1024).contains(vlen),
        "[zvt] `vlen` is {vlen}; it must be a power of two from 32 to 1024"
    );
    require!(
        te.is_power_of_two() && (4..=vlen / 4).contains(te),
        "[zvt] `te` is {te}; it must be a power of two from 4 to vlen / 4 = {}",
        vlen / 4
    );
    require!(engine.has(ZvtExtension::Zvtbase), "[zvt] `extensions` must include Zvtbase");
    for extension in &engine.extensions {
        let needed = extension.needs();
        require!(
            engine.has(needed),
            "[zvt] `extensions` has {extension:?}, which needs {needed:?}"
        );
    }
    Ok(())
}
