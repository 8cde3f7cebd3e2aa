/* Runs a portable export on the host. It reads raw samples from the first file, and writes to the
 * second, for each sample, its class as two bytes, its inputs and every layer's outputs. */
#include <stdio.h>

#include HEADER

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define MACRO(suffix) JOIN(UPPER_NAME, suffix)
#define SYMBOL(suffix) JOIN(LOWER_NAME, suffix)

int main(int argc, char **argv)
{
    static RAW raw[MACRO(INPUTS)];
    static int8_t input[MACRO(INPUTS)], output[MACRO(OUTPUTS)];
    FILE *from = argc == 3 ? fopen(argv[1], "rb") : NULL, *to = from ? fopen(argv[2], "wb") : NULL;
    if (!to) return 1;
    while (fread(raw, sizeof raw, 1, from) == 1) {
        SYMBOL(convert)(raw, input);
        SYMBOL(run)(input, output, 1);
        size_t best = SYMBOL(argmax)(output);
        fputc((int)(best & 0xff), to);
        fputc((int)(best >> 8), to);
        for (size_t stage = 0; stage < MACRO(LAYERS); stage++) {
            fwrite(SYMBOL(stage)(&SYMBOL(workspace), stage, 0), 1, SYMBOL(widths)[stage], to);
        }
        fwrite(output, 1, sizeof output, to);
    }
    return fclose(to) != 0;
}
