//! Transfers between tiles, registers and memory; punning; `vtzero`.

use mulshift_hardware::Agnostic;
use mulshift_machine::Exception;

use super::rig::*;

const DTCM_END: u32 = DTCM + 128 * 1024;

/// The specification's byte offset of an element in the tile array.
fn offset(te: usize, bits: usize, t: usize, r: usize, c: usize) -> usize {
    let q = te / 4;
    let (slab, block, byte) = match bits {
        8 => (t, r / 4 * q + c / 4, 4 * (r % 4) + c % 4),
        16 => (t + r / 2 % 2, r / 4 * q + c / 4, 8 * (c / 2 % 2) + 4 * (r % 2) + 2 * (c % 2)),
        _ => (t + 2 * (2 * r / te) + c / 2 % 2, r / 2 % q * q + c / 4, 8 * (r % 2) + 4 * (c % 2)),
    };
    slab * te * te + 16 * block + byte
}

#[test]
fn every_width_sees_the_same_bytes_in_the_specified_places() {
    assert_eq!(
        [offset(16, 8, 5, 6, 9), offset(16, 16, 2, 6, 11), offset(16, 32, 4, 9, 6)],
        [1385, 874, 1816]
    );
    for te in [4, 16, 32] {
        let mut rig = Rig::with(|engine| engine.te = te);
        let slices =
            |bits: usize| (0..16).step_by(bits / 8).flat_map(move |t| (0..te).map(move |i| (t, i)));
        for written in [8, 16, 32] {
            let byte = |at: usize| ((at + written) as u32).wrapping_mul(0x9e37_79b9) >> 24;
            let values = |bits: usize, t, column, i| -> Vec<u32> {
                let start =
                    |j| if column { offset(te, bits, t, j, i) } else { offset(te, bits, t, i, j) };
                (0..te)
                    .map(|j| (0..bits / 8).map(|b| byte(start(j) + b) << (8 * b)).sum())
                    .collect()
            };
            for (t, i) in slices(written) {
                let column = t % 8 == 4;
                rig.set_slice(specifier(t, column, i), written, &values(written, t, column, i));
            }
            for (bits, column) in
                [8, 16, 32].into_iter().flat_map(|bits| [(bits, false), (bits, true)])
            {
                for (t, i) in slices(bits) {
                    assert_eq!(
                        rig.slice(specifier(t, column, i), bits, te),
                        values(bits, t, column, i)
                    );
                }
            }
        }
    }
}

#[test]
fn transfers_cover_vstart_to_vl_and_treat_the_tail_as_the_target_says() {
    for (bits, column, agnostic) in [
        (8, true, Agnostic::Keep),
        (16, false, Agnostic::Ones),
        (32, false, Agnostic::Keep),
        (32, true, Agnostic::Ones),
    ] {
        let slice = specifier(12, column, 9);
        let (inside, outside): (Vec<u32>, Vec<u32>) = (0..16).map(|i| (i, 100 + i)).unzip();
        let merged = |old: &[u32], new: &[u32], has_tail: bool| -> Vec<u32> {
            let tail =
                |i| if has_tail && agnostic == Agnostic::Ones { !0 >> (32 - bits) } else { old[i] };
            (0..16)
                .map(|i| {
                    if i < 3 {
                        old[i]
                    } else if i < 11 {
                        new[i]
                    } else {
                        tail(i)
                    }
                })
                .collect()
        };
        let after = |code: &str| {
            let mut rig = Rig::with(|engine| engine.agnostic = agnostic);
            rig.set_slice(slice, bits, &inside);
            rig.set_vector(8, bits, &outside);
            rig.write(DTCM, bits, &outside);
            let configure = configure(bits, false, [1, 11, 1]);
            rig.run(&format!("{configure} li a0, {slice}; li a1, {DTCM}; csrwi vstart, 3; {code}"));
            assert_eq!(rig.csr(VSTART), 0);
            rig
        };
        assert_eq!(after("vtmv.v.t v8, a0").vector(8, bits, 16), merged(&outside, &inside, true));
        assert_eq!(
            after(&format!("vtse{bits} a0, (a1)")).read(DTCM, bits, 16),
            merged(&outside, &inside, false)
        );
        for code in ["vtmv.t.v a0, v8".into(), format!("vtle{bits} a0, (a1)")] {
            assert_eq!(
                after(&code).slice(slice, bits, 16),
                merged(&inside, &outside, true),
                "{code}"
            );
        }
    }
}

#[test]
fn a_faulting_transfer_stops_at_its_element_and_can_resume() {
    let mut rig = Rig::new();
    rig.write(DTCM_END - 12, 32, &[1, 2, 3]);
    let setup = format!("{} li a1, {}\n", configure(32, false, [1, 5, 1]), DTCM_END - 12);
    assert_eq!(
        rig.exception(&(setup.clone() + "vtle32 x0, (a1)")),
        Some(Exception::LoadAccess(DTCM_END))
    );
    assert_eq!(rig.csr(VSTART), 3);
    rig.write(DTCM, 32, &[0, 0, 0, 4, 5]);
    assert_eq!(
        rig.run(&format!("li a1, {DTCM}; vtle32 x0, (a1)")).slice(0, 32, 5),
        [1, 2, 3, 4, 5]
    );

    assert_eq!(
        rig.exception(&(setup + "addi a1, a1, 4; vtse32 x0, (a1)")),
        Some(Exception::StoreAccess(DTCM_END))
    );
    assert_eq!((rig.csr(VSTART), rig.read(DTCM_END - 12, 32, 3)), (2, vec![1, 1, 2]));
}

#[test]
fn coral_accepts_what_the_specification_refuses() {
    let (mut coral, mut spec) = (Rig::new(), Rig::with(specification));
    let setup = format!("{} li a1, {DTCM}", configure(32, false, [1, 2, 1]));
    let misaligned = format!("{setup}; addi a1, a1, 2; vtle32 x0, (a1)");
    coral.write(DTCM + 2, 32, &[5, 6]);
    assert_eq!(coral.run(&misaligned).slice(0, 32, 2), [5, 6]);
    assert_eq!(spec.exception(&misaligned), Some(Exception::LoadMisaligned(DTCM + 2)));

    // Tile 3 is rounded down on both; pattern 2 and index 16 wrap only on Coral.
    for (slice, reserved) in [(3 << 27, false), (2 << 24, true), (16, true)] {
        let code = format!("{setup}; li a0, {slice}; vtse32 a0, (a1)");
        coral.write(DTCM, 32, &[0, 0]);
        assert_eq!(coral.run(&code).read(DTCM, 32, 2), [5, 6]);
        assert_eq!(spec.exception(&code).is_some(), reserved);
    }
}

#[test]
fn vtzero_clears_tm_by_tn_at_the_width_that_the_target_chooses() {
    let zeroed_bytes = |mut rig: Rig, bits, [tm, tn]: [usize; 2]| {
        (0..16).for_each(|row| rig.set_slice(specifier(8, false, row), 32, &[0x0101_0101; 16]));
        rig.run(&(configure(bits, false, [tm, tn, 0]) + "vtzero mt8"));
        let rows: Vec<_> = (0..16).map(|row| rig.slice(specifier(8, false, row), 32, 16)).collect();
        let corner_is_zero = rows[..tm].iter().all(|row| row[..tn].iter().all(|&value| value == 0));
        (rows.iter().flatten().map(|value| 4 - value.count_ones()).sum::<u32>(), corner_is_zero)
    };
    assert_eq!(zeroed_bytes(Rig::new(), 32, [5, 7]), (4 * 35, true));
    assert_eq!(zeroed_bytes(Rig::new(), 32, [5, 0]), (0, true));
    assert_eq!(zeroed_bytes(Rig::new(), 8, [16, 16]), (256, false));
    assert_eq!(zeroed_bytes(Rig::with(specification), 8, [5, 7]), (4 * 35, true));
}
