//! Vector instructions on mask bits, and those that move elements.

use mulshift_hardware::isa::vector::{Mask, Permutation};

use super::shortcut::Shortcut;
use super::step::{Result, Step, require};
use crate::coral::state::{Group, State};
use crate::coral::usage::Unit;

impl Step<'_> {
    pub fn mask(&mut self, op: Mask) -> Result {
        use Mask::*;
        self.usage.unit = Unit::Alu;
        match op {
            And => self.combine_masks(|a, b| a & b),
            Nand => self.combine_masks(|a, b| !(a & b)),
            Andn => self.combine_masks(|a, b| a & !b),
            Or => self.combine_masks(|a, b| a | b),
            Nor => self.combine_masks(|a, b| !(a | b)),
            Orn => self.combine_masks(|a, b| a | !b),
            Xor => self.combine_masks(|a, b| a ^ b),
            Xnor => self.combine_masks(|a, b| a == b),
            Cpop => {
                let count = self.set_bits()?.count();
                self.result = count as u32;
                Ok(())
            }
            First => {
                let first = self.set_bits()?.next();
                self.result = first.map_or(!0, |i| i as u32);
                Ok(())
            }
            Sbf => self.mark_first(|i, first| i < first),
            Sof => self.mark_first(|i, first| i == first),
            Sif => self.mark_first(|i, first| i <= first),
            Iota => {
                let (bits, vd) =
                    (self.single_source(self.rs2(), 0), self.destination(self.size())?);
                require(self.state.vstart == 0 && !vd.overlaps(&bits))?;
                let mut count = 0;
                self.produce(&vd, 0, |step, i| {
                    let before = count;
                    count += u32::from(step.state.v.bit(bits.offset, i));
                    before
                });
                Ok(())
            }
            Id => {
                let vd = self.destination(self.size())?;
                self.produce(&vd, 0, |_, i| i as u32);
                Ok(())
            }
        }
    }

    fn combine_masks(&mut self, combine: impl Fn(bool, bool) -> bool) -> Result {
        let [a, b] =
            [self.rs2(), self.rs1()].map(|register| self.single_source(register, 0).offset);
        let vd = self.single_destination(0);
        self.produce_mask(&vd, false, |step, i| {
            combine(step.state.v.bit(a, i), step.state.v.bit(b, i))
        });
        Ok(())
    }

    /// The active elements whose bit is set in vs2.
    fn set_bits(&mut self) -> Result<impl Iterator<Item = usize>> {
        require(self.state.vstart == 0)?;
        let bits = self.single_source(self.rs2(), 0);
        Ok(self.body().filter(move |&i| self.is_active(i) && self.state.v.bit(bits.offset, i)))
    }

    /// Sets the bits whose place stands in `relation` to that of the first set bit of vs2.
    fn mark_first(&mut self, relation: fn(usize, usize) -> bool) -> Result {
        require(self.rd() != self.rs2() && !(self.masked() && self.rd() == 0))?;
        let first = self.set_bits()?.next().unwrap_or(usize::MAX);
        let vd = self.single_destination(0);
        self.produce_mask(&vd, self.masked(), |_, i| relation(i, first));
        Ok(())
    }

    pub fn permutation(&mut self, op: Permutation) -> Result {
        use Permutation::*;
        self.usage.unit = Unit::Alu;
        let (size, vl) = (self.size(), self.state.vl);
        // An immediate is unsigned here.
        let amount = if self.word >> 12 & 7 == 3 { self.rs1() } else { self.x1 as usize };
        match op {
            Gather | GatherEi16 => {
                let (vd, from) = self.disjoint_operands()?;
                if self.scalar().is_some() {
                    self.produce(&vd, 0, |step, _| step.element_or_zero(&from, amount));
                } else {
                    let indices = self.source(self.rs1(), if op == Gather { size } else { 2 })?;
                    require(!vd.overlaps(&indices))?;
                    let index = |step: &Self, i| step.state.v.get(&indices, i).u as usize;
                    self.produce(&vd, 0, |step, i| step.element_or_zero(&from, index(step, i)));
                }
            }
            Slideup => {
                let (vd, from) = self.disjoint_operands()?;
                let first = amount.max(self.state.vstart);
                self.slide(&vd, &from, first, first - amount);
            }
            Slidedown => {
                let (vd, from) = (self.destination(size)?, self.source(self.rs2(), size)?);
                self.slide(&vd, &from, self.state.vstart, self.state.vstart.saturating_add(amount));
            }
            Slide1up => {
                let ((vd, from), new) = (self.disjoint_operands()?, self.inserted());
                self.produce(
                    &vd,
                    0,
                    |step, i| if i == 0 { new } else { step.element_or_zero(&from, i - 1) },
                );
            }
            Slide1down => {
                let (vd, from) = (self.destination(size)?, self.source(self.rs2(), size)?);
                let new = self.inserted();
                self.produce(&vd, 0, |step, i| {
                    if i + 1 == vl { new } else { step.element_or_zero(&from, i + 1) }
                });
            }
            Compress => {
                let ((vd, from), chosen) =
                    (self.disjoint_operands()?, self.single_source(self.rs1(), 0));
                require(self.state.vstart == 0 && !vd.overlaps(&chosen))?;
                let mut count = 0;
                for i in 0..vl {
                    if self.state.v.bit(chosen.offset, i) {
                        self.state.v.copy(vd.at(count), from.at(i), size);
                        count += 1;
                    }
                }
                self.fill_tail(&vd, count);
            }
            ToScalar => {
                let from = self.single_source(self.rs2(), size);
                self.result = self.state.v.get(&from, 0).s as u32;
            }
            FromScalar => {
                let (vd, new) = (self.single_destination(size), self.inserted());
                if !self.body().is_empty() {
                    self.state.v.set(&vd, 0, new);
                    self.fill_tail(&vd, 1);
                }
            }
            Whole => {
                let count = self.rs1() + 1;
                require((self.rd() | self.rs2()) & (count - 1) == 0)?;
                let from = self.reads(self.registers(self.rs2(), count, size));
                let vd = self.writes(self.registers(self.rd(), count, size));
                let end = count * self.state.vlenb();
                let start = end.min(self.state.vstart * size);
                self.state
                    .v
                    .0
                    .copy_within(from.offset + start..from.offset + end, vd.offset + start);
                self.offer(Shortcut::Copy { from: from.offset, to: vd.offset, len: end });
            }
        }
        Ok(())
    }

    /// Fills vd from element `first` on with the elements of `from` that start at `source`.
    fn slide(&mut self, vd: &Group, from: &Group, first: usize, source: usize) {
        let State { vl, vlmax, .. } = *self.state;
        if self.masked() || first >= vl || source >= vlmax {
            return self.produce(vd, first, |step, i| {
                step.element_or_zero(from, source.saturating_add(i - first))
            });
        }
        let len = (vl - first).min(vlmax - source);
        self.state.v.0.copy_within(from.at(source)..from.at(source + len), vd.at(first));
        self.produce(vd, first + len, |_, _| 0);
    }

    /// The scalar that a slide or move puts into a vector.
    fn inserted(&mut self) -> u32 {
        self.scalar().map_or(0, |scalar| scalar.value(self.state, self.x1, self.size()))
    }

    /// vd and vs2, for instructions that may not work in place.
    fn disjoint_operands(&mut self) -> Result<(Group, Group)> {
        let (vd, from) = (self.destination(self.size())?, self.source(self.rs2(), self.size())?);
        require(!vd.overlaps(&from))?;
        Ok((vd, from))
    }

    #[inline]
    fn element_or_zero(&self, group: &Group, index: usize) -> u32 {
        if index < self.state.vlmax { self.state.v.word(group.at(index)) } else { 0 }
    }
}
