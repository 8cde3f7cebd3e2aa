//! Buffers that start on a cache line, so that no vector straddles two.

use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// A slice that can be resized without giving its memory back.
#[derive(Default)]
pub struct Aligned<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Copy + Default> Aligned<T> {
    /// A buffer of `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let storage = vec![T::default(); len + CACHE_LINE];
        Self { start: storage.as_ptr().align_offset(CACHE_LINE), storage, len }
    }

    /// Room for `len` values, which hold whatever was there before.
    pub fn reuse(&mut self, len: usize) -> &mut [T] {
        if self.start + len > self.storage.len() {
            *self = Self::zeros(len);
        }
        self.len = len;
        self
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
