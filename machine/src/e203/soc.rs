//! The devices of the Hummingbird SoC: the timer, the interrupt controller and the peripherals.

use std::collections::HashMap;

use super::uart::Uart;
use crate::hart::{Counter, EXTERNAL, SOFTWARE, TIMER, half, with_half};
use crate::platform::Wake;

const MSIP: u32 = 0x0200_0000;
const MTIMECMP: u32 = 0x0200_4000;
const MTIMECMPH: u32 = MTIMECMP + 4;
const MTIME: u32 = 0x0200_bff8;
const MTIMEH: u32 = MTIME + 4;
const RTC_HZ: u128 = 32_768;

const PLIC_PRIORITIES: u32 = 0x0c00_0000;
const PLIC_PENDING: u32 = 0x0c00_1000;
const PLIC_ENABLE: u32 = 0x0c00_2000;
const PLIC_THRESHOLD: u32 = 0x0c20_0000;
const PLIC_CLAIM: u32 = 0x0c20_0004;

const UART0: u32 = 0x1001_3000;
const UART0_END: u32 = UART0 + 0xfff;
/// UART0's number at the PLIC. No other device raises an interrupt here.
const UART0_SOURCE: u32 = 3;

/// Whether a register at `address` answers: the CLINT's, the PLIC's or a peripheral's.
pub(super) fn is_device(address: u32) -> bool {
    matches!(address, 0x0200_0000..0x0201_0000 | 0x0c00_0000..0x0d00_0000 | 0x1000_0000..0x1004_3000)
}

pub(super) struct Soc {
    pub uart: Uart,
    /// How often the firmware has read `mtime`.
    pub clock_reads: u64,
    clock_hz: u128,
    mtime: Counter,
    mtimecmp: u64,
    /// The cycle from which `mtime` has reached `mtimecmp`.
    timer_due: Wake,
    msip: bool,
    /// Whether the PLIC would pass on UART0's interrupt.
    uart_routed: bool,
    uart_claimed: bool,
    /// Every other register reads back what was written, which is all that start-up code needs.
    plain: HashMap<u32, u32>,
}

impl Soc {
    pub fn new(clock_hz: u64) -> Self {
        Self {
            uart: Uart::default(),
            clock_reads: 0,
            clock_hz: clock_hz.max(1).into(),
            mtime: Counter::default(),
            mtimecmp: u64::MAX,
            timer_due: Wake::Never,
            msip: false,
            uart_routed: false,
            uart_claimed: false,
            plain: HashMap::new(),
        }
    }

    /// Reads a device; the byte at `address` comes lowest.
    pub fn read(&mut self, address: u32, cycle: u64) -> u32 {
        self.clock_reads += u64::from(address & !7 == MTIME);
        let word = match address & !3 {
            register @ UART0..=UART0_END => self.uart.read(register - UART0).into(),
            PLIC_PENDING => u32::from(self.uart_pending()) << UART0_SOURCE,
            PLIC_CLAIM if self.uart_routed && self.uart_pending() => {
                self.uart_claimed = true;
                UART0_SOURCE
            }
            register => self.stored(register, cycle),
        };
        word >> (8 * (address % 4))
    }

    /// Writes the low `len` bytes of `value` to a device.
    pub fn write(&mut self, address: u32, len: usize, value: u32, cycle: u64) {
        let (register, shift) = (address & !3, 8 * (address % 4));
        let lanes = u32::MAX >> (32 - 8 * len) << shift;
        let word = self.stored(register, cycle) & !lanes | value << shift;
        match register {
            UART0..=UART0_END => self.uart.write(register - UART0, word as u8),
            MSIP => self.msip = word & 1 == 1,
            MTIME | MTIMEH => self.mtime.set_half(self.ticks(cycle), register == MTIMEH, word),
            MTIMECMP | MTIMECMPH => {
                self.mtimecmp = with_half(self.mtimecmp, register == MTIMECMPH, word);
            }
            PLIC_CLAIM => self.uart_claimed &= word != UART0_SOURCE,
            _ => {
                self.plain.insert(register, word);
                let read = |register| self.stored(register, cycle);
                self.uart_routed = read(PLIC_ENABLE) >> UART0_SOURCE & 1 == 1
                    && read(PLIC_PRIORITIES + 4 * UART0_SOURCE) > read(PLIC_THRESHOLD);
            }
        }
        if (MTIMECMP..=MTIMEH).contains(&register) {
            self.schedule_timer(cycle);
        }
    }

    pub fn is_timer_stopped(&self) -> bool {
        self.mtime.is_stopped()
    }

    pub fn stop_timer(&mut self, cycle: u64, stopped: bool) {
        self.mtime.set_stopped(self.ticks(cycle), stopped);
        self.schedule_timer(cycle);
    }

    /// When one of the `enabled` interrupts will be pending, if the firmware changes nothing.
    pub fn next_interrupt(&self, enabled: u32) -> Wake {
        let software = if self.msip { Wake::At(0) } else { Wake::Never };
        let external = match self.uart_routed && !self.uart_claimed {
            true if self.uart_pending() => Wake::At(0),
            true if self.uart.interrupts_on_input() => Wake::OnInput,
            _ => Wake::Never,
        };
        let sources = [(SOFTWARE, software), (TIMER, self.timer_due), (EXTERNAL, external)];
        let wakes = sources.into_iter().filter(|(source, _)| enabled & source != 0);
        wakes.fold(Wake::Never, |first, (_, wake)| first.min(wake))
    }

    /// The value of `mip`.
    pub fn pending(&self, cycle: u64) -> u32 {
        let is_pending = |&source: &u32| self.next_interrupt(source) <= Wake::At(cycle);
        [SOFTWARE, TIMER, EXTERNAL].into_iter().filter(is_pending).sum()
    }

    /// A register whose reading has no side effect.
    fn stored(&self, register: u32, cycle: u64) -> u32 {
        match register {
            MSIP => self.msip.into(),
            MTIME | MTIMEH => self.mtime.half(self.ticks(cycle), register == MTIMEH),
            MTIMECMP | MTIMECMPH => half(self.mtimecmp, register == MTIMECMPH),
            _ => self.plain.get(&register).copied().unwrap_or(0),
        }
    }

    fn uart_pending(&self) -> bool {
        !self.uart_claimed && self.uart.interrupt_id().is_some()
    }

    /// Ticks of the real-time clock up to `cycle`.
    fn ticks(&self, cycle: u64) -> u64 {
        (u128::from(cycle) * RTC_HZ / self.clock_hz) as u64
    }

    fn schedule_timer(&mut self, cycle: u64) {
        let now = self.ticks(cycle);
        self.timer_due = match self.mtimecmp.saturating_sub(self.mtime.value(now)) {
            0 => Wake::At(0),
            _ if self.mtime.is_stopped() => Wake::Never,
            ticks => {
                let due = ((u128::from(now) + u128::from(ticks)) * self.clock_hz).div_ceil(RTC_HZ);
                // Firmware parks the timer by writing all ones, which is millennia away.
                if due < 1 << 61 { Wake::At(due as u64) } else { Wake::Never }
            }
        };
    }
}
