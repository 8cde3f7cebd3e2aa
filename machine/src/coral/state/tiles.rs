//! The tile array, seen at each element width.

/// One row or column of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// Bytes in an element.
    pub size: usize,
    pub tile: usize,
    column: bool,
    index: usize,
}

/// 16·TE² bytes, held as the four 32-bit tiles in row-major order, which is what multiplies want.
/// The narrower views reach their bytes through the specification's layout.
pub struct Tiles {
    edge: usize,
    /// Padded so that the tiles can start, at `first`, on a cache line.
    words: Vec<u32>,
    first: usize,
}

impl Tiles {
    pub fn new(edge: usize) -> Self {
        let words = vec![0; 4 * edge * edge + 15];
        Self { edge, first: words.as_ptr().addr().wrapping_neg() % 64 / 4, words }
    }

    /// TE.
    pub fn edge(&self) -> usize {
        self.edge
    }

    /// Whether a tile subset specifier has a reserved pattern, index or top bit.
    pub fn is_reserved(&self, specifier: u32) -> bool {
        specifier & !0x7900_0000 >= self.edge as u32
    }

    /// Reads a tile subset specifier as Coral does, which ignores the reserved bits.
    pub fn slice(&self, specifier: u32, size: usize) -> Slice {
        let specifier = specifier as usize;
        Slice {
            size,
            tile: (specifier >> 27) & 15 & !(size - 1),
            column: (specifier >> 24) & 1 == 1,
            index: specifier & (self.edge - 1),
        }
    }

    /// The elements of 32-bit tile 0, 4, 8 or 12, row after row.
    #[inline]
    pub fn words(&mut self, tile: usize) -> &mut [u32] {
        let area = self.edge * self.edge;
        &mut self.words[self.first + tile / 4 * area..][..area]
    }

    /// Copies the slice's elements from `first` on into `bytes`, little-endian.
    pub fn read(&self, slice: Slice, first: usize, bytes: &mut [u8]) {
        match slice.size {
            1 => self.read_as::<1>(slice, first, bytes.as_chunks_mut().0),
            2 => self.read_as::<2>(slice, first, bytes.as_chunks_mut().0),
            _ if slice.column => self.read_as::<4>(slice, first, bytes.as_chunks_mut().0),
            _ => {
                let (row, elements) =
                    (&self.words[self.locate(slice, first).0..], bytes.as_chunks_mut().0);
                elements
                    .iter_mut()
                    .zip(row)
                    .for_each(|(element, word)| *element = word.to_le_bytes());
            }
        }
    }

    /// Copies `bytes` into the slice's elements from `first` on.
    pub fn write(&mut self, slice: Slice, first: usize, bytes: &[u8]) {
        match slice.size {
            1 => self.write_as::<1>(slice, first, bytes.as_chunks().0),
            2 => self.write_as::<2>(slice, first, bytes.as_chunks().0),
            _ => self.write_as::<4>(slice, first, bytes.as_chunks().0),
        }
    }

    fn read_as<const SIZE: usize>(&self, slice: Slice, first: usize, elements: &mut [[u8; SIZE]]) {
        let places = self.places(Slice { size: SIZE, ..slice }, first);
        for (element, (word, byte)) in elements.iter_mut().zip(places) {
            element.copy_from_slice(&(self.words[word] >> (8 * byte)).to_le_bytes()[..SIZE]);
        }
    }

    fn write_as<const SIZE: usize>(&mut self, slice: Slice, first: usize, elements: &[[u8; SIZE]]) {
        let places = self.places(Slice { size: SIZE, ..slice }, first);
        for (element, (word, byte)) in elements.iter().zip(places) {
            let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let mask = u32::MAX >> (32 - 8 * SIZE);
            self.words[word] = self.words[word] & !(mask << (8 * byte)) | bits << (8 * byte);
        }
    }

    /// [`locate`](Self::locate) for each element from `first` on. At every width, elements that
    /// are four apart lie a fixed number of words apart.
    #[inline(always)]
    fn places(&self, slice: Slice, first: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let at = |element| self.locate(slice, element);
        let (lanes, stride) = ([at(0), at(1), at(2), at(3)], at(4).0 - at(0).0);
        (first..).map(move |i| (lanes[i % 4].0 + i / 4 * stride, lanes[i % 4].1))
    }

    /// Sets every byte of some of a slice's elements.
    pub fn fill(&mut self, slice: Slice, elements: std::ops::Range<usize>, byte: u8) {
        if slice.size == 4 && !slice.column {
            let start = self.locate(slice, 0).0;
            return self.words[start..][elements].fill(u32::from_le_bytes([byte; 4]));
        }
        elements.for_each(|i| self.write(slice, i, &[byte; 4][..slice.size]));
    }

    /// The word that holds an element of a slice, and the element's first byte in it.
    #[inline(always)]
    fn locate(&self, slice: Slice, element: usize) -> (usize, usize) {
        let (r, c) = if slice.column { (element, slice.index) } else { (slice.index, element) };
        let word = |slab: usize, row: usize, column: usize| {
            self.first + (slab / 4 * self.edge + row) * self.edge + column
        };
        let (slab, byte) = match slice.size {
            1 => (slice.tile, 4 * (r % 4) + c % 4),
            2 => (slice.tile + r / 2 % 2, 8 * (c / 2 % 2) + 4 * (r % 2) + 2 * (c % 2)),
            _ => return (word(slice.tile, r, c), 0),
        };
        // Both narrow views put the element in block (r / 4, c / 4) of a slab. In the 32-bit view
        // that block is two rows by two columns, in the half and column pair that the slab picks.
        let row = slab / 2 % 2 * (self.edge / 2) + r / 4 * 2 + byte / 8;
        let column = c / 4 * 4 + slab % 2 * 2 + byte / 4 % 2;
        (word(slab, row, column), byte % 4)
    }
}

impl Slice {
    pub fn row(tile: usize, size: usize, index: usize) -> Self {
        Self { size, tile, column: false, index }
    }
}
