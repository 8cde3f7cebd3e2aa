//! The machines, driven through their public interface.

mod rtl_cases;
