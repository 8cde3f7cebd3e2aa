/* {{ banner }}
 *
 * All that the self-test needs from the hardware. */
#ifndef {{ NAME }}_BOARD_H
#define {{ NAME }}_BOARD_H

#include <stdint.h>

typedef struct {
    uint32_t cycles, instructions;
} board_counters_t;

void board_start(void);

/* Adds one byte to the log. */
void board_put(char byte);
{% if streams %}

/* Waits for a byte from the host, and returns it, or -1 if no more can come. */
int board_get(void);
{% endif %}

/* The low words of the counters, or zeros if there are none. */
board_counters_t board_counters(void);
{% if not target.portable %}

/* From link.ld: the first address that the firmware does not use. */
extern char __dtcm_end[];

/* The bytes of DTCM that work, up to the {{ target.dtcm.size }} that the export assumes. */
uint32_t board_dtcm(void);
{% endif %}

#endif
