#include "dense.h"

void dense(size_t samples, size_t rows, size_t columns, int8_t inputs[SYSTOLIC_BATCH][rows],
    const int8_t weights[rows][columns], const int32_t bias[columns], output_stage_t stage,
    int8_t outputs[SYSTOLIC_BATCH][columns])
{
    systolic_sparam(stage.mul, stage.shift, stage.relu);
    for (size_t column = 0; column < columns; column += SYSTOLIC_COLUMNS) {
        systolic_lybuf(&bias[column]);
        for (size_t row = 0; row < rows; row += SYSTOLIC_ROWS) {
            systolic_lwbuf(&weights[row][column], columns);
            systolic_matmul(&inputs[0][row], systolic_rows(rows, samples));
        }
        systolic_sybuf(&outputs[0][column], systolic_rows(columns, samples));
    }
}
