/* The loops around a small network, in plain C for Clang to vectorise for Coral: pooling, an int8
   layer, requantization, a float filter and normalisation, a threshold and a table look-up. */
#include "common.h"

#ifndef ROUNDS
#define ROUNDS 5000
#endif

enum { SIDE = 32, PIXELS = SIDE * SIDE, INPUTS = PIXELS / 4, OUTPUTS = 64, TAPS = 4 };
static uint8_t image[PIXELS], table[256];
static int8_t inputs[INPUTS], weights[OUTPUTS][INPUTS], outputs[OUTPUTS];
static int32_t sums[OUTPUTS];
static float signal[INPUTS + TAPS], filtered[INPUTS];

NOINLINE static void brighten(uint8_t amount) {
    for (int i = 0; i < PIXELS; i++) image[i] = (image[i] > 200 ? image[i] >> 1 : image[i]) + amount;
}

NOINLINE static void pool(void) {
    for (int y = 0; y < SIDE / 2; y++) {
        const uint8_t *top = image + 2 * y * SIDE, *bottom = top + SIDE;
        for (int x = 0; x < SIDE / 2; x++) {
            inputs[y * SIDE / 2 + x] = (top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1]) >> 3;
        }
    }
}

NOINLINE static void layer(void) {
    for (int j = 0; j < OUTPUTS; j++) {
        int32_t sum = 0;
        for (int i = 0; i < INPUTS; i++) sum += inputs[i] * weights[j][i];
        sums[j] = sum;
    }
}

NOINLINE static void requantize(int32_t multiplier) {
    for (int j = 0; j < OUTPUTS; j++) {
        int32_t y = (sums[j] * multiplier + (1 << 14)) >> 15;
        outputs[j] = y < -128 ? -128 : y > 127 ? 127 : y;
    }
}

NOINLINE static void filter(float scale) {
    for (int i = 0; i < INPUTS; i++) signal[i] = inputs[i] * scale;
    for (int i = 0; i < INPUTS; i++) {
        filtered[i] = 0.1f * signal[i] + 0.4f * signal[i + 1] + 0.3f * signal[i + 2] + 0.2f * signal[i + 3];
    }
}

NOINLINE static uint32_t normalise(float mean, float deviation) {
    uint32_t total = 0;
    for (int i = 0; i < INPUTS; i++) total += (int32_t)((filtered[i] - mean) / deviation);
    return total;
}

NOINLINE static uint32_t look_up(void) {
    uint32_t total = 0;
    for (int j = 0; j < OUTPUTS; j++) total += table[(uint8_t)outputs[j]];
    return total;
}

int main(void) {
    for (int i = 0; i < PIXELS; i++) image[i] = rng();
    for (int i = 0; i < 256; i++) table[i] = rng();
    for (int j = 0; j < OUTPUTS; j++) {
        for (int i = 0; i < INPUTS; i++) weights[j][i] = rng();
    }
    uint32_t state = 0;
    for (int round = 0; round < ROUNDS; round++) {
        brighten(rng());
        pool();
        layer();
        requantize(rng() & 63);
        filter(1.0f / (1 + (rng() & 127)));
        state = mix(mix(state, normalise(0.5f, 0.003f)), look_up());
    }
    return state;
}
