//! UART0: a 16550 whose line is infinitely fast.

use std::collections::VecDeque;

const DATA: u32 = 0x00;
const IER: u32 = 0x04;
const IIR: u32 = 0x08;
const LCR: u32 = 0x0c;
const LSR: u32 = 0x14;

const IER_RECEIVED: u8 = 1;
const IER_TRANSMITTER_EMPTY: u8 = 2;
const LCR_DIVISOR_LATCH: u8 = 0x80;
const LSR_TRANSMITTER_IDLE: u8 = 0x60;

/// Firmware that reads the status this often without sending or receiving is waiting for input.
const PATIENT_POLLS: u32 = 1000;

#[derive(Default)]
pub(crate) struct Uart {
    input: VecDeque<u8>,
    output: Vec<u8>,
    divisor: [u8; 2],
    ier: u8,
    lcr: u8,
    fruitless_polls: u32,
    /// Whether the host has said that it will send no more.
    pub closed: bool,
}

impl Uart {
    pub fn send(&mut self, bytes: &[u8]) {
        self.input.extend(bytes);
    }

    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    pub(super) fn read(&mut self, offset: u32) -> u8 {
        match offset {
            DATA | IER if self.lcr & LCR_DIVISOR_LATCH != 0 => self.divisor[offset as usize / 4],
            DATA => self.input.pop_front().unwrap_or(0),
            IER => self.ier,
            IIR => 0xc0 | self.interrupt_id().unwrap_or(1),
            LCR => self.lcr,
            LSR => {
                let received = !self.input.is_empty();
                self.fruitless_polls = if received { 0 } else { self.fruitless_polls + 1 };
                LSR_TRANSMITTER_IDLE | u8::from(received)
            }
            _ => 0,
        }
    }

    /// Writing FCR clears nothing: queued input is still on the line, not in the FIFO.
    pub(super) fn write(&mut self, offset: u32, value: u8) {
        self.fruitless_polls = 0;
        match offset {
            DATA | IER if self.lcr & LCR_DIVISOR_LATCH != 0 => {
                self.divisor[offset as usize / 4] = value;
            }
            DATA => self.output.push(value),
            IER => self.ier = value,
            LCR => self.lcr = value,
            _ => {}
        }
    }

    /// Whether the firmware has been polling in vain since this last said so.
    #[inline]
    pub(super) fn take_starved(&mut self) -> bool {
        let starved = self.fruitless_polls >= PATIENT_POLLS;
        if starved {
            self.fruitless_polls = 0;
        }
        starved
    }

    pub(super) fn interrupts_on_input(&self) -> bool {
        self.ier & IER_RECEIVED != 0
    }

    /// The low bits of IIR while it raises its interrupt.
    pub(super) fn interrupt_id(&self) -> Option<u8> {
        if self.interrupts_on_input() && !self.input.is_empty() {
            Some(4)
        } else {
            (self.ier & IER_TRANSMITTER_EMPTY != 0).then_some(2)
        }
    }
}
