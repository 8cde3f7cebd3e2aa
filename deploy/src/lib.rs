//! Verification of mulshift firmware against the host, on simulators, RTL and boards.
