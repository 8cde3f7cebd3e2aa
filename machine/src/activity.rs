//! What a machine and its accelerator spent their cycles on.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// Totals since reset. Subtract two readings to measure a stretch of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// The cycle in which a halt at the pc would commit, once earlier instructions have finished.
    /// The first instruction commits in cycle 0.
    pub cycles: u64,
    /// Instructions executed. Those that trap count, and the one that halts does not.
    pub instructions: u64,
    /// The accelerator's share.
    pub accelerator: Activity,
}

/// An accelerator's work. The three kinds of cycles can overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// Cycles spent reading memory.
    pub load: u64,
    /// Cycles spent multiplying.
    pub compute: u64,
    /// Cycles spent writing memory.
    pub store: u64,
    /// Multiply-accumulates performed, those on padding included.
    pub macs: u64,
    /// Instructions that the accelerator executed.
    pub instructions: u64,
}

/// A stretch of cycles in which an accelerator did one kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The kind of work.
    pub work: Work,
    /// The instruction that asked for it.
    pub mnemonic: &'static str,
    /// Its first cycle.
    pub start: u64,
    /// The cycle after its last.
    pub end: u64,
}

/// The kind of work in a [`Span`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    /// The bus reads memory.
    Load,
    /// The array multiplies.
    Compute,
    /// The bus writes memory.
    Store,
}

macro_rules! fieldwise {
    ($operator:ident, $method:ident, $type:ident { $($field:ident),* }) => {
        impl $operator for $type {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self { $($field: self.$field.$method(other.$field)),* }
            }
        }
    };
}

fieldwise!(Add, add, Counters { cycles, instructions, accelerator });
fieldwise!(Sub, sub, Counters { cycles, instructions, accelerator });
fieldwise!(Add, add, Activity { load, compute, store, macs, instructions });
fieldwise!(Sub, sub, Activity { load, compute, store, macs, instructions });
