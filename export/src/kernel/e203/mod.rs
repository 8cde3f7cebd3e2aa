//! Input conversion and argmax on the E203, for kernels whose buffers hold sample after sample.

mod argmax;
mod convert;

use mulshift_quantize::Model;

use super::Code;
use crate::plan::Plan;

/// Code with everything but the layers.
pub(super) fn conversion_and_argmax(model: &Model, plan: &Plan) -> Code {
    Code {
        convert: convert::convert(model.conversion(), plan),
        argmax: argmax::argmax(plan.outputs()),
        ..Code::default()
    }
}
