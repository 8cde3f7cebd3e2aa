/* The middle layer: a fully connected operator over two-dimensional arrays. */
#ifndef DENSE_H
#define DENSE_H

#include "systolic.h"

typedef struct {
    uint16_t mul;
    unsigned shift;
    int relu;
} output_stage_t;

/* outputs = requantize(inputs x weights + bias), for 1 to SYSTOLIC_BATCH samples.
 *
 * `rows` is a multiple of SYSTOLIC_ROWS and `columns` of SYSTOLIC_COLUMNS, and every array is
 * aligned to 4 bytes. With a queue it returns before the work is done: the next operator may
 * follow at once, but call systolic_swait before reading the outputs. */
void dense(size_t samples, size_t rows, size_t columns, int8_t inputs[SYSTOLIC_BATCH][rows],
    const int8_t weights[rows][columns], const int32_t bias[columns], output_stage_t stage,
    int8_t outputs[SYSTOLIC_BATCH][columns]);

#endif
