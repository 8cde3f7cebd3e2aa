/* Tiled matrix multiplication on Coral NPU's Zvt engine (VLEN 128, TE 16). */
#ifndef MATMUL_H
#define MATMUL_H

#include <stddef.h>
#include <stdint.h>

/* c[m][n] = a[m][k] x b[k][n]. All three are dense, row by row, anywhere in memory. */
typedef struct {
    size_t m, k, n;
} matmul_shape;

/* Memory in the DTCM, aligned to 16 bytes, through which the operands are blocked. More is faster,
 * up to (m + 32) x k elements, with m rounded up to 32 and k to 8. */
typedef struct {
    void *start;
    size_t bytes;
} matmul_scratch;

#define MATMUL_LEAST_SCRATCH 768

/* Each returns 0, or -1 if the scratch memory is too small or the engine has other dimensions. */
int matmul_int8(matmul_shape shape, const int8_t *a, const int8_t *b, int32_t *c,
                matmul_scratch scratch);
/* A BF16 value is the upper half of a float. */
int matmul_bf16(matmul_shape shape, const uint16_t *a, const uint16_t *b, float *c,
                matmul_scratch scratch);

#endif
