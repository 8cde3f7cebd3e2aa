/* Multiplies two matrices that lie in external memory.
 *
 * Coral NPU has no console, so the host sets and reads the global variables by their symbols. Left
 * alone, the program makes its own operands and checks the product against plain C.
 */
#include "matmul.h"

#define EXTERNAL_BYTES (4 << 20)
#define SCRATCH_BYTES (120 << 10)

/* Nothing loads or clears .bss, so even a zero must be stored. */
#define SETTING __attribute__((section(".data"))) volatile uint32_t

SETTING m = 37, k = 75, n = 50;
SETTING bf16 = 0;         /* 1 for BF16, 0 for int8 */
SETTING own_operands = 1; /* 0 if the host has filled in a and b */
SETTING scratch_bytes = SCRATCH_BYTES;
volatile uint32_t cycles; /* what the multiplication took */

/* c, then b, then a, without gaps. */
char matrices[EXTERNAL_BYTES] __attribute__((section(".extbss"), aligned(16)));
static char scratch[SCRATCH_BYTES] __attribute__((aligned(16)));

enum { OK, WRONG_PRODUCT, TOO_LARGE, REFUSED };

static uint32_t now(void) {
    uint32_t cycle;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycle) : : "memory");
    return cycle;
}

/* Whole numbers so small that BF16 holds them, and float their sums, exactly. */
static int32_t made_up(size_t index) { return (int32_t)(index * 2654435761u >> 28) - 8; }

static void fill(void *operands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        union { float value; uint32_t bits; } number = {(float)made_up(i)};
        if (bf16) {
            ((uint16_t *)operands)[i] = (uint16_t)(number.bits >> 16);
        } else {
            ((int8_t *)operands)[i] = (int8_t)made_up(i);
        }
    }
}

static int check(matmul_shape shape, const void *c) {
    for (size_t at = 0; at < shape.m * shape.n; at++) {
        size_t a_row = shape.k * shape.n + at / shape.n * shape.k, b_column = at % shape.n;
        int32_t sum = 0;
        for (size_t i = 0; i < shape.k; i++) {
            sum += made_up(a_row + i) * made_up(i * shape.n + b_column);
        }
        if (bf16 ? ((const float *)c)[at] != (float)sum : ((const int32_t *)c)[at] != sum) {
            return WRONG_PRODUCT;
        }
    }
    return OK;
}

int main(void) {
    matmul_shape shape = {m, k, n};
    size_t size = bf16 ? 2 : 1;
    uint64_t sums = (uint64_t)shape.m * shape.n;
    uint64_t operands = ((uint64_t)shape.m + shape.n) * shape.k;
    if ((shape.m | shape.k | shape.n) > EXTERNAL_BYTES || scratch_bytes > SCRATCH_BYTES ||
        4 * sums + size * operands > EXTERNAL_BYTES) {
        return TOO_LARGE;
    }
    void *c = matrices, *b = (char *)c + 4 * sums, *a = (char *)b + size * shape.k * shape.n;
    if (own_operands) {
        fill(b, (size_t)operands);
    }

    matmul_scratch blocks = {scratch, scratch_bytes};
    uint32_t start = now();
    int status = bf16 ? matmul_bf16(shape, a, b, c, blocks) : matmul_int8(shape, a, b, c, blocks);
    cycles = now() - start;
    return status ? REFUSED : own_operands ? check(shape, c) : OK;
}
