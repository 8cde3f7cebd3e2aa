// Checks systolic_booth against `*` for every input and weight, at its narrowest and widest.
module systolic_booth_tb;
  reg signed [7:0] x, weight;
  reg signed [23:0] addend;
  wire [15:0] narrow;
  wire [23:0] wide;
  wire [23:0] expected = addend + x * weight;

  systolic_booth #(.BITS(16)) top (.x(x), .weight(weight), .addend(addend[15:0]), .total(narrow));
  systolic_booth #(.BITS(24)) bottom (.x(x), .weight(weight), .addend(addend), .total(wide));

  integer i;
  reg [7:0] unused_bits;
  initial begin
    for (i = 0; i < 65536; i = i + 1) begin
      {weight, x, unused_bits, addend} = {i[15:0], $random};
      #1;
      if ({narrow, wide} !== {expected[15:0], expected})
        $fatal(1, "FAIL: %0d + %0d * %0d gives %h and %h", addend, x, weight, narrow, wide);
    end
    $display("PASS");
    $finish;
  end
endmodule
