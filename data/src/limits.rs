//! Every limit of the product. Input past one is refused before the memory is taken.

/// Samples in a data set, and rows in a table.
pub const SAMPLES: usize = 100_000_000;

/// Raw values in one sample: the pixels of an image, or a table's columns times its window.
pub const FEATURES: usize = 1 << 20;

/// Classes in a data set.
pub const CLASSES: usize = 4096;

/// Dense layers in a model.
pub const LAYERS: usize = 64;

/// Outputs of one layer.
pub const WIDTH: usize = 16_384;

/// Weights and biases in a model.
pub const PARAMETERS: usize = 1 << 26;

/// Epochs of one training.
pub const EPOCHS: usize = 100_000;

/// Nodes, tensors, names and attributes in an ONNX file, and tensors in a safetensors file.
pub const GRAPH_PARTS: usize = 1 << 16;

/// Values in the JSON of a model's file. A checkpoint has four for each column of a table.
pub const HEADER_VALUES: usize = 5_000_000;

/// Bytes in a file that is read whole and is not data: a model, a firmware image, a log or a dump.
pub const FILE_BYTES: u64 = 512 << 20;

/// Bytes of one data file once unpacked, and of a data set's values in memory.
pub const UNPACKED_BYTES: u64 = 16 << 30;

/// How many times its own size a gzip file or a member of an `.npz` may unpack to. Deflate's most is 1,032.
pub const EXPANSION: u64 = 500;

/// Bytes that a packed file may always unpack to, whatever [`EXPANSION`] says.
pub const EXPANSION_ALLOWANCE: u64 = 16 << 20;

/// Bytes in one row of a table.
pub const ROW_BYTES: usize = 16 << 20;

/// Pixels in one PNG or JPEG file.
pub const PICTURE_PIXELS: u64 = 1 << 27;

/// Cycles that a simulation runs for, unless the user sets another bound.
pub const SIMULATED_CYCLES: u64 = 10_000_000_000;
