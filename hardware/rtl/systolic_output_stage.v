// Requantizes four accumulators a cycle into the output buffer, which is one bus word:
//
//   output = clamp(round(total * multiplier / 2^shift), relu ? 0 : -128, 127)
//
// It multiplies in the first cycle, and rounds and clamps in the second.
module systolic_output_stage #(
    parameter MULTIPLIER_BITS = 16,
    parameter SIGNED_MULTIPLIER = 0,
    parameter ROUNDING = 0
) (
    input  wire         clk,
    input  wire         configure,
    input  wire [ 21:0] operand,    // sparam's
    input  wire         advance,
    input  wire [127:0] totals,
    output wire [ 31:0] outputs
);
  localparam HALF_UP = 0, FLOOR = 1, TOWARD_ZERO = 2, HALF_AWAY = 3;  // and 4 is half-even

  reg relu;
  reg [4:0] shift;
  reg signed [16:0] multiplier;

  wire sign = SIGNED_MULTIPLIER != 0 && operand[MULTIPLIER_BITS-1];
  wire unused_operand = &operand;
  always @(posedge clk)
    if (configure) begin
      {relu, shift} <= operand[21:16];
      multiplier <= {{(17 - MULTIPLIER_BITS) {sign}}, operand[MULTIPLIER_BITS-1:0]};
    end

  genvar i;
  generate
    for (i = 0; i < 4; i = i + 1) begin : lane
      reg signed [47:0] product;
      reg [7:0] value;
      assign outputs[8*i+:8] = value;

      // Every rule is the floor, plus one in some cases. `half` is the first bit shifted out, and
      // `rest` tells whether any other was set.
      wire signed [48:0] doubled = {product, 1'b0};
      wire [48:0] shifted = doubled >>> shift;
      wire negative = product[47];
      wire odd = shifted[1];
      wire half = shifted[0];
      wire rest = |(doubled[31:0] & ~(32'hffff_ffff << shift));
      wire up = ROUNDING == HALF_UP ? half
          : ROUNDING == FLOOR ? 1'b0
          : ROUNDING == TOWARD_ZERO ? negative && (half || rest)
          : ROUNDING == HALF_AWAY ? half && (rest || !negative)
          : half && (rest || odd);

      // Rounding up cannot bring a floor that is out of range to anything but the limit.
      wire [7:0] floor = shifted[8:1];
      wire in_range = shifted[48:8] == {41{negative}};
      wire [7:0] clamped = !in_range ? {negative, {7{!negative}}}
          : floor + {7'd0, up && floor != 8'd127};

      always @(posedge clk)
        if (advance) begin
          product <= $signed(totals[32*i+:32]) * multiplier;
          value <= relu && negative ? 8'd0 : clamped;
        end
    end
  endgenerate
endmodule
