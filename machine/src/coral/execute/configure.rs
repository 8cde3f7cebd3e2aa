//! `vset*` and `mset*`.

use mulshift_hardware::{
    ZvtExtension::{Zvtbf16fmm, Zvti8i32mm, Zvti16i32mm, Zvtofp8fmm},
    isa::zvt::SEW_ALTFMT,
};

use super::shortcut::Shortcut;
use super::step::{Result, Step, require};
use crate::coral::state::{ELEN_BYTES, Mtype, Vtype, context};

impl Step<'_> {
    pub fn vsetvl(&mut self) -> Result {
        self.set_vtype(Vtype(self.x2));
        self.set_vl(self.requested_length().min(self.state.vlmax));
        Ok(())
    }

    pub fn vsetvli(&mut self) -> Result {
        self.set_immediate_type(
            self.word >> 20 & 0x7ff,
            (self.rs1() == 0).then(|| self.requested_length()),
        )
    }

    pub fn vsetivli(&mut self) -> Result {
        self.set_immediate_type(self.word >> 20 & 0x3ff, Some(self.rs1()))
    }

    /// The length is x\[rs1\] unless it is `fixed`.
    fn set_immediate_type(&mut self, vtype: u32, fixed: Option<usize>) -> Result {
        self.set_vtype(Vtype(vtype));
        let (vtype, vlmax) = (self.state.vtype, self.state.vlmax);
        let vl = fixed.unwrap_or(self.x1 as usize).min(vlmax);
        self.set_vl(vl);
        if self.state.vs == context::DIRTY {
            let (least, most) = if fixed.is_some() { (vl, vl) } else { (0, vlmax) };
            self.offer(Shortcut::SetLength { vtype, vlmax, least, most });
        }
        Ok(())
    }

    /// AVL, where x0 means as much as possible, or what `vl` is now.
    #[inline]
    fn requested_length(&self) -> usize {
        match (self.rs1(), self.rd()) {
            (0, 0) => self.state.vl,
            (0, _) => usize::MAX,
            _ => self.x1 as usize,
        }
    }

    #[inline]
    fn set_vl(&mut self, vl: usize) {
        (self.state.vl, self.result) = (vl, vl as u32);
    }

    /// Sets `vtype`, or `vill` if the target lacks it, and leaves the matrix engine unconfigured.
    #[inline]
    fn set_vtype(&mut self, vtype: Vtype) {
        let legal = vtype.is_supported() && (!vtype.has(Vtype::ALTFMT) || self.has_altfmt(vtype));
        let state = &mut *self.state;
        state.mtype = Mtype::default();
        (state.vtype, state.vlmax) = match legal {
            true => (vtype, state.vlenb() << 3 >> (3 + vtype.vsew() - vtype.vlmul())),
            false => (Vtype::ILLEGAL, 0),
        };
    }

    fn has_altfmt(&self, vtype: Vtype) -> bool {
        let has = |extension| self.state.engine.has(extension);
        match vtype.size() {
            1 => has(Zvti8i32mm) || has(Zvtofp8fmm),
            2 => has(Zvtbf16fmm) || has(Zvti16i32mm),
            _ => false,
        }
    }

    pub fn msetmtypei(&mut self) {
        let code = SEW_ALTFMT.extract(self.word) as u32;
        self.msetmtype(self.rs1() as u32, (code & 3) << 3 | (code >> 2) << 8);
    }

    pub fn msetmtype(&mut self, mtype: u32, vtype: u32) {
        let (wanted, vtype) = (Mtype::from_bits(mtype), Vtype(vtype));
        self.state.vl = 0;
        if wanted.mtwiden == 0 {
            return self.set_vtype(vtype);
        }
        // Coral refuses reserved bits of mtype, and replaces vlmul before it checks the type.
        let well_formed =
            if self.as_coral() { wanted.bits() == mtype } else { vtype.is_supported() };
        if !well_formed || vtype.size() * wanted.twiden() > ELEN_BYTES {
            return self.set_vtype(Vtype::ILLEGAL);
        }
        let registers_in_edge =
            (self.state.tiles.edge() * vtype.size()).div_ceil(self.state.vlenb());
        let lmul = registers_in_edge.min(8 / vtype.kmax()).min(8 / wanted.twiden());
        self.set_vtype(Vtype(vtype.0 & !Vtype::VLMUL | lmul.ilog2() | Vtype::VTA | Vtype::VMA));
        if self.state.vtype != Vtype::ILLEGAL {
            let (tm, tk) = (wanted.tm.min(self.longest_edge()), wanted.tk.min(vtype.kmax()));
            self.state.mtype = Mtype { tm, tk, ..wanted };
        }
    }

    pub fn msettn(&mut self) {
        self.set_vl(match self.state.mtype.mtwiden {
            0 if self.as_coral() => self.requested_length().min(self.state.vlmax),
            0 => (self.x1 as usize).min(self.state.vlmax),
            _ => (self.x1 as usize).min(self.longest_edge()),
        });
    }

    pub fn msettm(&mut self) -> Result {
        require(self.state.mtype.mtwiden != 0)?;
        self.state.mtype.tm = (self.x1 as usize).min(self.longest_edge());
        self.result = self.state.mtype.tm as u32;
        Ok(())
    }

    pub fn msettk(&mut self) -> Result {
        require(self.state.mtype.mtwiden != 0)?;
        self.state.mtype.tk = (self.x1 as usize).min(self.state.vtype.kmax());
        self.result = self.state.mtype.tk as u32;
        Ok(())
    }

    /// The most that tm and tn can be.
    fn longest_edge(&self) -> usize {
        self.state.vlmax.min(self.state.tiles.edge())
    }
}
