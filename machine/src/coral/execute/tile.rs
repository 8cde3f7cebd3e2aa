//! Moving rows and columns in and out of tiles, and zeroing them.

use std::ops::Range;

use mulshift_hardware::{ZvtExtension, isa::zvt::TILE};

use super::step::{Result, Step, require};
use crate::coral::state::{Slice, context};
use crate::coral::usage::{Traffic, Unit};
use crate::fault::Exception;
use crate::memory::Memory;

impl Step<'_> {
    /// `vtle` and `vtse` with elements of `size` bytes.
    pub fn tile_access(&mut self, store: bool, size: usize, memory: &mut Memory) -> Result {
        let (slice, body, base) = (self.slice(self.x2, size)?, self.body(), self.x1);
        let address = |i: usize| base.wrapping_add((i * size) as u32);
        let first = address(body.start);
        self.usage.unit = Unit::TileAccess(Traffic::contiguous(store, first, body.len() * size));
        if body.is_empty() {
            return Ok(());
        }
        if !self.as_coral() && !base.is_multiple_of(size as u32) {
            let misaligned =
                if store { Exception::StoreMisaligned } else { Exception::LoadMisaligned };
            return Err(misaligned(first).into());
        }
        let mut copy = |step: &mut Self, elements: Range<usize>| -> Result {
            let (address, len) = (address(elements.start), elements.len() * size);
            if store {
                step.state.tiles.read(slice, elements.start, memory.write(address, len)?);
            } else {
                step.state.tiles.write(slice, elements.start, memory.read(address, len)?);
                step.state.ms = context::DIRTY;
            }
            Ok(())
        };
        if copy(self, body.clone()).is_err() {
            for i in body {
                copy(self, i..i + 1).inspect_err(|_| self.state.vstart = i)?;
            }
        }
        if !store {
            self.fill_slice_tail(slice);
        }
        Ok(())
    }

    /// `vtmv.v.t`.
    pub fn tile_to_vector(&mut self) -> Result {
        let (slice, body) = (self.slice(self.x1, self.size())?, self.body());
        let vd = self.destination(slice.size)?;
        self.usage.unit = Unit::TileMove { bytes: (body.len() * slice.size) as u32 };
        if !body.is_empty() {
            let bytes = &mut self.state.v.0[vd.at(body.start)..vd.at(body.end)];
            self.state.tiles.read(slice, body.start, bytes);
            self.fill_tail(&vd, body.end);
        }
        Ok(())
    }

    /// `vtmv.t.v`.
    pub fn vector_to_tile(&mut self) -> Result {
        let (slice, body) = (self.slice(self.x1, self.size())?, self.body());
        let from = self.source(self.rs2(), slice.size)?;
        self.usage.unit = Unit::TileMove { bytes: (body.len() * slice.size) as u32 };
        if !body.is_empty() {
            let bytes = &self.state.v.0[from.at(body.start)..from.at(body.end)];
            self.state.tiles.write(slice, body.start, bytes);
            self.fill_slice_tail(slice);
        }
        Ok(())
    }

    /// `vtzero`.
    pub fn zero_tile(&mut self) -> Result {
        let tile = TILE.extract(self.word) as usize;
        let tew = self.size() * self.state.mtype.twiden();
        require(self.state.vstart == 0 && tile.is_multiple_of(tew))?;
        let size = if self.as_coral() { self.size() } else { tew };
        let (tm, tn) = (self.state.mtype.tm, self.state.vl);
        self.usage.unit = Unit::TileZero { rows: tm as u32 };
        (0..tm).for_each(|row| self.state.tiles.fill(Slice::row(tile, size, row), 0..tn, 0));
        self.fill_tile_tail(tile, size);
        Ok(())
    }

    /// Treats a tile's elements outside tm × tn as the target says.
    #[inline]
    pub fn fill_tile_tail(&mut self, tile: usize, size: usize) {
        let (tm, tn, edge) = (self.state.mtype.tm, self.state.vl, self.state.tiles.edge());
        if self.fills_agnostic() && tm > 0 && tn > 0 {
            for row in 0..edge {
                let first = if row < tm { tn } else { 0 };
                self.state.tiles.fill(Slice::row(tile, size, row), first..edge, !0);
            }
        }
    }

    fn fill_slice_tail(&mut self, slice: Slice) {
        if self.fills_agnostic() {
            self.state.tiles.fill(slice, self.state.vl..self.state.tiles.edge(), !0);
        }
    }

    /// The row or column that a tile subset specifier names. `vl` never exceeds its length while
    /// the engine is configured.
    #[inline]
    fn slice(&self, specifier: u32, size: usize) -> Result<Slice> {
        require(match size {
            1 => self.state.engine.has(ZvtExtension::Zvt8e),
            2 => self.state.engine.has(ZvtExtension::Zvt16e),
            _ => size == 4,
        })?;
        require(self.as_coral() || !self.state.tiles.is_reserved(specifier))?;
        Ok(self.state.tiles.slice(specifier, size))
    }
}
