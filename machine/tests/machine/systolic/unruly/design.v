// A coprocessor that is not mulshift's. funct7 picks a rule of the port to break.
`include "include/codes.vh"

module e203_subsys_nice_core (
    input  wire        nice_clk, nice_rst_n,
    output wire        nice_active, nice_mem_holdup,
    input  wire        nice_req_valid,
    output wire        nice_req_ready,
    input  wire [31:0] nice_req_inst, nice_req_rs1, nice_req_rs2,
    output wire        nice_rsp_valid,
    input  wire        nice_rsp_ready,
    output reg  [31:0] nice_rsp_rdat,
    output wire        nice_rsp_err,
    output wire        nice_icb_cmd_valid,
    input  wire        nice_icb_cmd_ready,
    output reg  [31:0] nice_icb_cmd_addr,
    output wire        nice_icb_cmd_read,
    output wire [31:0] nice_icb_cmd_wdata,
    output wire [ 1:0] nice_icb_cmd_size,
    input  wire        nice_icb_rsp_valid,
    output wire        nice_icb_rsp_ready,
    input  wire [31:0] nice_icb_rsp_rdata,
    input  wire        nice_icb_rsp_err
);
  // A well-behaved instruction waits, reads the word at rs1, is slow to take it, and returns it.
  localparam [2:0] IDLE = 0, WAIT = 1, ASK = 2, DAWDLE = 3, TAKE = 4, ANSWER = 5;
  reg [2:0] state;
  reg [6:0] code;
  wire [6:0] offered = nice_req_inst[31:25];
  wire accepted = nice_req_valid && nice_req_ready;
  wire unused = &{nice_req_inst[24:0], nice_req_rs2, nice_icb_rsp_err};

  assign nice_active = state != IDLE;
  assign nice_mem_holdup = code == `HOG || (nice_active && code != `EXPOSE);
  assign nice_req_ready = code == `EAGER || (state == IDLE && offered != `REFUSE);
  assign nice_rsp_valid = (state == ANSWER && code != `SILENT) || (accepted && offered == `EARLY);
  assign nice_rsp_err = 1'b0;
  assign nice_icb_cmd_valid = state == ASK;
  assign nice_icb_cmd_read = code != `WIDE && code != `POKE;
  assign nice_icb_cmd_wdata = 32'h4433_2211;
  assign nice_icb_cmd_size = code == `WIDE ? 2'd3 : code == `POKE ? 2'd0 : 2'd2;
  assign nice_icb_rsp_ready = state == TAKE;

  always @(posedge nice_clk or negedge nice_rst_n)
    if (!nice_rst_n) {state, code} <= 10'd0;
    else
      case (state)
        IDLE: if (accepted) {state, code, nice_icb_cmd_addr} <= {WAIT, offered, nice_req_rs1};
        ASK: if (nice_icb_cmd_ready) state <= DAWDLE; else if (code == `FICKLE) state <= ANSWER;
        TAKE: if (nice_icb_rsp_valid) {state, nice_rsp_rdat} <= {ANSWER, nice_icb_rsp_rdata};
        ANSWER: if (nice_rsp_ready || code == `IMPATIENT) state <= IDLE;
        default: if (code == `QUIT) $finish; else state <= state + 3'd1;
      endcase
endmodule
