/* Runs the export's stored samples through the network, and prints the results over UART0. */
#include "model.h"
#include "model_selftest/board.h"
#include "model_selftest/samples.h"
#include "network.h"
#include "systolic.h"

#define SAMPLES (STORED_SAMPLES < SYSTOLIC_BATCH ? STORED_SAMPLES : SYSTOLIC_BATCH)

static void print(const char *text, int32_t number)
{
    while (*text) board_put(*text++);
    if (number < 0) board_put('-');
    int32_t size = number < 0 ? -number : number, place = 1;
    while (size / place >= 10) place *= 10;
    for (; place > 0; place /= 10) board_put((char)('0' + size / place % 10));
}

int main(void)
{
    board_start();
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        model_convert(stored_samples + sample * MODEL_INPUTS, network_inputs(sample));
    }

    board_counters_t before = board_counters();
    network_run(SAMPLES);
    board_counters_t after = board_counters();

    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const int8_t *outputs = network_outputs(sample);
        print("class ", (int32_t)model_argmax(outputs));
        for (size_t i = 0; i < MODEL_OUTPUTS; i++) print(i == 0 ? " outputs " : " ", outputs[i]);
        board_put('\n');
    }
    print("samples ", SAMPLES);
    print(" cycles ", (int32_t)(after.cycles - before.cycles));
    print(" instructions ", (int32_t)(after.instructions - before.instructions));
    board_put('\n');
    return 0;
}
