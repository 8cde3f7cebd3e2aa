//! Executes one integer instruction on a platform: its bus, its CSRs and its way of halting.

use mulshift_hardware::isa::Scalar;
use mulshift_hardware::isa::operand::UIMM5;

use crate::fault::{Cause, Exception, Stop};
use crate::hart::Hart;
use crate::memory::Memory;
use crate::platform::Platform;
use crate::scalar::{self, Class, Effect, Operation, Port};

/// How an integer instruction ended, unless it raised an exception.
pub(crate) enum Outcome {
    Retired(Effect),
    Halted(Stop),
}

/// Executes and times the operation at the pc, whose bits are `bits`. Leaves the pc alone.
#[inline(always)]
pub(crate) fn execute<P: Platform>(
    operation: &Operation,
    bits: u32,
    platform: &mut P,
    hart: &mut Hart,
    memory: &mut Memory,
) -> Result<Outcome, Cause> {
    platform.issue(operation, memory)?;
    let overwritten = hart.x[operation.rd];
    let mut bus = Bus { platform, memory, pc: hart.pc };
    let effect = match scalar::execute(operation.op, operation, &mut hart.x, &mut bus)? {
        Some(Effect::Jump { target }) if !P::COMPRESSED && !target.is_multiple_of(4) => {
            hart.x[operation.rd] = overwritten;
            return Err(Exception::InstructionMisaligned(target).into());
        }
        Some(effect) => effect,
        None => match execute_system(operation, bits, bus, hart)? {
            Outcome::Retired(effect) => effect,
            halted => return Ok(halted),
        },
    };
    platform.retire(operation, effect);
    Ok(Outcome::Retired(effect))
}

/// The operations that need more than registers and memory.
#[inline(never)]
fn execute_system<P: Platform>(
    operation: &Operation,
    bits: u32,
    mut bus: Bus<'_, P>,
    hart: &mut Hart,
) -> Result<Outcome, Cause> {
    Ok(Outcome::Retired(match (operation.op, operation.class()) {
        (Scalar::Ebreak | Scalar::Mpause, _) => {
            return bus.platform.halt(operation.op, hart).map(Outcome::Halted);
        }
        (Scalar::Ecall, _) => return Err(Exception::EnvironmentCall.into()),
        (Scalar::Mret, _) => Effect::Jump { target: hart.leave_trap() },
        (op, Class::System) => {
            // Fences have nothing to do: accesses are in order, and stale code is dropped at once.
            hart.asleep = op == Scalar::Wfi;
            Effect::None
        }
        (_, Class::Csr) => {
            access_csr(operation, bits, bus.platform, hart)
                .ok_or(Exception::IllegalInstruction(bits))?;
            Effect::None
        }
        (_, class) => {
            let address = hart.x[operation.rs1];
            if class != Class::Load && !address.is_multiple_of(4) {
                return Err(Exception::StoreMisaligned(address).into());
            }
            match scalar::execute_atomic(operation, &mut hart.x, &mut hart.reservation, &mut bus) {
                Err(Cause::Trap(Exception::LoadAccess(_))) if class == Class::Amo => {
                    return Err(Exception::StoreAccess(address).into());
                }
                result => result?,
            }
        }
    }))
}

fn access_csr(
    operation: &Operation,
    bits: u32,
    platform: &mut impl Platform,
    hart: &mut Hart,
) -> Option<()> {
    use Scalar::*;
    let (number, field) = (operation.imm as u16, UIMM5.extract(bits) as u32);
    let immediate = matches!(operation.op, Csrrwi | Csrrsi | Csrrci);
    let operand = if immediate { field } else { hart.x[operation.rs1] };
    let old = platform.read_csr(number, hart)?;
    match operation.op {
        Csrrw | Csrrwi => platform.write_csr(number, operand, hart)?,
        _ if field == 0 => {}
        Csrrs | Csrrsi => platform.write_csr(number, old | operand, hart)?,
        _ => platform.write_csr(number, old & !operand, hart)?,
    }
    hart.x[operation.rd] = old;
    Some(())
}

/// The whole address space, as the instruction at `pc` sees it.
struct Bus<'a, P> {
    platform: &'a mut P,
    memory: &'a mut Memory,
    pc: u32,
}

impl<P: Platform> Port for Bus<'_, P> {
    type Error = Cause;

    #[inline]
    fn load<const N: usize>(&mut self, address: u32) -> Result<[u8; N], Cause> {
        if P::ALIGNED_ACCESSES && !address.is_multiple_of(N as u32) {
            return Err(Exception::LoadMisaligned(address).into());
        }
        let mut bytes = [0; N];
        match self.memory.read(address, N) {
            Ok(stored) => bytes.copy_from_slice(stored),
            Err(refusal) => {
                let word = self.platform.access_device(refusal, None, self.pc)?;
                bytes.copy_from_slice(&word.to_le_bytes()[..N]);
            }
        }
        Ok(bytes)
    }

    #[inline]
    fn store<const N: usize>(&mut self, address: u32, bytes: [u8; N]) -> Result<(), Cause> {
        if P::ALIGNED_ACCESSES && !address.is_multiple_of(N as u32) {
            return Err(Exception::StoreMisaligned(address).into());
        }
        match self.memory.write(address, N) {
            Ok(stored) => stored.copy_from_slice(&bytes),
            Err(refusal) => {
                let mut word = [0; 4];
                word[..N].copy_from_slice(&bytes);
                self.platform.access_device(refusal, Some(u32::from_le_bytes(word)), self.pc)?;
            }
        }
        Ok(())
    }
}
