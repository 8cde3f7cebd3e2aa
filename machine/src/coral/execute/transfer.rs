//! Vector loads and stores.

use std::ops::Range;

use mulshift_hardware::isa::vector::{Addressing, Transfer};

use super::shortcut::Shortcut;
use super::step::{Result, Step, require};
use crate::coral::state::{Group, Registers, copy_element};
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

    /// Moves each segment that has an address, and adds the bus rows that it touches to `rows`.
    /// An error comes with its segment's number.
    #[inline(always)]
    fn each(
        &self,
        (fields, size): (usize, usize),
        file: &mut Registers,
        memory: &mut Memory,
        rows: &mut Vec<u32>,
        address: impl Fn(&Registers, usize) -> Option<u32>,
    ) -> std::result::Result<(), (usize, AccessError)> {
        let (len, mut last_row) = (fields * size, u32::MAX);
        for i in self.elements.clone() {
            let Some(address) = address(file, i) else { continue };
            let places =
                (0..fields).map(|field| (self.field(field).offset + i * size, field * size));
            if self.store {
                let bytes = memory.write(address, len).map_err(|error| (i, error))?;
                places
                    .for_each(|(from, to)| copy_element(&mut bytes[to..], file.window(from), size));
            } else {
                let bytes = memory.read(address, len).map_err(|error| (i, error))?;
                places
                    .for_each(|(to, from)| copy_element(file.window_mut(to), &bytes[from..], size));
            }
            for row in address / BUS_BYTES..(address + len as u32 - 1) / BUS_BYTES + 1 {
                if std::mem::replace(&mut last_row, row) != row {
                    rows.push(row);
                }
            }
        }
        Ok(())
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
                self.scattered(op, &segments, memory, |file, i| file.get(&offsets, i).bits())?;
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

    /// Moves the active segments one by one, each at `offset(registers, i)` from the base. A fault
    /// leaves the segment's number in `vstart`.
    #[inline(never)]
    fn scattered(
        &mut self,
        op: Transfer,
        segments: &Segments,
        memory: &mut Memory,
        offset: impl Fn(&Registers, usize) -> u32,
    ) -> Result {
        let (base, masked) = (self.x1, self.masked());
        let (file, rows) = (&mut self.state.v, &mut self.state.worklist);
        rows.clear();
        let address = |file: &Registers, i| {
            (!masked || file.bit(0, i)).then(|| base.wrapping_add(offset(file, i)))
        };
        // Constant lengths make for much shorter loops.
        let outcome = match (segments.fields, segments.data.size) {
            (1, 1) => segments.each((1, 1), file, memory, rows, address),
            (1, 4) => segments.each((1, 4), file, memory, rows, address),
            shape => segments.each(shape, file, memory, rows, address),
        };
        match outcome {
            Ok(()) => {}
            Err((i, _)) if op.addressing == Addressing::FaultOnlyFirst && i > 0 => {
                self.state.vl = i
            }
            Err((i, error)) => {
                self.state.vstart = i;
                return Err(error.into());
            }
        }
        if !rows.is_sorted() {
            rows.sort_unstable();
            rows.dedup();
        }
        let address = rows.first().map_or(base, |row| row * BUS_BYTES);
        self.usage.unit =
            Unit::Access(Traffic { store: op.store, address, rows: rows.len() as u32 });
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
