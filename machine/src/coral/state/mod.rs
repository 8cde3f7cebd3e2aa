//! What Coral's floating-point, vector and matrix units hold.

mod registers;
mod tiles;
mod types;

use mulshift_hardware::Zvt;
pub use registers::{
    Element, Group, MAX_GROUP_BYTES, Registers, SCRATCH, SPLAT, WINDOW, copy_element,
};
pub use tiles::{Slice, Tiles};
pub use types::{ELEN_BYTES, Mtype, Vtype};

/// The values of the FS, VS and MS fields of `mstatus`.
pub mod context {
    pub const OFF: u32 = 0;
    pub const INITIAL: u32 = 1;
    pub const DIRTY: u32 = 3;
}

/// The units' registers, and the description that they were built from.
pub struct State {
    pub engine: Zvt,
    pub f: [u32; 32],
    pub fflags: u32,
    pub frm: u32,
    pub v: Registers,
    pub vtype: Vtype,
    /// VLMAX under `vtype`; 0 under `vill`.
    pub vlmax: usize,
    pub vl: usize,
    pub vstart: usize,
    pub vxrm: u32,
    pub vxsat: bool,
    pub mtype: Mtype,
    pub tiles: Tiles,
    pub fs: u32,
    pub vs: u32,
    pub ms: u32,
    /// One number for all that decides whether an instruction is legal, and what it works on.
    pub setting: u64,
    /// Working space for one instruction, kept to spare an allocation.
    pub worklist: Vec<u32>,
}

impl State {
    /// The state at reset.
    pub fn new(engine: &Zvt) -> Self {
        let mut state = Self {
            engine: engine.clone(),
            f: [0; 32],
            fflags: 0,
            frm: 0,
            v: Registers([0; _]),
            vtype: Vtype::ILLEGAL,
            vlmax: 0,
            vl: 0,
            vstart: 0,
            vxrm: 0,
            vxsat: false,
            mtype: Mtype::default(),
            tiles: Tiles::new(engine.te),
            fs: context::INITIAL,
            vs: context::INITIAL,
            ms: context::INITIAL,
            setting: 0,
            worklist: Vec::new(),
        };
        state.update_setting();
        state
    }

    /// Brings `setting` up to date with the CSRs.
    #[inline]
    pub fn update_setting(&mut self) {
        let modes = self.frm | self.vs << 3 | self.ms << 5 | u32::from(self.vstart != 0) << 7;
        // Rotated, vill lies next to the nine bits of a legal vtype.
        let vector = self.vtype.0.rotate_left(1) | (self.vl as u32) << 10 | modes << 21;
        self.setting = u64::from(self.mtype.bits()) << 32 | u64::from(vector);
    }

    /// Accrues floating-point flags.
    #[inline]
    pub fn raise(&mut self, flags: u32) {
        if flags != 0 {
            self.fflags |= flags;
            self.fs = context::DIRTY;
        }
    }

    /// Bytes in a vector register.
    #[inline]
    pub fn vlenb(&self) -> usize {
        self.engine.vlen / 8
    }
}
