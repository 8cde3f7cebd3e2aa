//! Quantization-aware training of MLPs for mulshift, in candle.
