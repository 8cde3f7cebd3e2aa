// The grid of processing elements. Inputs move right and partial sums move down, a step a cycle.
module systolic_array #(
    parameter ROWS = 32,
    parameter COLUMNS = 32,
    parameter SUM_BITS = 21,
    parameter QUEUED = 0,
    parameter DSP_SLICES = 224
) (
    input  wire                        clk,

    // Four weights of one row at a time.
    input  wire                        load,
    input  wire [                 7:0] load_row,
    input  wire [                 7:0] load_word,
    input  wire [                31:0] data,
    input  wire                        commit,

    input  wire [    ROWS+COLUMNS-2:0] wave,
    input  wire [          8*ROWS-1:0] inputs,
    output wire [SUM_BITS*COLUMNS-1:0] sums
);
  genvar k, c;
  generate
    for (k = 0; k < ROWS; k = k + 1) begin : row
      localparam ROW = k;
      // Enough for k + 1 products, each at most 2^14. The DSP slices go to the widest rows.
      localparam BITS = 15 + $clog2(k + 2);
      localparam BITS_ABOVE = 15 + $clog2(k + 1);
      localparam DSP = (ROWS - k) * COLUMNS <= DSP_SLICES;
      wire selected = load && load_row == ROW[7:0];

      for (c = 0; c < COLUMNS; c = c + 1) begin : column
        localparam WORD = c / 4;
        wire [7:0] x_left, x;
        wire [BITS-1:0] sum_above, sum;

        if (c == 0) begin : left_edge
          assign x_left = inputs[8*k+:8];
        end else begin : from_left
          assign x_left = row[k].column[c-1].x;
        end
        if (k == 0) begin : top_edge
          assign sum_above = {BITS{1'b0}};
        end else begin : from_above
          wire [BITS_ABOVE-1:0] narrow = row[k-1].column[c].sum;
          assign sum_above =
              {{(BITS - BITS_ABOVE + 1) {narrow[BITS_ABOVE-1]}}, narrow[BITS_ABOVE-2:0]};
        end
        if (c == COLUMNS - 1) begin : right_edge
          wire [7:0] unused_x = x;
        end
        if (k == ROWS - 1) begin : bottom_edge
          assign sums[SUM_BITS*c+:SUM_BITS] = sum;
        end

        systolic_pe #(
            .BITS(BITS), .QUEUED(QUEUED), .DSP(DSP)
        ) pe (
            .clk(clk),
            .load(selected && load_word == WORD[7:0]), .data(data[8*(c%4)+:8]), .commit(commit),
            .enable(wave[k+c]), .x_left(x_left), .sum_above(sum_above), .x(x), .sum(sum)
        );
      end
    end
  endgenerate
endmodule
