//! What a model may cost, what it does cost, and the errors when the two disagree.

use std::fmt;

use serde::Serialize;

/// What a model may cost. It must also fit the memories of every target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Budget {
    /// `--max-bytes`: the most bytes of stored weights and biases.
    pub max_bytes: Option<usize>,
    /// `--max-cycles`: the most cycles for one sample, from raw input to class.
    pub max_cycles: Option<u64>,
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bytes = self.max_bytes.map(|bytes| format!("{bytes} bytes"));
        let cycles = self.max_cycles.map(|cycles| format!("{cycles} cycles a sample"));
        f.write_str(&bytes.into_iter().chain(cycles).collect::<Vec<_>>().join(" and "))
    }
}

/// What a model costs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Price {
    /// Bytes of stored weights and biases.
    pub parameter_bytes: usize,
    /// Cycles from raw input to class on the slowest target, if the budget bounds them.
    pub end_to_end_cycles_per_sample: Option<f64>,
}

impl Price {
    pub(crate) fn is_within(self, budget: Budget) -> bool {
        let cycles = self.end_to_end_cycles_per_sample.unwrap_or(0.0);
        budget.max_bytes.is_none_or(|most| self.parameter_bytes <= most)
            && budget.max_cycles.is_none_or(|most| cycles <= most as f64)
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let max_cycles = self.end_to_end_cycles_per_sample.map(|cycles| cycles.ceil() as u64);
        Budget { max_bytes: Some(self.parameter_bytes), max_cycles }.fmt(f)
    }
}

/// Why no network was found.
#[derive(Debug, thiserror::Error)]
pub enum BudgetError {
    /// Cycles can only be counted on a simulated machine.
    #[error("--max-cycles needs a --target that has a simulator, such as systolic or zvt")]
    NoSimulator,
    /// Even the smallest network costs too much.
    #[error("no network fits within {budget}: the smallest takes {smallest}")]
    TooTight {
        /// What was allowed.
        budget: Budget,
        /// What the cheapest candidate costs.
        smallest: Price,
    },
    /// A network that the user gave costs too much.
    #[error(
        "the network takes {price}, which is not within {budget}; leave out --layers and --from to have one chosen"
    )]
    TooLarge {
        /// What was allowed.
        budget: Budget,
        /// What it costs.
        price: Price,
    },
    /// A trained model costs more on the samples that it was checked with.
    #[error(
        "the trained model takes {price}, which is not within {budget}; lower --max-cycles a little"
    )]
    Exceeded {
        /// What was allowed.
        budget: Budget,
        /// What it costs.
        price: Price,
    },
}
