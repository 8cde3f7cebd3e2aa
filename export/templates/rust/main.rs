// {{ banner }}

//! The smallest firmware around the network: one pass, from the entry to a halt.
//!
//! A debugger, or `mulshift verify --elf`, writes up to a batch of samples at `{{ name }}_{{ "values" if table else "raw" }}`
//! and their number at `{{ name }}_count`, runs it, and reads `{{ name }}_classes`.
//!
//! Build it with `rustup target add {{ rust_target }}` and `cargo build --release`.

#![no_std]
#![no_main]

use core::arch::{asm, global_asm};
use core::ptr::{addr_of, addr_of_mut};

use network::{Raw, Workspace, BATCH, INPUTS};

global_asm!(include_str!("start.s"), options(raw));

const SAMPLES: usize = {{ frame_samples }};
const _: () = assert!(SAMPLES <= BATCH);

#[repr(C, align(4))]
struct Samples([[Raw; INPUTS]; SAMPLES]);

// These are in .data, so start-up code neither clears what the host wrote nor spends time on them.
#[unsafe(export_name = "{{ name }}_{{ "values" if table else "raw" }}")]
#[unsafe(link_section = ".data.host")]
static mut RAW: Samples = Samples([[{{ "0.0" if table else "0" }}; INPUTS]; SAMPLES]);

#[unsafe(export_name = "{{ name }}_workspace")]
#[unsafe(link_section = ".data.host")]
static mut WORKSPACE: Workspace = Workspace::new();

#[unsafe(export_name = "{{ name }}_classes")]
#[unsafe(link_section = ".data.host")]
static mut CLASSES: [u16; SAMPLES] = [0; SAMPLES];

#[unsafe(export_name = "{{ name }}_count")]
#[unsafe(link_section = ".data.host")]
static mut COUNT: usize = SAMPLES;

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    // The compiler must assume that something else reads and writes these, as the host does.
    let statics = (addr_of!(RAW), addr_of!(COUNT), addr_of_mut!(WORKSPACE), addr_of_mut!(CLASSES));
    let (raw, count, workspace, classes) = core::hint::black_box(statics);
    // SAFETY: there is one thread and no interrupt, and these are the only references.
    let (raw, count, workspace, classes) = unsafe { (&(*raw).0, *count, &mut *workspace, &mut *classes) };
    if count > SAMPLES {
        return 1;
    }
    workspace.classify(&raw[..count], &mut classes[..count]);
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        // SAFETY: it only stops the core.
        unsafe { asm!("ebreak", in("a0") 1) }
    }
}
