// total = addend + x * weight, signed, shaped for six-input LUTs and a carry chain.
//
// The weight is read as four radix-4 Booth digits, each -2 to 2. A step adds one digit's multiple
// of x and retires two bits, and each of its ten bits depends on six inputs: one LUT. The addend's
// low byte rides through the steps for free, which leaves only its upper bits to add.
module systolic_booth #(
    parameter BITS = 21  // at least 16
) (
    input  wire [     7:0] x,
    input  wire [     7:0] weight,
    input  wire [BITS-1:0] addend,
    output wire [BITS-1:0] total
);
  wire [9:0] once = {{2{x[7]}}, x};
  wire [8:0] digits = {weight, 1'b0};

  genvar i;
  generate
    for (i = 0; i < 4; i = i + 1) begin : step
      wire [2:0] digit = digits[2*i+:3];
      wire [9:0] multiple = digit[1] != digit[0] ? once : digit[2] != digit[1] ? once << 1 : 10'd0;
      wire [9:0] running, result;
      wire unused_borrow;

      if (i == 0) begin : first
        assign running = {2'b00, addend[7:0]};
      end else begin : later
        assign running = {{2{step[i-1].result[9]}}, step[i-1].result[9:2]};
      end

      // Subtracting -multiple, with the two's complement's 1 as a borrow from an extra low bit,
      // keeps `running` on the carry chain's direct input.
      assign {result, unused_borrow} = {running, 1'b0} - ({multiple, 1'b0} ^ {11{!digit[2]}});
      assign total[2*i+:2] = result[1:0];
    end
  endgenerate

  assign total[BITS-1:8] =
      addend[BITS-1:8] + {{(BITS - 15) {step[3].result[9]}}, step[3].result[8:2]};
endmodule
