// The request and response channels of the NICE port.
//
// One request is outstanding at most, and each gets one response, even if it means nothing here.
// Without a queue the response comes when the work is done. With one it comes at once, and
// `holdup` orders the core's loads and stores behind the queued memory traffic.
module systolic_port #(
    parameter QUEUE_DEPTH = 0,
    parameter OPCODE = 7'h7b,
    parameter SWAIT = 7'd6
) (
    input  wire        clk,
    input  wire        rst_n,
    output wire        active,
    output wire        holdup,

    input  wire        req_valid,
    output wire        req_ready,
    input  wire [31:0] req_inst,
    input  wire [31:0] req_rs1,
    input  wire [31:0] req_rs2,

    output wire        rsp_valid,
    input  wire        rsp_ready,
    output wire        rsp_err,    // a bus error since the previous response
    input  wire        bus_error,

    output wire        command_valid,
    input  wire        command_ready,
    output wire [ 6:0] command_funct7,
    output wire [31:0] command_rs1,
    output wire [31:0] command_rs2,

    input  wire        moving,     // the controller has memory traffic left
    input  wire        computing,  // the array has samples left
    input  wire        finishing   // neither will be true in the next cycle
);
  wire [6:0] funct7 = req_inst[31:25];
  wire ours = req_inst[6:0] == OPCODE;
  wire unused_fields = &req_inst[24:7];

  wire accepted = req_valid && req_ready;
  wire answered = rsp_valid && rsp_ready;
  reg outstanding, failed;
  assign rsp_err = failed || bus_error;

  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin
      outstanding <= 1'b0;
      failed <= 1'b0;
    end else begin
      outstanding <= accepted || (outstanding && !answered);
      failed <= rsp_err && !answered;
    end

  generate
    if (QUEUE_DEPTH == 0) begin : blocking
      assign req_ready = !outstanding;
      assign rsp_valid = outstanding && finishing;
      assign holdup = outstanding;
      assign active = outstanding;
      // The controller is idle whenever nothing is outstanding.
      assign command_valid = accepted && ours;
      assign {command_funct7, command_rs1, command_rs2} = {funct7, req_rs1, req_rs2};
      wire unused_status = &{command_ready, moving, computing, SWAIT};
    end else begin : queued
      wire full;
      wire swait = ours && funct7 == SWAIT;
      assign req_ready = !outstanding && (swait ? !active : !full);
      assign rsp_valid = outstanding;
      assign holdup = command_valid || moving;
      assign active = holdup || computing;
      wire unused_status = finishing;

      systolic_queue #(
          .DEPTH(QUEUE_DEPTH), .WIDTH(71)
      ) queue (
          .clk(clk), .rst_n(rst_n),
          .push(accepted && ours && !swait), .tail({funct7, req_rs1, req_rs2}), .full(full),
          .pop(command_valid && command_ready), .filled(command_valid),
          .head({command_funct7, command_rs1, command_rs2})
      );
    end
  endgenerate
endmodule
