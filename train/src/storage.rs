//! Access to the values of a contiguous CPU tensor, without a copy.

use std::borrow::Cow;
use std::cell::Cell;

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Storage, Tensor, bail};
use fearless_simd::{Level, dispatch};

use crate::simd::pack;

/// A tensor's values.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    /// Int8 values, which candle can only store as `u8`.
    Bytes(&'a [u8]),
    Floats(&'a [f32]),
}

impl<'a> Values<'a> {
    pub fn of(storage: &'a CpuStorage, layout: &Layout) -> Result<Self> {
        match (storage, layout.contiguous_offsets()) {
            (CpuStorage::U8(bytes), Some((start, end))) => Ok(Self::Bytes(&bytes[start..end])),
            (CpuStorage::F32(floats), Some((start, end))) => Ok(Self::Floats(&floats[start..end])),
            _ => bail!("the tensor is not contiguous bytes or floats"),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    /// The values, which must be int8, as bytes.
    pub fn bytes(self, level: Level) -> Cow<'a, [u8]> {
        match self {
            Self::Bytes(bytes) => bytes.into(),
            Self::Floats(floats) => map(level, floats, pack::round_to_byte).into(),
        }
    }

    pub fn floats(self, level: Level) -> Cow<'a, [f32]> {
        match self {
            Self::Bytes(bytes) => map(level, bytes, |byte| byte.cast_signed().into()).into(),
            Self::Floats(floats) => floats.into(),
        }
    }
}

fn map<T: Copy, U: Copy + Default>(level: Level, values: &[T], convert: impl Fn(T) -> U) -> Vec<U> {
    let mut converted = vec![U::default(); values.len()];
    dispatch!(level, _ => converted.iter_mut().zip(values).for_each(|(to, &from)| *to = convert(from)));
    converted
}

/// Calls `reader` with the tensor's values.
pub fn read_values<R>(tensor: &Tensor, reader: impl FnOnce(Values) -> R) -> Result<R> {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else { bail!("the tensor is not on the CPU") };
    Values::of(storage, layout).map(reader)
}

/// Calls `reader` with the values of a tensor of floats.
pub fn read<R>(tensor: &Tensor, reader: impl FnOnce(&[f32]) -> R) -> Result<R> {
    read_values(tensor, |values| match values {
        Values::Floats(floats) => Ok(reader(floats)),
        Values::Bytes(_) => bail!("the tensor does not hold floats"),
    })?
}

/// Lets `writer` change the values of a tensor that owns all of its storage.
pub fn write(tensor: &Tensor, writer: impl FnOnce(&mut [f32])) -> Result<()> {
    tensor.inplace_op1(&Write(Cell::new(Some(writer))))
}

struct Write<F>(Cell<Option<F>>);

impl<F: FnOnce(&mut [f32])> InplaceOp1 for Write<F> {
    fn name(&self) -> &'static str {
        "write"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some(writer)) = (storage, self.0.take()) else {
            bail!("the tensor does not hold floats");
        };
        writer(values);
        Ok(())
    }
}
