// {{ banner }}

//! Safe calls into the kernel's assembly.

use crate::{Weights, Workspace, BATCH, {{ "INPUTS, " if image or packs }}WEIGHTS};

#[cfg(not(target_arch = "riscv32"))]
compile_error!("this export is RISC-V code: build with --target {{ rust_target }}");

#[cfg(target_arch = "riscv32")]
core::arch::global_asm!(include_str!("kernel.s"), options(raw));

extern "C" {
    #[link_name = "{{ name }}_kernel"]
    fn kernel(weights: &Weights, workspace: &mut Workspace, count: usize);
{% if image %}
    #[link_name = "{{ name }}_kernel_convert"]
    fn kernel_convert(weights: &Weights, workspace: &mut Workspace, count: usize, raw: *const u32);
{% endif %}
{% if packs %}
    #[link_name = "{{ name }}_kernel_pack"]
    fn kernel_pack(weights: &Weights, workspace: &mut Workspace, count: usize, inputs: *const [i8; INPUTS]);
{% endif %}
    #[link_name = "{{ name }}_kernel_argmax"]
    fn kernel_argmax(weights: &Weights, workspace: &mut Workspace, count: usize, classes: *mut u16);
}

fn checked(count: usize) -> usize {
    assert!((1..=BATCH).contains(&count));
    count
}
{% if image %}

pub fn convert(workspace: &mut Workspace, raw: &[[u8; INPUTS]]) {
    let words = raw.as_ptr().cast::<u32>();
    assert!(words.is_aligned());
    // SAFETY: it reads `count` aligned samples and writes only the workspace.
    unsafe { kernel_convert(&WEIGHTS, workspace, checked(raw.len()), words) }
}
{% endif %}
{% if packs %}

pub fn pack(workspace: &mut Workspace, inputs: &[[i8; INPUTS]]) {
    // SAFETY: it reads `count` samples and writes only the workspace.
    unsafe { kernel_pack(&WEIGHTS, workspace, checked(inputs.len()), inputs.as_ptr()) }
}
{% endif %}

pub fn infer(workspace: &mut Workspace, count: usize) {
    // SAFETY: for up to a batch, it writes only the workspace, and has finished when it returns.
    unsafe { kernel(&WEIGHTS, workspace, checked(count)) }
}

pub fn pick(workspace: &mut Workspace, classes: &mut [u16]) {
    // SAFETY: it writes `count` classes.
    unsafe { kernel_argmax(&WEIGHTS, workspace, checked(classes.len()), classes.as_mut_ptr()) }
}
