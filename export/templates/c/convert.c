{% if not target.portable %}
/* Four int8 values at once. */
typedef uint32_t __attribute__((may_alias)) {{ name }}_word_t;

{% endif %}
{% if table %}
/* (raw - offset) * scale, rounded half away from zero and clamped; NaN gives 0. The rounding works
 * on the bits, so that it is cheap without an FPU and no compiler option can change it. */
static int8_t {{ name }}_input(const float *raw, size_t i)
{
    union { float value; uint32_t bits; } steps;
    steps.value = (raw[i] - {{ name }}_weights.offset[i]) * {{ name }}_weights.scale[i];
    uint32_t exponent = steps.bits >> 23 & 0xff, fraction = steps.bits & 0x7fffff, size = 128;
    if (exponent < 126 || (exponent == 0xff && fraction != 0)) return 0;
    if (exponent < 134) size = (((fraction | 0x800000) >> (149 - exponent)) + 1) >> 1;
    if (steps.bits >> 31) return (int8_t)(0 - (int32_t)size);
    return (int8_t)(size < 127 ? size : 127);
}
{% else %}
static int8_t {{ name }}_input(const uint8_t *raw, size_t i)
{
{% if image.kept %}
    i = (size_t){{ name }}_weights.groups[i / 4] * 4 + i % 4;
{% endif %}
{% if image.pool == 2 %}
    raw += i / {{ image.width // 2 }} * {{ 2 * image.width }} + i % {{ image.width // 2 }} * 2;
    return (int8_t)((raw[0] + raw[1] + raw[{{ image.width }}] + raw[{{ image.width + 1 }}]) >> 3);
{% else %}
    return (int8_t)(raw[i] >> 1);
{% endif %}
}
{% endif %}

void {{ name }}_convert(const {{ raw_type.c }} *raw, int8_t *input)
{
    size_t i = 0;
{% if image and image.pool == 1 and not image.kept and not target.portable and sizes[0] >= 4 %}
    if (((uintptr_t)raw | (uintptr_t)input) % 4 == 0) {
#pragma GCC unroll 8
        for (; i < {{ NAME }}_CONVERTED / 4 * 4; i += 4) {
            *({{ name }}_word_t *)(void *)(input + i) = *(const {{ name }}_word_t *)(const void *)(raw + i) >> 1 & 0x7f7f7f7f;
        }
    }
{% endif %}
    for (; i < {{ NAME }}_CONVERTED; i++) input[i] = {{ name }}_input(raw, i);
}
