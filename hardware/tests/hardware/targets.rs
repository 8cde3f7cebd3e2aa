use mulshift_hardware::{Rounding, Target, parse_size};

fn edited(preset: &str, from: &str, to: &str) -> Result<Target, String> {
    let text = Target::preset_toml(preset).unwrap();
    assert!(text.contains(from), "{preset} has no `{from}`");
    Target::parse(&text.replacen(from, to, 1), "my.toml").map_err(|error| error.to_string())
}

#[test]
fn presets_survive_printing() {
    for preset in Target::presets() {
        assert_eq!(Target::parse(&preset.to_toml(), "printed").unwrap(), preset);
    }
}

#[test]
fn impossible_machines_are_refused_with_the_file_and_the_key() {
    for (preset, from, to, cause) in [
        ("systolic", "rows =", "rowz =", "unknown field `rowz`"),
        ("systolic", "rows = 32", "rows = 30", "`rows` is 30"),
        ("systolic", "batch = 32", "batch = 0", "`batch` is 0"),
        ("systolic", "0x7b", "0x33", "`opcode` is 0x33"),
        ("systolic", "lybuf = 2", "lybuf = 1", "gives 1 to two instructions"),
        ("systolic", "0x9000_0000", "0x8000_1000", "past the start of [dtcm]"),
        ("systolic", "128 KiB", "lots", "`lots` is not a size"),
        ("systolic", "128 KiB", "1 GiB", "the limit is 16 MiB"),
        ("systolic", "\"systolic\"", "\"../up\"", "`name`"),
        ("systolic", "format = 1", "format = 2\nnovelty = 1", "format version 2 is newer"),
        ("scalar", "half-up", "half-even", "rounds in software"),
        ("zvt", "te = 16", "te = 64", "`te` is 64"),
        ("zvt", "\"Zvt8e\", ", "", "needs Zvt8e"),
        ("zvt", "\"coral\"", "\"e203\"", "need each other"),
    ] {
        let error = edited(preset, from, to).unwrap_err();
        assert!(error.contains("my.toml") && error.contains(cause), "{to}: {error}");
    }
}

#[test]
fn a_file_saved_on_windows_is_the_same_target() {
    let text = format!("\u{feff}{}", Target::preset_toml("zvt").unwrap().replace('\n', "\r\n"));
    assert_eq!(Target::parse(&text, "my.toml").unwrap(), Target::load("zvt").unwrap());
}

#[test]
fn an_edited_preset_is_named_after_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("truncating.toml");
    let text = Target::preset_toml("systolic").unwrap().replace("half-up", "floor");
    std::fs::write(&path, text).unwrap();
    let target = Target::load(path.to_str().unwrap()).unwrap();
    assert_eq!((target.name.as_str(), target.rounding), ("truncating", Rounding::Floor));
}

#[test]
fn a_signed_or_narrow_multiplier_lowers_the_largest_one() {
    let largest = |from, to| edited("systolic", from, to).unwrap().max_multiplier();
    assert_eq!(largest("bits = 16", "bits = 16"), 65535);
    assert_eq!(largest("bits = 16", "bits = 8"), 255);
    assert_eq!(largest("multiplier = false", "multiplier = true"), 32767);
}

#[test]
fn sizes_count_in_units_of_1024() {
    for text in ["65536", "0x10000", "64K", "64k", "64KB", "64 KiB"] {
        assert_eq!(parse_size(text), Ok(65536), "{text}");
    }
    assert!(parse_size("4GiB").is_err());
}

#[test]
fn files_of_format_1_still_open() {
    let queued = Target::parse(include_str!("fixtures/format-1-systolic.toml"), "fixture").unwrap();
    let array = queued.systolic.unwrap();
    assert_eq!((array.rows, array.opcode, array.funct7.swait), (32, 0x7b, 6));
    assert!(array.is_queued());
    let coral = Target::parse(include_str!("fixtures/format-1-zvt.toml"), "fixture").unwrap();
    assert_eq!((coral.dtcm.base, coral.dtcm.size), (0x10_0000, 128 << 10));
    assert_eq!(coral.zvt.unwrap().extensions.len(), 7);
}
