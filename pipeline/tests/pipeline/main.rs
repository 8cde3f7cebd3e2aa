//! The pipeline, through its public interface.

mod output;
