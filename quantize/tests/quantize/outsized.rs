//! Files that would take far more memory or time than their size suggests.

use mulshift_data::limits;
use mulshift_quantize::AnyModel;

use crate::assert_refused;

fn field(tag: u8, contents: &[u8]) -> Vec<u8> {
    let mut bytes = vec![tag << 3 | 2];
    prost::encode_length_delimiter(contents.len(), &mut bytes).unwrap();
    [&bytes, contents].concat()
}

fn onnx(graph: &[u8]) -> Vec<u8> {
    [&[8, 8], &field(7, graph)[..]].concat()
}

/// An initializer `w` of 32-bit floats, with these further fields.
fn tensor(fields: &[u8]) -> Vec<u8> {
    field(5, &[&[0x10, 1], &field(8, b"w")[..], fields].concat())
}

fn safetensors(header: &str, data_bytes: usize) -> Vec<u8> {
    let mut file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    file.resize(file.len() + data_bytes, 0);
    file
}

#[test]
fn the_parts_of_a_graph_are_counted_at_every_depth() {
    let many = |tag| field(tag, b"").repeat(limits::GRAPH_PARTS);
    let attribute = |fields: &[u8]| field(1, &field(5, fields));
    for graph in [
        many(5),
        field(1, &many(1)),
        attribute(&field(8, &[1; limits::GRAPH_PARTS])),
        attribute(&field(5, &many(13))),
    ] {
        assert_refused(AnyModel::from_bytes(&onnx(&graph)), "parts of a graph is past the limit");
    }
    let behind_a_group = [&[0x7b, 0x7c], &many(5)[..]].concat();
    assert_refused(AnyModel::from_bytes(&onnx(&behind_a_group)), "damaged ONNX");
}

#[test]
fn a_shape_that_every_use_would_copy_is_short() {
    let graph = tensor(&[field(1, &[1; 1000]), field(9, &[0; 4])].concat());
    assert_refused(AnyModel::from_bytes(&onnx(&graph)), "1000 dimensions");
}

#[test]
fn a_layer_is_not_rescaled_without_end() {
    let node = |operator| {
        field(1, &[field(1, b"x"), field(1, b"w"), field(2, b"x"), field(4, operator)].concat())
    };
    let weights = tensor(&[field(1, &[1, 1]), field(9, &[0; 4])].concat());
    let graph = [weights, field(11, &field(1, b"x")), node(b"MatMul"), node(b"Add").repeat(100)];
    assert_refused(AnyModel::from_bytes(&onnx(&graph.concat())), "too many steps");
}

#[test]
fn a_header_is_measured_before_it_is_parsed() {
    let values = format!("{{\"a\":[{}", "0,".repeat(limits::HEADER_VALUES + 1));
    assert_refused(AnyModel::from_bytes(&safetensors(&values, 0)), "values in a header");

    let body = [&(values.len() as u64).to_le_bytes(), values.as_bytes(), &[0; 37]].concat();
    let header = [1, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
    let model = [b"MULSHIFT", header.as_flattened(), &body].concat();
    assert_refused(AnyModel::from_bytes(&model), "values in a header");

    let tensors = "{\"data_offsets\":".repeat(limits::GRAPH_PARTS + 1);
    assert_refused(AnyModel::from_bytes(&safetensors(&tensors, 0)), "tensors is past the limit");
}

#[test]
fn weights_are_counted_before_they_are_widened() {
    let bytes = 2 * 8192 * 8193;
    let table = format!(r#"{{"dtype":"F16","shape":[8192,8193],"data_offsets":[0,{bytes}]}}"#);
    let file = safetensors(&format!(r#"{{"0.weight":{table}}}"#), bytes);
    assert_refused(AnyModel::from_bytes(&file), "parameters is past the limit");
}
