/* {{ banner }}
 *
 * {{ sizes | join("-") }} int8 network for {{ target.description }}.
 * It takes {{ plan.weights }} bytes of weights and {{ plan.workspace }} of workspace. See {{ name }}_README.md. */
#ifndef {{ NAME }}_MULSHIFT_H
#define {{ NAME }}_MULSHIFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

{% if table %}
/* A raw sample is {{ table.window }} row{{ "s, oldest first, each" if table.window > 1 }} of these columns, in their own units:
{% for column in table.columns %}
 *   {{ column | c_string }}
{% endfor %}
 */
{% else %}
/* A raw sample is {{ image.height }} rows of {{ image.width }} pixels, top row first. */
{% endif %}
#define {{ NAME }}_INPUTS {{ raw_values }} /* raw values in a sample */
#define {{ NAME }}_CONVERTED {{ sizes[0] }} /* values that conversion leaves */
#define {{ NAME }}_OUTPUTS {{ sizes[-1] }}
#define {{ NAME }}_LAYERS {{ layers | length }}
#define {{ NAME }}_BATCH {{ plan.batch }} /* samples in one pass */
#define {{ NAME }}_HASH 0x{{ hash }}u

#ifdef __GNUC__
#define {{ NAME }}_ALIGNED __attribute__((aligned({{ alignment }})))
#else
#define {{ NAME }}_ALIGNED
#endif

/* The label of each class, in UTF-8. */
extern const char *const {{ name }}_labels[{{ NAME }}_OUTPUTS];

/* Converts one raw sample. It writes the first {{ NAME }}_CONVERTED bytes of `input`. */
void {{ name }}_convert(const {{ raw_type.c }} *raw, int8_t *input);

/* Runs any number of converted samples, which lie {{ NAME }}_INPUTS bytes apart, and writes
 * {{ NAME }}_OUTPUTS bytes for each. It uses {{ name }}_workspace, so it is not reentrant. */
void {{ name }}_run(const int8_t *inputs, int8_t *outputs, size_t count);

/* The class of one sample's outputs. The first maximum wins. */
size_t {{ name }}_argmax(const int8_t *output);

/* The zero-copy form. The caller owns the workspace{{ ", which belongs in DTCM" if not target.portable }}. It needs no
 * initialising and holds nothing between passes, so models can share one through a union. */

#define {{ NAME }}_WORKSPACE_BYTES {{ plan.workspace }}

typedef struct {
    int8_t bytes[{{ NAME }}_WORKSPACE_BYTES];
} {{ NAME }}_ALIGNED {{ name }}_workspace_t;

/* The workspace of {{ name }}_run. Defining {{ NAME }}_NO_WORKSPACE when compiling {{ name }}.c
 * leaves out both. */
extern {{ name }}_workspace_t {{ name }}_workspace;

/* From any number of raw samples to their classes, by the three steps below. */
void {{ name }}_classify({{ name }}_workspace_t *workspace, const {{ raw_type.c }} *raw, uint16_t *classes,
    size_t count);

/* The steps of one pass. Each does nothing and returns 0 if `count` exceeds {{ NAME }}_BATCH, and
 * otherwise returns 1.{{ " Pixels are converted fastest when `raw` is aligned to 4 bytes." if image and not target.portable }} */
int {{ name }}_load({{ name }}_workspace_t *workspace, const {{ raw_type.c }} *raw, size_t count);
int {{ name }}_infer({{ name }}_workspace_t *workspace, size_t count);
int {{ name }}_pick({{ name }}_workspace_t *workspace, uint16_t *classes, size_t count);

/* One sample's first value in a workspace; value i is {{ NAME }}_STEP(stage, i) bytes further on.
 * Stage 0 is the converted inputs, which a caller may write instead of calling {{ name }}_load.
 * Stage k + 1 is the outputs of layer k, so stage {{ NAME }}_LAYERS is the model's. */
int8_t *{{ name }}_stage({{ name }}_workspace_t *workspace, size_t stage, size_t sample);
{% if slices %}
#define {{ NAME }}_STEP(stage, i) ((stage) == 0 ? (i) / {{ slices["values"] }} * {{ slices.stride }} + (i) % {{ slices["values"] }} : (i))
{% else %}
#define {{ NAME }}_STEP(stage, i) ((i) * {{ lanes }})
{% endif %}

/* The number of values at each stage. */
extern const uint32_t {{ name }}_widths[{{ NAME }}_LAYERS + 1];

/* Every constant of the model. Tiles are padded with zeros, and all-zero tiles are left out. */
typedef struct {
{% for array in arrays %}
    /* {{ array.about }} */
    {{ array.type.c }} {{ array.name }}[{{ array.length }}];
{% endfor %}
} {{ NAME }}_ALIGNED {{ name }}_weights_t;

extern const {{ name }}_weights_t {{ name }}_weights;

/* The model's hash, the target and the export's options, as `mulshift verify` reads them. */
extern const char {{ name }}_manifest[];

#ifdef __cplusplus
}
#endif

#endif
