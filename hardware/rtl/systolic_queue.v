// A first-in, first-out queue. An entry reaches the head no sooner than a cycle after its push.
module systolic_queue #(
    parameter DEPTH = 4,
    parameter WIDTH = 1
) (
    input  wire             clk,
    input  wire             rst_n,
    input  wire             push,   // only when not full
    input  wire [WIDTH-1:0] tail,
    output wire             full,
    input  wire             pop,    // only when filled
    output wire [WIDTH-1:0] head,
    output wire             filled
);
  localparam BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
  localparam LAST = DEPTH - 1;

  reg [WIDTH-1:0] entries[0:LAST];
  reg [BITS-1:0] oldest, vacant;
  reg grew;  // tells full from empty when the two indices meet

  assign head = entries[oldest];
  assign full = oldest == vacant && grew;
  assign filled = oldest != vacant || grew;

  function [BITS-1:0] next(input [BITS-1:0] index);
    next = index == LAST[BITS-1:0] ? {BITS{1'b0}} : index + 1'b1;
  endfunction

  always @(posedge clk) if (push) entries[vacant] <= tail;

  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin
      oldest <= {BITS{1'b0}};
      vacant <= {BITS{1'b0}};
      grew <= 1'b0;
    end else begin
      if (push) vacant <= next(vacant);
      if (pop) oldest <= next(oldest);
      if (push != pop) grew <= push;
    end
endmodule
