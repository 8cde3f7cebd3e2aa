//! Labelled samples for mulshift: built-in MNIST, IDX, tables, NumPy arrays and images.
