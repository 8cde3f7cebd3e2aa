/* {{ banner }}
 *
 * The self-test. It checks the memory and the weights, runs stored samples{{ ", and then runs" if streams else "." }}
{% if streams %}
 * whatever samples the host sends.
{% endif %}
 * `mulshift verify` reads its log. */
#include "../{{ name }}.h"
#include "board.h"
#include "samples.h"

#define SAMPLE_BYTES ({{ NAME }}_INPUTS * sizeof({{ raw_type.c }}))

static uint16_t classes[{{ frame_samples }}];

/* The CRC-32 of zlib, four bits at a time. Start with 0. */
static uint32_t crc_byte(uint32_t crc, uint8_t byte)
{
    static const uint32_t table[16] = {
        0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
        0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
    };
    crc = ~crc ^ byte;
    crc = crc >> 4 ^ table[crc & 15];
    return ~(crc >> 4 ^ table[crc & 15]);
}

static uint32_t crc_bytes(const void *memory, size_t count)
{
    /* Volatile, so that the compiler cannot answer from the source what memory may not hold. */
    const volatile uint8_t *bytes = (const volatile uint8_t *)memory;
    uint32_t crc = 0;
    for (size_t i = 0; i < count; i++) crc = crc_byte(crc, bytes[i]);
    return crc;
}

static void put_text(const char *text)
{
    while (*text) board_put(*text++);
}

static void put_number(const char *before, uint32_t number)
{
    uint32_t place = 1;
    put_text(before);
    while (number / place >= 10) place *= 10;
    for (; place > 0; place /= 10) board_put((char)('0' + number / place % 10));
}

static void put_hex(const char *before, uint32_t word)
{
    put_text(before);
    for (int shift = 28; shift >= 0; shift -= 4) board_put("0123456789abcdef"[word >> shift & 15]);
}

/* Logs one sample of the last pass, and adds its values and class to `crc`. */
static uint32_t put_sample(size_t sample, size_t number, uint32_t crc)
{
    const int8_t *values = NULL;
    put_number("mulshift sample ", (uint32_t)number);
    put_number(" class ", classes[sample]);
    put_text(" crcs");
    for (size_t stage = 0; stage <= {{ NAME }}_LAYERS; stage++) {
        values = {{ name }}_stage(&{{ name }}_workspace, stage, sample);
        uint32_t stage_crc = 0;
        for (size_t i = 0; i < {{ name }}_widths[stage]; i++) {
            stage_crc = crc_byte(stage_crc, (uint8_t)values[{{ NAME }}_STEP(stage, i)]);
        }
        put_hex(" ", stage_crc);
        for (int shift = 0; shift < 32; shift += 8) crc = crc_byte(crc, (uint8_t)(stage_crc >> shift));
    }
    put_text(" outputs");
    for (size_t i = 0; i < {{ NAME }}_OUTPUTS; i++) {
        int32_t output = values[{{ NAME }}_STEP({{ NAME }}_LAYERS, i)];
        put_number(output < 0 ? " -" : " ", (uint32_t)(output < 0 ? -output : output));
    }
    put_text("\n");
    return crc_byte(crc_byte(crc, (uint8_t)classes[sample]), (uint8_t)(classes[sample] >> 8));
}

/* Runs, times and logs one pass, whose first sample has the number `first`. */
static uint32_t pass(const {{ raw_type.c }} *raw, size_t count, size_t first, uint32_t crc)
{
    board_counters_t at[4];
    at[0] = board_counters();
    {{ name }}_load(&{{ name }}_workspace, raw, count);
    at[1] = board_counters();
    {{ name }}_infer(&{{ name }}_workspace, count);
    at[2] = board_counters();
    {{ name }}_pick(&{{ name }}_workspace, classes, count);
    at[3] = board_counters();

    for (size_t sample = 0; sample < count; sample++) crc = put_sample(sample, first + sample, crc);
    put_number("mulshift pass ", (uint32_t)count);
    put_text(" cycles");
    for (int step = 0; step < 3; step++) put_number(" ", at[step + 1].cycles - at[step].cycles);
    put_text(" instructions");
    for (int step = 0; step < 3; step++) put_number(" ", at[step + 1].instructions - at[step].instructions);
    put_text("\n");
    return crc;
}

static void put_samples(const {{ raw_type.c }} *raw, size_t count)
{
    put_number("mulshift samples ", (uint32_t)count);
    put_hex(" crc ", crc_bytes(raw, count * SAMPLE_BYTES));
    put_text("\n");
}

{% if streams %}
/* Samples are timed from here, in data memory, whether they are stored or sent. */
static {{ NAME }}_ALIGNED {{ raw_type.c }} frame[{{ frame_samples }} * {{ NAME }}_INPUTS];

{% endif %}
/* Returns whether the weights and every result have the CRCs that the host computed. */
static int check(void)
{
    uint32_t weights = crc_bytes(&{{ name }}_weights, sizeof {{ name }}_weights), results = 0;
    put_hex("mulshift weights at ", (uint32_t)(uintptr_t)&{{ name }}_weights);
    put_hex(" crc ", weights);
    put_text("\n");
    put_samples(stored_samples, STORED_SAMPLES);
    for (size_t first = 0, count; first < STORED_SAMPLES; first += count) {
        const {{ raw_type.c }} *raw = stored_samples + first * {{ NAME }}_INPUTS;
        count = STORED_SAMPLES - first < {{ frame_samples }} ? STORED_SAMPLES - first : {{ frame_samples }};
{% if streams %}
        for (size_t i = 0; i < count * {{ NAME }}_INPUTS; i++) frame[i] = raw[i];
        raw = frame;
{% endif %}
        results = pass(raw, count, first, results);
    }
    return weights == WEIGHTS_CRC && results == RESULTS_CRC;
}

/* Returns 1 if all is well, 0 if a value is wrong, and -1 if there is too little memory to run. */
static int self_test(void)
{
    put_text("\n");
    put_text({{ name }}_manifest);
    put_text("\n");
{% if not target.portable %}
    /* Until the memory is known to be there, use none but the stack, which is at its start. */
    uint32_t found = board_dtcm(), needed = (uint32_t)(uintptr_t)__dtcm_end - {{ target.dtcm.base | hex }}u;
    if (needed < {{ plan.dtcm_bytes }}u) needed = {{ plan.dtcm_bytes }}u;
    put_number("mulshift dtcm ", found);
    put_number(" needed ", needed);
    put_text("\n");
    if (found < needed) {
        put_text("mulshift verdict FAIL\n");
        return -1;
    }
{% endif %}
    int passed = check();
    put_text(passed ? "mulshift verdict PASS\n" : "mulshift verdict FAIL\n");
    return passed;
}

{% if streams %}
/* Reads a little-endian number, and adds its bytes to `crc`. */
static uint32_t get_number(int bytes, uint32_t *crc)
{
    uint32_t number = 0;
    for (int i = 0; i < bytes; i++) {
        uint8_t byte = (uint8_t)board_get();
        *crc = crc_byte(*crc, byte);
        number |= (uint32_t)byte << 8 * i;
    }
    return number;
}

/* Reads a request into `frame` and returns its number of samples, or -1 if it is damaged. */
static int32_t get_request(void)
{
    uint32_t crc = 0, count = get_number(2, &crc);
    if (count > {{ frame_samples }}) return -1;
    for (size_t i = 0; i < count * {{ NAME }}_INPUTS; i++) {
{% if table %}
        union { uint32_t bits; float value; } raw;
        raw.bits = get_number(4, &crc);
        frame[i] = raw.value;
{% else %}
        frame[i] = (uint8_t)get_number(1, &crc);
{% endif %}
    }
    uint32_t received = crc;
    return get_number(4, &crc) == received ? (int32_t)count : -1;
}

/* Answers requests until the line closes. */
static void serve(void)
{
    for (;;) {
        put_text("mulshift ready {{ frame_samples }}\n");
        for (uint32_t recent = 0; recent != {{ sync | hex }}u;) {
            int byte = board_get();
            if (byte < 0) return;
            recent = recent << 8 | (uint32_t)byte;
        }
        int32_t count = get_request();
        if (count < 0) {
            put_text("mulshift retry\n");
        } else if (count == 0) {
            self_test();
        } else {
            put_samples(frame, (size_t)count);
            pass(frame, (size_t)count, 0, 0);
        }
    }
}

{% endif %}
int main(void)
{
    board_start();
    int outcome = self_test();
{% if streams %}
    if (outcome >= 0) serve();
{% endif %}
    return outcome == 1 ? 0 : 1;
}
