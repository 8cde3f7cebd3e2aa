//! mulshift's Verilog under Verilator, against the fast model.

use mulshift_hardware::{Accumulator, Rounding, Target};
use mulshift_machine::Activity;
use mulshift_machine::systolic::Rtl;

use super::programs::assert_agrees;
use super::{array, target};

fn assert_rtl_agrees(target: &Target, programs: u64) {
    let rtl = Rtl::build(target, None).unwrap();
    rtl.check_handshake().unwrap();
    for seed in 0..programs {
        let [actual, expected] = assert_agrees(target, rtl.coprocessor().unwrap(), seed);
        assert_eq!(actual, Activity { compute: 0, ..expected });
    }
}

#[test]
#[ignore = "needs Verilator"]
fn the_presets_agree() {
    for name in ["systolic", "systolic-queued"] {
        assert_rtl_agrees(&Target::load(name).unwrap(), 4);
    }
}

/// Between them, these also have every other rounding rule and each value of the other keys.
#[test]
#[ignore = "needs Verilator"]
fn both_variants_agree_at_4x4_and_8x16() {
    let mut targets =
        [target(4, 4, 1, 0), target(4, 4, 5, 1), target(8, 16, 32, 0), target(8, 16, 8, 3)];
    for (target, rounding) in targets.iter_mut().zip(&Rounding::ALL[1..]) {
        target.rounding = *rounding;
    }
    targets[0].multiplier_bits = 12;
    array(&mut targets[1]).accumulator = Accumulator::Saturate;
    array(&mut targets[2]).signed_multiplier = true;
    array(&mut targets[3]).opcode = 0x0b;
    array(&mut targets[3]).funct7.lybuf = 99;
    targets.iter().for_each(|target| assert_rtl_agrees(target, 20));
}
