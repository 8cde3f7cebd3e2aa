//! Tile multiplies against a plain reading of the specification, in integers throughout.

use mulshift_hardware::{Accumulator, Agnostic};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::rig::*;
use super::values::{float, integer, pick, single};

const INVALID: u32 = 0x10;
const OVERFLOW: u32 = 0x04;
const NAN: u32 = 0x7fc0_0000;
const INFINITY: u32 = 0x7f80_0000;

fn matrix(rows: usize, columns: usize, mut value: impl FnMut() -> u32) -> Vec<Vec<u32>> {
    (0..rows).map(|_| (0..columns).map(|_| value()).collect()).collect()
}

#[test]
fn integer_multiplies_equal_a_plain_loop_on_every_machine() {
    let random = &mut Pcg32::seed_from_u64(1);
    for round in 0..400 {
        let (vlen, te) = pick(
            random,
            &[(128, 16), (128, 16), (32, 4), (64, 16), (128, 8), (128, 32), (1024, 64)],
        );
        let accumulator =
            pick(random, &[Accumulator::Wrap, Accumulator::Wrap, Accumulator::Saturate]);
        let agnostic = pick(random, &[Agnostic::Keep, Agnostic::Ones]);
        let mut rig = Rig::with(|engine| {
            (engine.vlen, engine.te, engine.accumulator, engine.agnostic) =
                (vlen, te, accumulator, agnostic);
        });
        let (bits, a_signed, b_signed) =
            (pick(random, &[8, 8, 16]), random.random(), random.random());
        let [tm, tn, tk] =
            [te, te, 32 / bits].map(|most| random.random_range(0..2 * most).min(most));
        let multiply = Multiply {
            mnemonic: if a_signed { "vtmms.tvv" } else { "vtmmu.tvv" },
            bits,
            altfmt: b_signed,
            tile: 4 * random.random_range(0..4),
            lengths: [tm, tn, tk],
            frm: 0,
            a: matrix(32 / bits, te, || integer(random, bits)),
            b: matrix(32 / bits, te, || integer(random, bits)),
            c: matrix(te, te, || integer(random, 32)),
        };
        let read = |value: u32, signed| {
            i64::from(value) - if signed { i64::from(value >> (bits - 1)) << bits } else { 0 }
        };
        let (mut expected, mut saturated) = (multiply.c.clone(), false);
        for (m, n) in (0..te).flat_map(|m| (0..te).map(move |n| (m, n))) {
            let c = &mut expected[m][n];
            if m < tm && n < tn {
                let terms = (0..tk)
                    .map(|k| read(multiply.a[k][m], a_signed) * read(multiply.b[k][n], b_signed));
                let sum = i64::from(*c as i32) + terms.sum::<i64>();
                let saturates = accumulator == Accumulator::Saturate && i32::try_from(sum).is_err();
                *c = if saturates { 0x7fff_ffff + u32::from(sum < 0) } else { sum as u32 };
                saturated |= saturates;
            } else if agnostic == Agnostic::Ones && tm * tn * tk > 0 {
                *c = !0;
            }
        }
        assert_eq!(rig.multiply(&multiply), expected, "round {round}");
        assert_eq!(rig.csr(VXSAT), u32::from(saturated), "round {round}");
    }
}

/// Exponent bits and fraction bits.
type Format = (u32, u32);
const E4M3: Format = (4, 3);
const E5M2: Format = (5, 2);
const FP16: Format = (5, 10);
const BF16: Format = (8, 7);
const FP32: Format = (8, 23);

/// A finite value is ±significand · 2^(exponent − fraction bits).
#[derive(Clone, Copy)]
struct Parts {
    sign: i128,
    significand: i128,
    exponent: i32,
    infinite: bool,
    nan: bool,
    signalling: bool,
}

fn parts(bits: u32, format @ (e, f): Format) -> Parts {
    let (field, fraction) = (bits >> f & ((1 << e) - 1), bits & ((1 << f) - 1));
    let top = field == (1 << e) - 1;
    let nan = top && if format == E4M3 { fraction == 7 } else { fraction != 0 };
    Parts {
        sign: if bits >> (e + f) == 1 { -1 } else { 1 },
        significand: (fraction | u32::from(field != 0) << f).into(),
        exponent: field.max(1) as i32 - ((1 << (e - 1)) - 1),
        infinite: top && fraction == 0 && format != E4M3,
        nan,
        signalling: nan && f >= 7 && fraction >> (f - 1) == 0,
    }
}

fn jam(x: i128, shift: i32) -> i128 {
    let shift = shift.min(126);
    if shift <= 0 { x << -shift } else { x >> shift | i128::from(x & ((1 << shift) - 1) != 0) }
}

/// `sum` · 2^`scale`, rounded to odd.
fn odd32(sum: i128, scale: i32, flags: &mut u32) -> u32 {
    let Some(leading) = sum.abs().checked_ilog2() else { return 0 };
    let (power, sign) = (leading as i32 + scale, u32::from(sum < 0) << 31);
    if power >= 128 {
        *flags |= OVERFLOW;
        return sign | INFINITY;
    }
    let unit = power.max(-126) - 23;
    sign | ((((unit + 149) as u32) << 23) + jam(sum.abs(), unit - scale) as u32)
}

/// Sums `terms`, each the product of two factors with `fraction` fraction bits in all, after
/// aligning them to `precision` bits below the largest.
fn sum_to_odd(terms: &[(Parts, Parts)], fraction: u32, precision: u32, flags: &mut u32) -> u32 {
    let nan = |(a, b): &(Parts, Parts)| a.nan || b.nan;
    let zero = |(a, b): &(Parts, Parts)| a.significand * b.significand == 0;
    let infinite = |term: &&(Parts, Parts)| !nan(term) && (term.0.infinite || term.1.infinite);
    let signs: Vec<_> = terms.iter().filter(infinite).map(|(a, b)| a.sign * b.sign).collect();
    let invalid = terms.iter().any(|(a, b)| a.signalling || b.signalling)
        || terms.iter().filter(infinite).any(zero)
        || (signs.contains(&1) && signs.contains(&-1));
    if invalid || terms.iter().any(nan) {
        *flags |= u32::from(invalid) * INVALID;
        return NAN;
    }
    if let Some(&sign) = signs.first() {
        return u32::from(sign < 0) << 31 | INFINITY;
    }
    let terms = || terms.iter().filter(|term| !zero(term));
    let largest = terms().map(|(a, b)| a.exponent + b.exponent).max().unwrap_or(0);
    let aligned = terms().map(|(a, b)| {
        let product = (a.significand * b.significand) << (precision - fraction);
        a.sign * b.sign * jam(product, largest - a.exponent - b.exponent)
    });
    odd32(aligned.sum(), largest - precision as i32, flags)
}

#[test]
fn narrow_float_multiplies_equal_the_specified_two_stages() {
    let random = &mut Pcg32::seed_from_u64(2);
    let (mut spec, mut coral) = (Rig::with(specification), Rig::new());
    let pairs = [
        (E4M3, E4M3),
        (E4M3, E5M2),
        (E5M2, E4M3),
        (E5M2, E5M2),
        (FP16, FP16),
        (BF16, BF16),
        (BF16, BF16),
    ];
    for round in 0..3500 {
        let (a, b) = pairs[round % 7];
        let on_coral = round % 7 == 6;
        let (bits, kmax) = if a.1 < 7 { (8, 4) } else { (16, 2) };
        // Small tiles keep one element's flags from hiding another's.
        let (edge, tk) = (pick(random, &[1, 1, 1, 12]), random.random_range(1..2 * kmax).min(kmax));
        let multiply = Multiply {
            mnemonic: if [E5M2, BF16].contains(&a) { "vtfmm.alt.tvv" } else { "vtfmm.tvv" },
            bits,
            altfmt: [E5M2, BF16].contains(&b),
            tile: 4,
            lengths: [edge, edge, tk],
            frm: random.random_range(0..5),
            a: matrix(kmax, edge, || float(random, a.0 as i32, a.1)),
            b: matrix(kmax, edge, || float(random, b.0 as i32, b.1)),
            c: matrix(edge, edge, || single(random)),
        };
        // A hundred bits are as good as an exact sum of two terms.
        let precision = if on_coral { 100 } else { 23 + kmax.ilog2() };
        let (mut expected, mut flags) = (multiply.c.clone(), 0);
        for (m, n) in (0..edge).flat_map(|m| (0..edge).map(move |n| (m, n))) {
            let terms: Vec<_> =
                (0..tk).map(|k| (parts(multiply.a[k][m], a), parts(multiply.b[k][n], b))).collect();
            let dot = sum_to_odd(&terms, a.1 + b.1, precision, &mut flags);
            let addends =
                [expected[m][n], dot].map(|bits| (parts(bits, FP32), parts(0x3f80_0000, FP32)));
            let mut raised = 0;
            let sum = sum_to_odd(&addends, 46, 100, &mut raised);
            expected[m][n] = sum - u32::from(on_coral && raised == OVERFLOW);
            flags |= raised;
        }
        let rig = if on_coral { &mut coral } else { &mut spec };
        assert_eq!((rig.multiply(&multiply), rig.csr(FFLAGS)), (expected, flags), "{multiply:x?}");
    }
}

/// One element of a multiply, and the flags.
fn element(mut rig: Rig, bits: usize, a: &[u32], b: &[u32], c: u32) -> (u32, u32) {
    let column = |values: &[u32]| values.iter().map(|&value| vec![value]).collect();
    let (mnemonic, lengths) = ("vtfmm.alt.tvv", [1, 1, a.len()]);
    let (a, b, c) = (column(a), column(b), vec![vec![c]]);
    let c = rig.multiply(&Multiply {
        mnemonic,
        bits,
        altfmt: true,
        lengths,
        a,
        b,
        c,
        ..Multiply::default()
    });
    (c[0][0], rig.csr(FFLAGS))
}

#[test]
fn the_dot_product_is_not_the_exactly_rounded_sum() {
    let spec = || Rig::with(specification);
    assert_eq!(
        element(spec(), 8, &[0x7b, 0xfb, 0x3c], &[0x7b, 0x7b, 0x3c], 0),
        (32f32.to_bits(), 0)
    );
    let (a, b) = ([0x0001, 0x3080], [0x7f00, 0x3f80]);
    assert_eq!(element(spec(), 16, &a, &b, 0), (0x3c80_0040, 0));
    assert_eq!(element(Rig::new(), 16, &a, &b, 0), (0x3c80_0001, 0));
}

#[test]
fn bf16_accumulation_overflows_as_the_target_says() {
    assert_eq!(element(Rig::new(), 16, &[0xfe80], &[0x4000], 0xff00_0000), (0xff7f_ffff, OVERFLOW));
    assert_eq!(
        element(Rig::with(specification), 16, &[0xfe80], &[0x4000], 0xff00_0000),
        (0xff80_0000, OVERFLOW)
    );
}

#[test]
fn fp32_multiplies_round_twice_and_raise_only_invalid_and_overflow() {
    let (random, mut rig) = (&mut Pcg32::seed_from_u64(3), Rig::new());
    for _ in 0..2000 {
        let ([a, b, c], frm) = ([(); 3].map(|()| single(random)), random.random_range(0..5));
        rig.run(&format!(
            "csrwi fflags, 0; csrwi frm, {frm}; li a0, {a}; fmv.w.x f0, a0; li a0, {b}; fmv.w.x f1, a0
             li a0, {c}; fmv.w.x f2, a0; fmul.s f0, f0, f1; fadd.s f0, f0, f2; fmv.x.w a0, f0"
        ));
        let expected = (rig.a0(), rig.csr(FFLAGS) & (INVALID | OVERFLOW));
        let [a, b, c] = [a, b, c].map(|value| vec![vec![value]]);
        let multiply = Multiply {
            mnemonic: "vtfmm.tvv",
            bits: 32,
            lengths: [1; 3],
            frm,
            a,
            b,
            c,
            ..Multiply::default()
        };
        assert_eq!((rig.multiply(&multiply)[0][0], rig.csr(FFLAGS)), expected, "{multiply:x?}");
    }
}
