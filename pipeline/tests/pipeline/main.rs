//! The pipeline, through its public interface.

mod budget;
mod output;
