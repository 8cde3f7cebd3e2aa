//! Reading the self-test's log as terminals and debuggers really save it.

use mulshift_data::Features;
use mulshift_export::Manifest;
use mulshift_export::selftest::{self, Cost, Log, LogError, Reply};

const LOG: &str = r#"mulshift-manifest {"version":1,"model":"0000beef","target":"scalar","options":{"name":"model","batch":2,"reserve":0}}
mulshift dtcm 131072 needed 4000
mulshift weights at 90000400 crc 0b1e6a77
mulshift samples 3 crc 9d3c41e0
mulshift sample 0 class 1 crcs 1c291ca3 12345678 outputs -128 127
mulshift sample 1 class 0 crcs 00000000 ffffffff outputs 0 0
mulshift pass 2 cycles 1 2 3 instructions 4 5 6
mulshift sample 2 class 0 crcs 00000001 00000002 outputs 5 -4
mulshift pass 1 cycles 7 8 9 instructions 10 11 12
mulshift verdict PASS
"#;

fn parse(text: &str) -> Result<Log, LogError> {
    Log::parse(text.as_bytes())
}

#[test]
fn every_field_is_read() {
    let log = parse(LOG).unwrap();
    assert_eq!((log.manifest.model, log.manifest.options.batch), (0xbeef, Some(2)));
    assert_eq!((log.dtcm_found, log.weights_address), (Some(131_072), 0x9000_0400));
    assert_eq!(
        (log.weights_crc, log.run.samples_crc, log.passed),
        (0x0b1e_6a77, 0x9d3c_41e0, true)
    );
    let first = &log.run.results[0];
    assert_eq!((first.class, &first.outputs[..]), (1, &[-128, 127][..]));
    assert_eq!(first.crcs, [0x1c29_1ca3, 0x1234_5678]);
    assert_eq!((log.run.results.len(), log.run.passes.len()), (3, 2));
    assert_eq!(log.run.passes[1].kernel, Cost { cycles: 8, instructions: 11 });
    assert!(!parse(&LOG.replace("PASS", "FAIL")).unwrap().passed);
}

#[test]
fn noise_and_line_ends_change_nothing() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{LOG}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let variants = [
        LOG.replace('\n', "\r\n").into_bytes(),
        LOG.replace('\n', "\r").into_bytes(),
        LOG.replace('\n', " \r\r\n\n").into_bytes(),
        LOG.replace("mulshift", "[12:00:01.5] mulshift").into_bytes(),
        LOG.replace("\nmulshift pass", "\nwatchdog fed\nmulshift pass").into_bytes(),
        [b"\xff\0boot: mulshift demo\n", LOG.as_bytes(), b"mulshift ready 2\n\0\0\xfe"].concat(),
        format!("{}{LOG}", &LOG[..200]).into_bytes(),
        LOG.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        let text = String::from_utf8_lossy(&variant);
        assert_eq!(Log::parse(&variant).ok(), parse(LOG).ok(), "{text}");
    }
}

#[test]
fn a_log_that_is_cut_off_anywhere_is_refused() {
    for end in 0..LOG.trim_end().len() {
        assert!(parse(&LOG[..end]).is_err(), "cut at {end}");
    }
    assert!(matches!(parse(&LOG[5..]), Err(LogError::NoManifest)));
    assert!(matches!(parse(&format!("{LOG}{}", &LOG[..300])), Err(LogError::CutOff(_))));
}

#[test]
fn a_lost_repeated_or_damaged_line_is_refused() {
    let lines: Vec<_> = LOG.split_inclusive('\n').collect();
    for at in 1..lines.len() - 1 {
        let lost = [&lines[..at], &lines[at + 1..]].concat().concat();
        let repeated = [&lines[..=at], &lines[at..]].concat().concat();
        assert!(parse(&lost).is_err() && parse(&repeated).is_err(), "line {at}");
    }
    for (good, bad) in [("-128", "-129"), ("12345678", "1234567"), ("samples 3", "samples 0")] {
        let error = parse(&LOG.replace(good, bad)).unwrap_err();
        assert!(matches!(error, LogError::Garbled { line: 4 | 5, .. }), "{error}");
    }
}

#[test]
fn requests_and_replies_are_as_documented() {
    let request = selftest::request(&Features::Pixels(ndarray::array![[1, 2, 3]]));
    let crc = crc32fast::hash(&[1, 0, 1, 2, 3]).to_le_bytes();
    assert_eq!(request, [&b"\xa5msZ\x01\x00\x01\x02\x03"[..], &crc].concat());

    let reply = b"mulshift retry\r\nmulshift ready 32\r\n";
    assert_eq!((Reply::ready(reply), Reply::parse(reply).unwrap()), (Some(32), Reply::Retry));
    assert!((0..reply.len()).all(|end| Reply::ready(&reply[..end]).is_none()));
}

#[test]
fn outsized_parts_are_refused_before_they_are_read() {
    let padded = LOG.replacen('{', &format!("{{\"more\":[{}0],", "0,".repeat(1 << 20)), 1);
    assert!(matches!(parse(&padded), Err(LogError::Manifest(_))));
    let too_many = parse(&LOG.replace("samples 3", "samples 4097"));
    assert!(matches!(too_many, Err(LogError::Garbled { expected: "samples", .. })));
    let manifests = Manifest::find_all(LOG.repeat(257).as_bytes());
    assert!(manifests.unwrap_err().to_string().contains("limit of 256 manifests"));
}
