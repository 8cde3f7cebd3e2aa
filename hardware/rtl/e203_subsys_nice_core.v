// The systolic coprocessor, under the name and ports that the Hummingbird E203 instantiates.
//
//   NICE requests -> port -> controller <-> NICE memory channel
//                                |
//          input buffer -> array -> accumulators -> output stage
//
// The core passes no parameters, so the defaults below are the configuration.
module e203_subsys_nice_core #(
    parameter ROWS = 32,  // inputs in a tile; a multiple of 4
    parameter COLUMNS = 32,  // outputs in a tile; a multiple of 4
    parameter BATCH = 32,  // samples in a pass
    parameter QUEUE_DEPTH = 0,  // 0 answers each instruction when its work is done
    parameter SATURATE = 0,  // whether accumulators saturate instead of wrapping
    parameter MULTIPLIER_BITS = 16,
    parameter SIGNED_MULTIPLIER = 0,
    parameter ROUNDING = 0,  // half-up, floor, toward-zero, half-away, half-even
    parameter OPCODE = 7'h7b,
    parameter SPARAM = 7'd1,
    parameter LYBUF = 7'd2,
    parameter LWBUF = 7'd3,
    parameter MATMUL = 7'd4,
    parameter SYBUF = 7'd5,
    parameter SWAIT = 7'd6,
    // How many processing elements leave their multiply to a DSP slice. The others spell it out in
    // logic, which gives the same values in the same cycles but is slow to simulate.
`ifdef SYNTHESIS
    parameter DSP_SLICES = 224
`else
    parameter DSP_SLICES = ROWS * COLUMNS
`endif
) (
    input  wire        nice_clk,
    input  wire        nice_rst_n,
    output wire        nice_active,
    output wire        nice_mem_holdup,

    input  wire        nice_req_valid,
    output wire        nice_req_ready,
    input  wire [31:0] nice_req_inst,
    input  wire [31:0] nice_req_rs1,
    input  wire [31:0] nice_req_rs2,

    output wire        nice_rsp_valid,
    input  wire        nice_rsp_ready,
    output wire [31:0] nice_rsp_rdat,
    output wire        nice_rsp_err,

    output wire        nice_icb_cmd_valid,
    input  wire        nice_icb_cmd_ready,
    output wire [31:0] nice_icb_cmd_addr,
    output wire        nice_icb_cmd_read,
    output wire [31:0] nice_icb_cmd_wdata,
    output wire [ 1:0] nice_icb_cmd_size,

    input  wire        nice_icb_rsp_valid,
    output wire        nice_icb_rsp_ready,
    input  wire [31:0] nice_icb_rsp_rdata,
    input  wire        nice_icb_rsp_err
);
  localparam QUEUED = QUEUE_DEPTH != 0;
  localparam SUM_BITS = 15 + $clog2(ROWS + 1);

  wire clk = nice_clk;
  wire rst_n = nice_rst_n;

  // No instruction has a result, every access is a word, and read data always has a place to go.
  assign nice_rsp_rdat = 32'd0;
  assign nice_icb_cmd_size = 2'd2;
  assign nice_icb_rsp_ready = 1'b1;

  wire command_valid, command_ready;
  wire [6:0] command_funct7;
  wire [31:0] command_rs1, command_rs2;
  wire moving, computing, finishing;

  systolic_port #(
      .QUEUE_DEPTH(QUEUE_DEPTH), .OPCODE(OPCODE), .SWAIT(SWAIT)
  ) port (
      .clk(clk), .rst_n(rst_n),
      .active(nice_active), .holdup(nice_mem_holdup),
      .req_valid(nice_req_valid), .req_ready(nice_req_ready),
      .req_inst(nice_req_inst), .req_rs1(nice_req_rs1), .req_rs2(nice_req_rs2),
      .rsp_valid(nice_rsp_valid), .rsp_ready(nice_rsp_ready), .rsp_err(nice_rsp_err),
      .bus_error(nice_icb_rsp_valid && nice_icb_rsp_err),
      .command_valid(command_valid), .command_ready(command_ready),
      .command_funct7(command_funct7), .command_rs1(command_rs1), .command_rs2(command_rs2),
      .moving(moving), .computing(computing), .finishing(finishing)
  );

  wire set_stage, load_bias, load_weights, load_inputs, commit_weights, advance_stage;
  wire [7:0] load_row, load_word, store_row, store_word;
  wire [ROWS+COLUMNS-1:0] wave;

  systolic_controller #(
      .ROWS(ROWS), .COLUMNS(COLUMNS), .BATCH(BATCH), .QUEUED(QUEUED),
      .SPARAM(SPARAM), .LYBUF(LYBUF), .LWBUF(LWBUF), .MATMUL(MATMUL), .SYBUF(SYBUF)
  ) controller (
      .clk(clk), .rst_n(rst_n),
      .command_valid(command_valid), .command_ready(command_ready),
      .command_funct7(command_funct7), .command_rs1(command_rs1), .command_rs2(command_rs2),
      .moving(moving), .computing(computing), .finishing(finishing),
      .cmd_valid(nice_icb_cmd_valid), .cmd_ready(nice_icb_cmd_ready),
      .cmd_addr(nice_icb_cmd_addr), .cmd_read(nice_icb_cmd_read), .rsp_valid(nice_icb_rsp_valid),
      .load_bias(load_bias), .load_weights(load_weights), .load_inputs(load_inputs),
      .load_row(load_row), .load_word(load_word), .commit_weights(commit_weights), .wave(wave),
      .set_stage(set_stage), .advance_stage(advance_stage),
      .store_row(store_row), .store_word(store_word)
  );

  wire [8*ROWS-1:0] inputs;

  systolic_input_buffer #(
      .ROWS(ROWS)
  ) input_buffer (
      .clk(clk), .load(load_inputs), .word(load_word), .data(nice_icb_rsp_rdata), .skewed(inputs)
  );

  wire [SUM_BITS*COLUMNS-1:0] sums;

  systolic_array #(
      .ROWS(ROWS), .COLUMNS(COLUMNS), .SUM_BITS(SUM_BITS),
      .QUEUED(QUEUED), .DSP_SLICES(DSP_SLICES)
  ) array (
      .clk(clk), .load(load_weights), .load_row(load_row), .load_word(load_word),
      .data(nice_icb_rsp_rdata), .commit(commit_weights),
      .wave(wave[ROWS+COLUMNS-2:0]), .inputs(inputs), .sums(sums)
  );

  wire [127:0] totals;

  systolic_accumulators #(
      .ROWS(ROWS), .COLUMNS(COLUMNS), .BATCH(BATCH), .SUM_BITS(SUM_BITS), .SATURATE(SATURATE)
  ) accumulators (
      .clk(clk), .load_bias(load_bias), .load_inputs(load_inputs),
      .load_row(load_row), .load_word(load_word), .data(nice_icb_rsp_rdata),
      .arriving(wave[ROWS+:COLUMNS]), .sums(sums),
      .store_row(store_row), .store_word(store_word), .totals(totals)
  );

  systolic_output_stage #(
      .MULTIPLIER_BITS(MULTIPLIER_BITS), .SIGNED_MULTIPLIER(SIGNED_MULTIPLIER), .ROUNDING(ROUNDING)
  ) output_stage (
      .clk(clk), .configure(set_stage), .operand(command_rs1[21:0]),
      .advance(advance_stage), .totals(totals), .outputs(nice_icb_cmd_wdata)
  );
endmodule
