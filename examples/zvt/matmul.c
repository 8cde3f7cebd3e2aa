/* The four 32-bit tiles hold a 32 x 32 block of c. Its operands are first copied into the DTCM as
 * panels, [k][32], and then one load of eight registers brings the operands of all four tiles:
 * four values of k for int8, and two for BF16.
 *
 * Build this file without vector extensions in -march; zvt.h says why.
 */
#include "matmul.h"

#include "zvt.h"

#define EDGE 16          /* TE */
#define PANEL (2 * EDGE) /* elements in a panel's row */
#define STEP 128         /* bytes in eight vector registers */

/* An element's size in bytes stands for its type. */
enum { INT8 = 1, BF16 = 2 };

/* Each type gets its own copy of these functions, free of tests on `size`. */
#define SPECIALIZED static inline __attribute__((always_inline))

static size_t min(size_t a, size_t b) { return a < b ? a : b; }

/* The multiply loop takes two steps a turn, so panels are padded to this many rows. */
static size_t rows_in_a_turn(size_t size) { return 2 * STEP / (PANEL * size); }

static size_t panel_bytes(size_t size, size_t depth) {
    return (depth + rows_in_a_turn(size) - 1) / rows_in_a_turn(size) * 2 * STEP;
}

SPECIALIZED void configure(size_t size) {
    if (size == INT8) {
        zvt_msetmtype(ZVT_MTYPE(EDGE, 4, ZVT_W4), ZVT_VTYPE(ZVT_E8, 1));
    } else {
        zvt_msetmtype(ZVT_MTYPE(EDGE, 2, ZVT_W2), ZVT_VTYPE(ZVT_E16, 1));
    }
    zvt_msettn(EDGE);
}

/* Zeroes what a panel of `width` x `depth` elements would leave unwritten. */
static void clear_padding(size_t size, char *panel, size_t width, size_t depth) {
    size_t written = width == PANEL ? depth * PANEL * size / STEP * STEP : 0;
    __asm__ volatile(ZVT_VECTOR("vsetvli zero, %0, e8, m8, ta, ma\n vmv.v.i v8, 0") : : "r"(STEP));
    for (size_t at = written; at < panel_bytes(size, depth); at += STEP) {
        __asm__ volatile(ZVT_VECTOR("vs8r.v v8, (%0)") : : "r"(panel + at) : "memory");
    }
}

/* Rows of a become columns of the panel. They enter a tile as rows and leave it as columns. */
SPECIALIZED void pack_a(size_t size, char *panel, const char *a, size_t stride, size_t width,
                        size_t depth) {
    clear_padding(size, panel, width, depth);
    configure(size);
    for (size_t m = 0; m < width; m += EDGE) {
        for (size_t k = 0; k < depth; k += EDGE) {
            size_t rows = min(EDGE, width - m), columns = zvt_msettn(depth - k);
            for (size_t i = 0; i < rows; i++) {
                const char *row = a + ((m + i) * stride + k) * size;
                size == INT8 ? zvt_vtle8(ZVT_ROW(0, i), row) : zvt_vtle16(ZVT_ROW(0, i), row);
            }
            zvt_msettn(rows);
            for (size_t i = 0; i < columns; i++) {
                char *row = panel + ((k + i) * PANEL + m) * size;
                size == INT8 ? zvt_vtse8(ZVT_COLUMN(0, i), row) : zvt_vtse16(ZVT_COLUMN(0, i), row);
            }
        }
    }
}

/* b has k as its outer index already. */
SPECIALIZED void pack_b(size_t size, char *panel, const char *b, size_t stride, size_t width,
                        size_t depth) {
    clear_padding(size, panel, width, depth);
    __asm__ volatile(ZVT_VECTOR("vsetvli zero, %0, e8, m4, ta, ma") : : "r"(width * size));
    for (size_t k = 0; k < depth; k++) {
        __asm__ volatile(ZVT_VECTOR("vle8.v v8, (%0)\n vse8.v v8, (%1)")
                         :
                         : "r"(b + k * stride * size), "r"(panel + k * PANEL * size)
                         : "memory");
    }
}

#define LOAD(a_register, b_register) \
    do { \
        __asm__ volatile(ZVT_VECTOR("vl8re8.v v" #a_register ", (%0)\n" \
                                    "vl8re8.v v" #b_register ", (%1)") \
                         : \
                         : "r"(a), "r"(b) \
                         : "memory"); \
        a += STEP; \
        b += STEP; \
    } while (0)

/* The second half of a panel's row lies `half` registers after the first. */
#define FOUR_TILES(multiply, half, a, b) \
    multiply(0, a, b); \
    multiply(4, a, b + half); \
    multiply(8, a + half, b); \
    multiply(12, a + half, b + half)

#define MULTIPLY(a, b) \
    do { \
        if (size == INT8) { \
            FOUR_TILES(zvt_vtmms_tvv, 1, a, b); \
        } else { \
            FOUR_TILES(zvt_vtfmm_alt_tvv, 2, a, b); \
        } \
    } while (0)

/* Coral dispatches in order, so each step is loaded before the one ahead of it is multiplied. */
SPECIALIZED void multiply_panels(size_t size, const char *a, const char *b, size_t bytes) {
    const char *end = a + bytes;
    configure(size);
    LOAD(0, 8);
    LOAD(16, 24);
    MULTIPLY(0, 8);
    while (a != end) {
        LOAD(0, 8);
        MULTIPLY(16, 24);
        LOAD(16, 24);
        MULTIPLY(0, 8);
    }
    MULTIPLY(16, 24);
}

static void configure_sums(void) {
    zvt_msetmtype(ZVT_MTYPE(EDGE, 1, ZVT_W1), ZVT_VTYPE(ZVT_E32, 0));
    zvt_msettn(EDGE);
}

static void clear_sums(void) {
    configure_sums();
    zvt_vtzero(0);
    zvt_vtzero(4);
    zvt_vtzero(8);
    zvt_vtzero(12);
}

typedef enum { LOAD_SUMS, STORE_SUMS } Transfer;

/* Moves a block of c, whose elements take four bytes in either type, into or out of the tiles. */
SPECIALIZED void transfer(Transfer kind, char *c, size_t stride, size_t rows, size_t columns) {
    configure_sums();
    for (size_t n = 0; n < columns; n += EDGE) {
        zvt_msettn(columns - n);
        for (size_t m = 0; m < rows; m++) {
            uint32_t row = ZVT_ROW(m / EDGE * 8 + n / EDGE * 4, m % EDGE);
            char *sums = c + (m * stride + n) * 4;
            kind == LOAD_SUMS ? zvt_vtle32(row, sums) : zvt_vtse32(row, sums);
        }
    }
}

static int engine_is_as_expected(void) {
    uint32_t vlenb;
    __asm__ volatile(ZVT_VECTOR("csrr %0, vlenb") : "=r"(vlenb));
    configure(INT8);
    return 8 * vlenb == STEP && zvt_msettn(UINT32_MAX) == EDGE;
}

/* A block of a stays in the DTCM while the panels of b pass by it. So when all of a fits, each
 * operand crosses the bus once and so does c. */
SPECIALIZED int matmul(size_t size, matmul_shape shape, const char *a, const char *b, char *c,
                       matmul_scratch scratch) {
    if (scratch.bytes < MATMUL_LEAST_SCRATCH || !engine_is_as_expected()) {
        return -1;
    }
    /* k is cut only as far as it takes to hold two panels of a and one of b. */
    size_t block_depth = min(shape.k, scratch.bytes / MATMUL_LEAST_SCRATCH * rows_in_a_turn(size));
    size_t spacing = panel_bytes(size, block_depth ? block_depth : 1);
    size_t block_rows = (scratch.bytes / spacing - 1) * PANEL;
    char *b_panel = scratch.start, *a_panels = b_panel + spacing;

    for (size_t top = 0; top < shape.m; top += block_rows) {
        size_t rows = min(block_rows, shape.m - top), k = 0;
        do {
            size_t depth = min(block_depth, shape.k - k);
            for (size_t m = 0; m < rows; m += PANEL) {
                pack_a(size, a_panels + m / PANEL * spacing, a + ((top + m) * shape.k + k) * size,
                       shape.k, min(PANEL, rows - m), depth);
            }
            for (size_t n = 0; n < shape.n; n += PANEL) {
                size_t columns = min(PANEL, shape.n - n);
                pack_b(size, b_panel, b + (k * shape.n + n) * size, shape.n, columns, depth);
                for (size_t m = 0; m < rows; m += PANEL) {
                    char *sums = c + ((top + m) * shape.n + n) * 4;
                    size_t height = min(PANEL, rows - m);
                    clear_sums();
                    if (k > 0) {
                        transfer(LOAD_SUMS, sums, shape.n, height, columns);
                    }
                    if (depth > 0) {
                        multiply_panels(size, a_panels + m / PANEL * spacing, b_panel,
                                        panel_bytes(size, depth));
                    }
                    transfer(STORE_SUMS, sums, shape.n, height, columns);
                }
            }
            k += depth;
        } while (k < shape.k);
    }
    return 0;
}

int matmul_int8(matmul_shape shape, const int8_t *a, const int8_t *b, int32_t *c,
                matmul_scratch scratch) {
    return matmul(INT8, shape, (const char *)a, (const char *)b, (char *)c, scratch);
}

int matmul_bf16(matmul_shape shape, const uint16_t *a, const uint16_t *b, float *c,
                matmul_scratch scratch) {
    return matmul(BF16, shape, (const char *)a, (const char *)b, (char *)c, scratch);
}
