// BATCH x COLUMNS int32 accumulators: one small memory under each column of the array.
//
// A memory cannot take a bias into every entry at once. So lybuf only marks each sample as fresh,
// and a fresh sample's entry reads as the bias until matmul writes it.
module systolic_accumulators #(
    parameter ROWS = 32,
    parameter COLUMNS = 32,
    parameter BATCH = 32,
    parameter SUM_BITS = 21,
    parameter SATURATE = 0
) (
    input  wire                        clk,

    input  wire                        load_bias,
    input  wire                        load_inputs,
    input  wire [                 7:0] load_row,
    input  wire [                 7:0] load_word,
    input  wire [                31:0] data,

    input  wire [         COLUMNS-1:0] arriving,  // the columns whose sum is to be added
    input  wire [SUM_BITS*COLUMNS-1:0] sums,

    // Four neighbouring accumulators of one sample, while nothing is arriving.
    input  wire [                 7:0] store_row,
    input  wire [                 7:0] store_word,
    output wire [               127:0] totals
);
  localparam BITS = BATCH > 1 ? $clog2(BATCH) : 1;
  localparam LAST_INPUT_WORD = ROWS / 4 - 1;

  wire [BITS-1:0] entering = load_row[BITS-1:0];
  wire [BITS-1:0] stored = store_row[BITS-1:0];
  wire unused_rows = &{load_row, store_row};

  reg [BATCH-1:0] fresh;
  always @(posedge clk)
    if (load_bias) fresh <= {BATCH{1'b1}};
    else if (load_inputs && load_word == LAST_INPUT_WORD[7:0]) fresh[entering] <= 1'b0;

  wire [32*COLUMNS-1:0] values;
  assign totals = values[128*store_word+:128];

  genvar c;
  generate
    for (c = 0; c < COLUMNS; c = c + 1) begin : column
      localparam COLUMN = c;

      // A sample's number and mark travel beside it, down the array and then across.
      wire [BITS:0] tag;
      if (c == 0) begin : down
        systolic_delay #(.WIDTH(BITS + 1), .CYCLES(ROWS + 1)) delay (
            .clk(clk), .in({fresh[entering], entering}), .out(tag)
        );
      end else begin : across
        systolic_delay #(.WIDTH(BITS + 1), .CYCLES(1)) delay (
            .clk(clk), .in(column[c-1].tag), .out(tag)
        );
      end

      reg [31:0] bias;
      reg [31:0] entries[0:BATCH-1];
      wire [BITS-1:0] sample = arriving[c] ? tag[BITS-1:0] : stored;
      wire is_fresh = arriving[c] ? tag[BITS] : fresh[stored];
      wire [31:0] value = is_fresh ? bias : entries[sample];
      assign values[32*c+:32] = value;

      wire [SUM_BITS-1:0] sum = sums[SUM_BITS*c+:SUM_BITS];
      wire [32:0] exact = {value[31], value} + {{(33 - SUM_BITS) {sum[SUM_BITS-1]}}, sum};
      wire saturating = SATURATE != 0 && exact[32] != exact[31];

      always @(posedge clk) begin
        if (load_bias && load_word == COLUMN[7:0]) bias <= data;
        if (arriving[c]) entries[sample] <= saturating ? {exact[32], {31{exact[31]}}} : exact[31:0];
      end
    end
  endgenerate
endmodule
