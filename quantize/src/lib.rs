//! Float and integer models for mulshift: import, calibration, engines and files.
