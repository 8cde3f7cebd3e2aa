//! The machines, driven through their public interface.

mod coral;
mod rtl_cases;
