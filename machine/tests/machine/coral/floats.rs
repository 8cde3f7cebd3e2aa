//! The BF16 instructions, which QEMU 7.2 lacks.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::rig::*;
use super::values::{float, single};

/// Rounds to BF16 by looking at the discarded bits. Returns the result and the flags.
fn narrow(bits: u32, frm: u32) -> (u32, u32) {
    let (magnitude, negative) = (bits & 0x7fff_ffff, bits >> 31 == 1);
    if magnitude > 0x7f80_0000 {
        return (0x7fc0, if bits & 0x40_0000 == 0 { 0x10 } else { 0 });
    }
    let round = |shift: u32| {
        let (half, most) = (1 << (shift - 1), (1 << shift) - 1);
        let directed = |away| if away { most } else { 0 };
        let even = half - 1 + (magnitude >> shift & 1);
        (magnitude + [even, 0, directed(negative), directed(!negative), half][frm as usize])
            >> shift
    };
    let (rounded, inexact) = (round(16), magnitude & 0xffff != 0);
    // With no lower bound on the exponent, the largest subnormals would keep one more bit.
    let (underflow, overflow) = (inexact && round(15) < 0x100, inexact && rounded == 0x7f80);
    (
        bits >> 31 << 15 | rounded,
        u32::from(inexact) | u32::from(underflow) << 1 | u32::from(overflow) << 2,
    )
}

fn outcome(rig: &mut Rig, frm: u32, code: &str) -> (u32, u32) {
    (rig.run(&format!("csrwi fflags, 0; csrwi frm, {frm}; {code}")).a0(), rig.csr(FFLAGS))
}

#[test]
fn conversions_to_bf16_round_in_every_mode() {
    let (random, mut rig) = (&mut Pcg32::seed_from_u64(1), Rig::new());
    for _ in 0..3000 {
        let (bits, frm) = (single(random), random.random_range(0..5));
        let (expected, flags) = narrow(bits, frm);
        let scalar = format!("li a0, {bits}; fmv.w.x f0, a0; fcvt.bf16.s f0, f0; fmv.x.w a0, f0");
        assert_eq!(
            outcome(&mut rig, frm, &scalar),
            (0xffff_0000 | expected, flags),
            "{bits:#x} in mode {frm}"
        );
        let vector = format!(
            "li a0, {bits}; vsetivli x0, 1, e32, m1, ta, ma; vmv.s.x v2, a0
             vsetivli x0, 1, e16, m1, ta, ma; vfncvtbf16.f.f.w v1, v2; vmv.x.s a0, v1; zext.h a0, a0"
        );
        assert_eq!(outcome(&mut rig, frm, &vector), (expected, flags), "{bits:#x} in mode {frm}");
    }
}

#[test]
fn conversions_from_bf16_are_exact_but_for_nans() {
    let mut rig = Rig::new();
    for (bits, expected) in [
        (0xc0a1, (0xc0a1_0000, 0)),
        (0x0001, (0x0001_0000, 0)),
        (0xff80, (0xff80_0000, 0)),
        (0xffc1, (0x7fc0_0000, 0)),
        (0x7f81, (0x7fc0_0000, 0x10)),
    ] {
        let scalar = format!("li a0, {bits}; fmv.h.x f0, a0; fcvt.s.bf16 f0, f0; fmv.x.w a0, f0");
        let vector = format!(
            "li a0, {bits}; vsetivli x0, 1, e16, m1, ta, ma; vmv.s.x v1, a0; vfwcvtbf16.f.f.v v2, v1
             vsetivli x0, 1, e32, m1, ta, ma; vmv.x.s a0, v2"
        );
        assert_eq!([scalar, vector].map(|code| outcome(&mut rig, 0, &code)), [expected; 2]);
    }
}

#[test]
fn halves_are_boxed_in_their_registers() {
    let mut rig = Rig::new();
    rig.write(DTCM, 16, &[0x4049, 0x1111, 0x2222]);
    rig.run(&format!("li a1, {DTCM}; flh f0, 0(a1); fsh f0, 2(a1); fmv.x.w a0, f0"));
    assert_eq!((rig.a0(), rig.read(DTCM, 16, 3)), (0xffff_4049, vec![0x4049, 0x4049, 0x2222]));
    assert_eq!(rig.run("li a0, 0x1234c049; fmv.w.x f0, a0; fmv.x.h a0, f0").a0(), 0xffff_c049);
    assert_eq!(outcome(&mut rig, 0, "fcvt.s.bf16 f1, f0; fmv.x.w a0, f1"), (0x7fc0_0000, 0));
}

#[test]
fn the_widening_multiply_add_is_the_single_precision_one_on_widened_operands() {
    let (random, mut rig) = (&mut Pcg32::seed_from_u64(2), Rig::new());
    for _ in 0..1000 {
        let ([a, b], c, frm) =
            ([(); 2].map(|()| float(random, 8, 7)), single(random), random.random_range(0..5));
        let load = format!("li a0, {a}; li a1, {b}; li a2, {c}; vsetivli x0, 1, e32, m1, ta, ma");
        let scalar =
            "slli a0, a0, 16; slli a1, a1, 16; fmv.w.x f0, a0; fmv.w.x f1, a1; fmv.w.x f2, a2
                      fmadd.s f0, f0, f1, f2; fmv.x.w a0, f0";
        let expected = outcome(&mut rig, frm, &format!("{load}; {scalar}"));
        for form in ["vv v4, v1, v2", "vf v4, f1, v2"] {
            let code = format!(
                "{load}; vmv.s.x v4, a2; vsetivli x0, 1, e16, m1, ta, ma; vmv.s.x v1, a0; fmv.h.x f1, a0
                 vmv.s.x v2, a1; vfwmaccbf16.{form}; vsetivli x0, 1, e32, m1, ta, ma; vmv.x.s a0, v4"
            );
            assert_eq!(outcome(&mut rig, frm, &code), expected, "{code}");
        }
    }
}

#[test]
fn there_is_no_fp16_arithmetic() {
    for code in ["e16, m1, ta, ma; vfadd.vv v1, v2, v3", "e8, m1, ta, ma; vfwcvt.f.x.v v2, v4"] {
        assert!(Rig::new().exception(&format!("vsetivli x0, 1, {code}")).is_some(), "{code}");
    }
}
