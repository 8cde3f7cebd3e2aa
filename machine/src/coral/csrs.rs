//! The CSRs of the floating-point, vector and matrix units, and their fields of `mstatus`.

use super::state::{State, context};

const FFLAGS: u16 = 0x001;
const FRM: u16 = 0x002;
const FCSR: u16 = 0x003;
const VSTART: u16 = 0x008;
const VXSAT: u16 = 0x009;
const VXRM: u16 = 0x00a;
const VL: u16 = 0xc20;
const VTYPE: u16 = 0xc21;
const VLENB: u16 = 0xc22;
const MTYPE: u16 = 0xc23;

// The lowest bit of each field in `mstatus`.
const VS: u32 = 9;
const FS: u32 = 13;
const MS: u32 = 29;
const SD: u32 = 31;

impl State {
    /// Coral has no `vcsr`.
    pub fn read_csr(&self, number: u16) -> Option<u32> {
        Some(match number {
            FFLAGS => self.fflags,
            FRM => self.frm,
            FCSR => self.frm << 5 | self.fflags,
            VSTART => self.vstart as u32,
            VXSAT => self.vxsat.into(),
            VXRM => self.vxrm,
            VL => self.vl as u32,
            VTYPE => self.vtype.0,
            VLENB => self.vlenb() as u32,
            MTYPE => self.mtype.bits(),
            _ => return None,
        })
    }

    pub fn write_csr(&mut self, number: u16, value: u32) -> Option<()> {
        match number {
            FFLAGS => self.fflags = value & 31,
            FRM => self.frm = value & 7,
            FCSR => (self.fflags, self.frm) = (value & 31, value >> 5 & 7),
            VSTART => self.vstart = value as usize % self.engine.vlen,
            VXSAT => self.vxsat = value & 1 == 1,
            VXRM => self.vxrm = value & 3,
            _ => return None,
        }
        *if number <= FCSR { &mut self.fs } else { &mut self.vs } = context::DIRTY;
        self.update_setting();
        Some(())
    }

    /// The units' fields of `mstatus`.
    pub fn status(&self) -> u32 {
        let dirty = [self.fs, self.vs, self.ms].contains(&context::DIRTY);
        self.vs << VS | self.fs << FS | self.ms << MS | u32::from(dirty) << SD
    }

    /// Only the matrix engine can be turned off: Coral stores Dirty for the others.
    pub fn set_status(&mut self, mstatus: u32) {
        let kept_on = |at: u32| match mstatus >> at & 3 {
            context::OFF => context::DIRTY,
            field => field,
        };
        (self.fs, self.vs, self.ms) = (kept_on(FS), kept_on(VS), mstatus >> MS & 3);
        self.update_setting();
    }
}
