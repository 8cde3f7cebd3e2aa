// Gathers one sample from the bus and feeds it to the array skewed: row k gets its value k cycles
// late. A sample leaves as soon as it is whole, so the buffer never holds a second one.
module systolic_input_buffer #(
    parameter ROWS = 32
) (
    input  wire              clk,
    input  wire              load,
    input  wire [       7:0] word,
    input  wire [      31:0] data,
    output wire [8*ROWS-1:0] skewed
);
  genvar k;
  generate
    for (k = 0; k < ROWS; k = k + 1) begin : row
      localparam WORD = k / 4;
      reg [7:0] value;
      always @(posedge clk) if (load && word == WORD[7:0]) value <= data[8*(k%4)+:8];

      if (k == 0) begin : first
        assign skewed[7:0] = value;
      end else begin : later
        systolic_delay #(.WIDTH(8), .CYCLES(k)) skew (.clk(clk), .in(value), .out(skewed[8*k+:8]));
      end
    end
  endgenerate
endmodule
