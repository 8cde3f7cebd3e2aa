/* {{ banner }} */
#include "board.h"

{% if target.portable %}
/* The host's standard streams stand in for a UART. */
#include <stdio.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

void board_start(void)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
}

void board_put(char byte)
{
    putchar(byte);
}

int board_get(void)
{
    fflush(stdout);
    return getchar();
}

board_counters_t board_counters(void)
{
    board_counters_t none = { 0, 0 };
    return none;
}
{% else %}
#define WORD_AT(address) (*(volatile uint32_t *)(uintptr_t)(address))

{% if target.core == "e203" %}
#ifndef BOARD_CLOCK_HZ
#define BOARD_CLOCK_HZ {{ target.clock_hz }}u
#endif
#ifndef BOARD_BAUD
#define BOARD_BAUD {{ baud }}u
#endif

#define GPIOA_IOFCFG WORD_AT(0x1001201c)
#define UART_DATA WORD_AT(0x10013000)
#define UART_IER WORD_AT(0x10013004)
#define UART_FCR WORD_AT(0x10013008)
#define UART_LCR WORD_AT(0x1001300c)
#define UART_LSR WORD_AT(0x10013014)

enum { LCR_8N1 = 0x03, LCR_DIVISOR = 0x80, LSR_RECEIVED = 0x01, LSR_EMPTY = 0x20 };

void board_start(void)
{
    uint32_t divisor = (BOARD_CLOCK_HZ + BOARD_BAUD / 2) / BOARD_BAUD - 1;
    GPIOA_IOFCFG |= 0x00030000; /* pins 16 and 17 belong to UART0 */
    UART_LCR = LCR_DIVISOR;
    UART_DATA = divisor & 0xff;
    UART_IER = divisor >> 8 & 0xff;
    UART_LCR = LCR_8N1;
    UART_FCR = 0xc6; /* clears both FIFOs */
}

void board_put(char byte)
{
    if (byte == '\n') board_put('\r');
    while (!(UART_LSR & LSR_EMPTY)) {}
    UART_DATA = (uint8_t)byte;
}

int board_get(void)
{
    while (!(UART_LSR & LSR_RECEIVED)) {}
    return (int)(UART_DATA & 0xff);
}
{% else %}
/* Coral has no console, so the log goes here, for `mulshift verify --dump`. */
char {{ name }}_results[{{ results_bytes }}];
static uint32_t written;

void board_start(void) {}

void board_put(char byte)
{
    if (written < sizeof {{ name }}_results) {{ name }}_results[written++] = byte;
}
{% endif %}

board_counters_t board_counters(void)
{
    /* csrr of mcycle and minstret, spelt so that every -march accepts it. */
    board_counters_t now;
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -1280" : "=r"(now.cycles) : : "memory");
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -1278" : "=r"(now.instructions) : : "memory");
    return now;
}

uint32_t board_dtcm(void)
{
    uint32_t found = 0;
    while (found < {{ target.dtcm.size }}u) {
        /* Steps of 4 KiB miss the stack, which lies below the first. */
        uint32_t end = {{ target.dtcm.size }}u - found < 4096 ? {{ target.dtcm.size }}u : found + 4096;
        uint32_t address = {{ target.dtcm.base | hex }}u + end - 4;
        uint32_t saved = address < (uintptr_t)__dtcm_end ? WORD_AT(address) : 0, flipped = ~saved;
        WORD_AT(address) = flipped;
        uint32_t read = WORD_AT(address);
        WORD_AT(address) = saved;
        if (read != flipped) break;
        found = end;
    }
    return found;
}
{% endif %}
