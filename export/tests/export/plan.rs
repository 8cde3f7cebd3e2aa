//! Plans and misfits worked out by hand.

use mulshift_export::{
    Buffer, ExportError, Format, Misfit, Options, Program, Slices, Span, compile,
};
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::{
    Model,
    synthetic::{self, Style},
};
use ndarray::{array, s};

use crate::fit::{build, misfit, model};

/// In the portable target's tiles of 16 × 16, its layers are 2 × 2 and 2 × 1. With 16 bytes of
/// flags and 64 bytes of biases for each output tile, they take 1168 and 592 bytes.
fn small() -> Model {
    model(&[20, 17, 3])
}

fn portable(model: &Model, batch: usize) -> Program {
    build(model, "portable", Options { batch: Some(batch), ..Options::default() }).unwrap()
}

/// The small model needs 3040 bytes at batch 1, with a reserve of 100.
fn squeezed(dtcm: u32, batch: Option<usize>) -> Misfit {
    let options = Options { dtcm: Some(dtcm), batch, reserve: 100, ..Options::default() };
    misfit(&small(), "portable", options)
}

fn c_source(program: &Program) -> String {
    let files = program.files(Format::C).unwrap();
    files.iter().map(|file| String::from_utf8_lossy(&file.bytes)).collect()
}

#[test]
fn each_region_is_as_large_as_its_contents_rounded_up_to_16() {
    let program = portable(&small(), 9);
    let plan = program.plan();
    let regions = [
        ("weights", 0, 1168 + 592),
        ("workspace", 1760, 192 + 160 + 32),
        ("raw samples", 2144, 192),
        ("classes", 2336, 32),
        ("count", 2368, 16),
        ("stack", 2384, 1024),
    ];
    assert_eq!(
        plan.regions(),
        regions.map(|(name, address, bytes)| (name, Span { address, bytes }))
    );
    assert_eq!(plan.dtcm_bytes, 3408);
    let buffers = [0, 1, 2].map(|stage| plan.layer_inputs(stage).range());
    assert_eq!(buffers, [0..9 * 20, 192..192 + 9 * 17, 352..352 + 9 * 3]);
    assert_eq!([plan.layers[0].bias, plan.layers[1].bias], [1024 + 16, 1168 + 512 + 16]);
}

#[test]
fn an_e203_gets_the_larger_stack() {
    let stack = |target| build(&small(), target, Options::default()).unwrap().plan().stack.bytes;
    assert_eq!(["systolic", "scalar", "zvt"].map(stack), [2048, 2048, 1024]);
}

#[test]
fn a_buffer_with_lanes_interleaves_its_samples() {
    let buffer = Buffer { offset: 5, bytes: 20, values: 2, lanes: 3, stride: 10, slices: None };
    let workspace: Vec<u8> = (0..25).collect();
    assert_eq!(buffer.read(&workspace, 5), array![[5, 8], [6, 9], [7, 10], [15, 18], [16, 19]]);
}

#[test]
fn a_sliced_buffer_holds_every_sample_of_one_slice_before_the_next() {
    let slices = Some(Slices { values: 3, stride: 20 });
    let buffer = Buffer { offset: 5, bytes: 32, values: 5, lanes: 2, stride: 6, slices };
    let workspace: Vec<u8> = (0..37).collect();
    assert_eq!(
        buffer.read(&workspace, 3),
        array![[5, 7, 9, 25, 27], [6, 8, 10, 26, 28], [11, 13, 15, 31, 33]]
    );
}

#[test]
fn stored_tiles_close_up_over_those_of_zeros() {
    let sparse = model(&[40, 20]).with_layers(|layers| {
        layers[0].weights.slice_mut(s![16..32, ..16]).fill(0);
    });
    let program = portable(&sparse.unwrap(), 1);
    let tiles = &program.plan().layers[0].weights;
    assert_eq!(
        tiles.stored.mapv(|tile| tile.map(|tile| tile.offset)),
        array![[Some(0), Some(512)], [None, Some(768)], [Some(256), Some(1024)]]
    );
    assert_eq!(tiles.stored_count(), 5);
    assert_eq!([tiles.stored_rows(0), tiles.stored_rows(1)], [vec![0, 2], vec![0, 1, 2]]);
}

#[test]
fn a_panel_holds_its_output_tiles_side_by_side() {
    let tile = build(&small(), "zvt", Options::default()).unwrap().plan().tile;
    let wide = model(&[2 * tile.rows, 9 * tile.columns]);
    let program = build(&wide, "zvt", Options::default()).unwrap();
    let stored = &program.plan().layers[0].weights.stored;
    assert_eq!(
        stored.mapv(|it| it.unwrap().offset / (tile.rows * tile.columns)),
        array![[0, 1, 2, 3, 8, 9, 10, 11, 16], [4, 5, 6, 7, 12, 13, 14, 15, 17]]
    );
    assert!(c_source(&program).contains("[panel][input tile][up to 4 output tiles]"));
}

#[test]
fn sources_say_how_the_tiles_are_stored() {
    let about = "Layer 1, 17 inputs x 3 outputs, as 2 of 2 tiles [output tile][input tile]";
    assert!(c_source(&portable(&small(), 1)).contains(about));
}

#[test]
fn the_weights_end_with_a_tables_conversion() {
    let table = synthetic::table_model(&[4, 2], Style::Random, Rounding::HalfUp, 1);
    let offsets_then_scales = [[0_f32.to_le_bytes(); 4], [1_f32.to_le_bytes(); 4]].concat();
    assert!(portable(&table, 1).weights().ends_with(offsets_then_scales.as_flattened()));
}

#[test]
fn a_batch_fits_in_exactly_its_bytes_and_not_in_one_less() {
    let small = small();
    let plan = |batch, dtcm| {
        let options = Options { batch, dtcm, ..Options::default() };
        build(&small, "systolic-queued", options).map(|program| program.plan().clone())
    };
    for batch in [1, 2, 3, 7, 16, 31, 32] {
        let bytes = plan(Some(batch), None).unwrap().dtcm_bytes;
        assert_eq!(plan(None, Some(bytes)).unwrap().batch, batch);
        assert_eq!(plan(None, Some(bytes - 1)).map_or(0, |plan| plan.batch), batch - 1);
    }
}

#[test]
fn a_misfit_counts_each_part_and_each_way_out() {
    let refused = squeezed(3000, None);
    assert_eq!((refused.batch, refused.needed, refused.available), (1, 3040, 3000));
    assert_eq!(
        refused.parts,
        [("weights", 1760), ("workspace", 80), ("samples", 64), ("reserve", 112), ("stack", 1024)]
    );
    // Its 471 bytes of parameters must shrink as the weights do, from 1760 to 1720.
    let ways_out = [
        "lower --reserve to 64",
        "train a smaller model (narrower --layers, or --max-bytes 400)",
        "enlarge the DTCM and say so with --dtcm 4K",
    ];
    assert_eq!(refused.ways_out, ways_out);
}

#[test]
fn a_misfit_offers_only_what_can_help() {
    assert_eq!(squeezed(3040 - 112, None).ways_out[0], "lower --reserve to 0");
    assert!(squeezed(3040 - 113, None).ways_out[0].starts_with("train a smaller model"));
    assert!(squeezed(1300, None).ways_out[0].starts_with("train a model with fewer inputs"));
    assert_eq!(squeezed(3040, Some(9)).ways_out[0], "use --batch 1 or less");
    let hopeless = squeezed(3039, Some(9));
    assert!(hopeless.batch == 9 && !hopeless.to_string().contains("--batch"), "{hopeless}");

    let told = misfit(&small(), "zvt", Options { dtcm: Some(1024), ..Options::default() });
    assert!(told.ways_out.last().unwrap().starts_with("enlarge the DTCM"), "{told}");
    assert!(told.parts.iter().all(|&(part, _)| part != "reserve"), "{told}");
}

#[test]
fn memory_without_a_limit_ends_with_the_address_space() {
    let mut target = Target::load("portable").unwrap();
    target.dtcm.base = 0xffff_ff00;
    let refused = compile(&small(), &target, &Options::default()).err();
    assert!(matches!(refused, Some(ExportError::Misfit(Misfit { available: 255, .. }))));
}
