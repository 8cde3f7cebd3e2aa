//! The rules of the NICE port that a coprocessor must keep, checked cycle by cycle.

use super::pins::{BusCommand, Inputs, Outputs};

pub const NEVER_ACCEPTED: &str = "nice_req_ready stayed low, so the instruction was never accepted";
pub const NEVER_ANSWERED: &str = "nice_rsp_valid never rose, but every instruction needs a \
    response, even one without a result or with an unknown funct7";
pub const NEVER_RELEASED: &str =
    "nice_mem_holdup or nice_icb_cmd_valid stayed high, so the core can never use memory again";
pub const SECOND_REQUEST: &str = "nice_req_ready was high while an instruction was unanswered; \
    accept the next no sooner than in the cycle of that response";

/// What the rules need to remember of earlier cycles.
#[derive(Default)]
pub struct Rules {
    started: bool,
    /// A response that was offered and not taken.
    held_response: Option<u32>,
    /// Whether that was in the cycle of an acceptance.
    early_response: bool,
    held_command: Option<BusCommand>,
    /// Whether a load or store of the core could have entered behind the unanswered instruction.
    exposed: bool,
}

impl Rules {
    /// Checks one cycle, and names the rule that it breaks.
    pub fn check(
        &mut self,
        inputs: &Inputs,
        outputs: &Outputs,
        unanswered: bool,
        command_taken: bool,
    ) -> Result<(), &'static str> {
        let accepted = inputs.req_valid && outputs.req_ready;
        self.started |= accepted;
        let working = unanswered && outputs.response.is_none();

        if self.early_response && outputs.response.is_none() {
            return Err("nice_rsp_valid was a pulse in the cycle of acceptance, which the core \
                misses; the earliest response is in the cycle after");
        }
        if self.held_response.is_some_and(|held| outputs.response != Some(held)) {
            return Err("nice_rsp_valid fell, or nice_rsp_rdat changed, before nice_rsp_ready");
        }
        if self.held_command.is_some_and(|held| outputs.bus_command != Some(held)) {
            return Err("a memory command was withdrawn or changed before nice_icb_cmd_ready");
        }
        if let Some(command) = outputs.bus_command {
            if !self.started {
                return Err("nice_icb_cmd_valid rose before any instruction was accepted");
            }
            if working && self.exposed {
                return Err("nice_mem_holdup was low before a memory access that the response \
                    waits for, so a load or store behind the instruction would deadlock the core");
            }
            if command.size == 3 && command.write.is_some() {
                return Err("nice_icb_cmd_size was 3 in a write, which stores nothing");
            }
        }

        self.early_response = accepted && !unanswered && outputs.response.is_some();
        self.held_response = outputs.response.filter(|_| unanswered && !inputs.rsp_ready);
        self.held_command = outputs.bus_command.filter(|_| !command_taken);
        self.exposed = working && (self.exposed || !outputs.blocks_memory());
        Ok(())
    }
}
