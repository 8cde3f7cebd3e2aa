//! Defects in Verilog.

use std::fs;

use mulshift_deploy::{Accelerator, Error, Hardware, Stage, Verdict, Verification};
use mulshift_hardware::{Systolic, Target, rtl};
use mulshift_machine::systolic::Rtl;

use crate::{assert_cause, network, preset};

fn small(name: &str) -> Target {
    let target = preset(name);
    Target {
        systolic: target.systolic.map(|array| Systolic { rows: 4, columns: 4, batch: 4, ..array }),
        ..target
    }
}

/// Verifies mulshift's Verilog with one piece of text replaced, as a user's design.
fn edited(from: &str, to: &str) -> Result<Verdict, Error> {
    let (target, folder) = (small("systolic"), tempfile::tempdir().unwrap());
    let sources = rtl::design(&target).unwrap();
    assert!(sources.iter().any(|source| source.text.contains(from)), "the Verilog has no `{from}`");
    for source in sources {
        // The partial sums have no bit to spare, and their overflow would be a second bug.
        let widened = source.text.replace("15 + $clog2", "16 + $clog2");
        fs::write(folder.path().join(source.name), widened.replace(from, to)).unwrap();
    }
    let (rtl, (program, samples)) =
        (Rtl::build(&target, Some(folder.path())).unwrap(), network(&target));
    Verification::new(&program, &samples)
        .on(Hardware { target: &target, accelerator: Accelerator::UserRtl(&rtl) })
}

#[test]
#[ignore = "needs Verilator"]
fn each_bug_in_the_verilog_is_named() {
    for (from, to, cause) in [
        (
            "ROUNDING == HALF_UP ? half",
            "ROUNDING == HALF_UP ? half && (rest || !negative)",
            "The hardware's rounding rule is half-away.",
        ),
        (
            "x_left * weight;",
            "x_left * $signed({1'b0, weight});",
            "Signedness is wrong: weights are multiplied as unsigned.",
        ),
        (
            "values[32*c+:32] = value;",
            "values[32*c+:32] = {{12{value[19]}}, value[19:0]};",
            "The accumulator is too narrow: it wraps at 20 bits.",
        ),
        (
            "data[8*(c%4)+:8]",
            "data[8*(3-c%4)+:8]",
            "The byte order is reversed in each word of weights.",
        ),
        ("bias <= data;", "bias <= 32'd0;", "The bias is dropped."),
        ("relu && negative", "1'b0", "The ReLU is dropped."),
    ] {
        assert_cause(&edited(from, to).unwrap(), cause);
    }
}

#[test]
#[ignore = "needs Verilator"]
fn a_broken_handshake_is_a_finding() {
    let error = edited("assign holdup = outstanding;", "assign holdup = 1'b0;").unwrap_err();
    assert!(error.is_broken_handshake(), "{error}");
}

#[test]
#[ignore = "needs Verilator"]
fn other_cycles_fail_our_verilog_but_not_the_users() {
    // The queued design runs blocking firmware correctly, only sooner.
    let (target, queued) = (small("systolic"), small("systolic-queued"));
    let (program, samples) = network(&target);
    let on = |accelerator| {
        Verification::new(&program, &samples).on(Hardware { target: &target, accelerator }).unwrap()
    };
    let [same, faster] = [&target, &queued].map(|design| Rtl::build(design, None).unwrap());
    let (ours, theirs) = (on(Accelerator::OwnRtl(&same)), on(Accelerator::UserRtl(&faster)));
    assert!(ours.passed() && theirs.passed());
    assert!(theirs.cost.unwrap().cycles_per_sample() < ours.cost.unwrap().cycles_per_sample());
    let mistimed = on(Accelerator::OwnRtl(&faster));
    assert_cause(&mistimed, "The RTL and its timing model disagree.");
    assert_eq!(mistimed.first_mismatch.unwrap().stage, Stage::Cycles);
}
