//! The architectural state that both cores share: registers, the pc and the trap CSRs.

use std::ops::{Index, IndexMut};

use crate::fault::Exception;

/// CSR numbers that both cores have.
pub(crate) mod csr {
    pub const MSTATUS: u16 = 0x300;
    pub const MISA: u16 = 0x301;
    pub const MIE: u16 = 0x304;
    pub const MTVEC: u16 = 0x305;
    pub const MSCRATCH: u16 = 0x340;
    pub const MEPC: u16 = 0x341;
    pub const MCAUSE: u16 = 0x342;
    pub const MTVAL: u16 = 0x343;
    pub const MIP: u16 = 0x344;
    pub const MCYCLE: u16 = 0xb00;
    pub const MINSTRET: u16 = 0xb02;
    pub const MCYCLEH: u16 = 0xb80;
    pub const MINSTRETH: u16 = 0xb82;
    pub const MVENDORID: u16 = 0xf11;
}

/// The software, timer and external interrupts, as bits of `mie` and `mip`.
pub(crate) const SOFTWARE: u32 = 1 << 3;
pub(crate) const TIMER: u32 = 1 << 7;
pub(crate) const EXTERNAL: u32 = 1 << 11;

/// The integer registers. There is a slot for every `u8`, so indexing needs no bounds check.
///
/// An instruction may write slot 0: the core clears it again before the next one.
#[derive(Hash)]
pub(crate) struct Registers([u32; 256]);

impl Default for Registers {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Index<u8> for Registers {
    type Output = u32;

    #[inline(always)]
    fn index(&self, register: u8) -> &u32 {
        &self.0[usize::from(register)]
    }
}

impl IndexMut<u8> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, register: u8) -> &mut u32 {
        &mut self.0[usize::from(register)]
    }
}

/// One hardware thread in machine mode.
#[derive(Default)]
pub(crate) struct Hart {
    pub x: Registers,
    /// The address of the instruction that is executing, or else of the next one.
    pub pc: u32,
    /// Instructions executed before the present one, those that trapped included.
    pub instructions: u64,
    /// The address that `lr.w` reserved.
    pub reservation: Option<u32>,
    /// Whether `wfi` is waiting.
    pub asleep: bool,
    /// The first exception since the last `mret`, to blame if its handler gives up.
    pub open_trap: Option<(u32, Exception)>,
    /// `mstatus.MIE` and `mstatus.MPIE`.
    interrupts_on: bool,
    interrupts_were_on: bool,
    pub mie: u32,
    /// `None` until the firmware installs a handler. It reads as zero, which on Coral is code.
    pub mtvec: Option<u32>,
    mscratch: u32,
    pub mepc: u32,
    pub mcause: u32,
    pub mtval: u32,
}

impl Hart {
    /// Reads a trap CSR. `mstatus` has MIE, MPIE and MPP; a platform adds its own fields.
    pub fn read_csr(&self, number: u16) -> Option<u32> {
        Some(match number {
            csr::MSTATUS => {
                3 << 11
                    | u32::from(self.interrupts_were_on) << 7
                    | u32::from(self.interrupts_on) << 3
            }
            csr::MIE => self.mie,
            csr::MTVEC => self.mtvec.unwrap_or(0),
            csr::MSCRATCH => self.mscratch,
            csr::MEPC => self.mepc,
            csr::MCAUSE => self.mcause,
            csr::MTVAL => self.mtval,
            _ => return None,
        })
    }

    /// Writes a trap CSR, or returns `None` for any other.
    pub fn write_csr(&mut self, number: u16, value: u32) -> Option<()> {
        match number {
            csr::MSTATUS => {
                self.interrupts_on = value & 1 << 3 != 0;
                self.interrupts_were_on = value & 1 << 7 != 0;
            }
            csr::MIE => self.mie = value & (SOFTWARE | TIMER | EXTERNAL),
            csr::MTVEC => self.mtvec = Some(value),
            csr::MSCRATCH => self.mscratch = value,
            csr::MEPC => self.mepc = value & !1,
            csr::MCAUSE => self.mcause = value,
            csr::MTVAL => self.mtval = value,
            _ => return None,
        }
        Some(())
    }

    /// The interrupts that would be taken now if they were pending.
    #[inline]
    pub fn unmasked_interrupts(&self) -> u32 {
        if self.interrupts_on { self.mie } else { 0 }
    }

    /// Saves the pc and the cause, masks interrupts and jumps to `handler`.
    pub fn enter_trap(&mut self, handler: u32, cause: u32, value: u32) {
        (self.mepc, self.mcause, self.mtval) = (self.pc, cause, value);
        self.interrupts_were_on = std::mem::take(&mut self.interrupts_on);
        self.pc = handler;
    }

    /// The CSR side of `mret`. Returns where to resume.
    pub fn leave_trap(&mut self) -> u32 {
        self.interrupts_on = std::mem::replace(&mut self.interrupts_were_on, true);
        self.open_trap = None;
        self.mepc
    }
}

/// A writable 64-bit counter that follows a count which the simulator keeps anyway.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counter {
    /// The value while stopped, and its distance from the count while running.
    offset: u64,
    stopped: bool,
}

impl Counter {
    /// A counter that reads `value` when the count is zero.
    pub fn starting_at(value: u64) -> Self {
        Self { offset: value, stopped: false }
    }

    pub fn value(self, count: u64) -> u64 {
        self.offset.wrapping_add(if self.stopped { 0 } else { count })
    }

    pub fn half(self, count: u64, high: bool) -> u32 {
        half(self.value(count), high)
    }

    /// Makes one half read as `value` when the count is `count`.
    pub fn set_half(&mut self, count: u64, high: bool, value: u32) {
        self.set(count, with_half(self.value(count), high, value));
    }

    pub fn is_stopped(self) -> bool {
        self.stopped
    }

    pub fn set_stopped(&mut self, count: u64, stopped: bool) {
        let value = self.value(count);
        self.stopped = stopped;
        self.set(count, value);
    }

    fn set(&mut self, count: u64, value: u64) {
        self.offset = value.wrapping_sub(if self.stopped { 0 } else { count });
    }
}

/// The high or low word of a 64-bit register.
pub(crate) fn half(register: u64, high: bool) -> u32 {
    (register >> (32 * u32::from(high))) as u32
}

/// A 64-bit register with its high or low word replaced.
pub(crate) fn with_half(register: u64, high: bool, value: u32) -> u64 {
    register ^ u64::from(half(register, high) ^ value) << (32 * u32::from(high))
}
