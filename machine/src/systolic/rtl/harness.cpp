// Serves a Verilated coprocessor over standard input and output. process.rs is the other end, and
// describes the messages. All judging is done there: this end only runs ahead and reports.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "Vdesign.h"
#include "verilated.h"

struct Order {
  uint32_t edge_first, req_valid, inst, rs1, rs2, rsp_ready, bus_willing, bus_rsp_valid, rdata;
  uint32_t edges, until_memory_free, window_base, window_words;
};

struct Sample {
  uint32_t flags, rdat, address, wdata;
};

// Odd while the design is being evaluated.
static std::atomic<uint64_t> turns;

// A loop in the design that never ends would otherwise hang both processes.
static void watch() {
  for (;;) {
    const uint64_t before = turns;
    std::this_thread::sleep_for(std::chrono::seconds(30));
    if (before % 2 == 1 && before == turns) {
      std::fputs("the design has been stuck inside one clock cycle for 30 seconds\n", stderr);
      std::_Exit(1);
    }
  }
}

static void evaluate(Vdesign& design) {
  ++turns;
  design.eval();
  ++turns;
  if (Verilated::gotFinish()) std::exit(1);
}

static void rising_edge(Vdesign& design) {
  design.nice_clk = 1;
  evaluate(design);
  design.nice_clk = 0;
}

// The bus takes no command while the design refuses the previous response.
static void settle(Vdesign& design, bool bus_willing) {
  design.nice_icb_cmd_ready = bus_willing;
  evaluate(design);
  if (design.nice_icb_rsp_valid && !design.nice_icb_rsp_ready) {
    design.nice_icb_cmd_ready = 0;
    evaluate(design);
  }
}

static Sample sample(const Vdesign& design) {
  const uint32_t flags = design.nice_active | design.nice_mem_holdup << 1 |
                         design.nice_req_ready << 2 | design.nice_rsp_valid << 3 |
                         design.nice_icb_cmd_valid << 4 | design.nice_icb_cmd_read << 5 |
                         design.nice_icb_rsp_ready << 6 | design.nice_icb_cmd_size << 7;
  return {flags, design.nice_rsp_rdat, design.nice_icb_cmd_addr, design.nice_icb_cmd_wdata};
}

// Samples this cycle, and the next ones for as long as their inputs can be known here.
static std::vector<Sample> run(Vdesign& design, const Order& order, std::vector<uint32_t>& window) {
  if (order.edge_first) rising_edge(design);
  design.nice_req_valid = order.req_valid;
  design.nice_req_inst = order.inst;
  design.nice_req_rs1 = order.rs1;
  design.nice_req_rs2 = order.rs2;
  design.nice_rsp_ready = order.rsp_ready;
  design.nice_icb_rsp_valid = order.bus_rsp_valid;
  design.nice_icb_rsp_rdata = order.rdata;

  for (std::vector<Sample> samples;;) {
    settle(design, order.bus_willing);
    samples.push_back(sample(design));
    const bool taken = design.nice_icb_cmd_valid && design.nice_icb_cmd_ready;
    const bool reading = taken && design.nice_icb_cmd_read;
    const bool held = design.nice_icb_rsp_valid && !design.nice_icb_rsp_ready;
    const uint32_t index = (design.nice_icb_cmd_addr - order.window_base) / 4;
    if (samples.size() > order.edges || (order.req_valid && design.nice_req_ready) ||
        (order.rsp_ready && design.nice_rsp_valid) || (reading && index >= window.size()) ||
        (order.until_memory_free && !design.nice_mem_holdup && !design.nice_icb_cmd_valid)) {
      return samples;
    }
    rising_edge(design);
    design.nice_icb_rsp_valid = taken || held;
    if (!held) design.nice_icb_rsp_rdata = reading ? window[index] : 0;
    if (taken && !reading) window.clear();  // the write may have made it stale
  }
}

int main() {
  // What the design prints must not mix with the replies.
  FILE* replies = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::thread(watch).detach();

  Vdesign design;
  for (const int rst_n : {1, 0, 0}) {
    design.nice_rst_n = rst_n;
    evaluate(design);
    if (!rst_n) rising_edge(design);
  }
  design.nice_rst_n = 1;

  std::vector<uint32_t> window;
  for (Order order; std::fread(&order, sizeof order, 1, stdin) == 1;) {
    window.resize(order.window_words);
    if (std::fread(window.data(), 4, window.size(), stdin) != window.size()) break;
    const std::vector<Sample> samples = run(design, order, window);
    const uint32_t count = samples.size();
    std::fwrite(&count, sizeof count, 1, replies);
    std::fwrite(samples.data(), sizeof(Sample), count, replies);
    std::fflush(replies);
  }
}
