//! Vector loads and stores.

use std::ops::Range;

use mulshift_hardware::isa::vector::{Addressing, Transfer};

use super::shortcut::Shortcut;
use super::step::{Result, Step, require};
use crate::coral::state::{Group, copy_element};
use crate::coral::usage::{BUS_BYTES, Traffic, Unit};
use crate::memory::{AccessError, Memory};

/// The data of one load or store.
struct Segments {
    store: bool,
    /// The registers of the first field.
    data: Group,
    fields: usize,
    /// Bytes from one field's registers to the next's.
    field_step: usize,
    elements: Range<usize>,
}

impl Segments {
    fn field(&self, field: usize) -> Group {
        Group { offset: self.data.offset + field * self.field_step, ..self.data }
    }
}

impl Step<'_> {
    #[inline]
    pub fn transfer(&mut self, op: Transfer, memory: &mut Memory) -> Result {
        let (size, mut fields) = (usize::from(op.size), usize::from(op.fields));
        let (data, count) = match op.addressing {
            Addressing::Whole => {
                require(self.rd() & (fields - 1) == 0)?;
                let data = self.registers(self.rd(), std::mem::replace(&mut fields, 1), size);
                (data, (data.count * self.state.vlenb()) >> size.trailing_zeros())
            }
            Addressing::Mask => (self.registers(self.rd(), 1, 1), self.state.vl.div_ceil(8)),
            Addressing::Indexed => (self.group(self.rd(), self.size())?, self.state.vl),
            _ => (self.group(self.rd(), size)?, self.state.vl),
        };
        let total = fields * data.count;
        require(total <= 8 && self.rd() + total <= 32)?;
        require(op.store || !self.masked() || self.rd() != 0)?;
        let all = self.registers(self.rd(), total, data.size);
        if op.store {
            self.reads(all)
        } else {
            self.writes(all)
        };

        let (field_step, elements) = (data.count * self.state.vlenb(), self.state.vstart..count);
        let segments = Segments { store: op.store, data, fields, field_step, elements };
        match op.addressing {
            Addressing::Strided => {
                let stride = self.x2;
                self.scattered(op, &segments, memory, |_, i| stride.wrapping_mul(i as u32))?;
            }
            Addressing::Indexed => {
                let offsets = self.source(self.rs2(), size)?;
                require(
                    op.store
                        || if fields == 1 {
                            data.may_overlap(&offsets)
                        } else {
                            !all.overlaps(&offsets)
                        },
                )?;
                self.scattered(op, &segments, memory, |step, i| {
                    step.state.v.get(&offsets, i).bits()
                })?;
            }
            _ if !self.masked() && self.contiguous(&segments, memory).is_ok() => {
                if fields == 1 && count > 0 {
                    self.offer(Shortcut::Transfer {
                        store: op.store,
                        offset: data.offset,
                        len: count * size,
                    });
                }
            }
            _ => self.scattered(op, &segments, memory, |_, i| (i * fields * size) as u32)?,
        }

        if self.fills_agnostic() && !op.store {
            self.fill_loaded(op.addressing, &segments);
        }
        Ok(())
    }

    /// Moves everything in one access. If memory refuses it, nothing has changed.
    #[inline]
    fn contiguous(&mut self, segments: &Segments, memory: &mut Memory) -> Result {
        let Segments { store, data, fields, ref elements, .. } = *segments;
        let address = self.x1.wrapping_add((elements.start * fields * data.size) as u32);
        let len = elements.len() * fields * data.size;
        self.usage.unit = Unit::Access(Traffic::contiguous(store, address, len));
        if len == 0 {
            return Ok(());
        }
        let file = &mut self.state.v.0;
        let places = |field| {
            let group = segments.field(field);
            let in_memory = move |i| ((i - elements.start) * fields + field) * data.size;
            elements.clone().map(move |i| (group.at(i), in_memory(i)))
        };
        match (store, fields) {
            (false, 1) => {
                file[data.at(elements.start)..][..len].copy_from_slice(memory.read(address, len)?)
            }
            (true, 1) => {
                memory.write(address, len)?.copy_from_slice(&file[data.at(elements.start)..][..len])
            }
            (false, _) => {
                let bytes = memory.read(address, len)?;
                (0..fields).flat_map(places).for_each(|(to, from)| {
                    copy_element(&mut file[to..], &bytes[from..], data.size)
                });
            }
            (true, _) => {
                let bytes = memory.write(address, len)?;
                (0..fields).flat_map(places).for_each(|(from, to)| {
                    copy_element(&mut bytes[to..], &file[from..], data.size)
                });
            }
        }
        Ok(())
    }

    /// Moves the active segments one by one, each at `offset(self, i)` from the base. A fault
    /// leaves the segment's number in `vstart`.
    #[inline(never)]
    fn scattered(
        &mut self,
        op: Transfer,
        segments: &Segments,
        memory: &mut Memory,
        offset: impl Fn(&Self, usize) -> u32,
    ) -> Result {
        let len = segments.fields * segments.data.size;
        self.state.worklist.clear();
        for i in segments.elements.clone() {
            if !self.is_active(i) {
                continue;
            }
            let address = self.x1.wrapping_add(offset(self, i));
            match self.segment(segments, i, address, len, memory) {
                Ok(()) => {}
                Err(_) if op.addressing == Addressing::FaultOnlyFirst && i > 0 => {
                    self.state.vl = i;
                    break;
                }
                Err(error) => {
                    self.state.vstart = i;
                    return Err(error.into());
                }
            }
            for row in address / BUS_BYTES..(address + len as u32 - 1) / BUS_BYTES + 1 {
                if self.state.worklist.last() != Some(&row) {
                    self.state.worklist.push(row);
                }
            }
        }
        let rows = &mut self.state.worklist;
        rows.sort_unstable();
        rows.dedup();
        let address = rows.first().map_or(self.x1, |row| row * BUS_BYTES);
        self.usage.unit =
            Unit::Access(Traffic { store: op.store, address, rows: rows.len() as u32 });
        Ok(())
    }

    #[inline(always)]
    fn segment(
        &mut self,
        segments: &Segments,
        index: usize,
        address: u32,
        len: usize,
        memory: &mut Memory,
    ) -> std::result::Result<(), AccessError> {
        let (file, size) = (&mut self.state.v.0, segments.data.size);
        let places =
            (0..segments.fields).map(|field| (segments.field(field).at(index), field * size));
        if segments.store {
            let bytes = memory.write(address, len)?;
            places.for_each(|(from, to)| copy_element(&mut bytes[to..], &file[from..], size));
        } else {
            let bytes = memory.read(address, len)?;
            places.for_each(|(to, from)| copy_element(&mut file[to..], &bytes[from..], size));
        }
        Ok(())
    }

    #[cold]
    fn fill_loaded(&mut self, addressing: Addressing, segments: &Segments) {
        match addressing {
            Addressing::Whole => {}
            Addressing::Mask if segments.elements.is_empty() => {}
            Addressing::Mask => self.fill_mask_tail(&segments.data, 8 * segments.elements.end),
            _ => {
                for field in (0..segments.fields).map(|field| segments.field(field)) {
                    self.fill_inactive(&field, 0);
                    self.fill_tail(&field, self.state.vl);
                }
            }
        }
    }
}
