//! Training through its public interface.

mod arithmetic;
mod defaults;
mod fixtures;
mod images;
mod refusals;
mod reproducibility;
