//! Counts what an ONNX file holds before it is decoded, when two bytes can become a large struct.

use mulshift_data::limits;
use prost::encoding::{WireType, decode_key, decode_varint};

use crate::error::{Error, within_limit};

/// The messages of `onnx_file` that hold lists.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
}

/// Refuses a file that is past the limits, or that cannot be counted to its end.
pub(super) fn check(bytes: &[u8]) -> Result<(), Error> {
    Census::default().visit(Message::Model, bytes)
}

#[derive(Default)]
struct Census {
    parts: usize,
    values: usize,
}

impl Census {
    fn visit(&mut self, message: Message, mut bytes: &[u8]) -> Result<(), Error> {
        use Message::{Attribute, Graph, Model, Node, Tensor};
        let varints = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte < 0x80).count();
        let mut value_bytes = 4;
        while !bytes.is_empty() {
            let (tag, contents) = next_field(&mut bytes)
                .ok_or_else(|| Error::corrupt("it is cut off or damaged ONNX"))?;
            match (message, tag) {
                (Model, 7) => self.visit(Graph, contents)?,
                (Graph, 1) => self.visit(Node, contents)?,
                (Node, 5) => self.visit(Attribute, contents)?,
                (Graph | Attribute, 5) => self.visit(Tensor, contents)?,
                (Attribute, 8) | (Tensor, 1) => self.parts += varints(contents),
                (Tensor, 2) if matches!(contents, [10 | 16]) => value_bytes = 2,
                (Tensor, 2) if matches!(contents, [7 | 11]) => value_bytes = 8,
                (Tensor, 4 | 9 | 10) => self.values += contents.len() / value_bytes,
                (Tensor, 5) => self.values += varints(contents),
                _ => {}
            }
            self.parts += usize::from(!matches!((message, tag), (Tensor, 4 | 5 | 10)));
            within_limit("parts of a graph", self.parts, limits::GRAPH_PARTS)?;
            within_limit("parameters", self.values, limits::PARAMETERS)?;
        }
        Ok(())
    }
}

/// Takes a field's tag and its value's bytes off `bytes`.
fn next_field<'a>(bytes: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let (tag, wire_type) = decode_key(bytes).ok()?;
    let length = match wire_type {
        WireType::Varint => bytes.iter().position(|&byte| byte < 0x80)? + 1,
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::LengthDelimited => decode_varint(bytes).ok()?.try_into().ok()?,
        // ONNX has no groups.
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((tag, bytes.split_off(..length)?))
}
