#include "network.h"

#include "dense.h"
#include "model_matrices.h"

#define ALIGNED __attribute__((aligned(4)))

/* The export says how many layers there are, so this file serves any model. */
static ALIGNED int8_t inputs[SYSTOLIC_BATCH][MODEL_ROWS0];
#define OUTPUTS(i) static ALIGNED int8_t outputs##i[SYSTOLIC_BATCH][MODEL_COLUMNS##i];
MODEL_EACH_LAYER(OUTPUTS)

int8_t *network_inputs(size_t sample)
{
    return inputs[sample];
}

const int8_t *network_outputs(size_t sample)
{
    const int8_t *last;
#define LAST(i) last = outputs##i[sample];
    MODEL_EACH_LAYER(LAST)
    return last;
}

void network_run(size_t samples)
{
    void *previous = inputs;
#define LAYER(i)                                                                     \
    dense(samples, MODEL_ROWS##i, MODEL_COLUMNS##i, previous, model_w##i, model_b##i, \
        (output_stage_t){ MODEL_MUL##i, MODEL_SHIFT##i, MODEL_RELU##i }, outputs##i); \
    previous = outputs##i;
    MODEL_EACH_LAYER(LAYER)
    systolic_swait();
}
