/* Runs `count` samples through the common C interface and through the zero-copy form. It is also
 * compiled as C++. */
#include "model.h"
#include "model.h" /* A header must bear being included twice. */

#ifdef __cplusplus
extern "C" {
#endif

#define HOST_WRITES __attribute__((section(".data.host"), aligned(4)))

/* The samples start `skew` values in, so that they can be misaligned. */
HOST_WRITES RAW raw[SAMPLES * MODEL_INPUTS + 1];
HOST_WRITES uint32_t skew;
int8_t outputs[SAMPLES * MODEL_OUTPUTS];
uint16_t classes[2 * SAMPLES];

#ifdef __cplusplus
}
#endif

static MODEL_ALIGNED int8_t inputs[SAMPLES * MODEL_INPUTS + 1];

static int run(void)
{
    for (size_t i = 0; i < SAMPLES; i++) model_convert(raw + skew + i * MODEL_INPUTS, inputs + skew + i * MODEL_INPUTS);
    model_run(inputs, outputs, 0);
    model_run(inputs + skew, outputs, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++) classes[i] = (uint16_t)model_argmax(outputs + i * MODEL_OUTPUTS);
    model_classify(&model_workspace, raw + skew, classes + SAMPLES, SAMPLES);
    return model_infer(&model_workspace, MODEL_BATCH + 1);
}

#if __STDC_HOSTED__
#include <stdio.h>

int main(void)
{
    if (fread(raw, sizeof(RAW) * MODEL_INPUTS, SAMPLES, stdin) != SAMPLES || run()) return 1;
    fwrite(outputs, sizeof outputs, 1, stdout);
    fwrite(classes, sizeof classes, 1, stdout);
    for (size_t i = 0; i < MODEL_OUTPUTS; i++) printf("%s|", model_labels[i]);
    return 0;
}
#else
int start(void) __asm__("main");
int start(void)
{
    return run();
}
#endif
