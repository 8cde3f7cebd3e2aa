/* {{ banner }}
 *
 * The systolic coprocessor's instructions, for writing your own operators with stock GCC or Clang.
 * Addresses and strides are multiples of 4. Every instruction moves a whole tile, so pad matrices
 * with zeros. A layer is: sparam; then for each output tile lybuf, lwbuf and matmul for each input
 * tile, and sybuf. */
#ifndef MULSHIFT_SYSTOLIC_H
#define MULSHIFT_SYSTOLIC_H

#include <stddef.h>
#include <stdint.h>

#define SYSTOLIC_ROWS {{ array.rows }} /* inputs in a tile */
#define SYSTOLIC_COLUMNS {{ array.columns }} /* outputs in a tile */
#define SYSTOLIC_BATCH {{ array.batch }} /* samples in a pass */
#define SYSTOLIC_QUEUED {{ 1 if array.queue_depth else 0 }}

#define SYSTOLIC_INLINE static inline __attribute__((always_inline, unused))

/* Sets the output stage: clamp(round(accumulator * mul / 2^shift), relu ? 0 : -128, 127). */
SYSTOLIC_INLINE void systolic_sparam(uint16_t mul, unsigned shift, int relu)
{
    uint32_t stage = (relu ? 1u << 21 : 0u) | (shift & 31u) << 16 | mul;
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 2, {{ array.funct7.sparam }}, x0, %0, x0" : : "r"(stage));
}

/* Starts every sample's accumulators at SYSTOLIC_COLUMNS biases. */
SYSTOLIC_INLINE void systolic_lybuf(const int32_t *bias)
{
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 2, {{ array.funct7.lybuf }}, x0, %0, x0" : : "r"(bias) : "memory");
}

/* Loads SYSTOLIC_ROWS rows of SYSTOLIC_COLUMNS weights, `stride` bytes apart. */
SYSTOLIC_INLINE void systolic_lwbuf(const int8_t *weights, size_t stride)
{
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 3, {{ array.funct7.lwbuf }}, x0, %0, %1" : : "r"(weights), "r"(stride) : "memory");
}

/* Accumulates SYSTOLIC_BATCH rows of SYSTOLIC_ROWS inputs, `stride` bytes apart, times the weights. */
SYSTOLIC_INLINE void systolic_matmul(const int8_t *inputs, size_t stride)
{
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 3, {{ array.funct7.matmul }}, x0, %0, %1" : : "r"(inputs), "r"(stride) : "memory");
}

/* Stores SYSTOLIC_BATCH rows of SYSTOLIC_COLUMNS requantized outputs, `stride` bytes apart. */
SYSTOLIC_INLINE void systolic_sybuf(int8_t *outputs, size_t stride)
{
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 3, {{ array.funct7.sybuf }}, x0, %0, %1" : : "r"(outputs), "r"(stride) : "memory");
}

{% if array.queue_depth %}
/* The stride that makes matmul or sybuf move only the first 1 to SYSTOLIC_BATCH rows. */
SYSTOLIC_INLINE size_t systolic_rows(size_t stride, size_t samples)
{
    return stride | samples << 24;
}

/* Waits until the queue has drained. Call it before reading outputs or mcycle. */
SYSTOLIC_INLINE void systolic_swait(void)
{
    __asm__ volatile(".insn r {{ array.opcode | hex }}, 0, {{ array.funct7.swait }}, x0, x0, x0" : : : "memory");
}
{% else %}
/* The next two let one operator serve the queued variant too. Here every pass is full. */
SYSTOLIC_INLINE size_t systolic_rows(size_t stride, size_t samples)
{
    (void)samples;
    return stride;
}

/* Waits for the last instruction's answer. */
SYSTOLIC_INLINE void systolic_swait(void)
{
    __asm__ volatile("fence" : : : "memory");
}
{% endif %}

#endif
