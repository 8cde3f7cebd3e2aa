/* {{ banner }} */
#include "{{ name }}.h"

const char {{ name }}_manifest[] = {{ manifest | c_string }};

const char *const {{ name }}_labels[{{ NAME }}_OUTPUTS] = {
{% for label in labels %}
    {{ label | c_string }},
{% endfor %}
};

const uint32_t {{ name }}_widths[{{ NAME }}_LAYERS + 1] = { {{ sizes | join(", ") }} };

int8_t *{{ name }}_stage({{ name }}_workspace_t *workspace, size_t stage, size_t sample)
{
    static const uint32_t offsets[] = { {{ stages | map(attribute="offset") | join(", ") }} };
    static const uint32_t strides[] = { {{ stages | map(attribute="stride") | join(", ") }} };
{% if lanes > 1 %}
    /* A block holds {{ lanes }} samples, [value][sample]. */
    return workspace->bytes + offsets[stage] + sample / {{ lanes }} * strides[stage] + sample % {{ lanes }};
{% else %}
    return workspace->bytes + offsets[stage] + sample * strides[stage];
{% endif %}
}

{% include "c/convert.c" %}

{% if target.portable %}
{% include "c/portable.c" %}
{% else %}
#ifdef __cplusplus
extern "C" {
#endif
/* In {{ name }}_kernel.S. `count` is 1 to {{ NAME }}_BATCH. */
void {{ name }}_kernel(const {{ name }}_weights_t *, {{ name }}_workspace_t *, size_t count);
void {{ name }}_kernel_convert(const {{ name }}_weights_t *, {{ name }}_workspace_t *, size_t count, const uint8_t *raw);
void {{ name }}_kernel_argmax(const {{ name }}_weights_t *, {{ name }}_workspace_t *, size_t count, uint16_t *classes);
{% if packs %}
void {{ name }}_kernel_pack(const {{ name }}_weights_t *, {{ name }}_workspace_t *, size_t count, const int8_t *inputs);
{% endif %}
#ifdef __cplusplus
}
#endif
{% endif %}

int {{ name }}_load({{ name }}_workspace_t *workspace, const {{ raw_type.c }} *raw, size_t count)
{
    if (count > {{ NAME }}_BATCH) return 0;
{% if image and not target.portable %}
    if (count > 0 && (uintptr_t)raw % 4 == 0) {
        {{ name }}_kernel_convert(&{{ name }}_weights, workspace, count, raw);
        return 1;
    }
{% endif %}
    for (size_t sample = 0; sample < count; sample++, raw += {{ NAME }}_INPUTS) {
        int8_t *input = {{ name }}_stage(workspace, 0, sample);
        for (size_t i = 0; i < {{ NAME }}_CONVERTED; i++) input[{{ NAME }}_STEP(0, i)] = {{ name }}_input(raw, i);
    }
    return 1;
}

int {{ name }}_infer({{ name }}_workspace_t *workspace, size_t count)
{
    if (count > {{ NAME }}_BATCH) return 0;
    if (count > 0) {{ name }}_kernel({{ "&" ~ name ~ "_weights, " if not target.portable }}workspace, count);
    return 1;
}

int {{ name }}_pick({{ name }}_workspace_t *workspace, uint16_t *classes, size_t count)
{
    if (count > {{ NAME }}_BATCH) return 0;
{% if target.portable %}
    for (size_t sample = 0; sample < count; sample++) {
        classes[sample] = (uint16_t){{ name }}_argmax({{ name }}_stage(workspace, {{ NAME }}_LAYERS, sample));
    }
{% else %}
    if (count > 0) {{ name }}_kernel_argmax(&{{ name }}_weights, workspace, count, classes);
{% endif %}
    return 1;
}

void {{ name }}_classify({{ name }}_workspace_t *workspace, const {{ raw_type.c }} *raw, uint16_t *classes,
    size_t count)
{
    while (count > 0) {
        size_t pass = count < {{ NAME }}_BATCH ? count : {{ NAME }}_BATCH;
        {{ name }}_load(workspace, raw, pass);
        {{ name }}_infer(workspace, pass);
        {{ name }}_pick(workspace, classes, pass);
        raw += pass * {{ NAME }}_INPUTS;
        classes += pass;
        count -= pass;
    }
}

size_t {{ name }}_argmax(const int8_t *output)
{
    size_t best = 0;
    for (size_t i = 1; i < {{ NAME }}_OUTPUTS; i++) {
        if (output[i] > output[best]) best = i;
    }
    return best;
}

#ifndef {{ NAME }}_NO_WORKSPACE

#ifndef {{ NAME }}_WORKSPACE_ATTRIBUTE
#define {{ NAME }}_WORKSPACE_ATTRIBUTE
#endif

{{ NAME }}_WORKSPACE_ATTRIBUTE {{ name }}_workspace_t {{ name }}_workspace;

{% if not packs %}
static void {{ name }}_copy_in(int8_t *to, const int8_t *from)
{
    size_t i = 0;
{% if lanes == 1 and not target.portable and sizes[0] >= 4 %}
    if ((uintptr_t)from % 4 == 0) {
#pragma GCC unroll 8
        for (; i < {{ NAME }}_CONVERTED / 4 * 4; i += 4) {
            *({{ name }}_word_t *)(void *)(to + {{ NAME }}_STEP(0, i)) = *(const {{ name }}_word_t *)(const void *)(from + i);
        }
    }
{% endif %}
    for (; i < {{ NAME }}_CONVERTED; i++) to[{{ NAME }}_STEP(0, i)] = from[i];
}

{% endif %}
void {{ name }}_run(const int8_t *inputs, int8_t *outputs, size_t count)
{
    while (count > 0) {
        size_t pass = count < {{ NAME }}_BATCH ? count : {{ NAME }}_BATCH;
{% if packs %}
        {{ name }}_kernel_pack(&{{ name }}_weights, &{{ name }}_workspace, pass, inputs);
        inputs += pass * {{ NAME }}_INPUTS;
{% else %}
        for (size_t sample = 0; sample < pass; sample++, inputs += {{ NAME }}_INPUTS) {
            {{ name }}_copy_in({{ name }}_stage(&{{ name }}_workspace, 0, sample), inputs);
        }
{% endif %}
        {{ name }}_infer(&{{ name }}_workspace, pass);
        for (size_t sample = 0; sample < pass; sample++) {
            const int8_t *output = {{ name }}_stage(&{{ name }}_workspace, {{ NAME }}_LAYERS, sample);
            for (size_t i = 0; i < {{ NAME }}_OUTPUTS; i++) *outputs++ = output[{{ NAME }}_STEP({{ NAME }}_LAYERS, i)];
        }
        count -= pass;
    }
}

#endif
