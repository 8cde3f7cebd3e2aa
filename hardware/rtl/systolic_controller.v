// Runs commands in order, walking each one's tile at one bus word a cycle.
//
// A command starts as its predecessor issues its last word, so loading overlaps computing. Three
// hazards make it wait until the array has drained: lybuf and sybuf need the accumulators, and
// the last word of lwbuf replaces the weights.
module systolic_controller #(
    parameter ROWS = 32,
    parameter COLUMNS = 32,
    parameter BATCH = 32,
    parameter QUEUED = 0,
    parameter SPARAM = 7'd1,
    parameter LYBUF = 7'd2,
    parameter LWBUF = 7'd3,
    parameter MATMUL = 7'd4,
    parameter SYBUF = 7'd5
) (
    input  wire        clk,
    input  wire        rst_n,

    input  wire        command_valid,
    output wire        command_ready,
    input  wire [ 6:0] command_funct7,
    input  wire [31:0] command_rs1,
    input  wire [31:0] command_rs2,
    output wire        moving,     // there is memory traffic left
    output wire        computing,  // the array has samples left
    output wire        finishing,  // neither will be true in the next cycle

    // The memory channel. It takes no command before the cycle of the previous response.
    output wire        cmd_valid,
    input  wire        cmd_ready,
    output wire [31:0] cmd_addr,
    output wire        cmd_read,
    input  wire        rsp_valid,

    // Where this cycle's read data belongs.
    output wire        load_bias,
    output wire        load_weights,
    output wire        load_inputs,
    output reg  [ 7:0] load_row,
    output reg  [ 7:0] load_word,
    output reg         commit_weights,

    // Bit d is high while a sample crosses the elements whose row and column add up to d.
    // The accumulators count as row ROWS.
    output reg [ROWS+COLUMNS-1:0] wave,

    output wire        set_stage,
    output wire        advance_stage,
    output wire [ 7:0] store_row,
    output wire [ 7:0] store_word
);
  localparam [2:0] NONE = 3'd0, BIAS = 3'd1, WEIGHTS = 3'd2, INPUTS = 3'd3, OUTPUTS = 3'd4;
  localparam LAST_ROW = ROWS - 1, LAST_COLUMN = COLUMNS - 1, LAST_SAMPLE = BATCH - 1;
  localparam LAST_INPUT_WORD = ROWS / 4 - 1, LAST_OUTPUT_WORD = COLUMNS / 4 - 1;

  reg [2:0] tile;  // what is being walked
  reg [31:0] row_address, stride;
  reg [7:0] row, last_row, word, last_word;

  reg [2:0] awaited;  // what the access in flight belongs to
  reg awaited_ends_row, awaited_ends_tile;

  // A word of outputs spends a cycle as four products, then waits in the output buffer for the bus.
  reg multiplied, buffered;
  reg [31:0] multiplied_address, buffered_address;

  wire [31:0] address = row_address + {22'd0, word, 2'b00};
  wire ends_row = word == last_word;
  wire ends_tile = ends_row && row == last_row;

  wire reading = tile == INPUTS || (tile == BIAS && !computing)
      || (tile == WEIGHTS && !(ends_tile && computing));
  wire storing = tile == OUTPUTS && !computing && awaited != BIAS;
  wire stepping = reading ? cmd_ready : storing && advance_stage;

  assign cmd_valid = reading || buffered;
  assign cmd_read = !buffered;
  assign cmd_addr = buffered ? buffered_address : address;

  assign load_bias = rsp_valid && awaited == BIAS;
  assign load_weights = rsp_valid && awaited == WEIGHTS;
  assign load_inputs = rsp_valid && awaited == INPUTS;

  wire starting = command_valid && command_ready;
  assign set_stage = starting && command_funct7 == SPARAM;
  assign advance_stage = !buffered || cmd_ready;
  assign store_row = row;
  assign store_word = word;

  wire issuing = tile != NONE || multiplied || buffered;
  assign command_ready =
      tile == NONE ? !multiplied && advance_stage : reading && cmd_ready && ends_tile;
  assign moving = issuing || awaited != NONE;
  assign computing = awaited == INPUTS || |wave;
  assign finishing = !issuing && (awaited == NONE || (rsp_valid && awaited != INPUTS))
      && !(|wave[ROWS+COLUMNS-2:0]);

  // With a queue, matmul and sybuf carry a sample count. 0, or too many, means a full batch.
  wire counted = QUEUED && (command_funct7 == MATMUL || command_funct7 == SYBUF);
  wire [7:0] count = command_rs2[31:24];
  wire partial = counted && count != 8'd0 && {1'b0, count} < BATCH[8:0];
  wire [7:0] last_sample = partial ? count - 8'd1 : LAST_SAMPLE[7:0];

  reg [18:0] next;  // tile, last row and last word
  always @*
    case (command_funct7)
      LYBUF: next = {BIAS, 8'd0, LAST_COLUMN[7:0]};
      LWBUF: next = {WEIGHTS, LAST_ROW[7:0], LAST_OUTPUT_WORD[7:0]};
      MATMUL: next = {INPUTS, last_sample, LAST_INPUT_WORD[7:0]};
      SYBUF: next = {OUTPUTS, last_sample, LAST_OUTPUT_WORD[7:0]};
      default: next = {NONE, 16'd0};
    endcase

  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin
      tile <= NONE;
      awaited <= NONE;
      multiplied <= 1'b0;
      buffered <= 1'b0;
      commit_weights <= 1'b0;
      wave <= {(ROWS + COLUMNS) {1'b0}};
    end else begin
      if (starting) tile <= next[18:16];
      else if (stepping && ends_tile) tile <= NONE;

      if (cmd_valid && cmd_ready) awaited <= buffered ? OUTPUTS : tile;
      else if (rsp_valid) awaited <= NONE;

      if (advance_stage) {buffered, multiplied} <= {multiplied, storing};
      commit_weights <= load_weights && awaited_ends_tile;
      wave <= {wave[ROWS+COLUMNS-2:0], load_inputs && awaited_ends_row};
    end

  always @(posedge clk) begin
    if (starting) begin
      row_address <= command_rs1;
      stride <= {counted ? 8'd0 : count, command_rs2[23:0]};
      {row, word} <= 16'd0;
      {last_row, last_word} <= next[15:0];
    end else if (stepping && ends_row) begin
      row_address <= row_address + stride;
      {row, word} <= {row + 8'd1, 8'd0};
    end else if (stepping) begin
      word <= word + 8'd1;
    end

    if (reading && cmd_ready) begin
      {load_row, load_word} <= {row, word};
      {awaited_ends_row, awaited_ends_tile} <= {ends_row, ends_tile};
    end
    if (advance_stage) {buffered_address, multiplied_address} <= {multiplied_address, address};
  end
endmodule
