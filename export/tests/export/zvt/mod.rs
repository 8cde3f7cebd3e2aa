//! The Zvt kernel, the C header and the example that uses it.

mod example;
mod header;
mod kernel;
mod pass;

use mulshift_hardware::{Accumulator, Agnostic, CornerCases, MsetEncodings, Target, Zvt};

/// The `zvt` preset with a changed engine.
fn coral(change: impl FnOnce(&mut Zvt)) -> Target {
    let mut target = Target::load("zvt").unwrap();
    change(target.zvt.as_mut().unwrap());
    target
}

/// Takes the other reading wherever the sources leave a choice.
fn unlike_coral(engine: &mut Zvt) {
    engine.accumulator = Accumulator::Saturate;
    engine.agnostic = Agnostic::Ones;
    engine.corner_cases = CornerCases::Specification;
    engine.mset_encodings = MsetEncodings::Earlier;
}
