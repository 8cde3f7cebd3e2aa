// Replays an instruction stream against any e203_subsys_nice_core and checks the memory it leaves.
//
//   iverilog -o tb systolic_tb.v rtl/*.v && vvp tb +vectors=FOLDER [+stalls] [+vcd=FILE]
//
// It reads three files from FOLDER and writes a fourth:
//   dtcm32.hex        the memory at the start, one 32-bit word a line, from BASE up
//   instructions.hex  one request a line: instruction word, rs1 and rs2, 96 bits in all
//   expected32.hex    the memory at the end
//   result32.hex      the memory as the design left it
// +stalls delays the core's ready signals and the memory's responses at random.
// The last line printed starts with PASS, or the simulation ends with $fatal.
module systolic_tb #(
    parameter BASE = 32'h9000_0000,
    parameter MAX_WORDS = 32768,
    parameter TIMEOUT = 1000000  // cycles without an instruction being accepted
);
  reg clk = 1'b0, rst_n = 1'b1;
  initial forever #1 clk = !clk;

  reg req_valid = 1'b0;
  reg [95:0] request = 96'd0;
  reg unanswered = 1'b0, in_flight = 1'b0, icb_rsp_valid = 1'b0;
  reg [31:0] icb_rsp_rdata;
  reg [2:0] stall = 3'd0;
  reg [28:0] unused_random;

  wire holdup, req_ready, rsp_valid, cmd_valid, cmd_read, icb_rsp_ready;
  wire [31:0] cmd_addr, cmd_wdata;
  wire [1:0] cmd_size;
  wire [33:0] unused_outputs;
  wire rsp_ready = unanswered && !stall[0];
  wire cmd_ready = (!in_flight || (icb_rsp_valid && icb_rsp_ready)) && !stall[1];

  e203_subsys_nice_core dut (
      .nice_clk(clk), .nice_rst_n(rst_n),
      .nice_active(unused_outputs[33]), .nice_mem_holdup(holdup),
      .nice_req_valid(req_valid), .nice_req_ready(req_ready),
      .nice_req_inst(request[95:64]), .nice_req_rs1(request[63:32]), .nice_req_rs2(request[31:0]),
      .nice_rsp_valid(rsp_valid), .nice_rsp_ready(rsp_ready),
      .nice_rsp_rdat(unused_outputs[31:0]), .nice_rsp_err(unused_outputs[32]),
      .nice_icb_cmd_valid(cmd_valid), .nice_icb_cmd_ready(cmd_ready), .nice_icb_cmd_addr(cmd_addr),
      .nice_icb_cmd_read(cmd_read), .nice_icb_cmd_wdata(cmd_wdata), .nice_icb_cmd_size(cmd_size),
      .nice_icb_rsp_valid(icb_rsp_valid), .nice_icb_rsp_ready(icb_rsp_ready),
      .nice_icb_rsp_rdata(icb_rsp_rdata), .nice_icb_rsp_err(1'b0)
  );

  reg [31:0] memory[0:MAX_WORDS-1], expected[0:MAX_WORDS-1];
  integer words, cycles = 0, waited = 0, instructions = 0;
  reg running = 1'b0;

  // The memory.
  wire [31:0] index = (cmd_addr - BASE) >> 2;
  wire [31:0] mask = cmd_size == 2'd2 ? 32'hffff_ffff
      : (cmd_size == 2'd1 ? 32'hffff : cmd_size == 2'd0 ? 32'hff : 32'd0) << {cmd_addr[1:0], 3'd0};

  always @(posedge clk)
    if (running) begin
      if (icb_rsp_valid && icb_rsp_ready) {in_flight, icb_rsp_valid} <= 2'b00;
      else if (in_flight && !stall[2]) icb_rsp_valid <= 1'b1;
      if (cmd_valid && cmd_ready) begin
        if ((index < words) !== 1'b1) $fatal(1, "FAIL: access at %h, outside the image", cmd_addr);
        if (!cmd_read) memory[index] <= (memory[index] & ~mask) | (cmd_wdata & mask);
        {in_flight, icb_rsp_valid, icb_rsp_rdata} <= {1'b1, !stall[2], memory[index]};
      end
    end

  // The core's side of the port, and its rules.
  wire accepted = req_valid && req_ready;
  wire answered = rsp_valid && rsp_ready;
  wire [66:0] command = {cmd_addr, cmd_read, cmd_size, cmd_read ? 32'd0 : cmd_wdata};
  reg [66:0] held_command;
  reg command_held = 1'b0, response_held = 1'b0, exposed = 1'b0, stalls = 1'b0;
  wire working = unanswered && !rsp_valid;

  always @(posedge clk)
    if (running) begin
      if (^{holdup, req_ready && req_valid, rsp_valid, cmd_valid} === 1'bx)
        $fatal(1, "FAIL: a handshake signal is unknown in cycle %0d", cycles);
      if (command_held && {cmd_valid, command} !== {1'b1, held_command})
        $fatal(1, "FAIL: a memory command changed before it was taken, in cycle %0d", cycles);
      if (response_held && !rsp_valid)
        $fatal(1, "FAIL: a response was withdrawn before it was taken, in cycle %0d", cycles);
      if (accepted && unanswered && !answered)
        $fatal(1, "FAIL: a request was accepted before the last response, in cycle %0d", cycles);
      if (exposed && working && cmd_valid)
        $fatal(1, "FAIL: nice_mem_holdup was low before the access in cycle %0d", cycles);
      if (waited == TIMEOUT)
        $fatal(1, "FAIL: the design hangs after accepting %0d instructions", instructions);

      unanswered <= accepted || (unanswered && !answered);
      {command_held, held_command} <= {cmd_valid && !cmd_ready, command};
      response_held <= unanswered && rsp_valid && !rsp_ready;
      exposed <= working && (exposed || !(holdup || cmd_valid));
      if (stalls) {unused_random, stall} <= $random;
      cycles <= cycles + 1;
      waited <= accepted ? 0 : waited + 1;
      if (accepted) instructions <= instructions + 1;
    end

  reg [8*1024-1:0] folder, path;
  reg [31:0] unused_word;
  integer file, i, wrong = 0;

  task open(input [8*32-1:0] name);
    begin
      $sformat(path, "%0s/%0s", folder, name);
      file = $fopen(path, "r");
      if (file == 0) $fatal(1, "FAIL: cannot read %0s", path);
    end
  endtask

  initial begin
    if (!$value$plusargs("vectors=%s", folder)) folder = ".";
    stalls = $test$plusargs("stalls") != 0;
    if ($value$plusargs("vcd=%s", path)) begin
      $dumpfile(path);
      $dumpvars(0, dut);
    end

    open("dtcm32.hex");
    for (words = 0; $fscanf(file, "%h", unused_word) == 1; words = words + 1);
    $fclose(file);
    $readmemh(path, memory, 0, words - 1);
    open("expected32.hex");
    $fclose(file);
    $readmemh(path, expected, 0, words - 1);

    // Inputs change at falling edges.
    @(negedge clk) rst_n = 1'b0;
    repeat (2) @(negedge clk);
    {rst_n, running} = 2'b11;
    open("instructions.hex");
    for (i = 0; $fscanf(file, "%h", path) == 1; i = i + 1) begin
      {req_valid, request} = {1'b1, path[95:0]};
      while (instructions == i) @(negedge clk);
    end
    $fclose(file);
    req_valid = 1'b0;
    while (unanswered || holdup || cmd_valid) @(negedge clk);

    $sformat(path, "%0s/result32.hex", folder);
    $writememh(path, memory, 0, words - 1);
    for (i = 0; i < words; i = i + 1)
      if (memory[i] !== expected[i] || ^expected[i] === 1'bx) begin
        if (wrong < 10) $display("%h: expected %h, found %h", BASE + 4 * i, expected[i], memory[i]);
        wrong = wrong + 1;
      end
    if (wrong != 0) $fatal(1, "FAIL: %0d of %0d words differ", wrong, words);
    if (instructions == 0 || words == 0) $fatal(1, "FAIL: there was nothing to run or to compare");
    $display("PASS: %0d instructions, %0d cycles, %0d words equal", instructions, cycles, words);
    $finish;
  end
endmodule
