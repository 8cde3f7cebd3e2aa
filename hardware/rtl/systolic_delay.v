// `out` is `in` as it was CYCLES cycles ago. With no reset or enable it fits shift-register LUTs.
module systolic_delay #(
    parameter WIDTH = 8,
    parameter CYCLES = 1  // at least 1
) (
    input  wire             clk,
    input  wire [WIDTH-1:0] in,
    output wire [WIDTH-1:0] out
);
  reg  [    WIDTH*CYCLES-1:0] stages;
  wire [WIDTH*(CYCLES+1)-1:0] taps = {stages, in};

  always @(posedge clk) stages <= taps[WIDTH*CYCLES-1:0];
  assign out = taps[WIDTH*CYCLES+:WIDTH];
endmodule
