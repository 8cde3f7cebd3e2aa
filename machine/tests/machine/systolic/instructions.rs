//! What the instructions compute, against arithmetic that is spelled out here.

use mulshift_hardware::{Accumulator, Requantize, Rounding, Target};
use rand::{RngExt, SeedableRng};

use super::{DTCM, array, run_fast, target};

#[test]
fn two_tiles_add_to_the_bias_at_any_shape_and_stride() {
    let mut random = rand_pcg::Pcg32::seed_from_u64(1);
    for (rows, columns, batch, depth) in
        [(4, 4, 1, 0), (8, 16, 3, 4), (32, 32, 32, 0), (12, 68, 5, 2)]
    {
        let (inputs, weights, outputs, stride) = (0x1000, 0x4000, 0x8000, 76);
        let mut data: Vec<u8> = (0..0xa000).map(|_| random.random()).collect();
        let biases: Vec<i32> = (0..columns).map(|_| random.random_range(-9000..9000)).collect();
        data.splice(..4 * columns, biases.iter().flat_map(|bias| bias.to_le_bytes()));
        let stage = Requantize { mul: 777, shift: 19, relu: depth > 0 };
        let at = |offset: usize| DTCM as usize + offset;
        let mut text =
            format!("li a1, {stride}; li a0, {}; sparam a0; lybuf s0\n", stage.to_sparam());
        for k in [0, rows] {
            let (tile, samples) = (at(weights + k * stride), at(inputs + k));
            text += &format!("li a0, {tile}; lwbuf a0, a1; li a0, {samples}; matmul a0, a1\n");
        }
        text += &format!("li a0, {}; sybuf a0, a1", at(outputs));
        let machine = run_fast(&target(rows, columns, batch, depth), &text, &data).unwrap();

        let mut expected = data.clone();
        let value = |offset: usize| i32::from(data[offset] as i8);
        for (b, c) in (0..batch).flat_map(|b| (0..columns).map(move |c| (b, c))) {
            let product = |k| value(inputs + b * stride + k) * value(weights + k * stride + c);
            let total = biases[c] + (0..2 * rows).map(product).sum::<i32>();
            expected[outputs + b * stride + c] = stage.apply(total, Rounding::HalfUp) as u8;
        }
        assert!(machine.read(DTCM, data.len()).unwrap() == expected, "{rows}×{columns}");
    }
}

/// The outputs of a 4×4 array for these biases and this `sparam`, after adding 4·127² `times` times.
fn outputs(edit: impl Fn(&mut Target), biases: [i32; 4], sparam: u32, times: usize) -> [i8; 4] {
    let mut target = target(4, 4, 1, 0);
    edit(&mut target);
    let data = [biases.map(i32::to_le_bytes).as_flattened(), &[127; 4]].concat();
    let text = format!(
        "li a0, {sparam}; sparam a0; lybuf s0; addi a0, s0, 16; lwbuf a0, zero\n{}sybuf s0, zero",
        "matmul a0, zero\n".repeat(times)
    );
    let machine = run_fast(&target, &text, &data).unwrap();
    std::array::from_fn(|c| machine.read(DTCM, 4).unwrap()[c] as i8)
}

#[test]
fn each_rounding_rule_settles_ties_its_own_way() {
    let expected = [[2, 3, -1, -2], [1, 2, -2, -3], [1, 2, -1, -2], [2, 3, -2, -3], [2, 2, -2, -2]];
    for (rounding, expected) in Rounding::ALL.into_iter().zip(expected) {
        let halves = outputs(|target| target.rounding = rounding, [3, 5, -3, -5], 1 << 16 | 1, 0);
        assert_eq!(halves, expected, "{rounding}");
    }
}

#[test]
fn the_target_says_how_the_multiplier_is_read() {
    let (biases, sparam) = ([256, -256, 512, 0], 16 << 16 | 0xc400);
    assert_eq!(outputs(|_| (), biases, sparam, 0), [127, -128, 127, 0]);
    assert_eq!(
        outputs(|t| array(t).signed_multiplier = true, biases, sparam, 0),
        [-60, 60, -120, 0]
    );
    assert_eq!(outputs(|t| t.multiplier_bits = 12, biases, sparam, 0), [4, -4, 8, 0]);
}

#[test]
fn the_target_says_whether_accumulators_wrap() {
    let (biases, sparam) = ([i32::MAX, 0, 0, 0], 25 << 16 | 1);
    assert_eq!(outputs(|_| (), biases, sparam, 1)[0], -64);
    assert_eq!(outputs(|t| array(t).accumulator = Accumulator::Saturate, biases, sparam, 1)[0], 64);
}

#[test]
fn a_sample_count_leaves_the_other_samples_alone() {
    let text = "li a0, 1; sparam a0; addi a0, s0, 16; lybuf a0; lwbuf s0, zero
        li a1, 0x01000000; matmul s0, a1; li a1, 0x02000004; sybuf s0, a1";
    let machine = run_fast(&target(4, 4, 3, 2), text, &[2; 12]).unwrap();
    assert_eq!(machine.read(DTCM, 12).unwrap(), [16, 16, 16, 16, 0, 0, 0, 0, 2, 2, 2, 2]);
}

#[test]
fn operands_that_the_hardware_would_get_wrong_are_firmware_faults() {
    for (depth, text, cause) in [
        (0, "addi a0, s0, 2; lybuf a0", "lybuf: the address 0x90000002 is not a multiple of 4"),
        (0, "li a1, 30; lwbuf s0, a1", "lwbuf: the stride 30 is not a multiple of 4"),
        (0, "li a0, 0x9001ffe0; li a1, 32; sybuf a0, a1", "write of 32 bytes at 0x90020000"),
        (0, "li a1, 0x01000020; matmul s0, a1", "read of 32 bytes at 0x91000020"),
        (4, "li a1, 0x21000020; matmul s0, a1", "count is 33, but the accumulators hold 32"),
        (0, ".word 0x0c00007b", "has no instruction 0x0c00007b"),
    ] {
        let fault = run_fast(&target(32, 32, 32, depth), text, &[]).err().expect(text);
        assert!(fault.to_string().contains(cause), "{fault}");
    }
}
