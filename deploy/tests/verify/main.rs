//! Verification must fail on each kind of defect, from each source, and name it.

mod board;
mod faulty;
mod machines;
mod rtl;
mod verdicts;

use mulshift_data::Samples;
use mulshift_deploy::Verdict;
use mulshift_export::{Options, Program, compile};
use mulshift_hardware::Target;
use mulshift_quantize::synthetic::{self, Style};

/// A three-layer network on images, whose sizes end inside tiles, and samples for two passes.
fn network(target: &Target) -> (Program, Samples) {
    let model = synthetic::model(&[70, 37, 18, 10], Style::Random, target, 3);
    (compile(&model, target, &Options::default()).unwrap(), synthetic::samples(&model, 50, 3))
}

fn preset(name: &str) -> Target {
    Target::load(name).unwrap()
}

#[track_caller]
fn assert_cause(verdict: &Verdict, cause: &str) {
    assert!(!verdict.passed() && verdict.first_mismatch.is_some(), "`{cause}` went unnoticed");
    assert_eq!(verdict.likely_cause.as_deref(), Some(cause));
}
