// One processing element: sum = sum_above + x_left * weight, signed, with a stationary weight.
module systolic_pe #(
    parameter BITS = 21,
    parameter QUEUED = 0,  // adds a second weight register, which fills while the first is in use
    parameter DSP = 1
) (
    input  wire                   clk,

    input  wire                   load,
    input  wire        [     7:0] data,
    input  wire                   commit,  // moves the second register into the first

    input  wire                   enable,
    input  wire signed [     7:0] x_left,
    input  wire signed [BITS-1:0] sum_above,
    output reg         [     7:0] x,
    output reg         [BITS-1:0] sum
);
  reg signed [7:0] weight;

  always @(posedge clk) if (enable) x <= x_left;

  generate
    if (QUEUED) begin : buffered
      reg [7:0] next_weight;
      always @(posedge clk) begin
        if (load) next_weight <= data;
        if (commit) weight <= next_weight;
      end
    end else begin : direct
      always @(posedge clk) if (load) weight <= data;
      wire unused_commit = commit;
    end

    if (DSP) begin : in_dsp
      always @(posedge clk) if (enable) sum <= sum_above + x_left * weight;
    end else begin : in_logic
      wire [BITS-1:0] total;
      systolic_booth #(.BITS(BITS)) mac (
          .x(x_left), .weight(weight), .addend(sum_above), .total(total)
      );
      always @(posedge clk) if (enable) sum <= total;
    end
  endgenerate
endmodule
