//! Sets of indices as words of bits, which vector comparisons give and kernels walk.

/// Fills `words` with `len` bits and returns how many are set. `bits_from` gives `step` of them from
/// an index that is at most `len - step`, and `step` divides 64.
#[inline(always)]
pub fn fill(
    words: &mut [u64],
    len: usize,
    step: usize,
    mut bits_from: impl FnMut(usize) -> u64,
) -> usize {
    assert!(step <= len && words.len() == len.div_ceil(64));
    let mut count = 0;
    for (index, word) in words.iter_mut().enumerate() {
        let (first, mut bits) = (index * 64, 0);
        if first + 64 <= len {
            for part in 0..64 / step {
                bits |= bits_from(first + part * step) << (part * step);
            }
        } else {
            // The last step overlaps the one before.
            let mut at = first;
            while at < len {
                let from = at.min(len - step);
                bits |= bits_from(from) >> (at - from) << (at - first);
                at += step;
            }
        }
        *word = bits;
        count += bits.count_ones() as usize;
    }
    count
}

/// The indices of the bits that are set.
pub struct Ones<'a> {
    word: u64,
    /// The index of the bit after the word.
    end: usize,
    rest: std::slice::Iter<'a, u64>,
}

impl<'a> Ones<'a> {
    pub fn new(words: &'a [u64]) -> Self {
        Self { word: 0, end: 0, rest: words.iter() }
    }
}

impl Iterator for Ones<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            self.word = *self.rest.next()?;
            self.end += 64;
        }
        let index = self.end - 64 + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        Some(index)
    }
}
